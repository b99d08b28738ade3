#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: hotpath.sh armpmu_mod.ko
# The rules of the hot paths, checked in the built module and in the inline read.

. "${0%/*}/../tap.sh"
. "${0%/*}/../layout.sh"

module=$1
program=${0%/*}/../../build/arm64/selftests/pmu/loop

# code FILE [FUNCTION]: one instruction a line.
code() {
	"$OBJDUMP" -d --no-show-raw-insn ${2:+"--disassemble=$2"} "$1" |
		awk -F'\t' 'NF > 1 { print $2, $3 }'
}

no_selector() {
	code "$1" | grep -q 'pmevcntr0_el0' && ! code "$1" | grep -E 'pmselr|pmxev'
}

# reads_without_barrier FILE FUNCTION
reads_without_barrier() {
	code "$@" | grep -q '^mrs .*pmevcntr0_el0' && ! code "$@" | grep -E '^(isb|dsb)'
}

writes_no_counter() {
	code "$module" "$1" | grep -q . && ! code "$module" "$1" | grep '^msr pm' | grep -v pmuserenr
}

# Of the instructions that matter, an ISB must be next after the disable.
disables_then_waits() {
	code "$module" retype | grep -E '^(isb|msr pm|bl )' | awk '
		disabled { ok = /^isb/; disabled = 0 }
		/pmcntenclr/ { disabled = 1 }
		/pmevtyper/ { retypes = 1 }
		END { exit !(ok && retypes) }'
}

# Nothing else may change a type, unless through the stock driver.
only_retype_writes_types() {
	[[ $(code "$module" | grep -c '^msr pmevtyper') == $(code "$module" retype |
		grep -c '^msr pmevtyper') ]]
}

check "the module never uses PMSELR or PMXEV*" no_selector "$module"
check "nor does the inline read" no_selector "$program"
check "the inline read has no barrier" reads_without_barrier "$program" by_library
for function in reader_sched_in reader_sched_out event_start event_stop event_read; do
	check "$function reads with no barrier" reads_without_barrier "$module" $function
	check "$function writes no counter" writes_no_counter $function
done
check "an ISB follows disabling a counter to retype it" disables_then_waits
check "types are written nowhere else" only_retype_writes_types
check_layout "$module" armpmu_cpu 320 key reader raw shadow access core_type raw_view
check_layout "$module" armpmu_thread 160 notifier reader ended
check_layout "$module" armpmu_shadow 72 notifier controls
check_layout "$module" armpmu_window 16 offset mask
check_layout "$module" hwtell_pmu_page 512
finish
