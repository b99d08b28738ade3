// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>
#include <linux/prandom.h>

#include "../../rxe_ecn_mod/lane.c"

#define FIRST_PSN	0xfffffe	/* so that every case wraps */
#define MS		NSEC_PER_MSEC

/* A lane under a law that never changes its answer, and counts what it is told. */
struct rig {
	struct ecn_lane lane;
	struct ecn_crowd crowd;
	u32 window, rate, sharers;
	unsigned int told[ECN_CROWDED + 1];
	u64 now;
};

static void fixed_law(struct ecn_cc *cc, const struct ecn_event *ev)
{
	struct rig *rig = container_of(cc, struct rig, lane.cc);

	cc->window = rig->window;
	cc->rate = rig->rate;
	rig->told[ev->type]++;
	if (ev->type == ECN_CROWDED)
		rig->sharers = ev->packets;
}

static void start(struct rig *rig, u32 window, u32 rate)
{
	*rig = (struct rig){ .window = window, .rate = rate, .now = NSEC_PER_SEC };
	ecn_lane_init(&rig->lane, NULL, &rig->crowd);
}

static struct ecn_packet packet(const struct rig *rig, u32 n)
{
	return (struct ecn_packet){ ecn_psn_add(FIRST_PSN, n), 1, 1000, rig->window };
}

static enum ecn_offer offer(struct rig *rig, u32 n)
{
	struct ecn_packet pkt = packet(rig, n);

	ecn_lane_open(&rig->lane, rig->now);
	return ecn_lane_offer(&rig->lane, fixed_law, &pkt, rig->now);
}

static u64 wait_for(struct rig *rig, u32 n)
{
	struct ecn_packet pkt = packet(rig, n);

	return max(ecn_lane_due(&rig->lane, &pkt), rig->now) - rig->now;
}

static bool send(struct rig *rig, u32 n)
{
	struct ecn_packet pkt = packet(rig, n);

	rig->now += wait_for(rig, n);
	return ecn_lane_send(&rig->lane, &pkt, true, rig->now);
}

/* Offers 20 packets to a window of 8, and sends the 8. */
static void start_shut(struct rig *rig)
{
	start(rig, 8 * ECN_PACKET, 0);
	for (int i = 0; i < 20; i++)
		offer(rig, i);
	for (int i = 0; i < 8; i++)
		send(rig, i);
}

static void window_shuts_asks_and_reopens(struct kunit *test)
{
	struct rig rig;

	start_shut(&rig);
	KUNIT_EXPECT_EQ(test, rig.now, NSEC_PER_SEC);
	KUNIT_EXPECT_GT(test, wait_for(&rig, 8), MS);
	ecn_lane_ack(&rig.lane, ecn_psn_add(FIRST_PSN, 3), rig.now);
	for (int i = 8; i < 12; i++) {
		KUNIT_EXPECT_EQ(test, wait_for(&rig, i), 0);
		KUNIT_EXPECT_EQ(test, send(&rig, i), i == 11);
	}
	KUNIT_EXPECT_GT(test, wait_for(&rig, 12), 0);
}

static void shut_window_probes_ever_slower_then_gives_up(struct kunit *test)
{
	struct rig rig;
	u64 last = 0;

	start_shut(&rig);
	for (int i = 8; i < 12; i++) {
		KUNIT_EXPECT_GT(test, wait_for(&rig, i), last);
		last = wait_for(&rig, i);
		KUNIT_EXPECT_TRUE(test, send(&rig, i));
	}
	for (int i = 12; i < 20; i++)
		send(&rig, i);
	KUNIT_EXPECT_EQ(test, rig.now, NSEC_PER_SEC + ECN_SILENCE_NS);
}

