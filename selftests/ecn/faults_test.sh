#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Each allocation and registration fails in turn. Loading gives an error; later, packets still flow.

. "${0%/*}/../tap.sh"
. "${0%/*}/../faults.sh"

# The calls that are made for a packet
FAULT_TOLERATED=' of (.*skb.*|__xa_alloc|ib_query_qp|ip_route_output_flow) from | from (ecn_flow_add|insert)'
FAULT_DEPTH=1

# Returns 128 for a lost packet, which no fault excuses.
traffic_flows() {
	local answer

	echo >&"${traffic[1]}" && read -r answer <&"${traffic[0]}" && [[ $answer == flows ]] ||
		return 128
}

check "arriving packets are scattered" modprobe ecn_meddle scatter=1
coproc traffic { exec "$HWTELL_BIN/selftests/ecn/traffic_flows"; }
program=$!
read -r <&"${traffic[0]}"
fail_each rxe_ecn_mod traffic_flows
kill "$program"
check "they no longer are" rmmod ecn_meddle
finish
