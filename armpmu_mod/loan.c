// SPDX-License-Identifier: GPL-2.0
/*
 * Borrowing counters from arm_pmuv3, and lending them back while their users sleep.
 *
 * A counter is borrowed by setting its bit in the CPU's used_mask and leaving its entry of
 * events[] empty. The driver then allocates around it, skips it in its interrupt and power
 * handlers, and keeps PMCR_EL0.E set. cntr_mask stays as it is: KVM sizes guests by it.
 *
 *	        take              a stock event finds no other
 *	free ---------> held ------------------------------------> lent
 *	     <---------      <------------------------------------
 *	        give              the event leaves, or a recall
 *
 * A task's events leave with the task, so a reader normally finds its counters empty. An event
 * of a whole CPU is still there, and the reader cannot wait for perf to move it. It is parked:
 * taken off in the driver at once, and in perf by a thread a moment later. Perf counts that
 * moment as running time, so the counter is then not lent for long enough to make it negligible.
 */

#include <linux/delay.h>
#include <linux/jiffies.h>
#include <linux/sched.h>
#include <linux/smp.h>

#include "loan.h"
#include "stock_private.h"

#define BAR_JIFFIES	(HZ / 10)

static const struct armpmu_loan_hooks *loan_hooks;

/* Real-time, since a work queue can wait out the reader's whole time slice. */
static struct kthread_worker *evictor;

static struct stock_pmu *stock_of(struct arm_pmu *pmu)
{
	struct stock_pmu *stock = armpmu_stocks;

	while (stock->pmu != pmu)
		stock++;
	return stock;
}

static void hooked_start(struct arm_pmu *pmu)
{
	stock_of(pmu)->start(pmu);
	loan_hooks->started();
}

static irqreturn_t hooked_handle_irq(struct arm_pmu *pmu)
{
	irqreturn_t ret = stock_of(pmu)->handle_irq(pmu);

	/* The handler restarts the PMU by a direct call. */
	if (ret == IRQ_HANDLED) {
		loan_hooks->started();
		loan_hooks->overflowed();
	}
	return ret;
}

static void mark_wanted(struct stock_cpu *cpu)
{
	struct pmu_hw_events *hw = this_cpu_ptr(cpu->stock->pmu->hw_events);
	unsigned long missing = cpu->wanted & ~cpu->held;
	unsigned int counter;

	for_each_set_bit(counter, &missing, ARMPMU_NR_SLOTS)
		if (!test_and_set_bit(stock_index(counter), hw->used_mask))
			cpu->held |= BIT(counter);
	cpu->lent &= ~cpu->held;
}

static void unmark(struct stock_cpu *cpu, unsigned long counters)
{
	unsigned int counter;

	counters &= cpu->held;
	cpu->held &= ~counters;
	for_each_set_bit(counter, &counters, ARMPMU_NR_SLOTS)
		clear_bit(stock_index(counter),
			  per_cpu_ptr(cpu->stock->pmu->hw_events, cpu->id)->used_mask);
}

static bool is_of_task(const struct perf_event *event)
{
	return event->attach_state & PERF_ATTACH_TASK;
}

static unsigned long barred(struct stock_cpu *cpu, bool from_tasks)
{
	if (time_after(jiffies, cpu->barred_until))
		memset(cpu->barred, 0, sizeof(cpu->barred));
	return cpu->barred[from_tasks];
}

static void bar(struct stock_cpu *cpu, unsigned long counters, bool from_tasks_too)
{
	cpu->barred[false] = barred(cpu, false) | counters;
	if (from_tasks_too)
		cpu->barred[true] |= counters;
	cpu->barred_until = jiffies + BAR_JIFFIES;
}

/* Lets the driver choose among the idle counters, since it knows what the event needs. */
static int lend(struct stock_cpu *cpu, struct pmu_hw_events *hw, struct perf_event *event)
{
	unsigned long idle = cpu->held & ~loan_hooks->busy() & ~barred(cpu, is_of_task(event));
	unsigned int counter;
	int index;

	unmark(cpu, idle);
	index = cpu->stock->get_event_idx(hw, event);
	mark_wanted(cpu);
	idle &= ~cpu->held;
	cpu->lent |= idle;
	for_each_set_bit(counter, &idle, ARMPMU_NR_SLOTS)
		loan_hooks->lending(counter);
	return index;
}

