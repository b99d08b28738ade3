// SPDX-License-Identifier: GPL-2.0
/* The kernel's path to a function, a place in one, a return value or a failing system call. */
#include <poll.h>
#include <sys/epoll.h>

#include "cases.h"

#define FTRACED	.trigger = LBR_TRIGGER_FUNCTION, .symbol = "lbr_target_entry"
#define VALUE	.trigger = LBR_TRIGGER_RETURN, .symbol = "lbr_target_value"

static const struct lbr_record *record;

static struct target_places places(void)
{
	struct target_places places;

	ask_target(TARGET_WHERE, (long)&places);
	return places;
}

static int follow_self(int lbr)
{
	MUST(hwtell_lbr_attach(MUST(lbr), 0, 0));
	return lbr;
}

/* Whether the known jumps come right after the capture's own branches and @between others. */
static bool reached_by_hops(int between)
{
	int first = record->skip + between, left = record->nr - first;

	/* A shallow ring, or a kernel that checks every access, leaves less or nothing to see. */
	if (left < TARGET_HOPS)
		return record->gap == LBR_GAP_NONE && (record->nr <= 16 || on_debug_kernel()) &&
		       (left <= 0 || is_chain(record, first, (char *)places().hops_end, left));
	return is_chain(record, first, (char *)places().hops_end, TARGET_HOPS);
}

CASE(function_entry)
{
	int lbr = follow_self(START(FTRACED));

	ask_target(TARGET_CALL, 0);
	record = next_record(lbr, 0);
	ASSERT_NE(NULL, record);
	EXPECT_EQ(LBR_RECORD_FUNCTION, record->type);
	EXPECT_EQ(getpid(), record->pid);
	EXPECT_EQ(KERNEL | ANY, record->filter);
	EXPECT_TRUE(reached_by_hops(1));
	if (!on_debug_kernel()) {
		ASSERT_LT(record->skip + TARGET_HOPS, record->nr);
		EXPECT_LE(record->ip - hwtell_lbr_branches(record)[record->skip].to, 4);
	}
	EXPECT_EQ(NULL, next_record(lbr, 0));
}

CASE(inside_a_function)
{
	struct target_places at;
	int lbr;

	ask_target(TARGET_RETURN, 0);
	at = places();
	lbr = follow_self(START(.trigger = LBR_TRIGGER_FUNCTION, .offset = at.hops_end - at.value,
				.symbol = "lbr_target:lbr_target_value"));
	/* On a busy host the kprobe can be an int3 for longer than the module waits. */
	for (int tries = 0; tries < 100; tries++) {
		ask_target(TARGET_RETURN, 0);
		record = next_record(lbr, 0);
		ASSERT_NE(NULL, record);
		if (record->skip < record->nr || on_debug_kernel())
			break;
		usleep(100000);
	}
	EXPECT_EQ(at.hops_end, record->ip);
	EXPECT_TRUE(reached_by_hops(0));
	TH_LOG("%d of %d lost", record->skip, record->nr);
}

CASE(return_value)
{
	int lbr = follow_self(START(VALUE, .flags = LBR_START_RET_INT, .ret_min = -22,
				    .ret_max = -20));
	const struct perf_branch_entry *last;

	ask_target(TARGET_RETURN, -23);
	ask_target(TARGET_RETURN, -19);
	ask_target(TARGET_RETURN, (uint32_t)-22);
	record = next_record(lbr, 0);
	ASSERT_NE(NULL, record);
	EXPECT_EQ(LBR_RECORD_RETURN, record->type);
	EXPECT_EQ(-22, record->value);
	TH_LOG("%d of %d lost", record->skip, record->nr);
	/* A debug kernel spends the whole ring on its way back from a probed function. */
	if (on_debug_kernel())
		return;
	ASSERT_LT(record->skip, record->nr);
	last = &hwtell_lbr_branches(record)[record->skip];
	EXPECT_EQ(record->ip, last->to);
	/* The return may go through a thunk, which takes up to four more. */
	EXPECT_TRUE(reached_by_hops(1) || reached_by_hops(2) || reached_by_hops(3) ||
		    reached_by_hops(4) || reached_by_hops(5));
	EXPECT_EQ(NULL, next_record(lbr, 0));
}

