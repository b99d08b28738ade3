// SPDX-License-Identifier: GPL-2.0
/* Histories stay consecutive, captures are trimmed, and sessions give way by the rules. */
#include <kunit/test.h>
#include <linux/prandom.h>

#include "../../lbr_mod/history.c"

#define USER	(PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY)
#define KERNEL	(PERF_SAMPLE_BRANCH_KERNEL | PERF_SAMPLE_BRANCH_ANY)
#define COND	(PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_COND)

struct fixture {
	struct lbr_history history;
	struct lbr_record record;
	struct lbr_branch branch[LBR_MAX_DEPTH];
};

static int make_fixture(struct kunit *test)
{
	test->priv = kunit_kzalloc(test, sizeof(struct fixture), GFP_KERNEL);
	return test->priv ? 0 : -ENOMEM;
}

/* A thread numbers its branches; whatever happens to the ring, the history must count down. */
static void history_is_consecutive_and_as_long_as_can_be(struct kunit *test)
{
	struct fixture *f = test->priv;
	struct rnd_state random;
	u64 taken = 0, known = 0;
	u32 depth = LBR_MAX_DEPTH;

	prandom_seed_state(&random, 2);
	lbr_history_reset(&f->history, LBR_GAP_START);
	for (int round = 0; round < 5000; round++) {
		u32 dice = prandom_u32_state(&random), count = dice % (dice & BIT(20) ? 50 : 6);
		struct lbr_reading reading = { min(count, depth), LBR_END_MARKER };

		taken += count;
		known += count;
		if (count >= depth) {
			reading.end = LBR_END_FULL;
		} else if (dice >> 28 == 0) {
			reading = (struct lbr_reading){ count / 2, LBR_END_EMPTY };
			known = reading.nr;
		}
		known = min_t(u64, known, depth);
		for (u32 i = 0; i < reading.nr; i++)
			f->branch[i].from = taken - i;
		lbr_history_push(&f->history, f->branch, reading, depth);

		KUNIT_ASSERT_EQ(test, (u64)f->history.nr, known);
		for (u32 i = 0; i < f->history.nr; i++)
			KUNIT_ASSERT_EQ(test, f->history.branch[i].from, taken - i);
		if (reading.end == LBR_END_EMPTY)
			KUNIT_ASSERT_EQ(test, f->history.gap, (u8)LBR_GAP_RESET);
		if (round % 100 == 99)
			depth = 1 + (dice >> 8) % LBR_MAX_DEPTH;
	}
}

static void export_gives_only_what_was_asked(struct kunit *test)
{
	union lbr_mode mode = { .filter = KERNEL, .depth = 4, .info = true };
	struct fixture *f = test->priv;

	f->history = (struct lbr_history){ .filter = KERNEL, .nr = 3, .gap = LBR_GAP_EXEC };
	f->history.branch[1] = (struct lbr_branch){ 1, 2, 3 };
	lbr_history_export(&f->history, mode, &f->record);
	KUNIT_EXPECT_EQ(test, f->record.size, 72 + 3 * 24);
	KUNIT_EXPECT_EQ(test, f->record.gap, (u8)LBR_GAP_EXEC);
	KUNIT_EXPECT_EQ(test, f->branch[1].flags, 3);

	mode.depth = 2;
	mode.info = false;
	lbr_history_export(&f->history, mode, &f->record);
	KUNIT_EXPECT_EQ(test, f->record.nr, 2);
	KUNIT_EXPECT_EQ(test, f->record.gap, (u8)LBR_GAP_NONE);
	KUNIT_EXPECT_EQ(test, f->branch[1].flags, 0);

	mode.filter = USER;
	lbr_history_export(&f->history, mode, &f->record);
	KUNIT_EXPECT_EQ(test, f->record.nr, 0);
	KUNIT_EXPECT_EQ(test, f->record.gap, (u8)LBR_GAP_DISPLACED);
}

static int trimmed(struct fixture *f, enum lbr_way_in way, u64 address, bool complete)
{
	f->record = (struct lbr_record){ .nr = 4 };
	lbr_record_trim(&f->record, way, address, complete);
	return f->record.flags & LBR_RECORD_UNTRIMMED ? -1 : f->record.skip;
}

