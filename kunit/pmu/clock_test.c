// SPDX-License-Identifier: GPL-2.0
/* The two counts of one cycle counter, against a CPU whose true cycles are known. */

#include <kunit/test.h>
#include <linux/prandom.h>

#include "../../armpmu_mod/clock.c"

#define NR_TURNS	10000

/* Raw threads of either kind take turns, each with the register showing its own count. */
static void both_counts_are_exact(struct kunit *test)
{
	u64 user = 0, kernel = 0, cycles = 0;
	struct armpmu_clock clock = {};
	struct rnd_state random;

	prandom_seed_state(&random, 1);
	for (int turn = 0; turn < NR_TURNS; turn++) {
		u32 in_user = prandom_u32_state(&random), in_kernel = prandom_u32_state(&random);

		clock.view = prandom_u32_state(&random) % ARMPMU_NR_VIEWS;
		cycles = clock.total[clock.view];
		clock.cycles = cycles;

		user += in_user;
		kernel += in_kernel;
		cycles += (u64)in_user + (clock.view == ARMPMU_VIEW_ALL ? in_kernel : 0);
		armpmu_clock_advance(&clock, clock.view, cycles, kernel);
		KUNIT_ASSERT_EQ(test, clock.total[ARMPMU_VIEW_USER], user);
		KUNIT_ASSERT_EQ(test, clock.total[ARMPMU_VIEW_ALL], user + kernel);
	}
}

/* The two counters are not read at the same instant. */
static void neither_goes_backwards(struct kunit *test)
{
	struct armpmu_clock clock = { .total = { 100, 100 }, .view = ARMPMU_VIEW_ALL };

	armpmu_clock_advance(&clock, ARMPMU_VIEW_ALL, 50, 60);
	KUNIT_EXPECT_EQ(test, clock.total[ARMPMU_VIEW_USER], 100);

	clock.view = ARMPMU_VIEW_USER;
	armpmu_clock_advance(&clock, ARMPMU_VIEW_ALL, 80, 70);
	KUNIT_EXPECT_EQ(test, clock.total[ARMPMU_VIEW_USER], 130);
}

static struct kunit_case clock_cases[] = {
	KUNIT_CASE(both_counts_are_exact),
	KUNIT_CASE(neither_goes_backwards),
	{}
};

static struct kunit_suite clock_suite = {
	.name = "armpmu_clock",
	.test_cases = clock_cases,
};

kunit_test_suite(clock_suite);
