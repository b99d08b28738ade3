// SPDX-License-Identifier: GPL-2.0
/*
 * armpmu_mod: arm64 counters that are borrowed from arm_pmuv3 and left running.
 *
 *	dev.c, trap.c		perf.c		interfaces; with names.c, rights.c
 *	reader.c, raw.c		  |		the two kinds of thread; with controls.c
 *	thread.c		  |		their life; with hooks.c, quota.c, holder.c
 *	pool.c  <-----------------+		who needs which counter (decided in plan.c)
 *	borrow.c				all CPUs
 *	cpu.c					one CPU's registers; with clock.c
 *	loan.c					counters that pass to and from arm_pmuv3
 *	stock.c					arm_pmuv3
 */

#include <linux/module.h>

#include "check.h"
#include "cpu.h"
#include "dev.h"
#include "hooks.h"
#include "perf.h"
#include "pool.h"
#include "raw.h"
#include "reader.h"
#include "trap.h"

static void on_fork(struct task_struct *child)
{
	armpmu_raw_inherit(child);
	armpmu_reader_forked(child);
}

static void on_exec(bool privileged)
{
	armpmu_reader_executed();
	armpmu_raw_executed(privileged);
}

/* perf places a task's events before the task's notifiers run, so this asks those. */
static unsigned long task_needs(void)
{
	struct preempt_notifier *notifier;
	unsigned long counters = 0;

	hlist_for_each_entry(notifier, &current->preempt_notifiers, link)
		counters |= armpmu_reader_needs(notifier) | armpmu_raw_needs(notifier);
	return counters;
}

static const struct armpmu_task_hooks task_hooks = {
	.forked = on_fork,
	.executed = on_exec,
	.exiting = armpmu_raw_exiting,
	.trapped = armpmu_trap_handler,
};

static int error_of(const char *fault)
{
	if (IS_ERR_OR_NULL(fault))
		return PTR_ERR(fault);
	pr_err("cannot work here: %s\n", fault);
	return -ENODEV;
}

static void stop_counting(void)
{
	armpmu_thread_exit();
	armpmu_hooks_exit();
	armpmu_pool_exit();
	armpmu_cpu_exit();
}

static int __init armpmu_init(void)
{
	int err = error_of(armpmu_hooks_init(&task_hooks) ?: armpmu_cpu_init(task_needs));

	if (err)
		return err;
	armpmu_pool_init();

	/*
	 * Before anything is borrowed: a perf_event_open() can be preempted in one of loan.c's
	 * hooks, and removing a PMU is what waits for it.
	 */
	err = armpmu_perf_init();
	if (err)
		goto stop;
	err = error_of(armpmu_check_counting()) ?: armpmu_dev_init();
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
	/* The last counters, and with them the hooks, must go before the PMU does: see above. */
	armpmu_thread_reap();
	/* Early, as a PMU of a module that is going makes perf refuse generic events. */
	armpmu_perf_exit();
	armpmu_dev_exit();
	stop_counting();
}

module_init(armpmu_init);
module_exit(armpmu_exit);

MODULE_DESCRIPTION("Direct arm64 PMU counters, beside arm_pmuv3");
MODULE_LICENSE("GPL");
MODULE_VERSION(HWTELL_VERSION);
