// SPDX-License-Identifier: GPL-2.0
/* A thousand crashes on two busy CPUs, and each record has its culprit. */
#include "cases.h"

CHAIN(calls_null, 6, "xor %eax, %eax; call *%rax");

static int crashes = 1000;

static void crash(void)
{
	calls_null(0);
}

/* Wakes often, and takes the CPU at once: that is what lands between a fault and its signal. */
static void preempt_often(void)
{
	MUST(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
	for (;;) {
		theirs(0);
		usleep(on_debug_kernel() ? 10000 : 1500);
	}
}

static void check_under_load(struct __test_metadata *_metadata, int lbr, int follow)
{
	int seen = 0, right = 0, foreign = 0;
	pid_t noise[2];

	ASSERT_GT(nr_cpus(), 1);
	for (int cpu = 0; cpu < 2; cpu++) {
		run_on(cpu);
		noise[cpu] = spawn(follow, preempt_often);
	}
	MUST(sched_setaffinity(0, sizeof(long), (cpu_set_t *)&(long){ 3 }));
	if (follow >= 0)
		MUST(hwtell_lbr_attach(lbr, 0, FAMILY));

	while (seen < crashes) {
		const struct lbr_record *record;

		for (int i = 0; i < 10; i++)
			if (!MUST(fork()))
				crash();
		for (int i = 0; i < 10; i++)
			MUST(wait(NULL));
		for (int i = 0; i < 10; i++, seen++) {
			record = next_record(lbr, 0);
			ASSERT_NE(NULL, record);
			right += is_chain(record, 1, calls_null_last, 6) &&
				 !hwtell_lbr_branches(record)[0].to;
			foreign += COUNT(record, theirs) + count_kernel(record);
		}
	}
	finish(noise[0]);
	finish(noise[1]);
	EXPECT_EQ(seen, right);
	EXPECT_EQ(0, foreign);
	EXPECT_EQ(0, status_of(lbr).lost);
}

CASE(the_recorder_loses_no_culprit)
{
	check_under_load(_metadata, MUST(START(RECORDER)), -1);
}

CASE(nor_does_a_followed_family)
{
	int lbr = MUST(START(.flags = LBR_START_CRASHES));

	crashes /= 5;
	check_under_load(_metadata, lbr, lbr);
}

int main(int argc, char **argv)
{
	if (on_debug_kernel())
		crashes /= 10;
	return run_cases(argc, argv);
}
