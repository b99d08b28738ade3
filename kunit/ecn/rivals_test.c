// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>
#include <linux/prandom.h>

#include "../../rxe_ecn_mod/pure/rivals.h"

#define MARKS	20000
#define LEN	1100

/*
 * Marks fall at random on our path and on @senders rivals, in proportion to @ours and each one's
 * @theirs. Returns the percentage of ours that are excused. The lead wraps on the way.
 */
static u32 excused_pct(u32 ours, u32 senders, u32 theirs)
{
	struct ecn_rivals rivals = { .lead = U32_MAX - 100 * LEN };
	u32 place = rivals.lead, marks = 0, excused = 0;
	struct rnd_state random;

	prandom_seed_state(&random, ours + senders);
	while (marks < MARKS) {
		u32 draw = prandom_u32_state(&random) % (ours + senders * theirs);

		if (draw >= ours) {
			ecn_rival_marked(&rivals, 1 + (draw - ours) / theirs, LEN);
		} else {
			marks++;
			excused += ecn_mark_is_excused(&rivals, &place, LEN);
		}
	}
	return DIV_ROUND_CLOSEST(100 * excused, marks);
}

static void alone_no_mark_is_excused(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, excused_pct(1, 0, 1), 0);
}

static void only_marks_past_the_rivals_count(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, excused_pct(1, 1, 2), 100);
	KUNIT_EXPECT_LE(test, abs(50 - (int)excused_pct(2, 1, 1)), 2);
	KUNIT_EXPECT_LE(test, abs(10 - (int)excused_pct(10, 1, 1)), 2);
}

static void rivals_do_not_add_up(struct kunit *test)
{
	KUNIT_EXPECT_LE(test, excused_pct(4, 8, 1), 30);
	KUNIT_EXPECT_EQ(test, excused_pct(1000, 10000, 1), 0);
}

static void old_credit_is_small(struct kunit *test)
{
	struct ecn_rivals rivals = {};
	u32 place = 0, excused = 0;

	for (int i = 0; i < MARKS; i++)
		ecn_rival_marked(&rivals, 1, LEN);
	for (int i = 0; i < MARKS; i++)
		excused += ecn_mark_is_excused(&rivals, &place, LEN);
	KUNIT_EXPECT_EQ(test, excused, ECN_CREDIT / LEN);
}

static struct kunit_case rivals_cases[] = {
	KUNIT_CASE(alone_no_mark_is_excused),
	KUNIT_CASE(only_marks_past_the_rivals_count),
	KUNIT_CASE(rivals_do_not_add_up),
	KUNIT_CASE(old_credit_is_small),
	{}
};

static struct kunit_suite rivals_suite = { .name = "ecn_rivals", .test_cases = rivals_cases };
kunit_test_suite(rivals_suite);
