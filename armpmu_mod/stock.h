/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ARMPMU_STOCK_H
#define ARMPMU_STOCK_H

#include <linux/cpumask.h>

#include "plan.h"

/* Fixed once armpmu_stock_init() has succeeded. */
extern struct armpmu_core armpmu_cores[HWTELL_PMU_MAX_CORE_TYPES];
extern unsigned int armpmu_nr_cores;

const char *armpmu_stock_init(void);
void armpmu_stock_exit(void);
int armpmu_stock_core_type(unsigned int cpu);
const struct cpumask *armpmu_stock_cpus(unsigned int core_type);
unsigned int armpmu_stock_types_with(u16 number);
const char *armpmu_stock_event_name(unsigned int index, u16 *number);
int armpmu_stock_map_event(unsigned int core_type, u32 perf_type, u64 config);

/* With CPU hotplug held off. */
void armpmu_stock_room(struct armpmu_room *room);

/* For this CPU, with interrupts masked. */
void armpmu_stock_enable(unsigned int counter, u32 type, u32 value);
void armpmu_stock_disable(unsigned int counter);
void armpmu_stock_restart(void);

static inline unsigned int armpmu_all_core_types(void)
{
	return BIT(armpmu_nr_cores) - 1;
}

#endif
