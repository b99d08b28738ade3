#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# hwtell lbr run: each kind of crash, and a program that cannot tell that it is followed.
. "${0%/*}/cli.sh"

null_call="indirect call to 0x0 in null_call\(\) at $(at null_call)"

reports_both_faults() {
	blames 139 "$null_call" "$victim" faults_twice &&
		has report "^Then: read from 0x8 \(NULL pointer\) in faulty_handler\(\) at $(at faulty_handler)"
}

is_silent_on_survival() { run 0 "$victim" survives && ! grep . report; }

names_thread() {
	blames 139 "$null_call" "$victim" in_thread $'a\e[2Jb' &&
		has report '^cli_victim\[[0-9]+\] thread [0-9]+ "a\\x1b\[2Jb": SIGSEGV'
}

says_that_a_loop_filled_it() {
	run 139 "$victim" loops && has report '\([0-9]+ times\)$' 'any_call,any_ret reaches further' &&
		run 139 -j ' Any_Call, ANY_RET' "$victim" loops && has report 'main.* -> +loops '
}

works_for_a_member() {
	cp "$victim" . || return
	gives 139 "Cause: $null_call" as_user member hwtell lbr run -- ./cli_victim null_call &&
		gives 125 'group' as_user nobody hwtell lbr run -- touch ran && [[ ! -e ran ]]
}

leaves_streams_alone() {
	local probe='cat; echo err >&2; ls /proc/self/fd; grep -E "^Sig(Blk|Ign)" /proc/self/status; exit 7'

	sh -c "$probe" <<<in >plain 2>plain.err
	run 7 sh -c "$probe" <<<in >followed && diff plain followed && diff plain.err report
}

works_with_a_closed_stream() {
	blames 139 "$null_call" sh -c "[ -e /proc/self/fd/0 ] || exec $victim null_call" <&-
}

# The shell's status would be the same for "exit 139", so xargs is asked.
dies_the_same_and_dumps_one_core() {
	(ulimit -Sc unlimited && mkdir cores && cd cores &&
		gives 125 'terminated by signal 11' xargs hwtell lbr run -- "$victim" <<<writes) &&
		[[ $(echo cores/*) == cores/core ]] && grep -qa faults_twice cores/core
}

passes_signals_on() {
	local status=0

	start sleeper ready hwtell lbr run -- "$victim" awaits_signal || return
	kill -USR1 "$pid"
	wait "$pid" || status=$?
	((status == 139)) && has sleeper.err "^Cause: $null_call"
}

variant "a tail call through NULL" \
	blames 139 "indirect jump or tail call to 0x0 in null_jump\(\) at $(at null_jump)" "$victim" null_jump
variant "a return to an unmapped address" \
	blames 139 "overwritten return address: return to 0x1234 in bad_return\(\) at $(at bad_return)" \
	"$victim" bad_return 1234
check "an exhausted stack" blames 139 'stack exhausted in recurse\(\) at cli_victim.c:[0-9]+' \
	"$victim" exhaust_stack
variant "a thread's exhausted stack" blames 139 'stack exhausted in recurse.*' "$victim" exhaust_thread
variant "abort()" blames 134 "abort\(\) called in aborts\(\) at $(at aborts)" "$victim" aborts
variant "assert()" blames 134 "failed assertion in asserts\(\) at $(at asserts)" "$victim" asserts
variant "an abort inside the C library" \
	blames 134 "abort inside free\(\), called in frees_twice\(\) at $(at frees_twice)" \
	"$victim" frees_twice
variant "a write through NULL" \
	blames 139 "write to 0x0 \(NULL pointer\) in writes\(\) at $(at writes)" "$victim" writes
variant "a division by zero" blames 136 "integer division .* at $(at divides)" "$victim" divides
check "a handler that faults again" reports_both_faults
variant "a signal that the program survives is no crash" is_silent_on_survival
check "a thread's crash, with its name made safe" names_thread
check "a child's crash leaves the parent's status" blames 0 "$null_call" "$victim" in_child
variant "a loop that fills the ring is pointed out" says_that_a_loop_filled_it
variant "a member of the group needs no root; others are refused" works_for_a_member
variant "streams, descriptors, signals and status are the program's" leaves_streams_alone
variant "a closed stream stays closed" works_with_a_closed_stream
check "the same signal ends the command, and only the program dumps core" dies_the_same_and_dumps_one_core
variant "a signal to the command reaches the program" passes_signals_on
variant "a missing program gives 127, and its name stays text" gives 127 "cannot run $escaped" \
	hwtell lbr run "$hostile"
variant "so does that of a capture that cannot be written" gives 125 "cannot write $escaped/x: No such" \
	hwtell lbr run -o "$hostile/x" true
finish
