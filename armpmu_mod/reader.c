// SPDX-License-Identifier: GPL-2.0
/*
 * Readers: threads with counts of their own, which they read from user mode.
 *
 * Only a task itself can safely unlink its preempt notifier. So a reader that is ended from
 * elsewhere loses its counters at once, and its notifier at the task's next switch.
 */

#include <linux/gfp.h>
#include <linux/sched.h>
#include <linux/smp.h>
#include <asm/virt.h>

#include "quota.h"
#include "reader.h"
#include "stock.h"

static __always_inline void enter(struct armpmu_cpu *cpu, struct armpmu_reader *reader)
{
	cpu->reader = reader;
	armpmu_add_access(cpu, reader->access);
	armpmu_reader_resume(reader);
}

static noinline void load_and_enter(struct armpmu_thread *thread)
{
	struct armpmu_cpu *cpu;
	unsigned long flags;

	local_irq_save(flags);
	cpu = this_cpu_ptr(&armpmu_cpus);
	if (!READ_ONCE(thread->ended)) {
		armpmu_cpu_load_reader(cpu, &thread->reader);
		enter(cpu, &thread->reader);
	}
	local_irq_restore(flags);
}

static void reader_sched_in(struct preempt_notifier *notifier, int cpu_id)
{
	struct armpmu_thread *thread = armpmu_thread_of(notifier);
	struct armpmu_cpu *cpu = this_cpu_ptr(&armpmu_cpus);
	unsigned long daif = armpmu_mask_all();

	if (unlikely(cpu->key != thread->reader.key || READ_ONCE(thread->ended))) {
		armpmu_unmask_all(daif);
		load_and_enter(thread);
		return;
	}
	enter(cpu, &thread->reader);
	armpmu_unmask_all(daif);
}

static void reader_sched_out(struct preempt_notifier *notifier, struct task_struct *next)
{
	struct armpmu_thread *thread = armpmu_thread_of(notifier);
	struct armpmu_cpu *cpu = this_cpu_ptr(&armpmu_cpus);

	cpu->reader = NULL;
	armpmu_close_access(cpu);
	if (unlikely(READ_ONCE(thread->ended) || current->flags & PF_EXITING))
		armpmu_thread_unlink(thread);
	else
		armpmu_reader_pause(&thread->reader);
}

static struct preempt_ops reader_ops = {
	.sched_in = reader_sched_in,
	.sched_out = reader_sched_out,
};

/* The counters that @notifier stands for, if it is a reader's. */
unsigned long armpmu_reader_needs(struct preempt_notifier *notifier)
{
	return notifier->ops == &reader_ops ? READ_ONCE(armpmu_thread_of(notifier)->holder.counters) : 0;
}

/* Fills in the page's description of the reader, and the type of each event. */
static int describe_reader(struct hwtell_pmu_page *page, struct hwtell_pmu_request *request,
			   u32 *types)
{
	int home = armpmu_stock_core_type(raw_smp_processor_id());
	unsigned int i, needed;

	if (home < 0)
		return home;
	needed = request->flags & HWTELL_PMU_ALL_CORES ? armpmu_all_core_types() : BIT(home);
	page->usable_types = armpmu_all_core_types();
	for (i = 0; i < request->nr_events; i++) {
		const struct hwtell_pmu_event *event = &request->events[i];

		page->usable_types &= armpmu_stock_types_with(event->number);
		if (needed & ~page->usable_types) {
			request->unsupported = i;
			return -EOPNOTSUPP;
		}
		types[i] = armpmu_event_type(event->number, event->modes, is_kernel_in_hyp_mode());
	}
	page->owner = request->owner << HWTELL_PMU_OWNER_SHIFT;
	page->nr_events = request->nr_events;
	page->flags = request->flags;
	page->swapped = request->swapped;
	page->core_type = home;
	page->home_type = home;
	return 0;
}

