#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Packets made by hand: good, damaged, misaddressed and in floods. Needs --icount.

. "${0%/*}/../tap.sh"
. "${0%/*}/bed.sh"

vectors=${HWTELL_SHARED-}/data/roce

# Adds each counter of rxe1, times the sign, to ${change[NAME]}.
tally() {
	local name value

	while read -r name value; do
		[[ -z $value ]] || change[$name]=$((${change[$name]-0} + $1 * value))
	done <<<"$(hwtell ecn stats rxe1)"
}

# peer CONDITION ARGUMENT...: runs fake_peer. The condition may also name changes in counters.
peer() {
	local -A change
	local name

	tally -1 && results "$BIN/fake_peer" "${@:2}" && tally 1 || return
	for name in "${!change[@]}"; do
		got[$name]=${change[$name]}
	done
	holds "$1"
}

set_up() {
	bed_up 1 && bed_link rate=0 && bed_route 18 e1 0 | ip -batch - && bed_use auto &&
		echo 1 >/proc/sys/net/ipv4/conf/e1/forwarding
}

same_bytes() { modprobe ecn_vector frame="$(<"$vectors/$1.hex")" && rmmod ecn_vector; }

coalesces() {
	hwtell ecn set rxe1 min_time_between_cnps=4000 cnp_dscp=7 &&
		peer "cnps >= 2 && cnps < 16 && cnps + np_cnp_coalesced == 16 && cnp_tos == 30" ce 16 &&
		hwtell ecn set rxe1 min_time_between_cnps=default cnp_dscp=default
}

traces() {
	local tracing=/sys/kernel/tracing event

	echo 1 >"$tracing/events/rxe_ecn/enable" && peer "cnps == 1" busy && peer 1 cnp || return
	echo 0 >"$tracing/events/rxe_ecn/enable"
	for event in 'mark: .*peer=::ffff:10.0.17.1 peer_qpn=17185' cnp_sent cnp_received \
		'rate: .*lane=requests .*window_milli=4000'; do
		grep -q "rxe_ecn_$event" "$tracing/trace" || { echo "no $event"; return 1; }
	done
}

nothing_left() { sleep 2.6 && gives 0 '"flows": ?0, ?"held": ?0' hwtell ecn stats rxe1 --json; }
disabled() { hwtell ecn disable rxe1 && peer "!cnps && tos == 104 && data == 32" busy; }

quiet='!cnps && !np_ecn_marked_roce_packets && !rp_cnp_handled && !rp_cnp_ignored'

check "the testbed comes up" set_up
if [[ -d $vectors ]]; then
	check "our CNP equals a ConnectX-4's, byte for byte" same_bytes cnp-connectx4lx-ipv4
	check "our ICRC agrees with a UC packet's" same_bytes uc-send-only-ipv4
	check "a ConnectX-4's CNP is acted on" \
		peer "rp_cnp_handled == 1" replay "$(<"$vectors/cnp-connectx4lx-ipv4.hex")"
else
	skip "packets from real cards" "there is no data/roce in HWTELL_SHARED"
fi
check "an unmarked packet gets no CNP" peer "acks == 3 && $quiet" plain 3
for mark in ce fecn; do
	check "each $mark gets a valid CNP, to the peer's QP" \
		peer "cnps == 3 && np_cnp_sent == 3 && acks == 3 && !bad && cnp_tos == 194" $mark 3
done
check "a CNP is acted on" peer "rp_cnp_handled == 3 && !rp_cnp_ignored" cnp 3
check "BECN is acted on" peer "rp_becn_handled == 3 && !cnps" becn 3
check "data gets ECT(0) and keeps its DSCP; ACKs and CNPs pass what is held" \
	peer "tos == 106 && data < 16 && acks == 1 && cnps == 1 && rp_acks_requested && !bad" busy
for fault in runt short corrupt other-qp other-peer; do
	check "a CNP is ignored: $fault" peer "rp_cnp_ignored == 2 && !rp_cnp_handled" cnp-$fault 2
done
for fault in corrupt other-qp other-peer; do
	check "a mark is ignored: $fault" peer "np_marks_ignored == 2 && !cnps" ce-$fault 2
done
check "UD is left alone" peer "$quiet" ce-ud
check "forwarded packets are left alone" peer "$quiet" ce-forwarded
check "other UDP to port 4791 is left alone" peer "data == 1 && tos == 0" udp
check "a flood of CNPs is counted" peer "rp_cnp_handled + rp_cnp_ignored == 1500" cnp 1500
check "a flood of marks for no QP is counted" peer "np_marks_ignored == 1500" ce-other-qp 1500
check "CNPs are coalesced and classed as set" coalesces
check "tracepoints fire" traces
check "flows end with their QPs" nothing_left
check "a disabled device is stock rxe" disabled
check "the module unloads" bed_use stock
finish
