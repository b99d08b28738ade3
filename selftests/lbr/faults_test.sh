#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Each allocation and registration of the module fails in turn.
# shellcheck source=selftests/tap.sh
. "${0%/*}/../tap.sh"
# shellcheck source=selftests/faults.sh
. "${0%/*}/../faults.sh"

# One place registers all five of the scheduler's and the signals' tracepoints.
FAULT_DEPTH=${FAULT_DEPTH:-5}

jobs=(session crash recorder oops kprobe return)

# A job in which no call was left to fail is not done again.
work() {
	while ((${#jobs[@]})); do
		"$HWTELL_BIN/selftests/lbr/exercise" "${jobs[0]}" || return
		[[ $(<$fault_knobs/armed) == Y ]] || return 0
		echo N >/sys/module/lbr_mod/parameters/oops
		jobs=("${jobs[@]:1}")
	done
}

modprobe lbr_target
fail_each lbr_mod work
rmmod lbr_target
finish
