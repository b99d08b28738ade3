# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# TAP for tests in shell.

tap_count=0 tap_failed=0
echo "TAP version 13"

# check NAME COMMAND...: passes if the command does. Its output becomes diagnostics.
# It runs in this shell, so what it sets lasts.
check() {
	local tap_name=$1 tap_output tap_result=ok

	shift
	tap_output=$(mktemp)
	"$@" >"$tap_output" 2>&1 || tap_result="not ok" tap_failed=1
	awk '{ print "# " $0 }' "$tap_output"
	rm -f "$tap_output"
	echo "$tap_result $((++tap_count)) $tap_name"
}

# skip NAME REASON
skip() { echo "ok $((++tap_count)) $1 # SKIP $2"; }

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
	echo "1..$tap_count"
	exit "$tap_failed"
}
