/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ARMPMU_STOCK_H
#define ARMPMU_STOCK_H

#include <linux/cpumask.h>

#include "plan.h"

/* Fixed once armpmu_stock_init() has succeeded. */
extern struct armpmu_core armpmu_cores[HWTELL_PMU_MAX_CORE_TYPES];
extern unsigned int armpmu_nr_cores;

/* Called on the CPU concerned, with interrupts masked, and perhaps in NMI. */
struct armpmu_stock_hooks {
	void (*started)(void);		/* arm_pmuv3 has rewritten PMUSERENR_EL0 */
	void (*overflowed)(void);	/* a counter has, perhaps a borrowed one */
};

const char *armpmu_stock_init(const struct armpmu_stock_hooks *hooks);
void armpmu_stock_exit(void);
int armpmu_stock_core_type(unsigned int cpu);
const struct cpumask *armpmu_stock_cpus(unsigned int core_type);
unsigned int armpmu_stock_types_with(u16 number);
const char *armpmu_stock_event_name(unsigned int index, u16 *number);

/* Callers hold CPU hotplug off, and exclude one another. */
void armpmu_stock_hook(void);
void armpmu_stock_unhook(void);
void armpmu_stock_room(struct armpmu_room *room);
int armpmu_stock_evict(unsigned int cpu);

/* On that CPU with interrupts masked, unless it is offline. */
void armpmu_stock_give(unsigned int cpu, unsigned long counters);

/* For this CPU, with interrupts masked. */
bool armpmu_stock_take(unsigned long counters);
void armpmu_stock_enable(unsigned int counter, u32 type, u32 value);
void armpmu_stock_disable(unsigned int counter);
void armpmu_stock_restart(void);

static inline unsigned int armpmu_all_core_types(void)
{
	return BIT(armpmu_nr_cores) - 1;
}

#endif
