// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>
#include <linux/prandom.h>

#include "../../rxe_ecn_mod/law_auto.c"
#include "../../rxe_ecn_mod/law_dcqcn.c"

#define LINE_KBPS	10000000U
#define US		NSEC_PER_USEC
#define MS		NSEC_PER_MSEC

struct rig {
	struct ecn_knobs knobs;
	struct ecn_event ev;
	struct ecn_cc cc;
	ecn_law *law;
};

static void tell(struct rig *rig, u64 after, enum ecn_event_type type, u32 packets)
{
	rig->ev.now += after;
	rig->ev.type = type;
	rig->ev.packets = packets;
	rig->law(&rig->cc, &rig->ev);
}

static void start(struct rig *rig, ecn_law *law, bool acked)
{
	*rig = (struct rig){
		.knobs = ECN_KNOBS(ECN_KNOB_PRESET),
		.ev = { .knobs = &rig->knobs, .len = 1024, .limited = true, .acked = acked },
		.law = law,
	};
	rig->knobs.line_rate = LINE_KBPS / 1000;
	tell(rig, NSEC_PER_SEC, ECN_START, 0);
}

/* A window of 128 packets, reached without loss */
static void start_wide(struct rig *rig)
{
	start(rig, ecn_law_auto, true);
	for (int i = 0; i < 124; i++)
		tell(rig, MS, ECN_ACKED, 1);
}

static void auto_starts_small_and_doubles_until_marked(struct kunit *test)
{
	struct rig rig;

	start(&rig, ecn_law_auto, true);
	KUNIT_EXPECT_EQ(test, rig.cc.window, 4 * ECN_PACKET);
	tell(&rig, MS, ECN_ACKED, 4);
	tell(&rig, MS, ECN_ACKED, 8);
	KUNIT_EXPECT_EQ(test, rig.cc.window, 16 * ECN_PACKET);
	tell(&rig, MS, ECN_NOTIFIED, 16);
	KUNIT_EXPECT_EQ(test, rig.cc.window, 8 * ECN_PACKET);
	tell(&rig, MS, ECN_ACKED, 8);
	KUNIT_EXPECT_GT(test, rig.cc.window, 8 * ECN_PACKET);
	KUNIT_EXPECT_LT(test, rig.cc.window, 9 * ECN_PACKET);
}

static void auto_does_not_grow_what_is_unused(struct kunit *test)
{
	for (int acked = 0; acked < 2; acked++) {
		struct ecn_cc before;
		struct rig rig;

		start(&rig, ecn_law_auto, acked);
		before = rig.cc;
		rig.ev.limited = false;
		for (int i = 0; i < 1000; i++)
			tell(&rig, MS, acked ? ECN_ACKED : ECN_SENT, 1);
		KUNIT_EXPECT_EQ(test, rig.cc.window, before.window);
		KUNIT_EXPECT_EQ(test, rig.cc.rate, before.rate);
	}
}

static void auto_goes_under_one_packet_and_comes_back(struct kunit *test)
{
	struct rig rig;

	start_wide(&rig);
	for (int i = 0; i < 300; i++)
		tell(&rig, MS, ECN_NOTIFIED, rig.cc.window / ECN_PACKET + 1);
	KUNIT_EXPECT_EQ(test, rig.cc.window, ECN_MIN_WINDOW);
	for (int i = 0; i < 100; i++)
		tell(&rig, MS, ECN_ACKED, 1);
	KUNIT_EXPECT_GT(test, rig.cc.window, 4 * ECN_PACKET);
}

static void auto_survives_a_wide_window_that_is_all_marked(struct kunit *test)
{
	struct rig rig;

	start_wide(&rig);
	for (int flight = 128; flight; flight--)
		tell(&rig, 100 * US, ECN_NOTIFIED, flight);
	KUNIT_EXPECT_GT(test, rig.cc.window, ECN_PACKET / 2);
	KUNIT_EXPECT_LT(test, rig.cc.window, 2 * ECN_PACKET);
}

static void auto_cuts_for_a_loss_only_with_a_queue(struct kunit *test)
{
	struct rig rig;

	start_wide(&rig);
	rig.ev.min_rtt = 5 * MS;
	rig.ev.rtt = 6 * MS;
	tell(&rig, MS, ECN_LOST, 128);
	KUNIT_EXPECT_EQ(test, rig.cc.window, 128 * ECN_PACKET);
	rig.ev.rtt = 20 * MS;
	tell(&rig, MS, ECN_LOST, 128);
	KUNIT_EXPECT_EQ(test, rig.cc.window, 64 * ECN_PACKET);
}

