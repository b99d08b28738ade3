/* SPDX-License-Identifier: GPL-2.0 */
/* What stock.c and loan.c share. */
#ifndef ARMPMU_STOCK_PRIVATE_H
#define ARMPMU_STOCK_PRIVATE_H

#include <linux/irq_work.h>
#include <linux/kthread.h>
#include <linux/perf/arm_pmu.h>

#include "stock.h"

/* A core type. Firmware may give unlike cores one PMU, so several can have the same. */
struct stock_pmu {
	struct arm_pmu *pmu;
	u32 model;			/* the implementer and part of MIDR_EL1 */
	struct cpumask cpus;		/* that have been seen online */
	/* The driver's own callbacks. */
	typeof_member(struct arm_pmu, start) start;
	typeof_member(struct arm_pmu, handle_irq) handle_irq;
	typeof_member(struct arm_pmu, get_event_idx) get_event_idx;
	typeof_member(struct pmu, start) event_start;
	typeof_member(struct pmu, read) event_read;
	typeof_member(struct pmu, del) event_del;
};

/* Changed by its own CPU with interrupts masked, or by anyone while it is offline. */
struct stock_cpu {
	struct stock_pmu *stock;
	unsigned long held;		/* counters marked in used_mask */
	unsigned long lent;		/* given to a stock event, which may have left since */
	unsigned long wanted;		/* both, and those that stock events have yet to leave */
	unsigned long barred[2];	/* not to be lent to events of a CPU, and of a task */
	unsigned long barred_until;	/* in jiffies */
	unsigned int nr_parked;		/* events that perf wrongly believes to be on a counter */
	unsigned int id;
	int spare, spare_with_cycles;	/* as in struct armpmu_room, when last measured */
	struct irq_work evict_irq_work;
	struct kthread_work evict_work;
	struct perf_event stand_in;	/* describes a borrowed counter to the driver */
};

extern struct stock_pmu armpmu_stocks[HWTELL_PMU_MAX_CORE_TYPES];
extern struct stock_cpu __percpu *armpmu_stock_cpu;

#define for_each_stock(stock) \
	for (stock = armpmu_stocks; stock < armpmu_stocks + armpmu_nr_cores; stock++)

/* A counter's place in used_mask and events[]. */
static inline int stock_index(unsigned int counter)
{
	return counter == ARMPMU_CYCLES ? ARM_PMU_CYCLE_INDEX : ARM_PMU_FIRST_INDEX + counter;
}

struct perf_event *armpmu_stock_event(unsigned int cpu, bool enabled);

#endif
