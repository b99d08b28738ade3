#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# In the lab, with no guest: hwtell lbr show on stored, broken and large captures.
. "${0%/*}/../../tap.sh"

here=$(cd "${0%/*}" && pwd)
built=$here/../../../build/amd64
# Written by the first hwtell of each version, of a program that is gone. They must never be made again.
stored=$here/corpus/cli_capture
scratch=$(mktemp -d) && cd "$scratch" || exit
trap 'rm -rf "$scratch"' EXIT

show() { prlimit --as=$((128 << 20)) --cpu=60 "$built/bin/hwtell" lbr show "$@"; }
show_each() { for name in crash snapshot function return; do show "$@" "$stored/v1-$name.lbr" || return; done; }

opens_version_1() { show_each >text && diff "$here/cli_version1.txt" text; }

keeps_every_field() {
	show_each --json >json && jq -es '
		(map(.type) | unique) == ["crash", "function", "return", "snapshot"] and
		all(.comm == if .pid == .tid then "victim" else "worker" end and .pid > 0 and .time_ns > 0) and
		(.[0] | .fault_address == "0x8" and .handled_fault.cause.kind == "bad_call" and
			.ip.build_id == "0123456789abcdef" and .ip.object == "/tmp/victim") and
		any(.[].branches[]; .cycles > 0) and any(.[].branches[]; .mispredicted) and
		(map(.decided.symbol // empty) | unique) == ["__x64_sys_rt_sigaction", "do_sigaction"]' json
}

opens_version_2() {
	show --asm "$stored/v2-path.lbr" >text && grep -q '^Call: rt_sigaction(sig=1000, ' text &&
		grep -q '^Decided: at do_sigaction+0x3e$' text && grep -q 'do_sigaction+0x3e: ja .*<== decided$' text &&
		show --json --path "$stored/v2-path.lbr" | jq -es '.[1] | .args[0] == "0x3e8" and
			(.calls | map(.symbol)) == ["do_sigaction", "__x64_sys_rt_sigaction"] and .path[-1].kind == "ret"'
}

# chunk TYPE SIZE: its header.
chunk() { perl -e 'print pack "VV", @ARGV' "$@"; }

skips_what_it_does_not_know() {
	{ head -c 24 "$stored/v1-return.lbr"; chunk 99 8; printf 12345678; tail -c +25 "$stored/v1-return.lbr"; } |
		show - | diff <(show "$stored/v1-return.lbr") - &&
		perl -0777 -pe 'substr($_, 36, 1) = "\x63"' "$stored/v1-crash.lbr" >unknown &&
		gives 0 '^hwtell: unknown holds no events$' show unknown
}

shows_what_precedes_a_cut() {
	head -c -9 "$stored/v1-return.lbr" >short && head -c 12 short >header &&
		gives 1 "Decided.*Decided.*short is cut short at byte $(stat -c %s short)" show short &&
		gives 1 'header is cut short at byte 12' show header
}

refuses_other_files() {
	perl -0777 -pe 'substr($_, 8, 1) = "\3"' "$stored/v1-crash.lbr" >later
	gives 1 'later has format version 3 and this hwtell reads up to version 2' show later &&
		gives 1 'is not a capture' show "$here/cli.sh" && gives 1 'is not a capture' show /dev/null &&
		gives 1 'is not a capture' show /dev/zero && gives 1 'Is a directory' show .
}

# An endless event, of mappings with the longest path that a chunk can hold.
endless_mappings() {
	head -c -8 "$stored/v1-crash.lbr"
	perl -e 'print pack("VVQQx48", 2, 1 << 20, $n, ++$n), "x" x ((1 << 20) - 72), "\0" x 8 while 1'
}

refuses_past_its_limits() {
	gives 1 'past a limit, at byte 24' \
		show <(head -c 24 "$stored/v1-crash.lbr"; chunk 99 $((1 << 20 | 8)); cat /dev/zero) &&
		gives 1 'past a limit' show <(endless_mappings)
}

# No two events share an address, so nothing that is kept of one helps with the next.
shows_a_large_capture() {
	local events

	"$built/selftests/lbr/command/cli_forge" 100000000 <"$stored/v1-return.lbr" >large || return
	events=$((3 * ($(stat -c %s large) - 24) / ($(stat -c %s "$stored/v1-return.lbr") - 24)))
	(($(show large | grep -c ^Decided:) == events && $(show --brstack large | wc -l) == events))
}

check "captures of version 1 print as they did" opens_version_1
check "and give every field as JSON" keeps_every_field
check "a capture of version 2 has its path, code and verdict" opens_version_2
check "unknown chunks and records are skipped" skips_what_it_does_not_know
check "a capture that is cut short shows its whole events, and says so" shows_what_precedes_a_cut
check "a newer, foreign or empty file is refused" refuses_other_files
check "too large a chunk and too many mappings are refused" refuses_past_its_limits
check "100 MB of events print in 128 MB of address space" shows_a_large_capture
finish
