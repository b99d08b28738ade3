#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The library from other languages, under other tools, and in a container. Needs --icount
# and named-core.sh.

. "${0%/*}/../tap.sh"

bin=$HWTELL_BIN/selftests/pmu
export LD_LIBRARY_PATH=$HWTELL_BIN/lib

# Ten times the numbers must take about ten times the instructions.
scales() {
	"$@" | awk '{ print; count[NR] = $5 }
		END { exit !(NR == 2 && count[1] > 10000 && count[2] > 8 * count[1] && count[2] < 12 * count[1]) }'
}

# A read that is stepped for ever would use up gdb's CPU time. Elapsed time leaps while a guest waits.
steps_over() {
	gives 0 'count [1-9][0-9]*.*STEPPED' prlimit --cpu=8 gdb -q -nx -batch -iex 'set auto-solib-add off' \
		-ex 'break stepped' -ex run -ex 'next 4' -ex 'echo STEPPED\n' "$1"
}

# contained yes|no COMMAND...: with no sysfs, no modules, its own PIDs, and perhaps the device.
contained() {
	# shellcheck disable=SC2016 # the inner shell expands them
	unshare --mount --pid --fork --mount-proc sh -ec '
		mount -t tmpfs none /lib/modules
		[ "${KEEP_SYS-}" ] || mount -t tmpfs none /sys
		mount -t tmpfs none /dev
		[ "$1" = no ] || mknod /dev/armpmu c 10 "$0"
		shift
		exec "$@"' "$(cut -d: -f2 /sys/class/misc/armpmu/dev)" "$@"
}

with_sysfs() { KEEP_SYS=1 "$@"; }

modprobe armpmu_mod
for program in hooked hooked-O0; do
	check "$program: a hook of -finstrument-functions can read" \
		gives 0 'work: 20[0-9]{3} instructions' "$bin/$program"
done
check "Rust reads" scales "$bin/pmu_read-rs"
skip_if_slow "it takes minutes" "Python reads" scales python3 -S "$HWTELL_SRC/docs/examples/pmu_read.py"
skip_if_slow "it takes minutes" "gdb's next steps over a read" steps_over "$bin/hooked"
skip_if_slow "it takes minutes" "under valgrind the open fails" \
	gives 1 'valgrind cannot execute' valgrind -q --tool=none "$bin/hooked"

check "in a container, names need only the device" gives 0 holding \
	contained yes "$bin/loop" 0 hold inst_retired,stalled-cycles-backend
check "this CPU's driver has perf's cache events" gives 0 holding \
	"$bin/loop" 0 hold L1-dcache-loads,l1d-store-miss,dTLB-load-misses,node-stores
check "so does info, which sees no PID outside" \
	gives 0 'CPUs 0 .*inst_retired.*Held by: +processes outside' \
	hwtell pmu run --raw bash -c "$(declare -f contained); contained yes hwtell pmu info"
check "and run" gives 0 '^(2000[0-9]{3} ){3}$' contained yes hwtell pmu run --raw --thread "$bin/enabler"
check "without the device, the library says to pass it in" gives 1 'is loaded, but.*--device /dev/armpmu' \
	with_sysfs contained no "$bin/loop" 0 hold cycles
check "so does the command" gives 1 '--device /dev/armpmu' contained no hwtell pmu info
sleep 0.5
check "the module unloads" rmmod armpmu_mod
finish