static void fail_mprotect(int reason)
{
	static const int protections[] = { PROT_GROWSDOWN | PROT_GROWSUP, PROT_READ, 1 << 20 };

	if (!mprotect((void *)(4096L + (reason == 1)), 4096, protections[reason]) || errno != EINVAL)
		errx(99, "mprotect did not fail with EINVAL");
}

static void fail_mprotect_elsewhere(void)
{
	fail_mprotect(0);
}

/* Sums up the newest branches, among which is the deciding one. */
static uint64_t path_of(const struct lbr_record *failure)
{
	uint64_t sum = 0;

	for (int i = failure->skip; i < failure->nr && i < failure->skip + 16; i++)
		sum = sum * 31 + hwtell_lbr_branches(failure)[i].from;
	return sum;
}

CASE(three_reasons_for_one_errno)
{
	struct lbr_config config = {};
	uint64_t path[3];
	int lbr;

	if (on_debug_kernel())
		SKIP(return, "this kernel's own checks fill the ring on the way back");
	MUST(hwtell_lbr_config_syscall(&config, "mprotect", EINVAL));
	/* The way back from a return fills a ring of 16, but has few conditional branches. */
	lbr = MUST(hwtell_lbr_open());
	if (info_of(lbr).depth < LBR_MAX_DEPTH)
		config.filter = COND;
	MUST(hwtell_lbr_start(lbr, &config));
	follow_self(lbr);
	reap(spawn(-1, fail_mprotect_elsewhere));
	EXPECT_EQ(-1, mprotect((void *)4096, 4096, PROT_READ));
	EXPECT_EQ(NULL, next_record(lbr, 0));

	/* An interrupt can get in the way, so each path counts once it is seen twice running. */
	for (int reason = 0; reason < 3; reason++) {
		uint64_t before;

		path[reason] = 1;
		do {
			before = path[reason];
			fail_mprotect(reason);
			record = next_record(lbr, 0);
			ASSERT_NE(NULL, record);
			ASSERT_EQ(-EINVAL, record->value);
			path[reason] = path_of(record);
		} while (path[reason] != before);
	}
	EXPECT_NE(path[0], path[1]);
	EXPECT_NE(path[1], path[2]);
	EXPECT_NE(path[0], path[2]);
}

static void call_target(void)
{
	ask_target(TARGET_CALL, 0);
}

static void call_target_on_each_cpu(void)
{
	for (int i = 0; i < 10; i++) {
		run_on(i % nr_cpus());
		call_target();
	}
}

CASE(scope_and_order)
{
	int attached = follow_self(START(FTRACED)), machine;
	uint64_t time = 0;
	pid_t child;

	machine = MUST(START(FTRACED, .scope = LBR_SCOPE_MACHINE));
	child = spawn(-1, call_target_on_each_cpu);
	reap(child);
	EXPECT_EQ(NULL, next_record(attached, 0));
	for (int i = 0; i < 10; i++) {
		record = next_record(machine, 0);
		ASSERT_NE(NULL, record);
		EXPECT_EQ(child, record->pid);
		EXPECT_EQ(i % nr_cpus(), record->cpu);
		EXPECT_GT(record->time, time);
		EXPECT_TRUE(on_debug_kernel() || reached_by_hops(1));
		time = record->time;
	}
	EXPECT_EQ(NULL, next_record(machine, 0));
}

static void call_target_later(void)
{
	usleep(50000);
	call_target();
}

