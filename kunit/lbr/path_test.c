// SPDX-License-Identifier: GPL-2.0
/* A path holds the thread's own steps in order, marks every gap, and keeps within its limit. */
#include <kunit/test.h>
#include <linux/mm.h>
#include <linux/prandom.h>
#include <linux/slab.h>

#include "../../lbr_mod/path.c"

#define POOL_PAGES	(MAX_PAGES + 8)
#define FUNCTION	0xffffffff81100000UL
#define OTHER		0xffffffff81200000UL
#define TRAMPOLINE	0xffffffffc0000000UL
#define STACK		0xffffc90000004000UL
#define JOINED		LBR_GAP_TRACER

struct fixture {
	struct lbr_pool pool;
	unsigned long used[BITS_TO_LONGS(POOL_PAGES)];
	struct lbr_step *steps;
	u32 nr;
};

static int make_fixture(struct kunit *test)
{
	struct fixture *f = kunit_kzalloc(test, sizeof(*f), GFP_KERNEL);

	if (!f)
		return -ENOMEM;
	test->priv = f;
	f->pool = (struct lbr_pool){ kvmalloc_array(POOL_PAGES, LBR_PAGE_BYTES, GFP_KERNEL), f->used,
				     POOL_PAGES };
	f->steps = kvmalloc_array(LBR_MAX_PATH, sizeof(*f->steps), GFP_KERNEL);
	return f->pool.pages && f->steps ? 0 : -ENOMEM;
}

static void free_fixture(struct kunit *test)
{
	struct fixture *f = test->priv;

	if (f) {
		kvfree(f->pool.pages);
		kvfree(f->steps);
	}
}

static int collect(const struct lbr_step *steps, u32 nr, void *data)
{
	struct fixture *f = data;

	if (nr > LBR_MAX_PATH - f->nr)
		return -E2BIG;
	memcpy(f->steps + f->nr, steps, nr * sizeof(*steps));
	f->nr += nr;
	return 0;
}

/* Reads the path into the fixture, and frees it. */
static void finish(struct kunit *test, struct lbr_path *path)
{
	struct fixture *f = test->priv;

	f->nr = 0;
	KUNIT_ASSERT_EQ(test, lbr_path_for_each(path, collect, f), 0);
	KUNIT_EXPECT_EQ(test, lbr_path_length(path), f->nr);
	lbr_path_free(path);
	KUNIT_EXPECT_TRUE(test, bitmap_empty(f->used, POOL_PAGES));
}

/* One letter for each step: Branch, Entry, or the digit of a gap's reason. */
static void expect_shape(struct kunit *test, struct lbr_path *path, const char *expected)
{
	struct fixture *f = test->priv;
	char shape[16] = "";

	finish(test, path);
	for (u32 i = 0; i < f->nr && i < sizeof(shape) - 1; i++)
		shape[i] = (char)(f->steps[i].type == LBR_STEP_GAP ? '0' + f->steps[i].gap :
				  f->steps[i].type == LBR_STEP_ENTRY ? 'E' : 'B');
	KUNIT_EXPECT_STREQ(test, (const char *)shape, expected);
}

/* The thread numbers its steps. It enters a function after each few, through a ring of 16. */
static u64 walk(struct lbr_path *path, struct rnd_state *random, u64 steps)
{
	u64 number = 0;

	while (number < steps) {
		u32 dice = prandom_u32_state(random), own = dice % (dice & 0xf00 ? 6 : 30), nr = 0;
		struct lbr_branch ring[16];

		lbr_path_add_entry(path, FUNCTION, ++number, STACK);
		for (number += own; nr < own && nr < ARRAY_SIZE(ring); nr++)
			ring[nr] = (struct lbr_branch){ number - nr, OTHER };
		if (nr < ARRAY_SIZE(ring))
			ring[nr++] = (struct lbr_branch){ TRAMPOLINE, FUNCTION + CALL_INSN_SIZE };
		if (nr < ARRAY_SIZE(ring))
			ring[nr++] = (struct lbr_branch){ TRAMPOLINE, TRAMPOLINE };
		lbr_path_add_reading(path, ring, nr, nr < ARRAY_SIZE(ring) ? JOINED : LBR_GAP_NONE);
	}
	return number;
}

