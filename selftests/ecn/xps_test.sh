#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A path keeps to one transmit queue, though two CPUs send its packets. Needs two CPUs, and no testbed yet.

. "${0%/*}/../tap.sh"
. "${0%/*}/bed.sh"

one_queue_host=$(declare -f bed_host)
eval "${one_queue_host/ address / numtxqueues 2 numrxqueues 2 address }"

# rxe sends from CPU 0 when the window is open, and reports arrive on CPU 1, where they open it.
set_up() {
	bed_up 2 && bed_link rate=5 mark=4 buffer=1024 && bed_use auto &&
		tc qdisc replace dev e1 root handle 1: mq && tc qdisc add dev e1 parent 1:1 pfifo &&
		tc qdisc add dev e1 parent 1:2 pfifo || return
	echo 1 >/sys/devices/virtual/workqueue/cpumask
	echo 1 >/sys/class/net/e1/queues/tx-0/xps_cpus
	echo 2 >/sys/class/net/e1/queues/tx-1/xps_cpus
	echo 2 | tee /sys/class/net/e1/queues/rx-?/rps_cpus
}

# CNPs and reports are sent by host 0, so all that e1 sends is the path's.
uses_one_queue() {
	results taskset 1 "$BIN/incast" --senders 2 --op uc --size 4096 --depth 16 --warm 0 --duration 1 &&
		tc -s class show dev e1 | awk '$1 == "Sent" { print; busy += $4 > 10 } END { exit busy != 1 }'
}

if [[ -e /sys/class/net/e0 || ! -e /sys/class/net/lo/queues/rx-0/rps_cpus ]]; then
	skip "a path keeps to one queue" "it needs RPS, and a testbed of its own"
else
	check "the testbed comes up" set_up
	check "a path keeps to one queue" uses_one_queue
	check "the module unloads" bed_use stock
fi
finish
