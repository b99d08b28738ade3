#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The module, CPUs, devices and the command come and go, while the fuzzer resets QPs, sends
# packets, changes settings and lists flows. Meant for two CPUs in real time. It ends the testbed.

. "${0%/*}/../tap.sh"

cycles=$((200 / ${HWTELL_SLOW:-1}))
module=$(modinfo -n rxe_ecn_mod)

start_fuzzer() {
	local line

	exec {output}< <(exec "$HWTELL_BIN/selftests/ecn/fuzz_test" beside 2>&1)
	fuzzer=$!
	while read -r line; do
		[[ $line != '# ready' ]] || return 0
		echo "$line"
	done <&"$output"
	return 1
}

# A request or a dump that is under way pins the module.
unload() {
	local tries

	for ((tries = 0; tries < 200; tries++)); do
		busybox rmmod rxe_ecn_mod 2>/dev/null && return
	done
	return 1
}

reload() { unload && busybox insmod "$module"; }

hotplug() { echo 0 >/sys/devices/system/cpu/cpu1/online && echo 1 >/sys/devices/system/cpu/cpu1/online; }

other_device() {
	ip link add u0 up type veth peer u1 && rdma link add rxe19 type rxe netdev u0 &&
		rdma dev set rxe19 name rxe20 && ip link del u0 || return
	while [[ -e /sys/class/infiniband/rxe20 ]]; do
		sleep 0.1
	done
}

# repeat COUNT COMMAND...
repeat() {
	local i

	for ((i = 0; i < $1; i++)); do
		"${@:2}" || return
	done
}

all_at_once() {
	local pids=() pid status=0 helper=/proc/sys/kernel/modprobe modprobe

	# Each load would spend most of its time in modprobe, to find rdma_rxe loaded.
	modprobe=$(<"$helper")
	echo >"$helper"
	repeat $((cycles / 10)) hotplug &
	pids+=($!)
	repeat $((cycles / 20)) other_device &
	pids+=($!)
	repeat "$cycles" reload || status=1
	for pid in "${pids[@]}"; do
		wait "$pid" || status=1
	done
	echo "$modprobe" >"$helper"
	kill -0 "$fuzzer" && return "$status"
}

# kill_soon ARGUMENT...: the moment is anywhere in a run of the command.
kill_soon() {
	gives '0|137' '' timeout -s KILL "$((1 + RANDOM * run_us / 32768))e-6" hwtell ecn "$@"
}

kill_each() { kill_soon top -i 0.01 -n 1000 && kill_soon set rxe18 cnp_dscp=1 && kill_soon stats; }

survives_kills() {
	local start=${EPOCHREALTIME/./} run_us

	hwtell ecn top -i 0.01 >/dev/null || return
	run_us=$((${EPOCHREALTIME/./} - start))
	repeat $((cycles / 20)) kill_each && reload
}

# The fuzzer may stop by itself, as its QPs cannot be connected again.
loses_interface() {
	ip -batch - <<<$'link del t5\nlink del t0' &
	while [[ -e /sys/class/net/t0 ]] && kill -0 $!; do
		sleep 0.1
	done
	kill "$fuzzer" 2>/dev/null
	wait $!
}

leaves_nothing() {
	while [[ -e /sys/class/infiniband/rxe18 ]]; do
		sleep 0.1
	done
	gives 1 'not an rxe device' hwtell ecn status rxe18 && unload && rmmod ecn_meddle
}

check "the fuzzer starts" start_fuzzer
check "$cycles load cycles, against hotplug and another device's life" all_at_once
check "the command is killed at any moment" survives_kills
check "the VLAN is deleted, and then the interface" loses_interface
check "nothing is left" leaves_nothing
finish
