#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Triggers beside other tracers and live patches, and with ftrace or kprobes switched off.
. "${0%/*}/cli.sh"

tracefs=/sys/kernel/tracing
kprobes=/sys/kernel/debug/kprobes/enabled
failing=(syscall rt_sigaction --ring --json -- "$victim" keeps_failing 2)
asking=(func find_task_by_vpid --json -- "$victim" asks_group 5)

# An unloaded module has let go of ftrace.
reload() { is_disarmed && rmmod lbr_mod && modprobe lbr_mod; }

refused_without_ftrace() {
	local status=0 job

	reload && sysctl -q kernel.ftrace_enabled=0 || return
	for job in 'run' 'func vfs_read' 'func vfs_read --kprobe' 'syscall rt_sigaction'; do
		# shellcheck disable=SC2086 # the job's words
		gives 125 'kernel.ftrace_enabled=1' hwtell lbr $job -- true || status=1
	done
	gives 1 'ftrace is switched off.*sysctl' hwtell doctor lbr || status=1
	sysctl -q kernel.ftrace_enabled=1 && return "$status"
}

# The kernel checks ftrace's state, and shuts it down if that is wrong, when its last user leaves.
ftrace_survives() {
	hwtell lbr "${asking[@]}" >json && holds json 'length == 5' && reload &&
		gives 0 '= 1' sysctl kernel.ftrace_enabled
}

ftrace_stays_on() {
	start recorder watching hwtell lbr watch --all &&
		gives '[01]' 'busy' sysctl kernel.ftrace_enabled=0
}

refused_without_kprobes() {
	local status=0

	hwtell lbr "${failing[@]}" >json && echo 0 >"$kprobes" || return
	gives 125 "kprobes are switched off.*$kprobes" hwtell lbr "${failing[@]}" &&
		gives 1 "kprobes are switched off.*$kprobes" hwtell doctor lbr &&
		hwtell lbr "${asking[@]}" >json && holds json 'length == 5' &&
		gives 0 'pass:1' "$bin/../module/perf_test" -t nor_does_an_event_that_is_enabled_again || status=1
	echo 1 >"$kprobes" && return "$status"
}

notices_kprobes_going() {
	local status=0

	start probe watching hwtell lbr syscall acct --all && echo 0 >"$kprobes" &&
		await probe.err 'calls are being missed: kprobes are switched off' || status=1
	echo 1 >"$kprobes" && kill "$pid" && ! wait "$pid" && return "$status"
}

# names TRACER ARGUMENT...: the job says who is in the way, and shows none of its branches.
names() {
	hwtell lbr "${@:2}" >json 2>errors && has errors "$1.* is in the way" &&
		holds json 'any(.gap == "tracer") and all(.[].branches[].from.symbol // "";
			test("ring_buffer|^rb_|trace_|_trace|return_to_handler|klp_|hash_contains") | not)'
}

# beside CURRENT_TRACER FUNCTION COMMAND...
beside() {
	local status=0

	echo "$2" >"$tracefs"/set_ftrace_filter && echo "$1" >"$tracefs"/current_tracer && "${@:3}" &&
		gives 0 "the $1 tracer is in the way" hwtell doctor lbr || status=1
	echo nop >"$tracefs"/current_tracer && return "$status"
}

# Of two kretprobes, the older one's handler runs first.
beside_a_kretprobe() {
	local status=0

	echo 'r:other __x64_sys_rt_sigaction' >"$tracefs"/kprobe_events &&
		echo 1 >"$tracefs"/events/kprobes/enable && names kretprobe "${failing[@]}" || status=1
	echo 0 >"$tracefs"/events/kprobes/enable && echo >"$tracefs"/kprobe_events && return "$status"
}

patch_settles() {
	while grep -qs 1 /sys/kernel/livepatch/lbr_patch/transition; do
		sleep 0.1
	done
}

notices_a_patch() {
	start probe watching hwtell lbr func __x64_sys_getpgid+"$1" --all && modprobe lbr_patch &&
		patch_settles && await probe.err 'calls are being missed: a live patch'
}

shows_the_replacement() {
	local shown='any(.[].branches[].from.symbol; . == "patched_getpgid") and all(.decided == null)'

	# On AMD every return leaves from one thunk, so the replacement is seen only as a target.
	! grep -q AuthenticAMD /proc/cpuinfo ||
		shown='any(.[].branches[].to.symbol; . == "patched_getpgid") and
			all(.decided | . == null or .symbol == "patched_getpgid")'
	names 'a live patch' syscall getpgid --ring --json -- "$victim" asks_group 3 && holds json "$shown"
}

if reload && [[ $(sysctl kernel.ftrace_enabled=0 2>&1) == *"not supported"* ]]; then
	skip "ftrace switched off" "this kernel does not let it be"
else
	sysctl -q kernel.ftrace_enabled=1
	check "with ftrace off, every job and doctor name the setting" refused_without_ftrace
	check "and ftrace works afterwards" ftrace_survives
	check "it cannot be switched off under a session" ftrace_stays_on
	stop_all
fi
variant "with kprobes off, what needs them is refused, and the rest works" refused_without_kprobes
check "kprobes that are switched off under a job are noticed" notices_kprobes_going
variant "function_graph is named" \
	beside function_graph __x64_sys_rt_sigaction names function_graph "${failing[@]}"
variant "so is the function tracer, on a caller" \
	beside function __x64_sys_getpgid names 'the function tracer' "${asking[@]}"
variant "and another kretprobe" beside_a_kretprobe

if modinfo lbr_patch >/dev/null 2>&1; then
	# The instruction after the call to ftrace, which an ENDBR may precede.
	offset=9
	hwtell lbr func __x64_sys_getpgid+$offset -- true 2>/dev/null || offset=5
	check "a live patch that comes under a job is noticed" notices_a_patch $offset
	stop_all
	check "a place in the replaced code is refused" \
		gives 125 'a live patch has replaced' hwtell lbr func __x64_sys_getpgid+$offset -- true
	check "the return shows the replacement's branches" shows_the_replacement
	check "doctor names the patch" gives 0 'live patch lbr_patch' hwtell doctor lbr
	echo 0 >/sys/kernel/livepatch/lbr_patch/enabled
else
	skip "live patches" "this kernel has none"
fi
finish