static void fraction_of_a_packet_waits_but_never_starves_the_qp(struct kunit *test)
{
	struct rig rig;

	start(&rig, ECN_PACKET / 4, 0);
	for (int i = 0; i < 4; i++)
		offer(&rig, i);
	for (int i = 0; i < 2; i++) {
		send(&rig, i);
		rig.now += 2 * MS;
		ecn_lane_ack(&rig.lane, ecn_psn_add(FIRST_PSN, i), rig.now);
	}
	KUNIT_EXPECT_EQ(test, wait_for(&rig, 2), 6 * MS);

	/* Seven timeouts of 1.05 ms end this QP. */
	ecn_lane_set_timeout(&rig.lane, 8, 6);
	send(&rig, 2);
	KUNIT_EXPECT_LT(test, wait_for(&rig, 3), 3 * MS);
}

/* Starts the slowest of lanes, and has its first packet time out @after ns later. */
static void start_timed_out(struct rig *rig, u32 seed, u64 after)
{
	start(rig, ECN_MIN_WINDOW, 0);
	rig->lane.random = seed;
	offer(rig, 0);
	send(rig, 0);
	rig->now += after;
	offer(rig, 0);
}

static void lanes_that_time_out_together_repeat_apart(struct kunit *test)
{
	unsigned int quarters[4] = {};
	struct rig rig;

	for (int i = 0; i < 100; i++) {
		start_timed_out(&rig, i * 0x9e3779b9, 67 * MS);
		send(&rig, 0);
		rig.now += 67 * MS;
		KUNIT_ASSERT_EQ(test, offer(&rig, 0), ECN_TIMED_OUT);
		KUNIT_ASSERT_LT(test, wait_for(&rig, 0), 60 * MS);
		quarters[div_u64(wait_for(&rig, 0), 15 * MS)]++;
	}
	for (int i = 0; i < 4; i++)
		KUNIT_EXPECT_GT(test, quarters[i], 10);
}

/* No packet from the peer has named the QP, so nobody can have asked for its timeout. */
static void a_short_timeout_is_learnt_from_rxe(struct kunit *test)
{
	struct rig rig;

	for (int i = 0; i < 20; i++) {
		start_timed_out(&rig, i * 0x9e3779b9, 4 * MS);
		KUNIT_EXPECT_LT(test, wait_for(&rig, 0), 4 * MS);
	}
}

static void rate_spaces_packets_after_a_short_burst(struct kunit *test)
{
	struct rig rig;

	start(&rig, 0, 8000);
	for (int i = 0; i < 104; i++) {
		offer(&rig, i);
		KUNIT_EXPECT_FALSE(test, send(&rig, i));
	}
	KUNIT_EXPECT_EQ(test, rig.now, NSEC_PER_SEC + 100 * MS);
}

/* A slow lane that makes its first two packets at the time, and in the crowd, of @first */
static void join(struct rig *rig, struct rig *first)
{
	u64 now = first->now;

	start(rig, 0, 100);
	rig->now = now;
	rig->lane.crowd = &first->crowd;
	rig->lane.random = 0x9e3779b9;
	offer(rig, 0);
	offer(rig, 1);
}

static void lanes_that_start_together_share_once_one_is_congested(struct kunit *test)
{
	struct rig *rigs = kunit_kcalloc(test, 4, sizeof(*rigs), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, rigs);
	start(rigs, 0, 8000000);
	for (int i = 0; i < YOUNG_PACKETS; i++) {
		offer(rigs, i);
		send(rigs, i);
	}
	join(&rigs[1], rigs);
	KUNIT_EXPECT_EQ(test, wait_for(&rigs[1], 0), 0);
	send(&rigs[1], 0);
	KUNIT_EXPECT_EQ(test, rigs[1].sharers, 0);

	/* The first has proved its rate by now, and only warns the others. */
	ecn_lane_notify(&rigs->lane, rigs->now);
	KUNIT_EXPECT_EQ(test, rigs->sharers, 0);
	join(&rigs[2], rigs);
	KUNIT_EXPECT_EQ(test, rigs[2].sharers, 3);
	KUNIT_EXPECT_GT(test, wait_for(&rigs[2], 0), 0);
	send(&rigs[1], 1);
	KUNIT_EXPECT_EQ(test, rigs[1].sharers, 3);

	rigs->now += ECN_CROWD_NS;
	join(&rigs[2], rigs);
	join(&rigs[3], rigs);
	KUNIT_EXPECT_EQ(test, rigs[3].sharers, 0);
	KUNIT_EXPECT_EQ(test, rigs->crowd.size, 2);
}

