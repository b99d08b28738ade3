#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: absent_test.sh [REASON]
# A machine that must be refused: by default for having no PMU, which needs --cpu with pmu=off.

. "${0%/*}/../tap.sh"

reason=${1:-the_CPU_has_no_PMU}
reason="armpmu_mod: cannot work here: .*${reason//_/ }"

one_line() { [[ $(dmesg | grep -v taint | grep armpmu_mod) =~ ^[^$'\n']*${reason}[^$'\n']*$ ]]; }

check "modprobe fails with ENODEV" gives 1 'No such device' modprobe armpmu_mod
check "the log has one line, with the reason" one_line
check "info repeats it" gives 1 "$reason" hwtell pmu info
check "run repeats it, and runs nothing" gives 1 "${reason}[^@]*\$" hwtell pmu run --raw echo @
finish
