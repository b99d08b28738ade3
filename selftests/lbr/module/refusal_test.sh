#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: refusal_test.sh [REGEX]
# Without an argument, the model misbehaves in each way that it knows, and the module
# must refuse to load. With one, this machine is to be refused for that reason.
# shellcheck source=selftests/tap.sh
. "${0%/*}/../../tap.sh"

model=$HWTELL_BIN/selftests/lbr/model/model_option

# Fails with ENODEV, one line of the log, and no device.
refuses() {
	local before lines

	before=$(dmesg | grep -c 'lbr_mod: cannot')
	gives 1 'No such device' modprobe lbr_mod || return
	lines=$(dmesg | grep 'lbr_mod: cannot' | tail -n +$((before + 1)))
	echo "$lines"
	[[ $lines =~ "cannot work here: ".*$1.*"; " && $lines != *$'\n'* && ! -e /dev/lbr ]]
}

refuses_fault() { "$model" "fault=$1" && refuses "$2"; }
loads() { "$model" fault=none && modprobe lbr_mod && test -c /dev/lbr && rmmod lbr_mod; }

if (($#)); then
	check "refused: $1" refuses "${1//_/ }"
	finish
fi

check "absent registers" refuses_fault absent 'has no'
check "registers that read as zero" refuses_fault zero 'LBR'
for fault in dead swap skew drop no_freeze; do
	check "a ring that is wrong: $fault" refuses_fault $fault 'does not record the branches'
done
check "a ring without filters" refuses_fault no_filter 'ignores its filter'
if (($(nproc) > 1)); then
	"$model" fault_cpu=1
	check "one bad CPU of two" refuses_fault skew 'CPU 1 '
	"$model" fault_cpu=-1
fi
check "and sound hardware loads" loads
finish
