#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A host in a namespace of its own, where rxe allows that. Needs --icount and a fresh testbed.

. "${0%/*}/../tap.sh"
. "${0%/*}/bed.sh"

add_host() {
	ip netns add h5 && bed_host 5 | ip -n h5 -batch - && bed_switch_port 5 | ip -n sw -batch - &&
		ip -n h5 route add default via 10.0.5.2 && bed_rxe 5 | ip netns exec h5 rdma --batch -
}

is_controlled() {
	controlled --senders 5 &&
		gives 0 '^rxe5 [^:]*: working[^:]*$' ip netns exec h5 hwtell ecn status &&
		gives 1 'not an rxe device' hwtell ecn status rxe5
}

deleted_under_traffic() {
	local pid

	"$BIN/incast" --senders 5 --op read --warm 0 --duration 0.3 &
	pid=$!
	sleep 0.2 && ip netns del h5 && wait "$pid" && sleep 1 && ! rdma link | grep rxe5
}

check "rdma_rxe loads" modprobe rdma_rxe
if grep -q rxe_ns_pernet /proc/kallsyms; then
	check "the testbed comes up" eval 'bed_up 4 && bed_link && bed_use auto'
	check "a host comes up in a namespace" add_host
	check "it is controlled, and seen only there" is_controlled
	check "the namespace is deleted under traffic" deleted_under_traffic
	check "the module unloads" bed_use stock
else
	skip "a host in a namespace" "this rdma_rxe works only in the first namespace"
fi
finish
