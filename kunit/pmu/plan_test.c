// SPDX-License-Identifier: GPL-2.0
/* The decisions of armpmu_mod that need no hardware. */

#include <kunit/test.h>
#include <linux/prandom.h>

#include "../../armpmu_mod/plan.c"

#define USER		HWTELL_PMU_USER
#define KERNEL		HWTELL_PMU_KERNEL
#define CYCLES_BIT	BIT(ARMPMU_CYCLES)
#define NR_TRIALS	20000

static void versions(struct kunit *test)
{
	static const unsigned int usable[] = { 1, 4, 5, 6, 7, 8 };
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(usable); i++)
		KUNIT_EXPECT_NULL(test, armpmu_version_fault(usable[i]));
	KUNIT_EXPECT_NOT_NULL(test, strstr(armpmu_version_fault(0), "no PMU"));
	for (i = 9; i < 15; i++)
		KUNIT_EXPECT_NOT_NULL(test, strstr(armpmu_version_fault(i), "PMUv3p9"));
	KUNIT_EXPECT_NOT_NULL(test, strstr(armpmu_version_fault(15), "not an Arm PMUv3"));
}

static void events_that_a_core_has(struct kunit *test)
{
	struct armpmu_core core = {
		.version = ARMPMU_V3P1,
		.common_events = BIT_ULL(0) | BIT_ULL(0x08) | BIT_ULL(0x1e) | BIT_ULL(0x3f),
		.extended_events = BIT_ULL(0x04),
	};

	KUNIT_EXPECT_TRUE(test, armpmu_core_has_event(&core, 0x08));
	KUNIT_EXPECT_TRUE(test, armpmu_core_has_event(&core, 0x3f));
	KUNIT_EXPECT_FALSE(test, armpmu_core_has_event(&core, 0x09));
	KUNIT_EXPECT_FALSE(test, armpmu_core_has_event(&core, 0x00));
	KUNIT_EXPECT_FALSE(test, armpmu_core_has_event(&core, 0x1e));
	KUNIT_EXPECT_TRUE(test, armpmu_core_has_event(&core, 0x40));
	KUNIT_EXPECT_TRUE(test, armpmu_core_has_event(&core, 0x4004));
	KUNIT_EXPECT_FALSE(test, armpmu_core_has_event(&core, 0x4008));
	KUNIT_EXPECT_TRUE(test, armpmu_core_has_event(&core, 0x4040));

	/* The first PMUv3 has ten bits for the number, and would drop the rest. */
	core.version = 1;
	KUNIT_EXPECT_TRUE(test, armpmu_core_has_event(&core, 0x3ff));
	KUNIT_EXPECT_FALSE(test, armpmu_core_has_event(&core, 0x408));
}

static void event_types(struct kunit *test)
{
	static const struct {
		unsigned int modes;
		u32 at_el1, at_el2;	/* by where the kernel runs */
	} cases[] = {
		{ USER,					0x80010008, 0x80010008 },
		{ KERNEL,				0x40010008, 0xc8010008 },
		{ USER | KERNEL,			0x00010008, 0x88010008 },
		{ USER | ARMPMU_GUEST,			0x80000008, 0x80000008 },
		{ USER | KERNEL | ARMPMU_GUEST,		0x00000008, 0x08000008 },
		{ USER | ARMPMU_HYPERVISOR,		0x88010008, 0x80010008 },
	};
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(cases); i++) {
		KUNIT_EXPECT_EQ(test, armpmu_event_type(8, cases[i].modes, false), cases[i].at_el1);
		KUNIT_EXPECT_EQ(test, armpmu_event_type(8, cases[i].modes, true), cases[i].at_el2);
	}
}

static const struct hwtell_pmu_request user_cycles = {
	.owner = 0xffff8000a7c0,
	.nr_events = 1,
	.events = { { HWTELL_PMU_CPU_CYCLES, USER }, { HWTELL_PMU_CPU_CYCLES, USER } },
};

