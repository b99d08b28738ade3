// SPDX-License-Identifier: GPL-2.0
/* Hears when perf is about to take the ring, and has perf keep BTS and PT away from it. */
#include <linux/perf_event.h>
#include <linux/workqueue.h>

#include "cpu.h"
#include "perf.h"
#include "tracing.h"

/* Removing an ftrace hook takes long, and the next session would have to wait for that. */
#define UNHOOK_DELAY	HZ

/* perf adds an event with interrupts off. */
static void on_perf_add(unsigned long ip, unsigned long parent, struct ftrace_ops *ops,
			struct ftrace_regs *regs)
{
	struct perf_event *event = (void *)ftrace_regs_get_argument(regs, 0);

	/* KVM lends the ring to a guest by way of this event, which counts nothing. */
	lbr_cpu_yield_to_perf(event->attr.type == PERF_TYPE_RAW &&
			      event->attr.config == INTEL_FIXED_VLBR_EVENT);
}

/* Keeps its filter between sessions, as finding a function by name is slow. */
static struct ftrace_ops perf_ops;
static bool hooked;

static void unhook_perf(struct work_struct *work)
{
	unregister_ftrace_function(&perf_ops);
	hooked = false;
}

static DECLARE_DELAYED_WORK(unhook_work, unhook_perf);

/*
 * perf clears the ring for a new event and at a context switch, but not for an
 * event that is enabled again, whose first sample would then show its owner what
 * we recorded of other tasks.
 *
 * This hook also keeps ftrace on for the kprobes of our triggers. One that is armed
 * while ftrace is off leaves state behind that later shuts ftrace down until reboot.
 */
static int hook_perf(void)
{
	bool amd = lbr_hw.about.hardware == LBR_HW_AMD_V2;
	int err;

	cancel_delayed_work_sync(&unhook_work);
	if (hooked)
		return 0;
	if (perf_ops.func)
		err = lbr_ftrace_register(&perf_ops);
	else
		err = lbr_ftrace_hook(&perf_ops, on_perf_add,
				      amd ? "amd_pmu_lbr_add" : "intel_pmu_lbr_add");
	hooked = !err;
	return err == -ENXIO ? -EOPNOTSUPP : err;
}

static struct perf_event *exclusion;

/*
 * Intel's LBR cannot run beside BTS, nor on many CPUs beside PT. perf enforces
 * that for as long as a branch event exists, even one that is never enabled.
 */
static int exclude_other_tracers(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.disabled = 1,
		.exclude_guest = 1,
		.sample_type = PERF_SAMPLE_BRANCH_STACK,
		.branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY,
	};
	struct perf_event *event;

	if (lbr_hw.about.hardware == LBR_HW_AMD_V2)
		return 0;
	event = perf_event_create_kernel_counter(&attr, cpumask_first(cpu_online_mask), NULL, NULL,
						 NULL);
	if (!IS_ERR(event))
		exclusion = event;
	else if (PTR_ERR(event) == -EBUSY)
		return -EADDRINUSE;
	else if (PTR_ERR(event) == -ENOMEM)
		return -ENOMEM;
	/* Any other failure means that perf does not drive this LBR, and so excludes nothing. */
	return 0;
}

static void allow_other_tracers(void)
{
	if (exclusion)
		perf_event_release_kernel(exclusion);
	exclusion = NULL;
}

int lbr_perf_start(void)
{
	int err = exclude_other_tracers() ?: hook_perf();

	if (err)
		allow_other_tracers();
	return err;
}

void lbr_perf_stop(void)
{
	allow_other_tracers();
	schedule_delayed_work(&unhook_work, UNHOOK_DELAY);
}

void lbr_perf_exit(void)
{
	flush_delayed_work(&unhook_work);
	if (perf_ops.func)
		ftrace_free_filter(&perf_ops);
}