static void auto_cuts_for_constant_loss_whatever_the_delay(struct kunit *test)
{
	struct rig rig;

	start_wide(&rig);
	rig.ev.min_rtt = 5 * MS;
	rig.ev.rtt = 5 * MS;
	for (int i = 0; i < 20; i++)
		tell(&rig, MS, ECN_LOST, 128);
	KUNIT_EXPECT_LT(test, rig.cc.window, ECN_PACKET);
}

static void auto_takes_a_vanished_first_window_for_a_crowd(struct kunit *test)
{
	struct rig rig;

	for (int silent = 0; silent < 2; silent++) {
		start(&rig, ecn_law_auto, true);
		rig.ev.silent = silent;
		tell(&rig, MS, ECN_LOST, 4);
		KUNIT_EXPECT_EQ(test, rig.cc.window, silent ? ECN_MIN_WINDOW : ECN_PACKET);
	}
}

static void auto_heeds_delay_once_a_buffer_has_dropped(struct kunit *test)
{
	struct rig rig;

	start_wide(&rig);
	rig.ev.min_rtt = 1 * MS;
	rig.ev.rtt = 11 * MS;
	tell(&rig, MS, ECN_LOST, 128);
	tell(&rig, MS, ECN_ACKED, 32);
	KUNIT_EXPECT_LT(test, rig.cc.window, 63 * ECN_PACKET);
	rig.ev.rtt = 5 * MS;
	for (int i = 0; i < 8; i++)
		tell(&rig, MS, ECN_ACKED, 64);
	KUNIT_EXPECT_GT(test, rig.cc.window, 64 * ECN_PACKET);
}

/* Sends at the law's rate, and then hears that the last @wasted packets were in vain. */
static u32 percent_left_after_loss(struct rig *rig, u32 packets, u32 wasted)
{
	u32 before;

	for (int i = 0; i < packets; i++)
		tell(rig, ecn_gap(rig->ev.len, max(rig->cc.rate, ECN_MIN_RATE)), ECN_SENT, 1);
	before = rig->cc.rate;
	tell(rig, 0, ECN_LOST, wasted);
	return div_u64(100ULL * rig->cc.rate, before);
}

static void auto_cuts_a_rate_by_what_a_loss_wasted(struct kunit *test)
{
	struct rig rig;

	start(&rig, ecn_law_auto, false);
	percent_left_after_loss(&rig, 100, FLUKE + 1);
	KUNIT_EXPECT_GE(test, percent_left_after_loss(&rig, 100, 2), 98);
	KUNIT_EXPECT_LE(test, percent_left_after_loss(&rig, 100, 90), 85);
	KUNIT_EXPECT_LE(test, percent_left_after_loss(&rig, 1000, 900), 20);
}

static void auto_excuses_one_quick_loss_in_a_ramp(struct kunit *test)
{
	struct rig rig;

	start(&rig, ecn_law_auto, false);
	KUNIT_EXPECT_GE(test, percent_left_after_loss(&rig, 5, 5), 49);
	KUNIT_EXPECT_TRUE(test, rig.cc.au.ramp);
	KUNIT_EXPECT_LE(test, percent_left_after_loss(&rig, 5, 5), 1);
	tell(&rig, NSEC_PER_SEC, ECN_RESUMED, 0);
	KUNIT_EXPECT_GE(test, percent_left_after_loss(&rig, 5, 5), 49);

	/* Late news means a full buffer. */
	start(&rig, ecn_law_auto, false);
	KUNIT_EXPECT_LE(test, percent_left_after_loss(&rig, 30, 30), 1);
}

static void auto_restarts_after_a_pause_only_if_ever_congested(struct kunit *test)
{
	struct rig rig;

	start_wide(&rig);
	tell(&rig, NSEC_PER_SEC, ECN_RESUMED, 0);
	KUNIT_EXPECT_EQ(test, rig.cc.window, 128 * ECN_PACKET);
	tell(&rig, MS, ECN_NOTIFIED, 128);
	tell(&rig, NSEC_PER_SEC, ECN_RESUMED, 0);
	KUNIT_EXPECT_EQ(test, rig.cc.window, 4 * ECN_PACKET);
}

