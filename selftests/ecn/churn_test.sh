#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Things come and go under traffic. Meant for two CPUs in real time, so nothing here
# depends on speed: the QPs wait long for an ACK, and the buffer is too deep to overflow.

. "${0%/*}/../tap.sh"
. "${0%/*}/bed.sh"

load=(--senders 3 --verify --depth 2 --size 8192 --timeout 21 --retries 6 --warm 0 --class 2)

out_of_order() {
	rdma statistic show | grep -oP 'out_of_seq_request \K\d+' | awk '{ n += $1 } END { print n }'
}

# under_load "OPTIONS" COMMAND...: runs the command while packets are held, then stops the load.
under_load() {
	local status=0 pid

	# shellcheck disable=SC2086 # a list of options
	"$BIN/incast" "${load[@]}" --duration 900 $1 >/tmp/load &
	pid=$!
	until (($(counter rxe1 held_packets) > 0)); do
		kill -0 "$pid" && sleep 0.1 || return
	done
	"${@:2}" || status=1
	kill "$pid" && wait "$pid" && results cat /tmp/load && return "$status"
}

reload() {
	for law in dcqcn auto; do
		bed_use "$law" && sleep 0.3 || return
	done
	hwtell ecn disable && hwtell ecn enable && hwtell ecn set law=dcqcn && hwtell ecn set law=auto
}

survives_reloads() {
	local before

	before=$(out_of_order)
	bed_use auto && under_load "--op $1" reload && holds "!dead && !corrupt" &&
		(($(out_of_order) == before))
}

# A QP that was never answered is not known to have gone, and is listed for two seconds more.
survives_resets() {
	bed_use auto && incast --senders 1 --flows 3 --depth 2 --size 8192 --timeout 21 --warm 0 \
		--reset 0.2 --duration 1 && holds "!dead" && sleep 2.1 &&
		gives 0 'QPs: 0' hwtell ecn top -i 0.01
}

# On older kernels, deleting an rxe device waits until its users have closed it.
remove_devices() {
	ip link set e3 down || return
	rdma link del rxe1 &
	removals=($!)
	ip link del e2 &
	removals+=($!)
	sleep 1
}

survives_removal() {
	bed_use auto && under_load "--op read" remove_devices &&
		wait "${removals[0]}" && wait "${removals[1]}" &&
		gives 1 'not an rxe device' hwtell ecn status rxe2 && ip link set e3 up &&
		rdma link add rxe1 type rxe netdev e1 && gives 0 rxe1 hwtell ecn status rxe1
}

# The switch's namespace takes every interface with it.
survives_namespace_deletion() {
	bed_use auto && under_load "--senders 1 --flows 3" ip netns del sw || return
	until [[ -z $(rdma link) ]]; do
		sleep 0.1
	done
	gives 0 '^\[ *\]$' hwtell ecn stats --json
}

check "the testbed comes up" eval 'bed_up 3 && bed_keep_order && bed_link rate=1 buffer=8000 mark=2'
check_unless_slow "write: load and unload lose, reorder and kill nothing" survives_reloads write
check "read: load and unload lose, reorder and kill nothing" survives_reloads read
check "QPs are reset and paired anew" survives_resets
check "devices and links are deleted" survives_removal
check "a namespace is deleted" survives_namespace_deletion
check "both modules unload" rmmod rxe_ecn_mod rdma_rxe
finish
