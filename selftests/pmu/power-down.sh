#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# For lab/vm --dtb-edit: gives CPU 0 a PSCI power-down state. Needs gic-version=2.
set -eu

dtb=$1 state=/cpus/idle-states/off phandle=77

fdtput -p -t s "$dtb" /cpus/idle-states entry-method psci
fdtput -p -t s "$dtb" $state compatible arm,idle-state
for property in arm,psci-suspend-param=65536 entry-latency-us=10 exit-latency-us=10 \
	min-residency-us=100 phandle=$phandle; do
	fdtput -t u "$dtb" $state "${property%=*}" "${property#*=}"
done
fdtput -t u "$dtb" /cpus/cpu@0 cpu-idle-states $phandle
fdtput -t s "$dtb" /cpus/cpu@0 enable-method psci
