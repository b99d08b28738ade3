#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Kinds of scenario that the random judge has found hard, each at its smallest. Needs --icount.

. "${0%/*}/../tap.sh"
. "${0%/*}/bed.sh"
. "${0%/*}/judge.sh"

# ends_with CONDITION LINE...: a scenario under auto
ends_with() {
	local scenario

	scenario=$(printf '%s\n' "${@:2}")
	results replay auto && holds "$1"
}

# qps COUNT TEXT: so many lines
qps() { yes "flow $2" | head -n "$1"; }

# The neighbour's 64 packets hold the queue where RED marks only some. A fair share takes 0.43 s.
shares_with() {
	ends_with "seconds < 0.7 && neighbours_mbps > 4" 'link rate=20 buffer=256 mark=32' 'limit 1' 'bare 2' \
		"flow $1 steady from=2 size=16384 depth=4 timeout=18" \
		'flow write steady from=1 size=65536 messages=8 depth=4 timeout=16' &&
		(($(counter rxe0 np_marks_excused) > 0))
}

check_unless_slow "the testbed comes up" judge_set_up
check_unless_slow "a path gets its share beside stock rxe" shares_with write
check_unless_slow "and beside DCTCP" shares_with dctcp
check_unless_slow "a repair does not overrun a UC receiver that has two receives" \
	ends_with "done_pct > 95" 'link rate=20 loss=2 delay=5ms' 'limit 1' \
	'flow write steady from=1 size=8 messages=1 depth=1 timeout=16' \
	'flow uc steady from=1 size=1024 messages=300 depth=1 start_us=20000'
check_unless_slow "READs that wait for a slow host link keep their QPs" \
	ends_with "!dead && done_pct == 100" 'link rate=40 mark=0' 'limit 2' \
	"$(qps 20 'read steady from=1 size=100000 messages=1 depth=1 timeout=13')"
check_unless_slow "a round trip of more timeouts than it has retries ends no QP" \
	ends_with "!dead && done_pct == 100" 'link rate=40 buffer=1024 mark=0 delay=150ms' 'limit 2' \
	'flow write steady from=1 size=65536 messages=2 depth=1 timeout=12'
check_unless_slow "but a peer that is gone does, in at most twice the time" \
	ends_with "dead == 1 && seconds * done_pct / 100 < 0.05 + 2 * 7 * 0.025" 'link rate=40' 'limit 2' \
	'flow write steady from=1 size=65536 messages=50 depth=2 timeout=12' \
	'event 0.05 switch qdisc replace dev p0 root netem loss 100%'
check "the module unloads" bed_use stock
finish
