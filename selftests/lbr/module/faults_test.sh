#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Each allocation and registration of the module fails in turn.
# shellcheck source=selftests/tap.sh
. "${0%/*}/../../tap.sh"
# shellcheck source=selftests/faults.sh
. "${0%/*}/../../faults.sh"

# One place registers all five of the scheduler's and the signals' tracepoints.
FAULT_DEPTH=${FAULT_DEPTH:-5}

modprobe lbr_target
fault_probes lbr_mod
check "each call fails, and the next try works" "$HWTELL_BIN/selftests/lbr/module/starver"
check "the modules unload" rmmod lab_fault lbr_target
finish
