#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A debug file that never answers must not stop the machine's recorder.
. "${0%/*}/cli.sh" variants

outlasts_it() {
	cp "$victim.stripped" . && mkfifo cli_victim.debug &&
		start recorder watching hwtell lbr watch --all -n 2 || return
	./cli_victim.stripped null_call
	"$victim" writes
	wait "$pid" && has recorder.err 'reporting without them' &&
		has recorder.out '^Cause: .* at cli_victim.stripped\+0x' "^Cause: write .* at $(at writes)"
}

check "watch --all gives up on it, and reports both that crash and the next" outlasts_it
finish