static void steps_count_up_but_at_gaps(struct kunit *test)
{
	static const struct { u32 pages, steps; bool cut; } runs[] = {
		{ POOL_PAGES, 50 }, { POOL_PAGES, 20000 }, { POOL_PAGES, 2 * LBR_MAX_PATH, true },
		{ 1, 1000, true }, { 2, 1000, true }, { 5, 5000, true },
	};
	struct fixture *f = test->priv;
	struct rnd_state random;

	prandom_seed_state(&random, 14);
	for (unsigned int run = 0; run < ARRAY_SIZE(runs); run++) {
		struct lbr_path *path;
		u32 cuts = 0, wrong = 0;
		u64 last;

		f->pool.size = runs[run].pages;
		path = lbr_path_alloc(&f->pool);
		KUNIT_ASSERT_NOT_NULL(test, path);
		last = walk(path, &random, runs[run].steps);
		finish(test, path);
		for (const struct lbr_step *step = f->steps + 1; step < f->steps + f->nr; step++) {
			if (step->type == LBR_STEP_GAP && step->gap == LBR_GAP_LIMIT)
				cuts++;
			else if (step->type == LBR_STEP_GAP)
				wrong += step[-1].type == LBR_STEP_BRANCH;
			else if (step[-1].type != LBR_STEP_GAP)
				wrong += step->from != step[-1].from + 1;
		}
		KUNIT_EXPECT_EQ(test, wrong, 0);
		KUNIT_EXPECT_EQ(test, cuts, runs[run].cut);
		KUNIT_EXPECT_EQ(test, f->steps[0].from, 1);
		KUNIT_EXPECT_EQ(test, f->steps[f->nr - 1].from, last);
		if (runs[run].steps > LBR_MAX_PATH)
			KUNIT_EXPECT_GT(test, f->nr, LBR_MAX_PATH - 2 * LBR_PAGE_STEPS);
	}
}

static const struct lbr_branch returned[] = {
	{ FUNCTION + 20, FUNCTION + 40 }, { TRAMPOLINE, FUNCTION + CALL_INSN_SIZE },
};
static const struct lbr_branch elsewhere = { OTHER, OTHER + 9 };

static struct lbr_path *entered(struct kunit *test)
{
	struct lbr_path *path = lbr_path_alloc(&((struct fixture *)test->priv)->pool);

	KUNIT_ASSERT_NOT_NULL(test, path);
	lbr_path_add_entry(path, FUNCTION, OTHER, STACK);
	return path;
}

static void all_inside_the_hook_is_dropped(struct kunit *test)
{
	struct lbr_path *path = entered(test);

	lbr_path_add_reading(path, &elsewhere, 1, JOINED);
	lbr_path_add_interrupt(path);
	lbr_path_add_reading(path, &elsewhere, 1, LBR_GAP_SWITCH);
	/* The interrupt's way out runs the very same function. */
	lbr_path_add_entry(path, FUNCTION, OTHER, STACK - 256);
	lbr_path_add_reading(path, returned, 2, JOINED);
	lbr_path_add_entry(path, FUNCTION, OTHER, STACK);
	lbr_path_add_reading(path, returned, 2, JOINED);
	expect_shape(test, path, "EB");
}

static void what_is_missing_is_marked(struct kunit *test)
{
	static const struct lbr_branch loop = { FUNCTION + 20, FUNCTION + CALL_INSN_SIZE };
	struct lbr_path *path = entered(test);

	lbr_path_add_reading(path, &loop, 1, LBR_GAP_NONE);
	lbr_path_add_interrupt(path);
	lbr_path_add_reading(path, &elsewhere, 1, LBR_GAP_NONE);
	lbr_path_add_reading(path, &elsewhere, 1, LBR_GAP_SWITCH);
	expect_shape(test, path, "E0B9B3B");

	path = entered(test);
	lbr_path_add_reading(path, NULL, 0, LBR_GAP_PERF);
	lbr_path_add_entry(path, OTHER, FUNCTION, STACK - 8);
	/* A live patch goes on in another function. */
	lbr_path_add_reading(path, &elsewhere, 1, JOINED);
	lbr_path_add_entry(path, FUNCTION, FUNCTION, STACK - 8);
	expect_shape(test, path, "E4E8E");
}

static struct kunit_case path_cases[] = {
	KUNIT_CASE(steps_count_up_but_at_gaps),
	KUNIT_CASE(all_inside_the_hook_is_dropped),
	KUNIT_CASE(what_is_missing_is_marked),
	{}
};

static struct kunit_suite path_suite = {
	.name = "lbr_path", .init = make_fixture, .exit = free_fixture, .test_cases = path_cases,
};

kunit_test_suite(path_suite);
