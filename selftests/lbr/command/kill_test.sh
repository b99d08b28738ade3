#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# However and whenever the command is killed, it leaves nothing armed.
. "${0%/*}/cli.sh"

# killed_at_each_step ARGUMENT...: at its first step, then at its second, and so on.
killed_at_each_step() {
	local step status

	for ((step = 1; ; step++)); do
		"$bin/cli_cut" "$step" hwtell lbr "$@" >output 2>&1
		status=$?
		is_disarmed || return
		((status == 0)) || break
	done
	echo "killed at $((step - 1)) steps"
	((status == 1 && step > 3)) || { cat output; return 1; }
}

check "run" killed_at_each_step run -- true
start target ready sh -c "echo ready; exec $victim keeps_failing"
variant "snap" killed_at_each_step snap -w 0 -p "$pid"
variant "syscall" killed_at_each_step syscall rt_sigaction -n 1 --all
check "the process that was followed runs on" kill -0 "$pid"
finish
