#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Each allocation and registration fails in turn. Loading gives an error; later, packets still flow.

. "${0%/*}/../tap.sh"
. "${0%/*}/../faults.sh"

# Every function of the module that runs for a packet
FAULT_TOLERATED=' from (ecn_flow_add|insert|ecn_signal_|send_cnp|route_to_peer|query|read_connection|ecn_sort_|receive|is_sound|ecn_egress_send)'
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