CASE(stream_wakes_its_reader_and_counts_losses)
{
	int lbr = MUST(START(FTRACED, .buffer = 3)), epoll = MUST(epoll_create1(0)), count = 0;
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };

	run_on(0);
	follow_self(lbr);
	MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, lbr, &event));
	for (int i = 0; i < 2; i++) {
		pid_t child = spawn(lbr, call_target_later);

		ASSERT_EQ(1, epoll_wait(epoll, &event, 1, -1));
		ASSERT_NE(NULL, next_record(lbr, 0));
		ASSERT_EQ(NULL, next_record(lbr, 0));
		reap(child);
	}

	for (int i = 0; i < 10; i++)
		call_target();
	EXPECT_EQ(6, status_of(lbr).lost);
	EXPECT_EQ(-EMSGSIZE, hwtell_lbr_read(lbr, &event, sizeof(event), 0));
	while (next_record(lbr, 0))
		count++;
	EXPECT_EQ(4, count);
	call_target();
	record = next_record(lbr, 0);
	ASSERT_NE(NULL, record);
	EXPECT_EQ(6, record->lost);
}

/* The scheduler, and what the module itself calls while it captures and wakes. */
CASE(survives_awkward_functions)
{
	static const char *const symbols[] = { "irq_work_queue", "finish_task_switch.isra.0",
					       "__switch_to_xtra", "try_to_wake_up", "memcpy" };
	int keeper = MUST(START()), armed = 0;

	for (size_t i = 0; i < ARRAY_SIZE(symbols); i++) {
		struct lbr_config config = {
			.scope = LBR_SCOPE_MACHINE, .trigger = LBR_TRIGGER_FUNCTION, .buffer = 8,
		};
		int lbr;

		strcpy(config.symbol, symbols[i]);
		lbr = start(config);
		if (lbr == -ENXIO || lbr == -EILSEQ)
			continue;
		ASSERT_GE(lbr, 0);
		armed++;
		for (int round = 0; round < 20; round++)
			next_record(lbr, 1);
		close(lbr);
		while (next_record(keeper, 0))
			;
	}
	EXPECT_GE(armed, 2);
}

CASE(refuses_what_cannot_be_probed)
{
	int keeper = MUST(START());

	EXPECT_EQ(-ENXIO, START(.trigger = LBR_TRIGGER_FUNCTION, .symbol = "no_such_function"));
	EXPECT_EQ(-ENXIO, START(.trigger = LBR_TRIGGER_FUNCTION, .symbol = "vfs_*"));
	EXPECT_EQ(-ENXIO, START(.trigger = LBR_TRIGGER_FUNCTION, .symbol = "1"));
	EXPECT_EQ(-EILSEQ, START(.trigger = LBR_TRIGGER_FUNCTION, .symbol = "lbr_mod:lbr_hw_read"));
	EXPECT_EQ(-EILSEQ, START(.trigger = LBR_TRIGGER_FUNCTION, .offset = 1,
				 .symbol = "lbr_target:lbr_target_value"));
	EXPECT_EQ(-ENOTUNIQ, START(.trigger = LBR_TRIGGER_RETURN, .symbol = "type_show"));
	close(keeper);
}

/* A return probe on the first would crash the kernel, and tracefs refuses them all. */
CASE(refuses_what_ftrace_cannot_trace)
{
	int keeper = MUST(START());

	EXPECT_EQ(-EILSEQ, START(.trigger = LBR_TRIGGER_RETURN, .symbol = "__switch_to"));
	EXPECT_EQ(-EILSEQ, START(.trigger = LBR_TRIGGER_FUNCTION, .symbol = "__switch_to"));
	EXPECT_EQ(-EILSEQ, START(.trigger = LBR_TRIGGER_RETURN, .symbol = "ring_buffer_write"));
	close(keeper);
}

/* Whichever of the two comes first in memory, an offset must not reach the other. */
CASE(refuses_an_offset_past_the_function)
{
	struct target_places at;
	bool up;

	ask_target(TARGET_RETURN, 0);
	at = places();
	up = at.entry < at.value;
	EXPECT_EQ(-EILSEQ, up ? START(FTRACED, .offset = at.hops_end - at.entry) :
				START(.trigger = LBR_TRIGGER_FUNCTION, .symbol = "lbr_target_value",
				      .offset = at.entry - at.value));
}

int main(int argc, char **argv)
{
	return run_cases(argc, argv);
}
