#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# For lab/vm --dtb-edit: calls the PMU a Cortex-A72's, whose driver has perf's cache events.
set -eu

fdtput -t s "$1" /pmu compatible arm,cortex-a72-pmu
