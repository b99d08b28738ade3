// SPDX-License-Identifier: GPL-2.0
/*
 * armpmu_mod: arm64 counters that are borrowed from arm_pmuv3 and left running.
 *
 *	dev.c		perf.c		interfaces
 *	thread.c	  |		readers and raw threads
 *	pool.c  <---------+		who needs which counter (decided in plan.c)
 *	cpu.c				each CPU's registers
 *	stock.c				arm_pmuv3
 */

#include <linux/module.h>
#include <linux/smp.h>

#include "cpu.h"
#include "dev.h"
#include "perf.h"
#include "stock.h"
#include "thread.h"

#define CHECK_LOOPS	1000
#define CHECK_LENGTH	(2 * CHECK_LOOPS)	/* instructions */
#define CHECK_SLACK	16
#define CHECK_TRIES	16			/* a hypervisor may disturb some */

struct check {
	struct armpmu_counter counter;
	bool by_cycles;		/* no instruction count, so just see that it advances */
	bool passed;
};

static noinline s64 count_loops(const struct armpmu_counter *counter, unsigned long loops)
{
	u64 before;

	isb();
	before = armpmu_counter_read(counter);
	asm volatile("isb; 1: subs %0, %0, #1; b.ne 1b; isb" : "+r" (loops) : : "cc");
	return armpmu_counter_read(counter) - before;
}

static void count_known_loop(void *arg)
{
	struct check *check = arg;
	unsigned int try;

	for (try = 0; try < CHECK_TRIES && !check->passed; try++) {
		s64 overhead = count_loops(&check->counter, 1);
		s64 count = count_loops(&check->counter, 1 + CHECK_LOOPS) - overhead;

		if (check->by_cycles)
			check->passed = count + overhead > 0;
		else
			check->passed = abs(count - CHECK_LENGTH) <= CHECK_SLACK;
	}
}

/* Borrows a counter as any user would, and tries it on each core type. */
static const char *check_counting(void)
{
	struct check check = {
		.by_cycles = armpmu_stock_types_with(HWTELL_PMU_INST_RETIRED) !=
			     armpmu_all_core_types(),
	};
	u16 event = check.by_cycles ? HWTELL_PMU_CPU_CYCLES : HWTELL_PMU_INST_RETIRED;
	int err = armpmu_counter_get(&check.counter, event, HWTELL_PMU_KERNEL);
	unsigned int type;

	if (err == -ENOSPC)
		return "pinned perf events hold every counter; stop one and try again";
	if (err)
		return "arm_pmuv3 would not lend a counter; try again while perf is idle";

	for (type = 0; type < armpmu_nr_cores; type++) {
		check.passed = false;
		smp_call_function_any(armpmu_stock_cpus(type), count_known_loop, &check, true);
		if (!check.passed)
			break;
	}
	armpmu_counter_put(&check.counter);
	if (!check.passed)
		return "a borrowed counter miscounted a loop of known length; see whether perf stat counts correctly";
	return NULL;
}

static int cannot_work(const char *reason)
{
	pr_err("cannot work here: %s\n", reason);
	return -ENODEV;
}

static void stop_counting(void)
{
	armpmu_thread_exit();
	armpmu_cpu_exit();
	armpmu_stock_exit();
}

static int __init armpmu_init(void)
{
	const char *fault = armpmu_thread_init() ?: armpmu_stock_init();
	int err;

	if (fault)
		return cannot_work(fault);
	armpmu_cpu_init();

	fault = check_counting();
	if (fault) {
		err = cannot_work(fault);
		goto stop;
	}
	err = armpmu_perf_init();
	if (err)
		goto stop;
	err = armpmu_dev_init();
	if (err)
		goto remove_perf;
	return 0;

remove_perf:
	armpmu_perf_exit();
stop:
	stop_counting();
	return err;
}

static void __exit armpmu_exit(void)
{
	armpmu_dev_exit();
	armpmu_perf_exit();
	stop_counting();
}

module_init(armpmu_init);
module_exit(armpmu_exit);

MODULE_DESCRIPTION("Direct arm64 PMU counters, beside arm_pmuv3");
MODULE_LICENSE("GPL");
MODULE_VERSION(HWTELL_VERSION);