static void auto_shares_a_first_rate_with_a_crowd(struct kunit *test)
{
	struct rig rig;
	u32 first;

	start(&rig, ecn_law_auto, false);
	first = rig.cc.rate;
	tell(&rig, MS, ECN_CROWDED, 64);
	KUNIT_EXPECT_EQ(test, rig.cc.rate, first / 64);
	tell(&rig, MS, ECN_CROWDED, 2);
	KUNIT_EXPECT_EQ(test, rig.cc.rate, first / 64);
}

static void dcqcn_halves_then_recovers_by_the_book(struct kunit *test)
{
	u32 rate = LINE_KBPS - LINE_KBPS / 2048 * 1023, target;
	struct rig rig;

	start(&rig, ecn_law_dcqcn, true);
	KUNIT_EXPECT_EQ(test, rig.cc.rate, LINE_KBPS);
	KUNIT_EXPECT_EQ(test, rig.cc.window, 0);
	tell(&rig, MS, ECN_NOTIFIED, 0);
	KUNIT_EXPECT_LE(test, abs((int)(rig.cc.rate - rate)), 1000);

	/* One step of fast recovery, and a cut that makes its rate the target */
	rate = rig.cc.rate;
	tell(&rig, 299 * US, ECN_SENT, 1);
	KUNIT_EXPECT_EQ(test, rig.cc.rate, rate);
	tell(&rig, 1 * US, ECN_SENT, 1);
	target = (rate + LINE_KBPS + 1) / 2;
	KUNIT_EXPECT_EQ(test, rig.cc.rate, target);
	tell(&rig, 0, ECN_NOTIFIED, 0);
	KUNIT_EXPECT_EQ(test, rig.cc.qcn.target, target);
	/* 300 periods took alpha to (1019/1024) ^ 300 = 0.2303, so the cut is 11.5%. */
	KUNIT_EXPECT_EQ(test, (target - rig.cc.rate) / (target / 1000), 115);

	/* Fast recovery, additive increase, and hyper increase once bytes pass the threshold too */
	tell(&rig, 300 * US, ECN_SENT, 1);
	KUNIT_EXPECT_EQ(test, rig.cc.qcn.target, target);
	tell(&rig, 300 * US, ECN_SENT, 1);
	KUNIT_EXPECT_EQ(test, rig.cc.qcn.target, target + 5000);
	tell(&rig, 0, ECN_SENT, 2048);
	KUNIT_EXPECT_EQ(test, rig.cc.qcn.target, target + 10000);
	tell(&rig, 0, ECN_SENT, 2048);
	KUNIT_EXPECT_EQ(test, rig.cc.qcn.target, target + 60000);
	tell(&rig, NSEC_PER_SEC, ECN_SENT, 1);
	KUNIT_EXPECT_EQ(test, rig.cc.rate, LINE_KBPS);
}

static void dcqcn_obeys_its_limits(struct kunit *test)
{
	struct rig rig;

	start(&rig, ecn_law_dcqcn, false);
	rig.knobs.rate_to_set_on_first_cnp = 1000;
	rig.knobs.rpg_min_dec_fac = 90;
	rig.knobs.rpg_min_rate = 800;
	tell(&rig, MS, ECN_NOTIFIED, 0);
	KUNIT_EXPECT_EQ(test, rig.cc.rate, 900000);
	tell(&rig, 3 * US, ECN_NOTIFIED, 0);
	KUNIT_EXPECT_EQ(test, rig.cc.rate, 900000);
	tell(&rig, 1 * US, ECN_NOTIFIED, 0);
	KUNIT_EXPECT_EQ(test, rig.cc.rate, 810000);
	KUNIT_EXPECT_EQ(test, rig.cc.qcn.target, 1000000);
	rig.knobs.clamp_tgt_rate = 1;
	tell(&rig, 4 * US, ECN_NOTIFIED, 0);
	KUNIT_EXPECT_EQ(test, rig.cc.rate, 800000);
	KUNIT_EXPECT_EQ(test, rig.cc.qcn.target, 810000);
	rig.knobs.rpg_max_rate = 50;
	tell(&rig, 0, ECN_SENT, 1);
	KUNIT_EXPECT_EQ(test, rig.cc.rate, 50000);
}

