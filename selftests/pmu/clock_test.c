// SPDX-License-Identifier: GPL-2.0
/*
 * Each raw thread's count beside users of the cycle counter that want other modes.
 * Needs --icount and one CPU, where a cycle is a nanosecond.
 */

#include "harness.h"

#define BOTH		(HWTELL_PMU_USER | HWTELL_PMU_KERNEL)
#define SPAN_NS		100000000

static void work_in_user(void)
{
	spin(1000000);
}

static void start_raw(unsigned int modes)
{
	int error = hwtell_pmu_start_raw(modes);

	if (error)
		errx(1, "raw: %s", hwtell_pmu_strerror(error));
}

/* A process that works for ever: with a reader of @events, or else as a raw thread. */
static pid_t neighbour(const char *events, unsigned int modes, void (*work)(void))
{
	pid_t pid = fork_helper();

	if (!pid) {
		if (events)
			must_open(events, 0);
		else
			start_raw(modes);
		raise(SIGSTOP);
		for (;;) {
			work();
			sched_yield();
		}
	}
	MUST(waitpid(pid, NULL, WUNTRACED));
	kill(pid, SIGCONT);
	return pid;
}

/* The raw counter's rate, in thousandths of the CPU's. */
static uint64_t rate_during(void (*work)(void))
{
	uint64_t start = now_ns(), first = raw_cycles(), last = first;

	while (now_ns() - start < SPAN_NS) {
		work();
		sched_yield();
		if (raw_cycles() < last)
			errx(1, "the counter went backwards");
		last = raw_cycles();
	}
	return (raw_cycles() - first) * 1000 / (now_ns() - start);
}

#define EXPECT_FULL_RATE(rate) do {	\
	uint64_t rate_ = (rate);	\
					\
	EXPECT_GE(rate_, 990);		\
	EXPECT_LE(rate_, 1001);		\
} while (0)

TEST(all_cycles_beside_a_raw_thread_of_user_cycles)
{
	pid_t other = neighbour(NULL, HWTELL_PMU_USER, work_in_kernel);

	start_raw(BOTH);
	EXPECT_FULL_RATE(rate_during(work_in_kernel));
	EXPECT_TRUE(stop_helper(other));
}

TEST(all_cycles_beside_readers_of_either_mode)
{
	pid_t user = neighbour("cycles", 0, work_in_kernel);
	pid_t kernel = neighbour("cycles:k", 0, work_in_user);

	start_raw(BOTH);
	EXPECT_FULL_RATE(rate_during(work_in_kernel));
	EXPECT_TRUE(stop_helper(user));
	EXPECT_TRUE(stop_helper(kernel));
}

TEST(user_cycles_take_in_a_neighbours_user_cycles)
{
	pid_t other = neighbour(NULL, BOTH, work_in_user);

	start_raw(HWTELL_PMU_USER);
	EXPECT_GE(rate_during(work_in_user), 900);
	EXPECT_TRUE(stop_helper(other));
}

TEST(and_leave_out_its_kernel_cycles)
{
	pid_t other = neighbour(NULL, BOTH, work_in_kernel);

	start_raw(HWTELL_PMU_USER);
	EXPECT_LT(rate_during(work_in_kernel), 10);
	EXPECT_TRUE(stop_helper(other));
}

/* The register is rewritten under the reader at every switch. */
TEST(a_reader_stays_exact_in_a_raw_thread)
{
	pid_t other = neighbour(NULL, HWTELL_PMU_USER, work_in_kernel);
	struct hwtell_pmu *pmu;
	uint64_t before;

	start_raw(BOTH);
	pmu = must_open("cycles", 0);
	before = first_count(pmu);
	for (int i = 0; i < 20; i++) {
		work_in_user();
		sched_yield();
	}
	EXPECT_LT(first_count(pmu) - before - 40000000, 2000);
	EXPECT_GT(rate_during(work_in_kernel), 0);
	EXPECT_TRUE(stop_helper(other));
}

TEST(the_kernels_cycles_take_an_event_counter)
{
	EXPECT_EQ(IN_CHILD((start_raw(BOTH), start_raw(BOTH), get_info().borrowed)), 1);
	EXPECT_TRUE(all_given_back());
	must_open("8,8,8,8,8,8", 0);
	EXPECT_EQ(hwtell_pmu_start_raw(BOTH), -ENOSPC);
	EXPECT_NE(strstr(hwtell_pmu_strerror(-ENOSPC), "an event counter"), NULL);
}

int main(int argc, char **argv)
{
	return run_with_modules(argc, argv);
}