static int prepare_reader(struct armpmu_thread *thread, struct hwtell_pmu_request *request,
			  bool cycles_only)
{
	struct armpmu_reader *reader = &thread->reader;
	u32 types[HWTELL_PMU_MAX_EVENTS];
	int err;

	reader->page = (void *)get_zeroed_page(GFP_KERNEL_ACCOUNT);
	if (!reader->page)
		return -ENOMEM;
	err = describe_reader(reader->page, request, types) ?:
	      armpmu_thread_prepare(thread, types, request->nr_events, cycles_only, &request->fit);
	if (err)
		return err;

	reader->nr_lanes = hweight_long(reader->set->counters & ARMPMU_EVENT_COUNTERS);
	reader->access = (reader->nr_lanes ? ARMPMU_EL0_EVENTS : 0) |
			 (reader->set->counters & BIT(ARMPMU_CYCLES) ? ARMPMU_EL0_CYCLES : 0);
	reader->detour = request->swapped ? HWTELL_PMU_OWNER_AWAY : 0;
	reader->page->nr_counters = reader->nr_lanes;
	return 0;
}

/* Starts counting for the current task. The caller gets a reference to the result. */
struct armpmu_thread *armpmu_reader_start(struct hwtell_pmu_request *request, bool cycles_only)
{
	struct armpmu_thread *thread;
	int err;

	if (this_cpu_read(armpmu_cpus.reader))
		return ERR_PTR(-EEXIST);
	thread = armpmu_thread_alloc(&reader_ops);
	if (!thread)
		return ERR_PTR(-ENOMEM);
	err = armpmu_quota_charge(&thread->user) ?: prepare_reader(thread, request, cycles_only);
	if (err) {
		armpmu_thread_put(thread);
		return ERR_PTR(err);
	}
	refcount_inc(&thread->refs);
	armpmu_thread_set_owner(thread, request->owner);

	preempt_disable();
	armpmu_thread_link(thread, current);
	load_and_enter(thread);
	preempt_enable();
	return thread;
}

/* The interrupted task may be walking its notifiers, so this leaves them as they are. */
static void evict_reader(void *reader)
{
	struct armpmu_cpu *cpu = this_cpu_ptr(&armpmu_cpus);

	if (cpu->reader == reader) {
		cpu->reader = NULL;
		armpmu_cpu_reduce_access(cpu);
	}
}

/* From any task, once the page is of no more use. Takes no lock, and does not sleep. */
void armpmu_reader_end(struct armpmu_thread *thread)
{
	struct armpmu_cpu *cpu;

	local_irq_disable();
	cpu = this_cpu_ptr(&armpmu_cpus);
	if (cpu->reader == &thread->reader)
		armpmu_thread_end_current(cpu, &cpu->reader);
	local_irq_enable();

	if (xchg(&thread->ended, true))
		return;
	on_each_cpu(evict_reader, &thread->reader, true);
	armpmu_thread_put_counters(thread);
	armpmu_thread_reap_soon();
}

/* The open has slept, and may have woken on another core type. This is its last step. */
void armpmu_reader_mapped(struct armpmu_thread *thread)
{
	struct armpmu_cpu *cpu;

	local_irq_disable();
	cpu = this_cpu_ptr(&armpmu_cpus);
	if (cpu->reader == &thread->reader)
		armpmu_cpu_make_home(cpu);
	local_irq_enable();
}

/*
 * The C library reuses a thread's stack, and so its thread pointer, as soon as the thread can
 * be joined. That is before its last switch, which ends its reader. The new thread must not
 * find itself in the old one's page.
 */
void armpmu_reader_forked(struct task_struct *child)
{
	struct armpmu_thread *thread;

	rcu_read_lock();
	thread = armpmu_thread_predecessor(child);
	if (thread) {
		armpmu_reader_end(thread);
		memset(thread->reader.page, 0, sizeof(*thread->reader.page));
	}
	rcu_read_unlock();
}

void armpmu_reader_executed(void)
{
	struct armpmu_cpu *cpu;
	unsigned long flags;

	local_irq_save(flags);
	cpu = this_cpu_ptr(&armpmu_cpus);
	if (cpu->reader)
		armpmu_thread_end_current(cpu, &cpu->reader);
	local_irq_restore(flags);
}
