// SPDX-License-Identifier: GPL-2.0
/* Raw threads: they and their descendants see each CPU's cycle counter as it is. */

#include <linux/sched.h>
#include <linux/smp.h>
#include <asm/virt.h>

#include "pool.h"
#include "raw.h"
#include "thread.h"

static void raw_sched_in(struct preempt_notifier *notifier, int cpu_id)
{
	struct armpmu_thread *thread = armpmu_thread_of(notifier);
	struct armpmu_cpu *cpu;
	unsigned long flags;

	local_irq_save(flags);
	cpu = this_cpu_ptr(&armpmu_cpus);
	armpmu_cpu_load_raw(cpu, thread->reader.set, cpu->access);
	cpu->raw = &thread->reader;
	armpmu_add_access(cpu, ARMPMU_EL0_CYCLES);
	local_irq_restore(flags);
}

static void raw_sched_out(struct preempt_notifier *notifier, struct task_struct *next)
{
	struct armpmu_cpu *cpu = this_cpu_ptr(&armpmu_cpus);

	cpu->raw = NULL;
	armpmu_close_access(cpu);
	if (unlikely(current->flags & PF_EXITING))
		armpmu_thread_unlink(armpmu_thread_of(notifier));
}

static struct preempt_ops raw_ops = {
	.sched_in = raw_sched_in,
	.sched_out = raw_sched_out,
};

int armpmu_raw_start(unsigned int modes)
{
	u32 fit, type = armpmu_event_type(HWTELL_PMU_CPU_CYCLES, modes, is_kernel_in_hyp_mode());
	struct armpmu_thread *thread = armpmu_thread_alloc(&raw_ops);
	struct armpmu_cpu *cpu;
	int err;

	if (!thread)
		return -ENOMEM;
	err = modes & HWTELL_PMU_KERNEL ? armpmu_pool_get_clock() : 0;
	thread->holds_clock = modes & HWTELL_PMU_KERNEL && !err;
	err = err ?: armpmu_thread_prepare(thread, &type, 1, true, &fit);
	if (err) {
		armpmu_thread_put(thread);
		return err;
	}

	local_irq_disable();
	cpu = this_cpu_ptr(&armpmu_cpus);
	/* The new grant replaces an inherited one. */
	if (cpu->raw)
		armpmu_thread_end_current(cpu, &cpu->raw);
	armpmu_thread_link(thread, current);
	raw_sched_in(&thread->notifier, smp_processor_id());
	local_irq_enable();

	/* Or a caller that keeps the worker off its CPU could pile up replaced grants. */
	armpmu_thread_reap();
	return 0;
}

void armpmu_raw_inherit(struct task_struct *child)
{
	struct armpmu_reader *raw = this_cpu_read(armpmu_cpus.raw);

	if (raw)
		armpmu_thread_link(container_of(raw, struct armpmu_thread, reader), child);
}
