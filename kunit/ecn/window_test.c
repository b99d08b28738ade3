// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>
#include <linux/prandom.h>

#include "../../rxe_ecn_mod/pure/window.c"

#define BASE_RTT	100000
#define FLOWS		64

/* A round in which the whole window was used, and the round trip was @tenths of the least */
static u32 round_of(struct ecn_window *w, u32 marked_pct, u32 lost, u32 tenths)
{
	struct ecn_rtt rtt = { .last = BASE_RTT * tenths / 10, .least = BASE_RTT, .samples = 100 };
	u32 packets = DIV_ROUND_UP(w->size, ECN_PACKET);

	w->acked = packets - lost;
	w->marked = w->acked * marked_pct / 100;
	w->lost = lost;
	w->peak = packets;
	w->longest = FULL_LEN;
	w->limited = true;
	ecn_window_end_round(w, &rtt);
	return w->size / ECN_PACKET;
}

static struct ecn_window window_of(u32 packets)
{
	return (struct ecn_window){ .size = packets * ECN_PACKET, .alpha = ECN_PACKET / 2 };
}

static void there_is_no_window_before_congestion(struct kunit *test)
{
	struct ecn_window w = { .acked = 5000, .peak = 5000 };
	struct ecn_rtt rtt = { BASE_RTT, BASE_RTT, BASE_RTT };

	ecn_window_end_round(&w, &rtt);
	KUNIT_EXPECT_TRUE(test, ecn_window_is_open(&w, 100000));
	KUNIT_EXPECT_EQ(test, ecn_window_gap(&w, &rtt, 1024), 0);
	w.peak = 300;
	ecn_window_begin(&w);
	KUNIT_EXPECT_TRUE(test, ecn_window_is_open(&w, 599));
	KUNIT_EXPECT_FALSE(test, ecn_window_is_open(&w, 600));
}

static void a_loss_cuts_deep_only_with_a_queue(struct kunit *test)
{
	struct ecn_window clear = window_of(100), queued = clear, heavy = clear;

	KUNIT_EXPECT_GE(test, round_of(&clear, 0, 1, 10), 98);
	KUNIT_EXPECT_LE(test, round_of(&queued, 0, 1, 30), 64);
	KUNIT_EXPECT_LE(test, round_of(&heavy, 0, 60, 30), 40);
	/* With no queue it takes a second such round. */
	KUNIT_EXPECT_GE(test, round_of(&clear, 0, 60, 10), 70);
	KUNIT_EXPECT_LE(test, round_of(&clear, 0, 50, 10), 30);
}

static void an_unused_window_does_not_grow(struct kunit *test)
{
	struct ecn_rtt rtt = { BASE_RTT, BASE_RTT, BASE_RTT };
	struct ecn_window w = window_of(10);

	for (int i = 0; i < 100; i++) {
		w.acked = 2;
		ecn_window_end_round(&w, &rtt);
	}
	KUNIT_EXPECT_EQ(test, w.size, 10 * ECN_PACKET);
}

static void an_empty_path_is_refilled_quickly(struct kunit *test)
{
	struct ecn_window w = window_of(1);

	for (int i = 0; i < 18; i++)
		round_of(&w, 0, 0, 10);
	KUNIT_EXPECT_GE(test, w.size, 1000 * ECN_PACKET);
}

static void an_old_storm_does_not_slow_the_refill(struct kunit *test)
{
	struct ecn_window w = window_of(512);

	for (int i = 0; i < 4; i++)
		round_of(&w, 0, w.size / ECN_PACKET / 2, 30);
	for (int i = 0; i < 16; i++)
		round_of(&w, 0, 0, 10);
	KUNIT_EXPECT_GE(test, w.size, 512 * ECN_PACKET);
}

static void short_packets_gain_as_many_bytes(struct kunit *test)
{
	struct ecn_rtt rtt = { .last = 2 * BASE_RTT, .least = BASE_RTT };
	struct ecn_window full = window_of(16), quarter = window_of(64);

	full.longest = FULL_LEN;
	quarter.longest = FULL_LEN / 4;
	full.limited = true;
	quarter.limited = true;
	ecn_window_end_round(&full, &rtt);
	ecn_window_end_round(&quarter, &rtt);
	KUNIT_EXPECT_GT(test, full.size, 16 * ECN_PACKET);
	KUNIT_EXPECT_EQ(test, quarter.size / 4, full.size);
}

static void swamped_rounds_go_under_one_packet(struct kunit *test)
{
	struct ecn_window w = window_of(128);

	/* The round trip falls, as it does when all yield. */
	for (u32 tenths = 4000; tenths > 20; tenths = tenths * 6 / 10)
		round_of(&w, 100, 0, tenths);
	KUNIT_EXPECT_LT(test, w.size, ECN_PACKET / 2);
	KUNIT_EXPECT_EQ(test, w.competing, 0);
}