static void dcqcn_catches_up_as_a_timer_would(struct kunit *test)
{
	struct rig ticking, lazy;

	start(&ticking, ecn_law_dcqcn, false);
	start(&lazy, ecn_law_dcqcn, false);
	ticking.knobs.rate_to_set_on_first_cnp = 100;
	lazy.knobs.rate_to_set_on_first_cnp = 100;
	tell(&ticking, 0, ECN_NOTIFIED, 0);
	tell(&lazy, 0, ECN_NOTIFIED, 0);
	for (int i = 0; i < 1000; i++)
		tell(&ticking, 300 * US, ECN_SENT, 0);
	tell(&lazy, 300 * MS, ECN_SENT, 0);
	KUNIT_EXPECT_EQ(test, lazy.cc.qcn.target, 100000 + 999 * 5000);
	KUNIT_EXPECT_EQ(test, lazy.cc.rate, ticking.cc.rate);
}

static u32 any_size(struct rnd_state *random, u32 least, u32 most)
{
	u32 value = prandom_u32_state(random);

	return clamp(value >> prandom_u32_state(random) % 32, least, most);
}

#define RANDOM_KNOB(name, least, most, preset, unit)	.name = any_size(&random, least, most)

/* Any events, with any settings: the answer stays in range, and bad news never raises it. */
static void laws_survive_anything(struct kunit *test)
{
	struct rnd_state random;
	struct rig rig;

	prandom_seed_state(&random, 2);
	for (int i = 0; i < 40000; i++) {
		enum ecn_event_type type = ECN_SENT + prandom_u32_state(&random) % ECN_CROWDED;
		struct ecn_cc before;
		bool sane;

		if (i % 200 == 0) {
			start(&rig, i % 600 ? ecn_law_auto : ecn_law_dcqcn, i % 400);
			rig.knobs = (struct ecn_knobs)ECN_KNOBS(RANDOM_KNOB);
			rig.knobs.line_rate = any_size(&random, 1, S32_MAX);
		}
		before = rig.cc;
		rig.ev.len = any_size(&random, 44, 4200);
		rig.ev.silent = i & 1;
		rig.ev.rtt = any_size(&random, 0, NSEC_PER_SEC);
		rig.ev.min_rtt = any_size(&random, 0, NSEC_PER_SEC);
		tell(&rig, any_size(&random, 0, U32_MAX), type,
		     any_size(&random, 0, type == ECN_SENT ? 128 : 1 << 23));

		if (before.window)
			sane = rig.cc.window >= ECN_MIN_WINDOW && rig.cc.window <= ECN_MAX_WINDOW &&
			       (type == ECN_ACKED || rig.cc.window <= before.window);
		else
			sane = rig.cc.rate >= ECN_MIN_RATE && rig.cc.rate <= ECN_MAX_RATE &&
			       (rig.law != ecn_law_auto || type == ECN_SENT ||
				rig.cc.au.base <= before.au.base);
		if (!sane)
			KUNIT_ASSERT_TRUE_MSG(test, sane, "event %d, of type %d", i, type);
	}
}

static struct kunit_case law_cases[] = {
	KUNIT_CASE(auto_starts_small_and_doubles_until_marked),
	KUNIT_CASE(auto_does_not_grow_what_is_unused),
	KUNIT_CASE(auto_goes_under_one_packet_and_comes_back),
	KUNIT_CASE(auto_survives_a_wide_window_that_is_all_marked),
	KUNIT_CASE(auto_cuts_for_a_loss_only_with_a_queue),
	KUNIT_CASE(auto_cuts_for_constant_loss_whatever_the_delay),
	KUNIT_CASE(auto_takes_a_vanished_first_window_for_a_crowd),
	KUNIT_CASE(auto_heeds_delay_once_a_buffer_has_dropped),
	KUNIT_CASE(auto_cuts_a_rate_by_what_a_loss_wasted),
	KUNIT_CASE(auto_excuses_one_quick_loss_in_a_ramp),
	KUNIT_CASE(auto_restarts_after_a_pause_only_if_ever_congested),
	KUNIT_CASE(auto_shares_a_first_rate_with_a_crowd),
	KUNIT_CASE(dcqcn_halves_then_recovers_by_the_book),
	KUNIT_CASE(dcqcn_obeys_its_limits),
	KUNIT_CASE(dcqcn_catches_up_as_a_timer_would),
	KUNIT_CASE(laws_survive_anything),
	{}
};

static struct kunit_suite law_suite = { .name = "ecn_law", .test_cases = law_cases };
kunit_test_suite(law_suite);
