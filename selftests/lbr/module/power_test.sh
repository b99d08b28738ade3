#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: power_test.sh KERNEL
# What ends a guest, a reboot, a panic and suspend to RAM, judged on the host from its kernel log.
# shellcheck source=selftests/tap.sh
. "${0%/*}/../../tap.sh"

vm=${0%/*}/../../../lab/vm kernel=$1
log=$(mktemp)
trap 'rm -f "$log"' EXIT

boot() { "$vm" --kernel "$kernel" --timeout 300 --log "$log" "$@" >/dev/null 2>&1 </dev/null; }

panics() {
	# shellcheck disable=SC2016 # for the guest's shell
	boot -- sh -c 'modprobe lbr_mod oops && modprobe lbr_target &&
		$HWTELL_BIN/selftests/lbr/module/oopser panic'
	gives 0 'before the panic.* 0 lbr_target_die[^>]*> panic\+.* -4 lbr_target_die[^>]*> lbr_target_die' \
		grep -m8 'lbr_mod: ' "$log" && grep -q 'Kernel panic.*as the test asked' "$log"
}

suspends() {
	# shellcheck disable=SC2016 # for the guest's shell
	boot --smp 2 -- sh -c 'modprobe lbr_mod && $HWTELL_BIN/selftests/lbr/module/sleeper'
	gives 0 'Waking up from system sleep state S3.*history (whole|marked), recording again' \
		grep -E 'sleep state|sleeper' "$log"
}

# kexec runs the same notifiers as the reboot with which each guest ends.
reboots() {
	boot --smp 2 -- sh -c 'modprobe lbr_target && modprobe lbr_mod oops'
	gives 0 ': 0 CPUs are recording at the reboot' grep 'lbr_target: ' "$log"
}

check "the next kernel finds the ring stopped" reboots
check "a panic prints its branches" panics
check "no old history after suspend to RAM" suspends
finish
