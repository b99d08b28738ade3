// SPDX-License-Identifier: GPL-2.0
/* The whole path of a kernel call, through the ABI. */
#include <linux/capability.h>

#include "cases.h"

#define PATH_OF(name) .trigger = LBR_TRIGGER_RETURN, .symbol = name, .flags = LBR_START_PATH
#define WALK .ret_min = INT64_MIN, .ret_max = INT64_MAX, PATH_OF("lbr_target_walk")

struct walk {
	size_t steps;
	long calls;		/* of lbr_target_value() */
	long whole;		/* of those, the ones that have exactly their known branches */
	int gaps[LBR_GAP_LIMIT + 1];
};

static uint64_t buffer[LBR_MAX_PATH_RECORD / sizeof(uint64_t)];

/* Patching every function takes an emulator seconds, so one session keeps that done for all. */
static void hold_the_hook(void)
{
	MUST(START(WALK, .buffer = 1));
}

static int follow_self(int lbr)
{
	MUST(hwtell_lbr_attach(MUST(lbr), 0, 0));
	return lbr;
}

static int on_syscall(const char *name, int error, uint32_t room)
{
	struct lbr_config config = { .flags = LBR_START_PATH, .buffer = room };

	MUST(hwtell_lbr_config_syscall(&config, name, error));
	return MUST(start(config));
}

/* The first unread record, or NULL. */
static const struct lbr_record *read_path(int lbr)
{
	ssize_t size = hwtell_lbr_read(lbr, buffer, sizeof(buffer), 0);

	return size > 0 ? hwtell_lbr_next(buffer, size, NULL) : NULL;
}

static bool has_hops(const struct lbr_step *step, const struct lbr_step *end, uint64_t last)
{
	for (int left = TARGET_HOPS - 1; left >= 0; left--, step++)
		if (step >= end || step->type != LBR_STEP_BRANCH || step->to != last - left * HOP ||
		    step->from != step->to - HOP)
			return false;
	return true;
}

static struct walk measure(const struct lbr_record *record)
{
	struct target_places places;
	const struct lbr_step *steps;
	struct walk walk = {};

	if (!record)
		errx(99, "there is no record");
	walk.steps = hwtell_lbr_path(record, &steps);
	ask_target(TARGET_WHERE, (long)&places);
	for (const struct lbr_step *step = steps, *end = steps + walk.steps; step < end; step++) {
		if (step->type == LBR_STEP_GAP)
			walk.gaps[step->gap]++;
		if (step->type != LBR_STEP_ENTRY || step->to - places.value > 4)
			continue;
		walk.calls++;
		walk.whole += has_hops(step + 1, end, places.hops_end);
	}
	return walk;
}

static void walk_for(long calls)
{
	if (ioctl(MUST(open(TARGET_PATH, O_RDONLY)), TARGET_WALK, calls) != -1)
		errx(99, "the walk did not fail");
}

/* An interrupt among a call's branches parts them, and that is rare. */
CASE(has_every_call_and_branch)
{
	int lbr = follow_self(START(WALK));
	const struct lbr_record *record;
	const struct lbr_call *call;
	struct walk walk;

	walk_for(3000);
	record = read_path(lbr);
	walk = measure(record);
	call = hwtell_lbr_section(record, LBR_SECTION_CALL, NULL);
	EXPECT_EQ(-E2BIG, (int)record->value);
	EXPECT_EQ(gettid(), record->tid);
	EXPECT_EQ(3000, call->args[0]);
	EXPECT_EQ(3000, walk.calls);
	EXPECT_GE(walk.whole + walk.gaps[LBR_GAP_INTERRUPT] + walk.gaps[LBR_GAP_NONE] +
		  walk.gaps[LBR_GAP_SWITCH], 3000);
	EXPECT_GT(walk.whole, 2000);
	EXPECT_EQ(0, walk.gaps[LBR_GAP_LIMIT] + walk.gaps[LBR_GAP_RESET]);
	EXPECT_EQ(NULL, read_path(lbr));
}

static void walk_and_move(void)
{
	walk_for(-8);
}

CASE(goes_on_after_sleeps_and_moves)
{
	int lbr = MUST(START(WALK));
	pid_t noise = spawn(-1, make_noise);
	struct walk walk;

	EXPECT_EQ(0, reap(spawn(lbr, walk_and_move)));
	finish(noise);
	walk = measure(read_path(lbr));
	EXPECT_EQ(8, walk.calls);
	EXPECT_GT(walk.whole, 0);
	EXPECT_GT(walk.gaps[LBR_GAP_SWITCH], 0);
}

CASE(keeps_the_newest_part_past_its_limit)
{
	int lbr = follow_self(START(WALK, .buffer = on_debug_kernel() ? 1 : 0));
	const struct lbr_record *record;
	const struct lbr_step *steps;
	struct walk walk;
	size_t newer = 0;

	walk_for(on_debug_kernel() ? 1000 : LBR_MAX_PATH / 5);
	EXPECT_EQ(-EMSGSIZE, hwtell_lbr_read(lbr, buffer, 4096, 0));
	record = read_path(lbr);
	walk = measure(record);
	ASSERT_EQ(1, walk.gaps[LBR_GAP_LIMIT]);
	EXPECT_LE(walk.steps, LBR_MAX_PATH);
	EXPECT_GT(walk.steps, on_debug_kernel() ? 2000 : LBR_MAX_PATH - 1000);
	hwtell_lbr_path(record, &steps);
	while (steps[walk.steps - 1 - newer].type != LBR_STEP_GAP ||
	       steps[walk.steps - 1 - newer].gap != LBR_GAP_LIMIT)
		newer++;
	EXPECT_GT(newer, walk.steps - 200);
}

