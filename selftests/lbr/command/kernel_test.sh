#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# hwtell lbr func, syscall and oops.
. "${0%/*}/cli.sh"

# An interrupt can take the place of one history, so each test makes several.
shows_the_way_in() {
	hwtell lbr func find_task_by_vpid -o capture -- "$victim" asks_group 5 >live &&
		[[ $(grep -c '^cli_victim.*arrived at find_task_by_vpid' live) == 5 ]] &&
		has live '^ +0 +(call|\?) +[a-z0-9_]*getpgid\+0x[0-9a-f]+ +-> +find_task_by_vpid$' &&
		! grep -E '^ +0 .*(lbr_mod|ftrace)' live
}

# With no /proc/kallsyms to ask, the names can only be the capture's.
decodes_without_the_kernel() {
	chmod a+r capture && as_user nobody hwtell lbr show capture | diff live -
}

keeps_to_its_process() {
	start noise ready sh -c "echo ready; exec $victim keeps_failing" || return
	hwtell lbr func do_sigaction --ring --ret ' -einval' --json -- sh -c "echo \$\$ >own; exec $victim fails_three_ways" >json &&
		holds json "length == 2 and all(.pid == $(<own) and .error == \"EINVAL\")"
}

follows_a_pid() {
	hwtell lbr syscall rt_sigaction --ring -e 22 -n 15 -p "$pid" >report &&
		[[ $(grep -c "^cli_victim\[$pid\]: returned -EINVAL" report) == 15 ]] &&
		has report ' do_sigaction\+0x'
}

# The function is so short that the detour at its start is in the ring too.
trims_without_kcore() {
	setpriv --bounding-set=-sys_rawio hwtell lbr syscall rt_sigaction --ring --json -- "$victim" keeps_failing 5 \
		>json 2>errors && has errors CAP_SYS_RAWIO &&
		holds json '[.[range(0; 15; 3)] | [.branches[].from.symbol]] |
			any(length > 0 and all(. // "ftrace" | test("kprobe|ftrace|rethook") | not))'
}

# The command is stopped while its child overflows the buffer.
counts_what_it_loses() {
	local shown lost

	hwtell lbr func find_task_by_vpid --buffer 4 --brstack -- sh -c \
		"kill -STOP \$PPID; taskset 1 $victim asks_group 100; kill -CONT \$PPID" >report 2>errors
	shown=$(wc -l <report)
	lost=$(sed -n 's/.* \([0-9]*\) records were lost.*/\1/p' errors)
	echo "$shown shown, $lost lost"
	((lost > 0 && shown + lost == 100))
}

names_module_lines() {
	hwtell lbr func stream_open -- sh -c 'for i in 1 2 3; do : </dev/lbr; done' >report &&
		has report '^ +0 +[a-z?]+ +lbr_open\+0x[0-9a-f]+ +dev.c:[0-9]+ +-> +stream_open$'
}

switches_oops() {
	gives 0 '^on' hwtell lbr oops ON && gives 1 'oops off' hwtell lbr watch --all &&
		gives 0 '"armed":false' hwtell lbr oops off --json
}

variant "func shows the way to a function, without the capture's own branches" shows_the_way_in
variant "a kernel capture decodes without the kernel's symbols" decodes_without_the_kernel
check "func --ret reports its own command, and not a neighbour" keeps_to_its_process
variant "syscall -p follows a running process, and stops at -n" follows_a_pid
stop_all
variant "without the kernel's code, a return is trimmed all the same" trims_without_kcore
variant "lost records are counted" counts_what_it_loses
variant "a module's code has source lines" names_module_lines
variant "an unknown function is refused" gives 1 'no_such_thing' hwtell lbr func no_such_thing --all
variant "func needs privilege" gives 125 'CAP_PERFMON' as_user member hwtell lbr func vfs_read true
variant "oops turns on and off, and excludes watch --all" switches_oops
finish