static int hooked_get_event_idx(struct pmu_hw_events *hw, struct perf_event *event)
{
	struct arm_pmu *pmu = to_arm_pmu(event->pmu);
	struct stock_cpu *cpu;
	int index;

	/* The driver also calls this, preemptibly, to try groups on a scratch @hw. */
	if (hw != raw_cpu_ptr(pmu->hw_events))
		return stock_of(pmu)->get_event_idx(hw, event);

	cpu = this_cpu_ptr(armpmu_stock_cpu);
	if (cpu->stock)
		mark_wanted(cpu);
	if (event->overflow_handler_context == armpmu_stocks)
		return -EAGAIN;
	index = stock_of(pmu)->get_event_idx(hw, event);
	return index == -EAGAIN && cpu->stock ? lend(cpu, hw, event) : index;
}

/* Perf makes these three calls only for an event that it believes to be on a counter. */
static bool is_parked(const struct perf_event *event)
{
	return event->hw.idx < 0;
}

static void hooked_event_start(struct perf_event *event, int flags)
{
	if (!is_parked(event))
		stock_of(to_arm_pmu(event->pmu))->event_start(event, flags);
}

static void hooked_event_read(struct perf_event *event)
{
	if (!is_parked(event))
		stock_of(to_arm_pmu(event->pmu))->event_read(event);
}

static void hooked_event_del(struct perf_event *event, int flags)
{
	if (is_parked(event))
		this_cpu_ptr(armpmu_stock_cpu)->nr_parked--;
	else
		stock_of(to_arm_pmu(event->pmu))->event_del(event, flags);
}

/*
 * Gets stock events off the wanted counters. For a new pinned event, perf takes all events
 * off the CPU and places them again. The hook marks the counters in between, and denies
 * the new event one, so that it displaces nothing.
 */
int armpmu_loan_evict(unsigned int cpu)
{
	struct perf_event *event = armpmu_stock_event(cpu, true);

	return IS_ERR(event) ? PTR_ERR(event) : perf_event_release_kernel(event);
}

/* Eviction fails only for lack of memory, or on a CPU whose events perf is about to remove. */
static void evict_parked(struct stock_cpu *cpu)
{
	while (READ_ONCE(cpu->nr_parked)) {
		armpmu_loan_evict(cpu->id);
		if (READ_ONCE(cpu->nr_parked))
			fsleep(USEC_PER_MSEC);
	}
}

static void evict_work_fn(struct kthread_work *work)
{
	evict_parked(container_of(work, struct stock_cpu, evict_work));
}

/* A recall can come under the runqueue lock, where no work can be queued. */
static void evict_irq_work_fn(struct irq_work *work)
{
	struct stock_cpu *cpu = container_of(work, struct stock_cpu, evict_irq_work);

	kthread_queue_work(evictor, &cpu->evict_work);
}

/* Makes sure that a wanted counter is held, for a user that needs it now. */
void armpmu_loan_recall(unsigned int counter)
{
	struct stock_cpu *cpu = this_cpu_ptr(armpmu_stock_cpu);
	struct perf_event **events, *event;
	struct arm_pmu *pmu;

	if (likely(cpu->held & BIT(counter)))
		return;
	pmu = cpu->stock->pmu;
	pmu->pmu.pmu_disable(&pmu->pmu);
	mark_wanted(cpu);
	if (!(cpu->held & BIT(counter))) {
		/* A chained event is listed at the second of its two counters. */
		events = &this_cpu_ptr(pmu->hw_events)->events[stock_index(counter)];
		event = events[0] ?: events[1];
		cpu->stock->event_del(event, 0);
		cpu->nr_parked++;
		mark_wanted(cpu);
		bar(cpu, BIT(counter), is_of_task(event));
		irq_work_queue(&cpu->evict_irq_work);
	}
	pmu->pmu.pmu_enable(&pmu->pmu);
}

