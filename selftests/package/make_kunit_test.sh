# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# make kunit, as a user runs it on the kernel that is running.
. "${0%/*}/../tap.sh"

"$HWTELL_SRC/lab/copy-source" "$HWTELL_SRC" /tmp/hwtell
cd /tmp/hwtell || exit

check "without the kernel's source it says what to set" gives 2 "set KSRC" env -u KSRC make kunit
check "it builds and runs the suites" gives 0 $'\n[1-9][0-9]* passed, 0 failed$' make kunit ONLY=ecn
check "it leaves no module loaded" gives 1 "" grep kunit /proc/modules
finish
