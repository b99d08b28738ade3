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

finds_three_reasons() {
	hwtell lbr syscall rt_sigaction --errno EINVAL --json -- "$victim" fails_three_ways >json &&
		holds json 'length == 3 and all(.error == "EINVAL")' &&
		holds json 'all(.[].branches[].from.object; . == "kernel" or . == null)' &&
		holds json '.[1:] | all(.decided.symbol == "do_sigaction")' &&
		holds json 'map(.decided.address // empty) | unique | length == 3'
}

check "run names the line of a call through NULL" names_null_call
check "run names an overwritten return address" \
	blames 139 "overwritten return address: return to 0x4141414141414141 in bad_return\(\) at $(at bad_return)" \
	"$victim" bad_return 4141414141414141
check "syscall gives three places for three reasons" finds_three_reasons
finish