static void a_loss_counts_once_and_only_if_real(struct kunit *test)
{
	struct rig rig;

	start_shut(&rig);
	ecn_lane_nak(&rig.lane, ecn_psn_add(FIRST_PSN, 2), true, rig.now);
	rig.now += 100 * MS;
	KUNIT_EXPECT_EQ(test, offer(&rig, 2), ECN_REWOUND);
	KUNIT_EXPECT_EQ(test, rig.told[ECN_LOST], 1);
	KUNIT_EXPECT_EQ(test, wait_for(&rig, 2), 0);

	send(&rig, 2);
	rig.now += 100 * MS;
	KUNIT_EXPECT_EQ(test, offer(&rig, 2), ECN_TIMED_OUT);
	/* It was never sent this time, and a receiver that is not ready has lost nothing. */
	rig.now += 100 * MS;
	KUNIT_EXPECT_EQ(test, offer(&rig, 2), ECN_REWOUND);
	send(&rig, 2);
	ecn_lane_nak(&rig.lane, ecn_psn_add(FIRST_PSN, 2), false, rig.now);
	KUNIT_EXPECT_EQ(test, offer(&rig, 2), ECN_REWOUND);
	KUNIT_EXPECT_EQ(test, rig.told[ECN_LOST], 2);
}

static void a_read_skips_psns_and_a_reset_starts_anew(struct kunit *test)
{
	struct ecn_packet read;
	struct rig rig;

	start(&rig, 8 * ECN_PACKET, 0);
	read = packet(&rig, 0);
	read.span = 258;
	read.asks = true;
	ecn_lane_offer(&rig.lane, fixed_law, &read, rig.now);
	ecn_lane_send(&rig.lane, &read, false, rig.now);
	KUNIT_EXPECT_EQ(test, offer(&rig, 64), ECN_IN_ORDER);
	KUNIT_EXPECT_GT(test, wait_for(&rig, 64), 0);
	ecn_lane_ack(&rig.lane, ecn_psn_add(FIRST_PSN, 60), rig.now);
	KUNIT_EXPECT_EQ(test, wait_for(&rig, 64), 0);

	KUNIT_EXPECT_EQ(test, offer(&rig, 0x345678), ECN_REWOUND);
	KUNIT_EXPECT_EQ(test, wait_for(&rig, 0x345678), 0);
	KUNIT_EXPECT_FALSE(test, ecn_lane_expects(&rig.lane, ecn_psn_add(FIRST_PSN, 61)));
	KUNIT_EXPECT_TRUE(test, ecn_lane_expects(&rig.lane, ecn_psn_add(FIRST_PSN, 0x345678)));
}

static void a_full_lane_is_dropped_once_rxe_has_timed_out(struct kunit *test)
{
	struct rig rig;

	start_shut(&rig);
	ecn_lane_set_timeout(&rig.lane, 14, 6);
	KUNIT_EXPECT_EQ(test, ecn_lane_stale_at(&rig.lane, 12), 0);
	KUNIT_EXPECT_EQ(test, ecn_lane_stale_at(&rig.lane, 65), rig.now + 85 * MS);
	/* rxe stopped at 65, and has not been woken since. */
	KUNIT_EXPECT_EQ(test, ecn_lane_stale_at(&rig.lane, 16), rig.now + 85 * MS);
	/* With no timeout, nothing would make them again. */
	ecn_lane_set_timeout(&rig.lane, 0, 6);
	KUNIT_EXPECT_EQ(test, ecn_lane_stale_at(&rig.lane, 65), 0);
}

