#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Each allocation and registration fails in turn. Loading gives an error; later, packets still flow.

. "${0%/*}/../tap.sh"
. "${0%/*}/../faults.sh"

# Every function of the module that runs for a packet
FAULT_TOLERATED=' from (ecn_flow_add|insert|ecn_signal_|send_cnp|route_to_peer|query|read_connection|ecn_sort_|receive_paged|is_sound)'
FAULT_DEPTH=1

[[ -e /sys/class/net/t1 ]] || check "the testbed comes up" "${0%/*}/link.sh"
check "arriving packets are scattered" modprobe ecn_meddle scatter=1
fail_each rxe_ecn_mod "$HWTELL_BIN/selftests/ecn/traffic_flows"
check "they no longer are" rmmod ecn_meddle
finish
