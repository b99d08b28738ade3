#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Ten thousand threads and a million records, with the command's memory and CPU time capped.
. "${0%/*}/cli.sh" variants

threads=10000 records=1000000
capped=(prlimit --as=$((128 << 20)):unlimited --cpu=1200:unlimited hwtell lbr)
null_call="^Cause: indirect call to 0x0 in null_call\(\) at $(at null_call)"
echo 30000 >/proc/sys/kernel/threads-max
ulimit -u 30000

follows_a_crowd() {
	start crowd ready "${capped[@]}" run -- \
		prlimit --as=unlimited sh -c "echo \$\$ >own; exec $victim crowd $threads"
}

shows_each_stack() {
	time "${capped[@]}" snap -w 1000 -p "$(<own)" >report &&
		(($(grep -c ': not running' report) == threads)) &&
		(($(grep -cE "^ +[0-9]+ +sleep_for_ever\+0x[0-9a-f]+ +$(at sleep_for_ever)$" report) == threads - 1))
}

both_report_its_crash() {
	local runner=$pid

	start watch watching "${capped[@]}" watch -p "$(<own)" && kill -USR1 "$(<own)" && wait "$pid" || return
	wait "$runner"
	has watch.out "$null_call" && has crowd.err "$null_call" && is_disarmed
}

# Lets the next burst go when all of the last has arrived.
count_bursts() {
	local lines total=0

	while lines=$(timeout 600 head -n 10000 | wc -l) && ((lines == 10000)); do
		((total += lines))
		echo
	done
	echo $((total + lines)) >count
}

# As a batch job, the command does not take the CPU at each record.
# shellcheck disable=SC2094 # it is a FIFO
streams_them_all() {
	mkfifo go || return
	time chrt -b 0 "${capped[@]}" func find_task_by_vpid --buffer 16384 --depth 6 --brstack -- \
		"$victim" asks_group "$records" <go 2>errors | count_bursts 1<>go
	! grep -v kcore errors && has count "^$records$"
}

check "run follows $threads threads" follows_a_crowd
check "snap shows where each of them sleeps" shows_each_stack
check "watch and run report the crash of one" both_report_its_crash
check "$records records stream through, and none is lost" streams_them_all
finish