CASE(two_sessions_share_a_thread)
{
	int inner = follow_self(START(WALK)), outer = follow_self(on_syscall("ioctl", E2BIG, 0));

	walk_for(50);
	EXPECT_EQ(50, measure(read_path(inner)).calls);
	EXPECT_EQ(50, measure(read_path(outer)).calls);
}

CASE(any_system_call_says_who_made_it)
{
	int lbr = follow_self(on_syscall(NULL, ENOTDIR, 0));
	const struct lbr_strings *strings;
	const struct lbr_record *record;
	const struct lbr_call *call;

	EXPECT_EQ(-1, close(-1));
	EXPECT_EQ(-1, mkdir(LBR_DEVICE "/x", 0700));
	record = read_path(lbr);
	ASSERT_NE(NULL, record);
	call = hwtell_lbr_section(record, LBR_SECTION_CALL, NULL);
	strings = hwtell_lbr_section(record, LBR_SECTION_STRINGS, NULL);
	EXPECT_EQ(SYS_mkdir, call->number);
	EXPECT_EQ(0700, call->args[1]);
	ASSERT_NE(NULL, strings);
	EXPECT_STREQ(LBR_DEVICE "/x", strings->text[0]);
	EXPECT_STREQ("", strings->text[1]);
	ASSERT_NE(NULL, hwtell_lbr_map(record, record->ip));
	EXPECT_NE(NULL, strstr(hwtell_lbr_map(record, record->ip)->path, "libc.so"));
	EXPECT_EQ(NULL, hwtell_lbr_next(buffer, record->size, record));
}

CASE(text_needs_the_right_to_read_memory)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct rights[2];
	const struct lbr_strings *strings;
	int lbr;

	MUST(syscall(SYS_capget, &header, rights));
	rights[0].effective &= ~(1U << CAP_SYS_PTRACE);
	MUST(syscall(SYS_capset, &header, rights));
	lbr = follow_self(on_syscall("chdir", 0, 0));
	EXPECT_EQ(-1, chdir(LBR_DEVICE));
	ASSERT_NE(NULL, read_path(lbr));
	strings = hwtell_lbr_section((void *)buffer, LBR_SECTION_STRINGS, NULL);
	ASSERT_NE(NULL, strings);
	EXPECT_STREQ("", strings->text[0]);
}

CASE(counts_calls_that_find_no_room)
{
	int lbr = follow_self(on_syscall("fchdir", 0, 1)), records = 0;
	ssize_t size;

	for (int i = 0; i < 100; i++)
		EXPECT_EQ(-1, fchdir(-1));
	size = MUST(hwtell_lbr_read(lbr, buffer, sizeof(buffer), 0));
	for (const struct lbr_record *at = NULL; (at = hwtell_lbr_next(buffer, size, at));)
		records++;
	EXPECT_GT(records, 0);
	EXPECT_EQ(100 - records, status_of(lbr).lost);
	EXPECT_EQ(-1, fchdir(-1));
	EXPECT_NE(NULL, read_path(lbr));
}

static void leave(void)
{
}

/* Each leaves by a call that never returns. One such path can take the whole pool. */
CASE(a_thread_that_ends_gives_its_path_back)
{
	int lbr = on_syscall("exit_group", 0, 1);

	for (int i = 0; i < 6; i++) {
		reap(spawn(lbr, leave));
		usleep(300000 * (on_debug_kernel() ? 10 : 1));
	}
	EXPECT_EQ(0, status_of(lbr).lost);
}

static void walk_for_ever(void)
{
	for (;;)
		ioctl(MUST(open(TARGET_PATH, O_RDONLY)), TARGET_WALK, -200L);
}

CASE(ends_under_calls_in_progress)
{
	pid_t walker = spawn(-1, walk_for_ever), sleeper = spawn(-1, wait_around);

	for (int round = 0; round < 3; round++) {
		int lbr = on_syscall(NULL, 0, 0);

		MUST(hwtell_lbr_attach(lbr, walker, 0));
		MUST(hwtell_lbr_attach(lbr, sleeper, 0));
		MUST(kill(sleeper, SIGSTOP));
		MUST(kill(sleeper, SIGCONT));
		usleep(300000);
		MUST(close(lbr));
	}
	EXPECT_EQ(0, waitpid(walker, NULL, WNOHANG));
	finish(walker);
	finish(sleeper);
}

CASE(refuses_what_does_not_go_together)
{
	EXPECT_EQ(-EINVAL, START(WALK, .filter = KERNEL));
	EXPECT_EQ(-EINVAL, START(WALK, .depth = 8));
	EXPECT_EQ(-EINVAL, START(ENTRY, .flags = LBR_START_PATH));
	EXPECT_EQ(-EINVAL, START(PATH_OF("")));
	EXPECT_EQ(-EINVAL, START(.trigger = LBR_TRIGGER_RETURN, .flags = LBR_START_SYSCALL));
	MUST(setgid(WHO_GROUP_ID));
	MUST(setuid(65534));
	EXPECT_EQ(-EACCES, START(WALK));
}

int main(int argc, char **argv)
{
	return run_prepared_cases(argc, argv, hold_the_hook);
}
