#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# hwtell pmu, and the module's life: refusals, idleness and unloading. Needs --icount.

. "${0%/*}/../tap.sh"

# A copy that every user can reach.
loop=/tmp/loop
cp "$HWTELL_BIN/selftests/pmu/loop" $loop
enabler=$HWTELL_BIN/selftests/pmu/enabler
probe=/sys/module/pmu_probe/parameters
as=$HWTELL_BIN/selftests/lab/as
SIGILL=132

info_holds() { hwtell pmu info --json | jq -e "$1"; }

# The group's grant is the udev rule, which guests do not run.
as_member() {
	chgrp hwtell /dev/armpmu && chmod 660 /dev/armpmu && "$as" member "$@"
}

# refuses PARAMETER VALUE REASON: with that fault planted in the stock driver.
refuses() {
	local status=0

	modprobe pmu_probe && echo "$2" >"$probe/$1" && dmesg -C || return
	gives 1 "armpmu_mod: cannot work here: .*$3" hwtell pmu info &&
		gives 1 'No such device' modprobe armpmu_mod &&
		[[ $(dmesg | grep -c 'armpmu_mod: cannot') == 2 ]] || status=1
	rmmod pmu_probe
	return "$status"
}

counts_timer_ticks() {
	hwtell pmu run --raw --kernel "$loop" 10000000 raw |
		awk '{ print; cycles = $1 } END { exit !(cycles > 20001000 && cycles < 40000000) }'
}

state() {
	cat $probe/stock_state
	grep -c armpmu /sys/devices/system/cpu/hotplug/states /proc/timer_list
}

# The last raw thread's counter goes back a moment after it ends.
is_untouched() {
	for _ in {1..100}; do
		[[ $(state) != "$untouched" ]] || return 0
		sleep 0.05
	done
	diff <(echo "$untouched") <(state)
}

check "PMUv3p9 is refused" refuses pmu_version 9 PMUv3p9
check "a PMU that miscounts is refused" refuses miscount 1 miscounted

modprobe pmu_probe
untouched=$(state)
check "info lists the counters" \
	gives 0 '6 event counters.*inst_retired.*6 free.*One read: +[0-9]+ cycles' hwtell pmu info
check "and leaves the module unloaded" test ! -e /sys/module/armpmu_mod
check "and gives JSON" info_holds '.counters_free == 6 and .read_cost.instructions > 0 and
	(.core_types[0].events | index("cpu_cycles") != null)'
check "and sees what is borrowed" gives 0 '"cycle_counter_borrowed":true,"threads":1' \
	hwtell pmu run --raw hwtell pmu info --json
check "doctor counts a known loop" gives 0 'counted 200000 instructions' hwtell doctor --test pmu

check "a bare mrs faults" gives $SIGILL '' "$loop" 1 raw
check "but not under run --raw" gives 0 '^2000[0-9]{3} cycles' \
	hwtell pmu run --raw -- sh -c "$loop 1000000 raw; exit"
check "nor for a member" gives 0 '^2000[0-9]{3} cycles' \
	as_member hwtell pmu run --raw "$loop" 1000000 raw
check "a program that enables the counter first faults" gives $SIGILL '^$' "$enabler"
for program in "$enabler" "$enabler-static"; do
	check "${program##*/} runs, with threads and signals blocked" gives 0 '^(2000[0-9]{3} ){3}$' \
		hwtell pmu run --raw --thread "$program"
done
check "and without --thread" gives 0 '^([0-9]{7} ){3}$' hwtell pmu run --raw "$enabler-static"
check "a register that is not served is named" gives $SIGILL 'write to PMEVTYPER2_EL0' \
	hwtell pmu run --raw "$enabler" events
check "--all-cores alone is misuse" gives 2 'with --thread' hwtell pmu run --raw --all-cores true
check "--kernel adds the kernel's cycles" counts_timer_ticks
check "but not for a member" gives 1 CAP_PERFMON as_member hwtell pmu run --raw --kernel true
check "others are told what they need" gives 1 'hwtell group' "$as" outsider hwtell pmu run --raw true
check "run leaves options and exit status to the program" gives 7 '^--raw$' \
	hwtell pmu run --raw sh -c "echo \$0; exit 7" --raw
check "a missing program gives 127" gives 127 'cannot run /no/such' hwtell pmu run --raw /no/such
check "a hostile name stays text" gives 127 '^[[:print:]]*$' hwtell pmu run --raw $'\e[2J\n\x9b\xff'
check "run without --raw is misuse" gives 2 'give --raw' hwtell pmu run true

check "in use, the module shows in the stock driver" gives 0 'start=hooked_start' \
	hwtell pmu run --raw cat $probe/stock_state
check "with no user, it holds no counter, timer or hook" is_untouched
check "it unloads" rmmod armpmu_mod
check "and leaves the stock PMU as it was" is_untouched
rmmod pmu_probe
finish