static void one_unanswered_repeat_in_seven_is_not_held(struct kunit *test)
{
	struct rig rig;

	start_shut(&rig);
	for (int round = 1; round <= 15; round++) {
		rig.now += 67 * MS;
		for (int i = 0; i < 20; i++)
			offer(&rig, i);
		for (int i = 0; i < 8; i++)
			send(&rig, i);
		KUNIT_EXPECT_EQ_MSG(test, !wait_for(&rig, 8), round % 7 == 0, "round %d", round);
	}
}

/* The lane hears the answers, and rxe, whose QP is being destroyed, does not. */
static void reads_that_rxe_repeats_in_vain_are_let_go_too(struct kunit *test)
{
	struct rig rig;

	start(&rig, 2 * ECN_PACKET, 0);
	for (int round = 0; round <= 7; round++) {
		for (int i = 0; i < 8; i++) {
			struct ecn_packet pkt = packet(&rig, 4 * i);

			pkt.span = 18;
			ecn_lane_offer(&rig.lane, fixed_law, &pkt, rig.now);
		}
		send(&rig, 0);
		ecn_lane_ack(&rig.lane, FIRST_PSN, rig.now);
		KUNIT_EXPECT_EQ_MSG(test, !wait_for(&rig, 4), round == 7, "round %d", round);
	}
	/* A QP that does move on is held again. */
	for (int i = 29; i <= RXE_UNACKED + 1; i++)
		offer(&rig, i);
	KUNIT_EXPECT_GT(test, wait_for(&rig, RXE_UNACKED + 1), 0);
}

static void a_cnp_spares_a_lane_that_is_idle(struct kunit *test)
{
	struct rig rig;

	start_shut(&rig);
	KUNIT_EXPECT_TRUE(test, ecn_lane_notify(&rig.lane, rig.now + MS));
	KUNIT_EXPECT_FALSE(test, ecn_lane_notify(&rig.lane, rig.now + NSEC_PER_SEC));
	KUNIT_EXPECT_EQ(test, rig.told[ECN_NOTIFIED], 1);
}

/* With ACKs at random, the fast path carries most packets and never passes the window. */
static void fast_path_keeps_within_the_window(struct kunit *test)
{
	u32 next = 0, una = 0, passed = 0;
	struct rnd_state random;
	struct rig rig;

	prandom_seed_state(&random, 3);
	start(&rig, 40 * ECN_PACKET, 0);
	while (next < 5000) {
		if (ecn_lane_pass(&rig.lane, ecn_psn_add(FIRST_PSN, next), false)) {
			KUNIT_ASSERT_LT(test, next++ - una, 40);
			passed++;
			continue;
		}
		KUNIT_ASSERT_EQ(test, offer(&rig, next), ECN_IN_ORDER);
		if (wait_for(&rig, next)) {
			una += 1 + prandom_u32_state(&random) % (next - una);
			ecn_lane_ack(&rig.lane, ecn_psn_add(FIRST_PSN, una - 1), rig.now);
		}
		send(&rig, next++);
		ecn_lane_close(&rig.lane, rig.now);
	}
	KUNIT_EXPECT_GT(test, passed, 4000);
}

/* One message of one packet at a time. Returns how many packets and ACKs took the lock. */
static unsigned int ping_pong(struct rig *rig, u32 first, u32 count)
{
	unsigned int locked = 0;

	for (u32 n = first; n < first + count; n++) {
		struct ecn_packet pkt = packet(rig, n);

		pkt.asks = true;
		if (!ecn_lane_pass(&rig->lane, pkt.psn, true)) {
			offer(rig, n);
			ecn_lane_send(&rig->lane, &pkt, false, rig->now);
			ecn_lane_close(&rig->lane, rig->now);
			locked++;
		}
		rig->now += MS;
		if (!ecn_lane_hear(&rig->lane, pkt.psn)) {
			ecn_lane_open(&rig->lane, rig->now);
			ecn_lane_ack(&rig->lane, pkt.psn, rig->now);
			ecn_lane_close(&rig->lane, rig->now);
			locked++;
		}
	}
	return locked;
}

