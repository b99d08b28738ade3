// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>
#include <linux/prandom.h>

#include "../../rxe_ecn_mod/pure/dcqcn.c"

#define LINE_KBPS	10000000U
#define US		NSEC_PER_USEC
#define MS		NSEC_PER_MSEC

struct rig {
	struct ecn_knobs knobs;
	struct ecn_event ev;
	struct ecn_dcqcn qcn;
};

static void tell(struct rig *rig, u64 after, bool notified, u32 packets)
{
	rig->ev.now += after;
	rig->ev.notified = notified;
	rig->ev.sent = packets * 1024;
	ecn_dcqcn_update(&rig->qcn, &rig->ev);
}

static void start(struct rig *rig)
{
	*rig = (struct rig){ .knobs = ECN_KNOBS(ECN_KNOB_PRESET), .ev.knobs = &rig->knobs };
	rig->knobs.line_rate = LINE_KBPS / 1000;
	tell(rig, NSEC_PER_SEC, false, 0);
}

static void dcqcn_halves_then_recovers_by_the_book(struct kunit *test)
{
	u32 rate = LINE_KBPS - LINE_KBPS / 2048 * 1023, target;
	struct rig rig;

	start(&rig);
	KUNIT_EXPECT_EQ(test, rig.qcn.rate, LINE_KBPS);
	tell(&rig, MS, true, 0);
	KUNIT_EXPECT_LE(test, abs((int)(rig.qcn.rate - rate)), 1000);

	/* One step of fast recovery, and a cut that makes its rate the target */
	rate = rig.qcn.rate;
	tell(&rig, 299 * US, false, 1);
	KUNIT_EXPECT_EQ(test, rig.qcn.rate, rate);
	tell(&rig, 1 * US, false, 1);
	target = (rate + LINE_KBPS + 1) / 2;
	KUNIT_EXPECT_EQ(test, rig.qcn.rate, target);
	tell(&rig, 0, true, 0);
	KUNIT_EXPECT_EQ(test, rig.qcn.target, target);
	/* 300 periods took alpha to (1019/1024) ^ 300 = 0.2303, so the cut is 11.5%. */
	KUNIT_EXPECT_EQ(test, (target - rig.qcn.rate) / (target / 1000), 115);

	/* Fast recovery, additive increase, and hyper increase once bytes pass the threshold too */
	tell(&rig, 300 * US, false, 1);
	KUNIT_EXPECT_EQ(test, rig.qcn.target, target);
	tell(&rig, 300 * US, false, 1);
	KUNIT_EXPECT_EQ(test, rig.qcn.target, target + 5000);
	tell(&rig, 0, false, 2048);
	KUNIT_EXPECT_EQ(test, rig.qcn.target, target + 10000);
	tell(&rig, 0, false, 2048);
	KUNIT_EXPECT_EQ(test, rig.qcn.target, target + 60000);
	tell(&rig, NSEC_PER_SEC, false, 1);
	KUNIT_EXPECT_EQ(test, rig.qcn.rate, LINE_KBPS);
}

static void dcqcn_obeys_its_limits(struct kunit *test)
{
	struct rig rig;

	start(&rig);
	rig.knobs.rate_to_set_on_first_cnp = 1000;
	rig.knobs.rpg_min_dec_fac = 90;
	rig.knobs.rpg_min_rate = 800;
	tell(&rig, MS, true, 0);
	KUNIT_EXPECT_EQ(test, rig.qcn.rate, 900000);
	tell(&rig, 3 * US, true, 0);
	KUNIT_EXPECT_EQ(test, rig.qcn.rate, 900000);
	tell(&rig, 1 * US, true, 0);
	KUNIT_EXPECT_EQ(test, rig.qcn.rate, 810000);
	KUNIT_EXPECT_EQ(test, rig.qcn.target, 1000000);
	rig.knobs.clamp_tgt_rate = 1;
	tell(&rig, 4 * US, true, 0);
	KUNIT_EXPECT_EQ(test, rig.qcn.rate, 800000);
	KUNIT_EXPECT_EQ(test, rig.qcn.target, 810000);
	rig.knobs.rpg_max_rate = 50;
	tell(&rig, 0, false, 1);
	KUNIT_EXPECT_EQ(test, rig.qcn.rate, 50000);
}

static void dcqcn_catches_up_as_a_timer_would(struct kunit *test)
{
	struct rig ticking, lazy;

	start(&ticking);
	start(&lazy);
	ticking.knobs.rate_to_set_on_first_cnp = 100;
	lazy.knobs.rate_to_set_on_first_cnp = 100;
	tell(&ticking, 0, true, 0);
	tell(&lazy, 0, true, 0);
	for (int i = 0; i < 1000; i++)
		tell(&ticking, 300 * US, false, 0);
	tell(&lazy, 300 * MS, false, 0);
	KUNIT_EXPECT_EQ(test, lazy.qcn.target, 100000 + 999 * 5000);
	KUNIT_EXPECT_EQ(test, lazy.qcn.rate, ticking.qcn.rate);
}

static u32 any_size(struct rnd_state *random, u32 least, u32 most)
{
	u32 value = prandom_u32_state(random);

	return clamp(value >> prandom_u32_state(random) % 32, least, most);
}

#define RANDOM_KNOB(name, least, most, preset, unit)	.name = any_size(&random, least, most)

static void dcqcn_stays_in_range_with_any_settings(struct kunit *test)
{
	struct rnd_state random;
	struct rig rig;

	prandom_seed_state(&random, 2);
	for (int i = 0; i < 20000; i++) {
		if (i % 200 == 0) {
			start(&rig);
			rig.knobs = (struct ecn_knobs)ECN_KNOBS(RANDOM_KNOB);
			rig.knobs.line_rate = any_size(&random, 1, S32_MAX);
		}
		tell(&rig, any_size(&random, 0, U32_MAX), prandom_u32_state(&random) & 1,
		     any_size(&random, 0, 128));
		if (rig.qcn.rate < ECN_MIN_RATE || rig.qcn.rate > ECN_MAX_RATE)
			KUNIT_ASSERT_TRUE_MSG(test, false, "event %d", i);
	}
}

static struct kunit_case dcqcn_cases[] = {
	KUNIT_CASE(dcqcn_halves_then_recovers_by_the_book),
	KUNIT_CASE(dcqcn_obeys_its_limits),
	KUNIT_CASE(dcqcn_catches_up_as_a_timer_would),
	KUNIT_CASE(dcqcn_stays_in_range_with_any_settings),
	{}
};

static struct kunit_suite dcqcn_suite = { .name = "ecn_dcqcn", .test_cases = dcqcn_cases };
kunit_test_suite(dcqcn_suite);
