// SPDX-License-Identifier: GPL-2.0
/*
 * The check at load: a borrowed counter must count a loop of known length, and its overflow
 * must reach the module. What the firmware says of the interrupt proves nothing: under ACPI the
 * driver takes a PMU that has none, and some boards describe one that is not wired.
 */

#include <linux/cpu.h>
#include <linux/delay.h>
#include <linux/smp.h>
#include <hwtell/kernel/armpmu.h>

#include "check.h"
#include "cpu.h"
#include "stock.h"

#define CHECK_LOOPS	1000
#define CHECK_LENGTH	(2 * CHECK_LOOPS)	/* instructions */
#define CHECK_SLACK	16
#define CHECK_TRIES	16			/* a hypervisor may disturb some */
#define WRAP_TRIES	500			/* or be slow to pass on an interrupt */
#define WRAP_WAIT_US	1000

struct check {
	struct armpmu_counter counter;
	bool by_cycles;		/* no instruction count, so just see that it advances */
	bool failed;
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

	for (try = 0; try < CHECK_TRIES; try++) {
		s64 overhead = count_loops(&check->counter, 1);
		s64 count = count_loops(&check->counter, 1 + CHECK_LOOPS) - overhead;

		if (check->by_cycles ? count + overhead > 0 :
				       abs(count - CHECK_LENGTH) <= CHECK_SLACK)
			return;
	}
	check->failed = true;
}

static bool has_not_wrapped(int cpu, void *unused)
{
	return !READ_ONCE(per_cpu(armpmu_cpus, cpu).has_wrapped);
}

static void wrap_counter(void *arg)
{
	const struct armpmu_counter *counter = arg;

	armpmu_cpu_wrap_now(this_cpu_ptr(&armpmu_cpus), counter->index);
	count_loops(counter, CHECK_LOOPS);
}

static bool all_have_wrapped(void)
{
	unsigned int cpu;

	for_each_online_cpu(cpu)
		if (has_not_wrapped(cpu, NULL))
			return false;
	return true;
}

static bool overflows_interrupt(struct armpmu_counter *counter)
{
	unsigned int try;

	for (try = 0; try < WRAP_TRIES && !all_have_wrapped(); try++) {
		on_each_cpu_cond(has_not_wrapped, wrap_counter, counter, true);
		if (!all_have_wrapped())
			fsleep(WRAP_WAIT_US);
	}
	return all_have_wrapped();
}

/* Borrows as any user would. Returns why the module cannot work here, an ERR_PTR(), or NULL. */
const char *armpmu_check_counting(void)
{
	struct check check = {
		.by_cycles = armpmu_stock_types_with(HWTELL_PMU_INST_RETIRED) !=
			     armpmu_all_core_types(),
	};
	u16 event = check.by_cycles ? HWTELL_PMU_CPU_CYCLES : HWTELL_PMU_INST_RETIRED;
	int err = armpmu_counter_get(&check.counter, event, HWTELL_PMU_KERNEL);
	unsigned int type;
	bool interrupts;

	if (err == -ENOMEM)
		return ERR_PTR(err);
	if (err == -ENOSPC)
		return "pinned perf events hold every counter; stop one and try again";
	if (err)
		return "arm_pmuv3 would not lend a counter; try again while perf is idle";

	cpus_read_lock();
	for (type = 0; type < armpmu_nr_cores && !check.failed; type++)
		smp_call_function_any(armpmu_stock_cpus(type), count_known_loop, &check, true);
	interrupts = !check.failed && overflows_interrupt(&check.counter);
	cpus_read_unlock();
	armpmu_counter_put(&check.counter);
	if (check.failed)
		return "a borrowed counter miscounted a loop of known length; see whether perf stat counts correctly";
	if (!interrupts)
		return "the PMU's overflow interrupt does not arrive, so counters would wrap unseen; update the firmware or device tree, or have the hypervisor provide it";
	return NULL;
}
