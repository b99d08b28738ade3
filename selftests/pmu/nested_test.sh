#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: nested_test.sh KERNEL
# On the host: exact counts in a KVM guest, where the PMU is KVM's emulation of one.

. "${0%/*}/../tap.sh"

cd "${0%/*}/../.." || exit
kernel=$1 work=build/nested-$1
mkdir -p "$work"

in_kvm() {
	lab/enter dtc -q -o "$work/guest.dtb" bench/pmu/guest.dts &&
		cp "$(lab/path kernel "$kernel" arm64)/vmlinuz" "$work" &&
		lab/vm --arch arm64 --kernel "$kernel" --icount --machine virtualization=on -- \
			bench/pmu/in-kvm "$work/vmlinuz" "$work/guest.dtb" "$1" >"$work/log"
}

if [[ $kernel == 6.1 ]]; then
	check "the module loads in a KVM guest" in_kvm '! /paused raw && ! /paused reader'
	check "but this host would raise SIGILL, so both kinds of thread are refused" \
		gives 0 '^2$' grep -c 'KVM host makes counter reads raise SIGILL' "$work/log"
	finish
fi
check "the module works in a KVM guest" \
	in_kvm '/paused raw && /paused reader && /paused 50000000 && /paused 2200000000 &&
		/paused thread 30000000'
check "a count is exact there through retyping" grep ' counted 100000000$' "$work/log"
check "and while a thread's own cycles are written" grep ' counted 60000000$' "$work/log"
check "and through wrap" grep ' counted 4400000000$' "$work/log"
finish
