#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# hwtell pmu profile, against programs that keep their own accounts. Needs --icount.
# shellcheck disable=SC2016 # jq expands them

. "${0%/*}/../tap.sh"

program=/tmp/profiled
cp "$HWTELL_BIN/selftests/pmu/profiled" $program
seed=${FUZZ_SEED:-1}

# profile FILE EVENTS ARGUMENT...: the program's own output goes to /tmp/said.
profile() { hwtell pmu profile -e "$2" --json -o "/tmp/$1" -- "$program" "${@:3}" >/tmp/said; }

# holds FILE FILTER: f(NAME) is that function, and $said what the program printed.
holds() {
	jq -e --slurpfile said /tmp/said --slurpfile few /tmp/few \
		'def f($name): .functions[] | select(.name == $name);
		 def near($want; $slack): . >= $want and . <= $want + $slack; '"$2" "/tmp/$1" ||
		{ cat "/tmp/$1" /tmp/said; return 1; }
}

# mode_holds MODE FILTER
mode_holds() { profile mode instructions "$1" && holds mode ".complete and ($2)"; }

# With 50 more loops, each unit of a function's work is 100 more instructions. A read that is
# preempted starts again, which adds about that much too.
is_exact() {
	profile few "$1" tree "$seed" 1 && profile many "$1" tree "$seed" 51 && holds many '
		. as $many | [$said[] | . as $true | ($few[0] | f($true.name)) as $a | ($many | f($true.name)) |
			.calls == $true.calls and .calls > 1000 and
			((.own[0] - $a.own[0] - 100 * $true.own) | fabs < 500) and
			((.total[0] - $a.total[0] - 100 * $true.total) | fabs < 500)] == [true, true, true, true]'
}

# Perf also counts the loader, before the profiler starts. So an empty run is taken off both.
agrees_with_perf() {
	local all none

	all=$(perf stat -x, -e instructions:u "$program" tree "$seed" 1 2>&1 >/dev/null | cut -d, -f1)
	none=$(perf stat -x, -e instructions:u "$program" 2>&1 | cut -d, -f1)
	profile none instructions
	holds few "(.total[0] - $(jq '.total[0]' /tmp/none)) / ($all - $none) | near(0.99; 0.02)"
}

# folds MODE LINE_REGEX
folds() {
	hwtell pmu profile -e instructions --folded -o /tmp/folded "$program" "$1" &&
		cat /tmp/folded && ! grep -vE '^[[:print:]]+ [0-9]+$' /tmp/folded && grep -qE "$2" /tmp/folded
}

threads_reuse_trees() {
	mode_holds churn 'f("leaf").calls == 200 and $said[0] == $said[1]'
}

survives_a_kill() {
	gives 137 'was killed' profile mode instructions crash &&
		holds mode '(.complete | not) and (f("leaf").own[0] | near(2000; 30))'
}

as_member() {
	chgrp hwtell /dev/armpmu && chmod 660 /dev/armpmu && "$HWTELL_BIN/selftests/lab/as" member "$@"
}

modprobe armpmu_mod
for events in instructions instructions,cycles instructions,cycles,stall_backend; do
	check "calls, own and total counts are exact over threads, with $events" is_exact $events
done
check "the total agrees with perf stat" agrees_with_perf
check "a pool's threads count, though they never return" \
	mode_holds pool 'f("worker") | .calls == 2 and (.own[0] | near(2000000; 5000))'
check "threads that come and go take no more memory" threads_reuse_trees
check "regions nest, and outlast the function that began them" mode_holds regions '
	(f("inner") | .calls == 10 and (.own[0] | near(400000; 300))) and
	(f("outer;\\x1b[2J") | .calls == 10 and (.own[0] | near(200000; 800)) and (.total[0] | near(620000; 1500)))'
check "folded stacks are plain lines" folds regions '^regions;outer:[^;]*;inner 400[0-9]{3}$'
check "a longjmp ends the calls that it leaves" folds jumps '^jumps;leaf 10[0-9]{4}$'
check "so does an exception, and C++ names are spelled out" gives 0 $'\nmain;after\\(\\) [0-9]+\n' \
	sh -c 'echo; hwtell pmu profile --folded "$0"' "$HWTELL_BIN/selftests/pmu/thrower"
check "signal handlers count once, even within a hook" mode_holds signals '
	f("handler").calls == $said[0].handler and f("empty").calls == $said[0].empty and
	(.total[0] / (20000 * $said[0].handler + 30 * $said[0].empty) | near(0.95; 0.1))'
check "children count under their parent's stack" folds forks '^forks;leaf 80[0-9]{2}$'
check "counts outlast a kill" survives_a_kill
check "the table goes to standard error, and the status is the program's" \
	gives 7 'calls +own cycles +total cycles +own instructions.* 50 .* leaf' \
	hwtell pmu profile sh -c "$program jumps; exit 7"
check "a member gets cycles" gives 0 'total cycles +name' as_member hwtell pmu profile "$program" jumps
check "a program with no hooks is told what to do" gives 0 -finstrument-functions hwtell pmu profile true
check "and one that opens a handle" gives 1 "profile' has this thread's" \
	hwtell pmu profile "$HWTELL_BIN/selftests/pmu/loop" 0 hold cycles
check "so is a static one" gives 0 'a static' hwtell pmu profile busybox true
check "a missing program gives 127" gives 127 '^[^:]*: cannot run [^:]*: [^:]*$' hwtell pmu profile /no/such
check "a bad event is refused first" gives 1 "'bogus'" hwtell pmu profile -e bogus touch /tmp/ran
check "and nothing ran" test ! -e /tmp/ran
sleep 0.5
check "the module unloads" rmmod armpmu_mod
finish