static void yielding_in_vain_ends(struct kunit *test)
{
	struct ecn_window w = window_of(64);
	u32 sum = 0;

	for (int i = 0; i < 1000; i++)
		sum += round_of(&w, 100, 0, 100);
	KUNIT_EXPECT_GE(test, sum / 1000, 24);
	for (int i = 0; i < 100 && !w.competing; i++)
		round_of(&w, 100, 0, 100);
	KUNIT_EXPECT_NE(test, w.competing, 0);
	round_of(&w, 0, 0, 10);
	round_of(&w, 0, 0, 10);
	KUNIT_EXPECT_EQ(test, w.competing, 0);
}

/* A fluid model of a port that holds @pipe packets, and marks more as the queue nears as many. */
static void expect_shared(struct kunit *test, int flows, u32 pipe)
{
	struct ecn_window *w = kunit_kcalloc(test, flows, sizeof(*w), GFP_KERNEL);
	u64 used = 0, queued = 0, least = U64_MAX, most = 0, sums[FLOWS] = {};

	KUNIT_ASSERT_NOT_NULL(test, w);
	for (int i = 0; i < flows; i++)
		w[i] = window_of(i & 1 ? 128 : 4);
	for (int round = -2000; round < 1000; round++) {
		u32 total = 0, queue;

		for (int i = 0; i < flows; i++)
			total += w[i].size;
		total /= ECN_PACKET;
		queue = total - min(total, pipe);
		for (int i = 0; i < flows; i++) {
			round_of(&w[i], queue > pipe / 2 ? 100 : 0, 0, 10 + 10 * queue / pipe);
			sums[i] += round >= 0 ? w[i].size : 0;
		}
		used += round >= 0 ? min(total, pipe) : 0;
		queued += round >= 0 ? queue : 0;
	}
	for (int i = 0; i < flows; i++) {
		least = min(least, sums[i]);
		most = max(most, sums[i]);
	}
	KUNIT_EXPECT_GE_MSG(test, used, 950ULL * pipe, "%d flows in %u", flows, pipe);
	KUNIT_EXPECT_LE_MSG(test, queued, 1000ULL * pipe, "%d flows in %u", flows, pipe);
	KUNIT_EXPECT_LE_MSG(test, most, least * 3 / 2, "%d flows in %u", flows, pipe);
}

/* 30 and 300 packets of 4 KB are 100 us at 10 and 100 Gb/s. */
static void flows_fill_and_share_a_port(struct kunit *test)
{
	for (u32 pipe = 30; pipe <= 300; pipe *= 10) {
		expect_shared(test, 2, pipe);
		expect_shared(test, 16, pipe);
		expect_shared(test, FLOWS, pipe);
	}
}

static u32 any(struct rnd_state *random)
{
	return prandom_u32_state(random) >> (8 + prandom_u32_state(random) % 24);
}

static void the_window_stays_in_range(struct kunit *test)
{
	struct ecn_window w = window_of(1);
	struct rnd_state random;
	struct ecn_rtt rtt = {};

	prandom_seed_state(&random, 3);
	for (u64 i = 0; i < 40000; i++) {
		w.acked = any(&random);
		w.marked = i & 16 ? any(&random) : 0;
		w.lost = i & 32 ? any(&random) : 0;
		w.peak = any(&random);
		w.longest = any(&random);
		w.limited = i % 5;
		ecn_rtt_sample(&rtt, (s64)any(&random) * 256 - 1000, i * NSEC_PER_MSEC);
		ecn_window_end_round(&w, &rtt);
		if (w.size < ECN_MIN_WINDOW || w.size > ECN_MAX_WINDOW || w.alpha > ECN_PACKET ||
		    rtt.least > rtt.last)
			KUNIT_ASSERT_TRUE_MSG(test, false, "round %llu", i);
	}
}

static struct kunit_case window_cases[] = {
	KUNIT_CASE(there_is_no_window_before_congestion),
	KUNIT_CASE(a_loss_cuts_deep_only_with_a_queue),
	KUNIT_CASE(an_unused_window_does_not_grow),
	KUNIT_CASE(an_empty_path_is_refilled_quickly),
	KUNIT_CASE(an_old_storm_does_not_slow_the_refill),
	KUNIT_CASE(short_packets_gain_as_many_bytes),
	KUNIT_CASE(swamped_rounds_go_under_one_packet),
	KUNIT_CASE(yielding_in_vain_ends),
	KUNIT_CASE(flows_fill_and_share_a_port),
	KUNIT_CASE(the_window_stays_in_range),
	{}
};

static struct kunit_suite window_suite = { .name = "ecn_window", .test_cases = window_cases };
kunit_test_suite(window_suite);
