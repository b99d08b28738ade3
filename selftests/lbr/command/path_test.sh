#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# hwtell lbr syscall and func --ret on whole paths. The argument "all" adds the slower checks.
. "${0%/*}/cli.sh"

asker=$bin/asker

# decided_at INDEX MARK: of the reports in "json". The mark may be inlined, or hold what is.
decided_at() {
	local place

	place=$(at "$2")
	holds json "[.[$1].decided.frames[]? | \"\(.file | sub(\".*/\"; \"\")):\(.line)\"] | any(. == \"$place\")"
}

# An interrupt can overflow the ring, so one that says nothing may try again. None may be wrong.
names_each_shape() {
	local shape try
	local marks_of=(before_clean_up in_a_row through_memory without_a_branch in_a_row replacing_an_error)

	for try in 1 2 3 4; do
		hwtell lbr "$@" --json -- "$asker" shapes >json && holds json 'length == 9' || return
		holds json '.[:6] | all(.decided)' && break
		echo "try $try left one undecided"
	done
	for shape in "${!marks_of[@]}"; do
		decided_at "$shape" "${marks_of[shape]}" || return
	done
	holds json '.[6:] | all(.decided == null and .traced != null)' &&
		holds json 'all(.[].branches[] | .from, .to; .symbol // "" | test("thunk|__pfx|safe_ret") | not)'
}

fits_a_screen() {
	hwtell lbr syscall ioctl -e EPERM -n 1 -o capture -- "$asker" shapes >report &&
		has report '^asker\[[0-9]+\]: returned -EPERM$' '^Call: ioctl\(fd=3, cmd=0x74[0-9a-f]+, arg=1\)$' \
			"^Made: in main\(\) at $(at asks)$" && (($(wc -l <report) <= 24)) || return
	[[ ! -e /proc/kcore ]] || has report "^Decided: .*$(at in_a_row)" '^ +[0-9] +__x64_sys_ioctl\+' \
		'^ +0 +cond +in_a_row' || return
	# The first call of tidy() comes before the test, and the second cleans up.
	(($(grep -c -- '-> *tidy' report) <= 1))
}

shows_a_capture_the_same() {
	chmod a+r capture && as_user nobody hwtell lbr show capture | diff report - &&
		as_user nobody hwtell lbr show --path capture >tree &&
		has tree '^ {4,}in_a_row\(\) called at lbr_target_fail' '^ {6,}tidy\(\) called at in_a_row' || return
	[[ -e /proc/kcore ]] || return 0
	as_user nobody hwtell lbr show --asm capture >insns && has tree 'in_a_row.*<== decided$' &&
		has insns '^ +in_a_row\+0x[0-9a-f]+: j[a-z]+ 0x[0-9a-f]+  <== decided$' ': mov [a-z0-9]+, 0xffffffff$|: or [a-z0-9]+, (0xffffffff|-1)$'
}

counts_repeats() {
	hwtell lbr syscall --errno ENOENT -- "$asker" missing 5 >report && is_plain report &&
		(($(grep -c '^Call: openat(.*"/dev/missing' report) == 1)) &&
		has report '^Call: openat\(dfd=AT_FDCWD, filename="/dev/missing0", flags=0, mode=0\)$' \
			'^Call: openat.*"/dev/\\x1b\[2J"' '^ +4 more with -ENOENT.*"/dev/missing4"'
}

explains_mount() {
	mkdir -p point
	gives 32 'Call: (fsconfig|mount)\(.*Decided: at vfs_parse_fs_param\+' \
		hwtell lbr syscall --errno EINVAL -- mount -t tmpfs -o sise=1m x point
}

folds_thunks_in_the_ring() {
	hwtell lbr syscall rt_sigaction --ring --json -- "$victim" keeps_failing 3 >json &&
		holds json 'any(.branches[0].from.symbol == "__x64_sys_rt_sigaction") and
			all(.[].branches[].to.symbol // ""; test("thunk|__pfx|safe_ret") | not)'
}

names_a_tracer_in_the_way() {
	local tracefs=/sys/kernel/tracing status=0

	echo do_sigaction __x64_sys_rt_sigaction >"$tracefs"/set_ftrace_filter &&
		echo function_graph >"$tracefs"/current_tracer &&
		hwtell lbr syscall rt_sigaction --json -- "$victim" keeps_failing 1 >json 2>errors &&
		has errors 'function_graph.* is in the way' &&
		holds json 'length == 3 and all(.decided.symbol // "sigaction" | test("sigaction"))' || status=1
	echo nop >"$tracefs"/current_tracer && return "$status"
}

refuses_misuse() {
	gives 2 'exclude --ring' hwtell lbr syscall mount --path --ring -- true &&
		gives 2 "need the system call's NAME" hwtell lbr syscall -j cond -- true &&
		gives 2 'add --ret any' hwtell lbr func vfs_read --path -- true &&
		gives 2 'asm is for text' hwtell lbr syscall mount --asm --json -- true
}

with_code() { if [[ -e /proc/kcore ]]; then check "$@"; else skip "$1" "this kernel has no /proc/kcore"; fi; }

modprobe lbr_target
# Patching every function takes an emulator seconds, so one session keeps that done for all.
sleep 1000 &
started+=($!)
check "a session on a process begins" start holder watching hwtell lbr syscall acct -p $!
with_code "syscall names the deciding line in each shape of code, or none" names_each_shape syscall ioctl
check "the report has the call, its maker and its calls, and no clean-up" fits_a_screen
check "a capture gives the same, and the whole path" shows_a_capture_the_same
if [[ ${1-} == all ]]; then
	with_code "func --ret names the same lines" names_each_shape func lbr_target_fail --ret error
	check "with no call named, repeats are counted" counts_repeats
	with_code "and mount(8) is explained, whichever call it uses" explains_mount
	with_code "a tracer that hides the answer is named" names_a_tracer_in_the_way
	check "options that do not go together are refused" refuses_misuse
fi
stop_all
check "once the sessions end, nothing stays patched" is_disarmed
with_code "thunks are folded in the ring too" folds_thunks_in_the_ring
rmmod lbr_target
finish
