#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The stock perf tool and the armpmu PMU. Needs --icount and one CPU.

. "${0%/*}/../tap.sh"

loop=$HWTELL_BIN/selftests/pmu/loop
ours=armpmu/direct_inst_retired

# Leaves each event's count in $count, in order.
count_with() {
	perf stat --no-scale -x, -o /tmp/stat "$@" >/dev/null || return
	cat /tmp/stat
	mapfile -t count < <(awk -F, '/^[0-9<]/ { print $1 }' /tmp/stat)
}

# near A B LIMIT
near() { ((${1:-0} > 0 && $1 - $2 <= $3 && $2 - $1 <= $3)); }

# The child's loop is half of it, so inheritance is needed to get there.
per_task() {
	count_with -e "$ours/u,instructions:u,$ours/,instructions" \
		-e "{$ours/u,armpmu/direct_cpu_cycles/u}" "$loop" 5000000 || return
	((count[0] > 20000000 && count[0] == count[1] && count[4] == count[1])) &&
		((count[2] > count[0])) && near "${count[2]}" "${count[3]}" $((count[3] / 200))
}

# perf starts the per-CPU events one after the other, and runs in between.
per_cpu_and_cgroup() {
	local group=/sys/fs/cgroup/pmu_test

	mountpoint -q /sys/fs/cgroup || mount -t cgroup2 none /sys/fs/cgroup
	# Until some controller is enabled, new groups lack the implicit one of perf.
	sed 's/[a-z]\+/+&/; s/ .*//' /sys/fs/cgroup/cgroup.controllers \
		>/sys/fs/cgroup/cgroup.subtree_control
	mkdir -p "$group"
	# shellcheck disable=SC2016 # the inner shell expands them
	count_with -a -e "$ours/u,instructions:u" -G pmu_test,pmu_test -e "$ours/u,instructions:u" -G , \
		sh -c '$1 2000000; echo $$ >$0/cgroup.procs; exec $1 1000000' "$group" "$loop" || return
	rmdir "$group"
	((count[0] == count[1] && count[2] > 12000000)) && near "${count[0]}" 4000000 1000000 &&
		near "${count[2]}" "${count[3]}" 10000
}

default_events() { perf stat -x, "$loop" 1 2>&1 | cut -d, -f3 | sort; }

# perf would add up, or list twice, an event whose name two PMUs have.
stock_is_unchanged() {
	[[ $before == *instructions* ]] && diff <(echo "$before") <(default_events) &&
		count_with -e inst_retired:u,r8:u "$loop" 1000000 &&
		((${#count[@]} == 2 && count[0] == count[1]))
}

sampling_is_refused() {
	gives 255 'sampling' perf record -N --no-bpf-event -o /dev/null -e "$ours/" true &&
		dmesg | grep 'to sample, use the stock PMU, as in armv8_'
}

under_perf_record() {
	local before

	before=$(awk '/arm-pmu/ { print $2 }' /proc/interrupts)
	perf record -qaBN --synth=no --no-bpf-event -e r8 -c 300000 -o /dev/null \
		"$loop" 10000000 read | grep 'counted 20000000$' &&
		awk -v before="$before" '/arm-pmu/ { print; exit $2 < before + 10 }' /proc/interrupts
}

# beside_sleeper COMMAND...: while a process sleeps on every counter.
beside_sleeper() {
	local status=0 said

	exec {said}< <(exec "$loop" 1000000000 hold 8,8,8,8,8,8,cycles)
	sleeper=$!
	read -ru "$said" && "$@" || status=1
	kill "$sleeper"
	wait "$sleeper"
	exec {said}<&-
	return "$status"
}

# counts_fully PERF_OPTION...
counts_fully() {
	count_with "$@" -e '{instructions:u,r8:u,r8:u,r8:u,r8:u,r8:u,cycles:u}' "$loop" 1000000 &&
		((count[0] > 4000000)) && [[ $(grep -c ',100.00,' /tmp/stat) == 7 ]]
}

sleeper_is_named() {
	gives 0 "Held by: +$sleeper loop .handle.: 6 event counters and the cycle counter" hwtell pmu info
}

before=$(default_events)
modprobe armpmu_mod
check "per task, inherited and in groups, armpmu agrees with the stock PMU" per_task
if grep -q ^perf_event /proc/cgroups; then
	check "so it does per CPU and per cgroup" per_cpu_and_cgroup
else
	skip "so it does per CPU and per cgroup" "this kernel has no perf cgroups"
fi
check "plain perf stat and stock event names are unchanged" stock_is_unchanged
check "sampling is refused, with a pointer to the stock PMU" sampling_is_refused
check "a reader counts exactly under perf record -a" under_perf_record
check "perf stat has every counter of a holder that sleeps" beside_sleeper counts_fully
check "so has perf stat -a" beside_sleeper counts_fully -a
check "info names the holder" beside_sleeper sleeper_is_named
check "and one of perf events" gives 0 ' perf .perf.: 1 event counter' \
	perf stat -o /dev/null -e "$ours/u" hwtell pmu info
check "the module unloads" rmmod armpmu_mod
finish
