#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Ten thousand threads and a million records, with the command's memory and CPU time capped.
. "${0%/*}/cli.sh"

threads=$((10000 / ${HWTELL_SLOW:-1} ** 2)) records=$((1000000 / ${HWTELL_SLOW:-1} ** 2))
capped=(prlimit --as=$((128 << 20)):unlimited --cpu=1200:unlimited hwtell lbr)
null_call="^Cause: indirect call to 0x0 in null_call\(\) at $(at null_call)"
echo 30000 >/proc/sys/kernel/threads-max
ulimit -u 30000

follows_a_crowd() {
	start crowd ready "${capped[@]}" run -- \
		prlimit --as=unlimited sh -c "echo \$\$ >own; exec $victim crowd $threads"
}

shows_each_stack() {
	time "${capped[@]}" snap -w 0 -p "$(<own)" >report &&
		(($(grep -c '^cli_victim' report) == threads)) &&
		(($(grep -cE "^ +[0-9]+ +sleep_for_ever\+0x[0-9a-f]+ +$(at sleep_for_ever)$" report) == threads - 1))
}

both_report_its_crash() {
	local runner=$pid

	start watch watching "${capped[@]}" watch -p "$(<own)" && kill -USR1 "$(<own)" && wait "$pid" || return
	wait "$runner"
	has watch.out "$null_call" && has crowd.err "$null_call" && is_disarmed
}

# On one CPU and at one priority, the reader and the writer of the records take turns.
streams_them_all() {
	time taskset 1 chrt -f 1 sh -c "${capped[*]} func find_task_by_vpid --buffer 8192 --depth 6 \
		--brstack -- $victim asks_group $records 2>errors | wc -l >count"
	has count "^$records$" && ! grep . errors
}

check "run follows $threads threads" follows_a_crowd
check "snap shows where each of them sleeps" shows_each_stack
check "watch and run report the crash of one" both_report_its_crash
check "$records records stream through, and none is lost" streams_them_all
finish
