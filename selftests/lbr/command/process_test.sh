#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# hwtell lbr snap and watch: processes that the command did not start.
. "${0%/*}/cli.sh"

null_call="^Cause: indirect call to 0x0 in null_call\(\) at $(at null_call)"

shows_each_thread() {
	start lives ready "$victim" lives || return
	hwtell lbr snap -p "$pid" --wait 1000 --json >json &&
		holds json 'length == 3' &&
		holds json 'any(.branches | length > 0 and all(.from.symbol == "spin"))' &&
		holds json 'any(any(.branches[]; .from.symbol == "nap"))' &&
		holds json 'any(.tid == .pid and (.running | not) and (.ip.object | test("libc")))' &&
		holds json "any(.tid == .pid and ([.stack[].frames[0] // empty |
			(.file | sub(\".*/\"; \"\")) + \":\\(.line)\"][:3] ==
			[\"$(at sleep_for_ever)\", \"$(at lives)\", \"$(at main)\"]))" &&
		has "/proc/$pid/status" '^TracerPid:.0$'
}

# A thread's history lasts for as long as any session follows it.
shows_how_it_fell_asleep() {
	start sleeper ready hwtell lbr run -- sh -c "echo \$\$ >own; exec $victim lives" &&
		hwtell lbr snap -p "$(<own)" --wait 300 -o capture >report &&
		has report ' -> +pause ' "^ +[0-9] +lives\+0x[0-9a-f]+ +$(at lives)$" &&
		hwtell lbr show capture | diff report -
}

waits_for_a_crash() {
	local target

	start target ready "$victim" awaits_signal && target=$pid &&
		start watch watching hwtell lbr watch -p "$target" || return
	kill -USR1 "$target"
	wait "$pid" && has watch.out "^cli_victim\[$target\]" "$null_call"
}

# The third crash also ends "hwtell lbr run" by the same signal, which is no crash.
records_the_machine() {
	local capabilities

	# With no more rights than the systemd unit gives it.
	capabilities=$(sed -n 's/^CapabilityBoundingSet=/ /p' "$HWTELL_SRC"/tools/systemd/hwtell-lbr-watch.service)
	capabilities=${capabilities// CAP_/,+}
	start recorder watching nohup setpriv --bounding-set="-all${capabilities,,}" \
		hwtell lbr watch --all || return
	kill -HUP "$pid"
	as_user nobody "$victim" in_thread
	"$victim" survives
	hwtell lbr run -- "$victim" writes 2>/dev/null
	"$victim" aborts
	await recorder.out "^Cause: abort\(\) called in aborts\(\) at $(at aborts)" &&
		has recorder.out "$null_call" '^Cause: write to 0x0' &&
		[[ $(grep -c ^Cause: recorder.out) == 3 ]]
}

names_the_holder() {
	gives 1 "hwtell\[$pid\] is recording" hwtell lbr oops on && kill "$pid" && wait "$pid"
}

# Its decoder waits to open the debug file, a FIFO.
dies_with_a_stuck_decoder() {
	cp "$victim.stripped" . && mkfifo cli_victim.debug &&
		start recorder watching hwtell lbr watch --all || return
	./cli_victim.stripped null_call
	await "/proc/$pid/task/$pid/children" . && kill -KILL "$pid" || return
	wait "$pid"
	is_disarmed
}

check "snap shows a spinning, a waking and a sleeping thread" shows_each_thread
variant "snap refuses another user's process" gives 1 'cannot follow' as_user member hwtell lbr snap -p "$pid"
stop_all
variant "snap shows the last branches of a sleeper that was being followed" shows_how_it_fell_asleep
stop_all
variant "snap refuses a process that is not there" gives 1 'cannot follow process 4000000' \
	hwtell lbr snap -p 4000000
variant "watch -p waits for a crash" waits_for_a_crash
variant "watch --all needs privilege" gives 1 'CAP_PERFMON' as_user member hwtell lbr watch --all
check "watch --all reports each crash once, and outlives a hangup under nohup" records_the_machine
variant "oops names the recorder that is in its way, which stops cleanly" names_the_holder
variant "a recorder that is killed while it decodes leaves nothing armed" dies_with_a_stuck_decoder
finish