static void trimming_finds_the_newest_way_in(struct kunit *test)
{
	struct fixture *f = test->priv;

	f->branch[0] = (struct lbr_branch){ 900, 950 };
	f->branch[1] = (struct lbr_branch){ 100, 800 };
	f->branch[2] = (struct lbr_branch){ 50, 100 };
	f->branch[3] = (struct lbr_branch){ 100, 800 };
	KUNIT_EXPECT_EQ(test, trimmed(f, LBR_BY_PROBE, 100, true), 2);
	KUNIT_EXPECT_EQ(test, trimmed(f, LBR_BY_PROBE, 99, true), 2);
	KUNIT_EXPECT_EQ(test, trimmed(f, LBR_BY_TRAP, 100, true), 1);
	KUNIT_EXPECT_EQ(test, trimmed(f, LBR_BY_RETURN, 100, true), 2);
	KUNIT_EXPECT_EQ(test, trimmed(f, LBR_BY_TRAP, 99, true), 4);
	KUNIT_EXPECT_EQ(test, trimmed(f, LBR_BY_TRAP, 99, false), -1);
}

#define CLAIM(f, r, s, t) \
	{ { .filter = f, .rank = LBR_RANK_##r }, LBR_SCOPE_##s, LBR_TRIGGER_##t }

static const struct lbr_claim claims[] = {
	CLAIM(USER, UNPRIVILEGED, ATTACHED, NONE),
	CLAIM(COND, UNPRIVILEGED, ATTACHED, NONE),
	CLAIM(COND, PRIVILEGED, ATTACHED, NONE),
	CLAIM(USER, RECORDER, MACHINE, NONE),
	CLAIM(KERNEL, PRIVILEGED, ATTACHED, RETURN),
	CLAIM(KERNEL | COND, RECORDER, MACHINE, OOPS),
};

static void who_gives_way(struct kunit *test)
{
	/* A row for each holder, a column for each newcomer. */
	static const char *const admitted[] = {
		"y-yyyy", "-yyyyy", "-yy---", "y--yy-", "---yyy", "----yy",
	};

	for (int a = 0; a < ARRAY_SIZE(claims); a++)
		for (int b = 0; b < ARRAY_SIZE(claims); b++)
			KUNIT_EXPECT_EQ_MSG(test, lbr_claim_admits(&claims[a], &claims[b]),
					    admitted[a][b] == 'y', "holder %d, newcomer %d", a, b);
}

static void modes_combine_in_any_order(struct kunit *test)
{
	union lbr_mode deep = { .filter = USER, .depth = 32, .keep = true }, none = {};
	union lbr_mode rich = { .filter = USER, .depth = 4, .info = true, .rank = LBR_RANK_RECORDER };
	union lbr_mode both = rich, kernel = claims[4].mode;

	both.depth = 32;
	both.keep = true;
	KUNIT_EXPECT_EQ(test, lbr_mode_combine(deep, rich).word, both.word);
	KUNIT_EXPECT_EQ(test, lbr_mode_combine(rich, deep).word, both.word);
	KUNIT_EXPECT_EQ(test, lbr_mode_combine(none, deep).word, deep.word);
	KUNIT_EXPECT_EQ(test, lbr_mode_combine(deep, none).word, deep.word);
	KUNIT_EXPECT_EQ(test, lbr_mode_combine(both, kernel).word, kernel.word);
	KUNIT_EXPECT_EQ(test, lbr_mode_combine(kernel, both).word, kernel.word);
}

static struct kunit_case history_cases[] = {
	KUNIT_CASE(history_is_consecutive_and_as_long_as_can_be),
	KUNIT_CASE(export_gives_only_what_was_asked),
	KUNIT_CASE(trimming_finds_the_newest_way_in),
	KUNIT_CASE(who_gives_way),
	KUNIT_CASE(modes_combine_in_any_order),
	{}
};

static struct kunit_suite history_suite = {
	.name = "lbr_history", .init = make_fixture, .test_cases = history_cases,
};

kunit_test_suite(history_suite);
