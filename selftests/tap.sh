# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# TAP for tests in shell.

# On a debug kernel, starting a program takes seconds, so check starts none.
tap_count=0 tap_failed=0 tap_files=$(mktemp -d)
echo "TAP version 13"

# check NAME COMMAND...: passes if the command does. Its output becomes diagnostics.
# It runs in this shell, so what it sets lasts.
check() {
	local tap_name=$1 tap_output=$tap_files/$tap_count tap_result=ok tap_lines

	shift
	"$@" >"$tap_output" 2>&1 || tap_result="not ok" tap_failed=1
	mapfile -t tap_lines <"$tap_output"
	((${#tap_lines[@]} == 0)) || printf '# %s\n' "${tap_lines[@]}"
	echo "$tap_result $((++tap_count)) $tap_name"
}

# skip NAME REASON
skip() { echo "ok $((++tap_count)) $1 # SKIP $2"; }

# skip_if_slow REASON NAME COMMAND...: a check that a debug kernel skips.
skip_if_slow() {
	if [[ ${HWTELL_SLOW-} ]]; then skip "$2" "$1"; else check "${@:2}"; fi
}

# gives STATUS REGEX COMMAND...: its exit status and its two streams match these.
gives() {
	local output status=0

	output=$("${@:3}" 2>&1) || status=$?
	[[ $status =~ ^($1)$ && $output =~ $2 ]] && return
	echo "expected status $1 and /$2/, got status $status and:"
	echo "$output"
	return 1
}

finish() {
	rm -rf "$tap_files"
	echo "1..$tap_count"
	exit "$tap_failed"
}