#define AFTER(change, predicate) ({				\
	struct hwtell_pmu_request request = user_cycles;	\
								\
	request.change;						\
	predicate(&request);					\
})

static void types_in_a_vcpu(struct kunit *test)
{
	u32 host = armpmu_event_type(8, USER, true);
	u32 both = armpmu_event_type(8, USER | ARMPMU_GUEST, true);

	KUNIT_EXPECT_EQ(test, armpmu_type_register(host, false), 0x80000008);
	KUNIT_EXPECT_EQ(test, armpmu_type_register(host, true), 0xc0000008);
	KUNIT_EXPECT_EQ(test, armpmu_type_register(both, true), 0x80000008);
}

static void requests(struct kunit *test)
{
	KUNIT_EXPECT_TRUE(test, armpmu_request_valid(&user_cycles));
	KUNIT_EXPECT_TRUE(test, AFTER(flags = HWTELL_PMU_ALL_CORES, armpmu_request_valid));
	KUNIT_EXPECT_FALSE(test, AFTER(flags = 2, armpmu_request_valid));
	KUNIT_EXPECT_FALSE(test, AFTER(owner = 0, armpmu_request_valid));
	KUNIT_EXPECT_FALSE(test, AFTER(owner = 3, armpmu_request_valid));
	KUNIT_EXPECT_FALSE(test, AFTER(owner = BIT_ULL(48), armpmu_request_valid));
	KUNIT_EXPECT_FALSE(test, AFTER(nr_events = 0, armpmu_request_valid));
	KUNIT_EXPECT_FALSE(test, AFTER(nr_events = 3, armpmu_request_valid));
	KUNIT_EXPECT_FALSE(test, AFTER(nr_events = U32_MAX, armpmu_request_valid));
	KUNIT_EXPECT_FALSE(test, AFTER(reserved[4] = 1, armpmu_request_valid));
	KUNIT_EXPECT_FALSE(test, AFTER(events[0].reserved = 1, armpmu_request_valid));
	KUNIT_EXPECT_FALSE(test, AFTER(events[0].modes |= ARMPMU_GUEST, armpmu_request_valid));
}

static void what_needs_no_capability(struct kunit *test)
{
	KUNIT_EXPECT_TRUE(test, armpmu_request_is_user_cycles(&user_cycles));
	KUNIT_EXPECT_FALSE(test, AFTER(nr_events = 2, armpmu_request_is_user_cycles));
	KUNIT_EXPECT_FALSE(test, AFTER(events[0].number = 8, armpmu_request_is_user_cycles));
	KUNIT_EXPECT_FALSE(test, AFTER(events[0].modes |= KERNEL, armpmu_request_is_user_cycles));
}

static void placing_on_an_idle_pmu(struct kunit *test)
{
	struct armpmu_room room = { .nr_counters = 6, .spare = 6, .spare_with_cycles = 6 };
	u32 fit = 0;

	KUNIT_EXPECT_EQ(test, armpmu_place_reader(&room, 1, true, &fit), CYCLES_BIT);
	KUNIT_EXPECT_EQ(test, armpmu_place_reader(&room, 1, false, &fit), 0x01);
	KUNIT_EXPECT_EQ(test, armpmu_place_reader(&room, 6, true, &fit), 0x3f);
	KUNIT_EXPECT_EQ(test, armpmu_place_reader(&room, 7, true, &fit), 0x3f | CYCLES_BIT);
	KUNIT_EXPECT_EQ(test, armpmu_place_reader(&room, 7, false, &fit), -ENOSPC);
	KUNIT_EXPECT_EQ(test, fit, 6);
	KUNIT_EXPECT_EQ(test, armpmu_place_shared(&room), 5);

	/* A pinned event on the cycle counter that cannot move. */
	room.spare_with_cycles = -1;
	KUNIT_EXPECT_EQ(test, armpmu_place_reader(&room, 1, true, &fit), 0x01);
}

