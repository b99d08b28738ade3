#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# For lab/vm --dtb-edit: gives the PMU an interrupt that nothing raises.
set -eu

read -r kind number flags < <(fdtget -t u "$1" /pmu interrupts)
fdtput -t u "$1" /pmu interrupts "$kind" $((number - 1)) "$flags"
