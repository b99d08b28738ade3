#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Each allocation and registration of armpmu_mod fails in turn.

. "${0%/*}/../tap.sh"
. "${0%/*}/../faults.sh"

state=/sys/module/pmu_probe/parameters/stock_state

modprobe pmu_probe
before=$(<$state)
fail_each armpmu_mod "$HWTELL_BIN/selftests/pmu/everything"
check "the stock PMU is as it was" test "$(<$state)" = "$before"
rmmod pmu_probe
finish
