#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# For lab/vm --dtb-edit: describes CPU 0 as a Cortex-A53 and the others as Cortex-A72s, each
# kind with its own PMU. The emulated CPUs stay alike. Needs GICv3 and two CPUs or more.
set -eu

dtb=$1
gic=/$(fdtget -l "$dtb" / | grep -m1 ^intc)
read -ra irq < <(fdtget -t x "$dtb" /pmu interrupts)
mapfile -t cpus < <(fdtget -l "$dtb" /cpus | grep ^cpu@ | sort -V |
	xargs -I{} fdtget -t x "$dtb" /cpus/{} phandle)

# widen NODE PROPERTY CELLS: a fourth cell names a partition, and then every interrupt needs one.
widen() {
	local cells

	read -ra cells < <(fdtget -t x -d '' "$dtb" "$1" "$2" | xargs -r -n "$3" |
		sed 's/$/ 0/' | xargs)
	((${#cells[@]} == 0)) || fdtput -t x "$dtb" "$1" "$2" "${cells[@]}"
}

# add_pmu CORE NUMBER CPU...: the PMUs share one interrupt, through GICv3 partitions.
add_pmu() {
	local partition=$gic/ppi-partitions/interrupt-partition-$2

	fdtput -p -t x "$dtb" "$partition" affinity "${@:3}"
	fdtput -t x "$dtb" "$partition" phandle "f00$2"
	fdtput -p -t s "$dtb" "/pmu-$1" compatible "arm,cortex-$1-pmu"
	fdtput -t x "$dtb" "/pmu-$1" interrupts "${irq[@]}" "f00$2"
}

fdtput -r "$dtb" /pmu
for node in $(fdtget -l "$dtb" /); do
	widen "/$node" interrupts 3
	widen "/$node" interrupt-map 10
done
fdtput -t x "$dtb" "$gic" '#interrupt-cells' 4
add_pmu a72 1 "${cpus[@]:1}"
add_pmu a53 0 "${cpus[0]}"
