#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Other transports, laws, switches and peers than traffic_test.sh has. Needs --icount.

. "${0%/*}/../tap.sh"
. "${0%/*}/bed.sh"

status_is() { gives 0 "\"status\": ?\"$1\"" hwtell ecn status rxe1 --json; }
collapses() { incast "${SHORT[@]}" --class 2 --warm 0 && holds "drops > 100"; }

uc_is_controlled() { controlled --op uc --size 2048 --depth 4; }

dcqcn_slows() {
	hwtell ecn set law=dcqcn rate_to_set_on_first_cnp=20 rpg_time_reset=10000 rpg_ai_rate=1 &&
		incast "${SHORT[@]}" --depth 1 && holds "!dead && !corrupt && mbps > 5 && drops == 0"
}

switch_does_not_mark() {
	bed_use auto && status_is quiet && bed_link rate=20 mark=0 buffer=32 &&
		incast "${SHORT[@]}" --duration 0.3 && holds "mbps > 10 && !dead && !corrupt" &&
		status_is no_marks
}

peer_lacks_module() {
	bed_use auto && bed_link rate=20 buffer=32 mark=4 && hwtell ecn disable rxe0 &&
		incast "${SHORT[@]}" --duration 0.5 && holds "mbps > 10 && !dead && !corrupt" &&
		gives 0 'peer sends no CNPs \(10.0.0.1\)' hwtell ecn status
}

# More flows than the link holds packets, so each waits far longer than a round trip
slow_qps_live() {
	bed_use auto && bed_link rate=20 &&
		incast --senders 4 --flows 64 --retries 6 --size 4096 --depth 1 \
			--warm 0.3 --duration 0.4 && holds "mbps > 10 && least > 0 && !dead"
}

# A flow with a stale idea of its QP would hear neither its ACKs nor its CNPs.
resets_are_followed() {
	bed_use auto && bed_link && incast --senders 2 --flows 4 --depth 2 --timeout 11 \
		--warm 0.06 --reset 0.06 --duration 0.1 &&
		holds "mbps > 60 && least > 3 && !dead && drops == 0"
}

# With one buffer, most SENDs are refused at first, while the path still repeats their packets.
survives_rnr_and_loss() {
	bed_use auto && bed_link delay=1ms loss=2 &&
		incast --senders 1 --flows 3 --op send --size 8192 --depth 4 --receives 1 --verify --retries 6 \
			--warm 0 --duration 0.3 && holds "least > 2 && !dead && !corrupt" &&
		rdma statistic show link rxe1/1 | grep -E 'rcvd_rnr_err [1-9]'
}

# holds_its_own COMMAND...: against the sender on rxe2, which COMMAND makes ignore marks.
holds_its_own() {
	bed_use auto && bed_link buffer=1024 && "$@" &&
		incast --senders 2 --group 1 --class 2 --depth 4 --retries 6 --warm 0.6 --duration 0.2 &&
		holds "mbps - group > 20 && !dead"
}

# This neighbour has the module, so the receiver does not take it for a rival, but it never slows.
competes_with_a_deaf_neighbour() {
	holds_its_own hwtell ecn set rxe2 law=dcqcn rpg_min_dec_fac=100 && status_is starved
}

check "the testbed comes up" eval 'bed_up 4 && bed_link && bed_use stock'
check_unless_slow "stock rxe overflows the buffer" collapses
check "the module loads" bed_use auto
check "UC is controlled" uc_is_controlled
check_unless_slow "dcqcn, set for the link, stops the drops" dcqcn_slows
check_unless_slow "without marks, loss is the signal, and status says so" switch_does_not_mark
check_unless_slow "a peer without the module works, and status names it" peer_lacks_module
check_unless_slow "windows under one packet kill no QP" slow_qps_live
check_unless_slow "QPs that are reset and paired anew stay controlled" resets_are_followed
check_unless_slow "every byte arrives through RNR and loss" survives_rnr_and_loss
check_unless_slow "beside stock rxe it keeps a share" holds_its_own hwtell ecn disable rxe2
check_unless_slow "beside a neighbour that ignores marks it competes, and status says so" competes_with_a_deaf_neighbour
check "the module unloads" bed_use stock
finish
