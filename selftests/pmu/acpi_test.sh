#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: acpi_test.sh KERNEL
# On the host: a guest that boots by ACPI, first as it is, and then with no PMU interrupt.

. "${0%/*}/../tap.sh"

cd "${0%/*}/../.." || exit
table=build/madt-$1
guest=(lab/vm --arch arm64 --kernel "$1" --icount --timeout 600)

# Clears each GICC's performance interrupt. Linux takes a table only if its revision is higher.
# shellcheck disable=SC2016 # Perl's variables
without_pmu_interrupt() {
	lab/enter perl -0777 -pi -e '
		for (my $at = 44; $at < length; $at += ord substr $_, $at + 1) {
			substr($_, $at + 20, 4) = pack "V", 0 if 11 == ord substr $_, $at;
		}
		substr($_, 24, 4) = pack "V", 1 + unpack "V", substr $_, 24;
		substr($_, 9, 1) = chr((ord(substr $_, 9) - unpack "%8C*", $_) & 255)' "$table"
}

check "under ACPI, the module counts" gives 0 'counted 200000 instructions' "${guest[@]}" --acpi -- \
	sh -c "cat /sys/firmware/acpi/tables/APIC >$table && hwtell doctor --test pmu"
check "the table is changed" without_pmu_interrupt
check "with no interrupt, the stock PMU is there and the module refuses" \
	gives 1 'armv8_pmuv3.*interrupt does not arrive' "${guest[@]}" --acpi-table "$table" -- \
	sh -c 'ls /sys/bus/event_source/devices && hwtell doctor pmu'
finish
