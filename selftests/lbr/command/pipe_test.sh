#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Jobs whose output nobody reads. With the argument "long", for longer than decoding may take.
. "${0%/*}/cli.sh" variants

# Fills a pipe, whose other end stays open as file descriptor 7.
fill_pipe() {
	exec 7>&-
	rm -f pipe capture && mkfifo pipe && exec 7<>pipe && head -c 65536 /dev/zero >&7
}

is_stuck() {
	local deadline=$((SECONDS + 120))

	until grep -qs pipe_write "/proc/$pid/wchan"; do
		((SECONDS < deadline)) || return
		sleep 0.1
	done
}

stuck_recorder() {
	fill_pipe || return
	start recorder watching sh -c 'exec hwtell lbr watch --all -o capture >pipe' || return
	"$victim" null_call
	is_stuck
}

saved() { hwtell lbr show --json capture >json && holds json "length == $1"; }

ends_on_sigterm() {
	kill "$pid" && timeout 60 tail --pid="$pid" -s 0.1 -f /dev/null && return
	kill -KILL "$pid"
	return 1
}

reports_in_full() {
	stuck_recorder && sleep "$1" && head -c 65536 <&7 >/dev/null && timeout 60 head -2 <&7 >report &&
		has report "^Cause: indirect call .* at $(at null_call)" && kill "$pid" && wait "$pid" &&
		saved 1 && ! grep decoded recorder.err
}

recorder_ends() {
	stuck_recorder || return
	"$victim" writes
	ends_on_sigterm && saved 2 && has recorder.err 'told to stop'
}

# Its own messages are stuck too, and the signal must still reach the command.
trigger_ends() {
	fill_pipe || return
	hwtell lbr syscall rt_sigaction --ring -- "$victim" keeps_failing >pipe 2>&1 &
	pid=$!
	is_stuck && ends_on_sigterm && ! pgrep -x cli_victim
}

if [[ ${1-} == long ]]; then
	check "after 35 s, watch --all prints the whole report, and saves it once" reports_in_full 35
	finish
fi
check "watch --all prints the whole report once the pipe drains" reports_in_full 0
check "it ends on SIGTERM, with every crash saved" recorder_ends
check "so does a trigger, with its command" trigger_ends
finish
