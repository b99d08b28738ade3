// SPDX-License-Identifier: GPL-2.0
/* Loading this makes two measurements: our inline read, then the stock driver's callback. */

#include <linux/module.h>
#include <linux/perf_event.h>
#include <hwtell/kernel/armpmu.h>

#include "marks.h"

/* The barrier in the loop has it loaded afresh for each read. */
static struct armpmu_counter counter;

static int measure_ours(void)
{
	int err = armpmu_counter_get(&counter, HWTELL_PMU_INST_RETIRED,
				     HWTELL_PMU_USER | HWTELL_PMU_KERNEL);

	if (err)
		return err;
	local_irq_disable();
	MEASURE_LOOP(KEEP(armpmu_counter_read(&counter)); barrier());
	local_irq_enable();
	armpmu_counter_put(&counter);
	return 0;
}

static int measure_stock(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_RAW,
		.size = sizeof(attr),
		.config = HWTELL_PMU_INST_RETIRED,
		.pinned = true,
	};
	struct perf_event *event = perf_event_create_kernel_counter(&attr, 0, NULL, NULL, NULL);

	if (IS_ERR(event))
		return PTR_ERR(event);
	local_irq_disable();
	MEASURE_LOOP(event->pmu->read(event); KEEP(local64_read(&event->count)));
	local_irq_enable();
	perf_event_release_kernel(event);
	return 0;
}

static int __init bench_init(void)
{
	return measure_ours() ?: measure_stock();
}

module_init(bench_init);

MODULE_DESCRIPTION("Measures counter reads inside the kernel");
MODULE_LICENSE("GPL");
