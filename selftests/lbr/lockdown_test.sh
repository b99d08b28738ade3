#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Under confidentiality lockdown not even root sees the kernel. It cannot be undone, so this runs last.
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"

lockdown=/sys/kernel/security/lockdown

arm_oops() { echo Y >/sys/module/lbr_mod/parameters/oops; }

modprobe lbr_mod
mountpoint -q ${lockdown%/*} || mount -t securityfs none ${lockdown%/*}
if [[ -e $lockdown ]]; then
	echo confidentiality >$lockdown
	check "the kernel's branches are refused" gives 1 'Permission denied' arm_oops
else
	skip "the kernel's branches are refused" "this kernel has no lockdown"
fi
rmmod lbr_mod
finish
