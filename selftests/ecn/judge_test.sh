#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The judge of random scenarios: its generator, and its clock against times that can be worked out.

. "${0%/*}/../tap.sh"
. "${0%/*}/bed.sh"
. "${0%/*}/judge.sh"

draws_every_kind() {
	local about word seed

	about=$(for seed in {1..60}; do scenario "$seed" | grep ^about; done)
	for word in red step none loss= burst-loss reordering two-bottlenecks {outage,rate,route}-event \
		write read send mixed atomic uc onoff reply barrier both-ways late-joiners \
		{ect,plain,cubic,dctcp}-neighbour peer-{bare,loads,unloads,reloads}; do
		[[ $about == *"$word"* ]] || ! echo "no scenario has $word" || return
	done
	[[ $(scenario 7) == "$(scenario 7)" && $(scenario 7) != "$(scenario 8)" ]]
}

# takes CONDITION LINE...: under stock rxe, on a clear 20 Mb/s path with a round trip of 10 ms.
takes() {
	local scenario

	scenario=$(printf '%s\n' 'link rate=20 buffer=4096 mark=0 delay=10ms' 'limit 1' "${@:2}")
	results replay stock && holds "$1"
}

same_losses() {
	local lossy=('switch qdisc add dev p0 parent 1:1 netem seed 5 loss 10%'
		'flow uc steady from=1 size=1024 messages=200 depth=4')

	takes "done_pct > 80 && done_pct < 97" "${lossy[@]}" && takes "done_pct == ${got[done_pct]}" "${lossy[@]}"
}

qp='from=1 timeout=16 depth=1'
check_unless_slow "the generator draws every kind, and the same for a seed" draws_every_kind
check_unless_slow "the testbed comes up" judge_set_up
check_unless_slow "256 KB take their time on the link, and a round trip" \
	takes "seconds > 0.118 && seconds < 0.125" "flow read steady $qp size=262144 messages=1"
check_unless_slow "ten replies take ten round trips" \
	takes "seconds > 0.1 && seconds < 0.11" "flow send reply $qp size=8 messages=10"
check_unless_slow "a barrier waits for the slower QP" takes "seconds > 0.09 && seconds < 0.1" \
	"flow write barrier $qp size=8 messages=5" "flow write barrier $qp size=8 messages=5 start_us=40000"
check_unless_slow "an outage ends a QP, and its work is not counted as done" \
	takes "dead == 1 && done_pct < 50" 'flow write steady from=1 timeout=12 depth=1 size=8 messages=50' \
	'event 0.05 switch qdisc replace dev p0 root netem loss 100%'
check_unless_slow "stock ignores an event that is for the module" takes "done_pct == 100" \
	"flow send reply $qp size=8 messages=10" 'event 0.01 disable rxe0'
check_unless_slow "two runs meet the same losses" same_losses
finish
