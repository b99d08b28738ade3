#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# An armed module prints the way to an oops. The guest must allow those oopses.
# shellcheck source=selftests/tap.sh
. "${0%/*}/../../tap.sh"

parameter=/sys/module/lbr_mod/parameters/oops

# What the module logs while the kernel oopses in the given way.
log_of() {
	local before

	before=$(dmesg | wc -l)
	{ "$HWTELL_BIN/selftests/lbr/module/oopser" "$1"; } 2>/dev/null
	dmesg | tail -n +$((before + 1)) | grep -o 'lbr_mod: .*'
}

# The trap comes first, then the four known jumps, each from where the one before ended. Sets $log.
shows_the_way() {
	local place='lbr_target_die\+0x([0-9a-f]+)/0x[0-9a-f]+ \[lbr_target\]' age from=''

	log=$(log_of "$1")
	head -n 7 <<<"$log"
	[[ $log != *hostile* ]] || return
	[[ $log =~ "branches before the oops" && $log =~ \ 0\ $place\ -\>\ asm_exc_$2 ]] || return
	for age in 1 2 3 4; do
		[[ $log =~ \ -$age\ $place\ -\>\ $place ]] || return
		((0x${BASH_REMATCH[2]} - 0x${BASH_REMATCH[1]} == 3)) || return
		[[ -z $from || $from == "${BASH_REMATCH[2]}" ]] || return
		from=${BASH_REMATCH[1]}
	done
}

# Such a kernel spends the whole ring on the way to the hook, and we must not pretend otherwise.
shows_or_admits() {
	shows_the_way "$@" || [[ $log =~ :\ [0-9]\ branches\ before\ the\ oops.*[0-9]{2}\ more\ lost ]]
}

is_silent() { test -z "$(log_of page_fault)"; }
arms_at_load() { modprobe lbr_mod oops=1 && gives 0 Y cat "$parameter"; }
disarms() { echo N >"$parameter" && gives 0 N cat "$parameter" && is_silent; }

shows=shows_the_way
[[ -z $HWTELL_SLOW ]] || shows=shows_or_admits
panic_on_oops=$(</proc/sys/kernel/panic_on_oops)
echo 0 >/proc/sys/kernel/panic_on_oops
# Records of wrong paths would take the places of the oldest known jumps.
"$HWTELL_BIN/selftests/lbr/model/model_option" wrong_path=off
modprobe lbr_target
check "armed at load" arms_at_load
check "a page fault" "$shows" page_fault page_fault
check "a general protection fault" "$shows" gp general_protection
check "BUG" "$shows" bug invalid_op
check "disarmed, it says nothing" disarms
echo Y >"$parameter"
check "unloads while armed" rmmod lbr_mod
rmmod lbr_target
echo "$panic_on_oops" >/proc/sys/kernel/panic_on_oops
finish
