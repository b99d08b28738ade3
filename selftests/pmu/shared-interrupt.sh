#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# For lab/vm --dtb-edit: two PMUs that each claim all CPUs, on one interrupt with no partitions.
set -eu

read -ra irq < <(fdtget -t x "$1" /pmu interrupts)
fdtput -r "$1" /pmu
for core in a53 a72; do
	fdtput -p -t s "$1" "/pmu-$core" compatible "arm,cortex-$core-pmu"
	fdtput -t x "$1" "/pmu-$core" interrupts "${irq[@]}"
done