/* Marks those counters that are free, and says if that was all. Give all back in any case. */
bool armpmu_loan_take(unsigned long counters)
{
	int type = armpmu_stock_core_type(smp_processor_id());
	struct stock_cpu *cpu = this_cpu_ptr(armpmu_stock_cpu);
	unsigned long added = counters & ~cpu->wanted;

	if (type < 0)
		return false;
	cpu->stock = &armpmu_stocks[type];
	cpu->stand_in.pmu = &cpu->stock->pmu->pmu;
	cpu->wanted |= counters;
	mark_wanted(cpu);
	armpmu_stock_restart();
	if ((cpu->held | cpu->lent) == cpu->wanted)
		return true;
	/* Or the events that are about to be evicted would get them straight back. */
	bar(cpu, added, true);
	return false;
}

void armpmu_loan_give(unsigned int cpu_id, unsigned long counters)
{
	struct stock_cpu *cpu = per_cpu_ptr(armpmu_stock_cpu, cpu_id);

	cpu->wanted &= ~counters;
	cpu->lent &= ~counters;
	cpu->barred[false] &= ~counters;
	cpu->barred[true] &= ~counters;
	unmark(cpu, counters);
}

void armpmu_loan_hook(void)
{
	struct stock_pmu *stock;

	for_each_stock(stock) {
		WRITE_ONCE(stock->pmu->start, hooked_start);
		WRITE_ONCE(stock->pmu->handle_irq, hooked_handle_irq);
		WRITE_ONCE(stock->pmu->get_event_idx, hooked_get_event_idx);
		WRITE_ONCE(stock->pmu->pmu.start, hooked_event_start);
		WRITE_ONCE(stock->pmu->pmu.read, hooked_event_read);
		WRITE_ONCE(stock->pmu->pmu.del, hooked_event_del);
	}
}

/* Once every counter has been given back. */
void armpmu_loan_unhook(void)
{
	struct stock_pmu *stock;
	unsigned int cpu;

	for_each_online_cpu(cpu)
		evict_parked(per_cpu_ptr(armpmu_stock_cpu, cpu));
	for_each_stock(stock) {
		WRITE_ONCE(stock->pmu->start, stock->start);
		WRITE_ONCE(stock->pmu->handle_irq, stock->handle_irq);
		WRITE_ONCE(stock->pmu->get_event_idx, stock->get_event_idx);
		WRITE_ONCE(stock->pmu->pmu.start, stock->event_start);
		WRITE_ONCE(stock->pmu->pmu.read, stock->event_read);
		WRITE_ONCE(stock->pmu->pmu.del, stock->event_del);
	}
}

/* Returns why the module cannot work here, an ERR_PTR(), or NULL. */
const char *armpmu_loan_init(const struct armpmu_loan_hooks *hooks)
{
	const char *fault = armpmu_stock_init();
	unsigned int id;

	if (fault)
		return fault;
	evictor = kthread_run_worker(0, "armpmu");
	if (IS_ERR(evictor)) {
		armpmu_stock_exit();
		return ERR_CAST(evictor);
	}
	sched_set_fifo(evictor->task);
	for_each_possible_cpu(id) {
		struct stock_cpu *cpu = per_cpu_ptr(armpmu_stock_cpu, id);

		cpu->id = id;
		cpu->evict_irq_work = IRQ_WORK_INIT_HARD(evict_irq_work_fn);
		kthread_init_work(&cpu->evict_work, evict_work_fn);
	}
	loan_hooks = hooks;
	/* Other CPUs must see all this before they see a hook. */
	kick_all_cpus_sync();
	return NULL;
}

void armpmu_loan_exit(void)
{
	unsigned int cpu;

	/* Hooks run with interrupts masked, so this waits for the last of them. */
	kick_all_cpus_sync();
	for_each_possible_cpu(cpu)
		irq_work_sync(&per_cpu_ptr(armpmu_stock_cpu, cpu)->evict_irq_work);
	kthread_destroy_worker(evictor);
	armpmu_stock_exit();
}
