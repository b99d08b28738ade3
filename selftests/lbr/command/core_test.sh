#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The command's main jobs, once each: short enough for every kernel and kind of hardware.
. "${0%/*}/cli.sh"

names_null_call() {
	blames 139 "indirect call to 0x0 in null_call\(\) at $(at null_call)" "$victim" null_call &&
		has report '^cli_victim\[[0-9]+\]: SIGSEGV at 0x0$' \
			"^ +-1 +call\* +main\+0x[0-9a-f]+ +$(at main) +-> +null_call " \
			"^ +0 +call\* +null_call\+0x[0-9a-f]+ +$(at null_call) +-> +0x0 \(unmapped\)$"
}

# An interrupt can take the place of one history, so each reason goes by the commonest of nine.
finds_three_reasons() {
	hwtell lbr syscall rt_sigaction --ring --errno EINVAL --json -- "$victim" keeps_failing 9 >json &&
		holds json 'length == 27 and all(.error == "EINVAL")' || return
	jq -cs '[range(3) as $reason | [.[range($reason; 27; 3)] | select(.decided)] |
		group_by(.decided.address) | max_by(length)[0]][]' json >commonest
	holds commonest 'map(.decided.address) | unique | length == 3' &&
		holds commonest '.[0].decided.symbol | test("sys_rt_sigaction")' &&
		holds commonest '.[1:] | all(.decided.symbol == "do_sigaction")' &&
		holds commonest 'all(.[].branches[].from.object; . != "lbr_mod")'
}

check "run names the line of a call through NULL" names_null_call
variant "run names an overwritten return address" \
	blames 139 "overwritten return address: return to 0x4141414141414141 in bad_return\(\) at $(at bad_return)" \
	"$victim" bad_return 4141414141414141
if [[ -e /proc/kcore ]]; then
	check "syscall gives three places for three reasons" finds_three_reasons
else
	skip "syscall gives three places for three reasons" "this kernel has no /proc/kcore"
fi
finish