static struct armpmu_room random_room(struct rnd_state *random)
{
	unsigned int nr = prandom_u32_state(random) % (ARMPMU_NR_COUNTERS + 1);
	struct armpmu_room room = { .nr_counters = nr };

	room.lanes = BIT(prandom_u32_state(random) % (nr + 1)) - 1;
	room.shared = prandom_u32_state(random) & (BIT(nr) - 1) & ~room.lanes;
	room.spare = (int)(prandom_u32_state(random) % 10) - 1;
	room.spare_with_cycles = room.spare - (int)(prandom_u32_state(random) % 2);
	return room;
}

static bool is_sound(const struct armpmu_room *room, unsigned long counters, unsigned int nr,
		     bool ends_in_cycles)
{
	unsigned long lanes = counters & ARMPMU_EVENT_COUNTERS;
	int taken = hweight_long(lanes & ~room->lanes);

	if (hweight_long(counters) != nr || lanes & (lanes + 1) || lanes & room->shared ||
	    lanes >> room->nr_counters)
		return false;
	if (counters & CYCLES_BIT)
		return ends_in_cycles && taken <= room->spare_with_cycles;
	return taken <= max(room->spare, 0);
}

/* A placement is sound, and a refusal is honest: that many fit, and no sound way was missed. */
static void placing_readers_at_random(struct kunit *test)
{
	struct rnd_state random;
	unsigned int trial;

	prandom_seed_state(&random, 1);
	for (trial = 0; trial < NR_TRIALS; trial++) {
		struct armpmu_room room = random_room(&random);
		unsigned int nr = prandom_u32_state(&random) % ARMPMU_NR_COUNTERS + 1;
		bool cycles = prandom_u32_state(&random) & 1;
		u32 fit = U32_MAX, unused;
		long counters = armpmu_place_reader(&room, nr, cycles, &fit);

		if (counters >= 0) {
			KUNIT_ASSERT_TRUE(test, is_sound(&room, counters, nr, cycles));
			continue;
		}
		KUNIT_ASSERT_LT(test, fit, nr);
		KUNIT_ASSERT_TRUE(test, !fit || armpmu_place_reader(&room, fit, cycles, &unused) > 0);
		KUNIT_ASSERT_FALSE(test, is_sound(&room, BIT(fit + 1) - 1, fit + 1, cycles));
		KUNIT_ASSERT_FALSE(test, is_sound(&room, (BIT(fit) - 1) | CYCLES_BIT, fit + 1, cycles));
	}
}

static void placing_shared_counters_at_random(struct kunit *test)
{
	struct rnd_state random;
	unsigned int trial;

	prandom_seed_state(&random, 2);
	for (trial = 0; trial < NR_TRIALS; trial++) {
		struct armpmu_room room = random_room(&random);
		unsigned long held = room.lanes | room.shared;
		int counter = armpmu_place_shared(&room);

		if (counter < 0) {
			KUNIT_ASSERT_TRUE(test, room.spare <= 0 ||
						hweight_long(held) == room.nr_counters);
			continue;
		}
		KUNIT_ASSERT_GT(test, room.spare, 0);
		KUNIT_ASSERT_FALSE(test, held & BIT(counter));
		/* The highest that is free, which leaves the most lanes. */
		KUNIT_ASSERT_EQ(test, hweight_long(held >> counter), room.nr_counters - 1 - counter);
	}
}

static struct kunit_case plan_cases[] = {
	KUNIT_CASE(versions),
	KUNIT_CASE(events_that_a_core_has),
	KUNIT_CASE(event_types),
	KUNIT_CASE(types_in_a_vcpu),
	KUNIT_CASE(requests),
	KUNIT_CASE(what_needs_no_capability),
	KUNIT_CASE(placing_on_an_idle_pmu),
	KUNIT_CASE(placing_readers_at_random),
	KUNIT_CASE(placing_shared_counters_at_random),
	{}
};

static struct kunit_suite plan_suite = {
	.name = "armpmu_plan",
	.test_cases = plan_cases,
};

kunit_test_suite(plan_suite);