static void small_messages_take_the_lock_only_when_congested(struct kunit *test)
{
	struct rig rig;

	start(&rig, 40 * ECN_PACKET, 0);
	KUNIT_EXPECT_LT(test, ping_pong(&rig, 0, 400), 40);
	/* An ACK for what was never sent is not taken, and those that were are not lost. */
	KUNIT_EXPECT_FALSE(test, ecn_lane_hear(&rig.lane, ecn_psn_add(FIRST_PSN, 400)));
	ecn_lane_open(&rig.lane, rig.now);
	KUNIT_EXPECT_EQ(test, rig.lane.una, ecn_psn_add(FIRST_PSN, 400));
	KUNIT_EXPECT_EQ(test, rig.lane.unasked, 0);
	KUNIT_EXPECT_EQ(test, rig.lane.min_rtt, MS);

	ecn_lane_notify(&rig.lane, rig.now);
	ecn_lane_close(&rig.lane, rig.now);
	KUNIT_EXPECT_EQ(test, ping_pong(&rig, 400, 1000), 2000);
	KUNIT_EXPECT_LT(test, ping_pong(&rig, 1400, 400), 40);
}

/* Returns how many packets that ask for no ACK follow the first without the lock. */
static unsigned int passes(u32 window)
{
	struct rig rig;
	u32 n = 1;

	start(&rig, window * ECN_PACKET, 0);
	offer(&rig, 0);
	send(&rig, 0);
	ecn_lane_close(&rig.lane, rig.now);
	while (ecn_lane_pass(&rig.lane, ecn_psn_add(FIRST_PSN, n), false))
		n++;
	return n - 1;
}

static void a_wide_window_leaves_asking_to_rxe(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, passes(100), 48);
	KUNIT_EXPECT_EQ(test, passes(140), MAX_CREDIT);
}

static void a_timeout_is_a_loss_after_the_fast_path_too(struct kunit *test)
{
	struct rig rig;

	start(&rig, 40 * ECN_PACKET, 0);
	ping_pong(&rig, 0, 5);
	KUNIT_ASSERT_TRUE(test, ecn_lane_pass(&rig.lane, ecn_psn_add(FIRST_PSN, 5), true));
	rig.now += 67 * MS;
	KUNIT_EXPECT_EQ(test, offer(&rig, 5), ECN_TIMED_OUT);
}

static struct kunit_case lane_cases[] = {
	KUNIT_CASE(window_shuts_asks_and_reopens),
	KUNIT_CASE(shut_window_probes_ever_slower_then_gives_up),
	KUNIT_CASE(fraction_of_a_packet_waits_but_never_starves_the_qp),
	KUNIT_CASE(lanes_that_time_out_together_repeat_apart),
	KUNIT_CASE(a_short_timeout_is_learnt_from_rxe),
	KUNIT_CASE(rate_spaces_packets_after_a_short_burst),
	KUNIT_CASE(lanes_that_start_together_share_once_one_is_congested),
	KUNIT_CASE(a_loss_counts_once_and_only_if_real),
	KUNIT_CASE(a_read_skips_psns_and_a_reset_starts_anew),
	KUNIT_CASE(a_full_lane_is_dropped_once_rxe_has_timed_out),
	KUNIT_CASE(one_unanswered_repeat_in_seven_is_not_held),
	KUNIT_CASE(reads_that_rxe_repeats_in_vain_are_let_go_too),
	KUNIT_CASE(a_cnp_spares_a_lane_that_is_idle),
	KUNIT_CASE(fast_path_keeps_within_the_window),
	KUNIT_CASE(small_messages_take_the_lock_only_when_congested),
	KUNIT_CASE(a_wide_window_leaves_asking_to_rxe),
	KUNIT_CASE(a_timeout_is_a_loss_after_the_fast_path_too),
	{}
};

static struct kunit_suite lane_suite = { .name = "ecn_lane", .test_cases = lane_cases };
kunit_test_suite(lane_suite);
