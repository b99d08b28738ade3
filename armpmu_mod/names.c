// SPDX-License-Identifier: GPL-2.0
/* Events by name. The stock driver's tables decide, so a name means here what it means to perf. */

#include <linux/perf_event.h>
#include <linux/smp.h>
#include <linux/string.h>

#include "names.h"
#include "stock.h"

static int find_listed(struct hwtell_pmu_name *event)
{
	unsigned int index;
	const char *name;
	u16 number;

	for (index = 0; (name = armpmu_stock_event_name(index, &number)); index++) {
		bool found = event->by == HWTELL_PMU_BY_INDEX ? index == event->key :
			     !strncmp(name, event->name, sizeof(event->name));

		if (!found)
			continue;
		strscpy(event->name, name, sizeof(event->name));
		event->number = number;
		event->core_types = armpmu_stock_types_with(number);
		return 0;
	}
	return -ENOENT;
}

static int find_portable(struct hwtell_pmu_name *event, u32 perf_type)
{
	int number, home = armpmu_stock_core_type(raw_smp_processor_id());
	unsigned int type;

	number = home < 0 ? home : armpmu_stock_map_event(home, perf_type, event->key);
	if (number < 0)
		return number;
	event->number = number;
	event->core_types = 0;
	for (type = 0; type < armpmu_nr_cores; type++)
		if (type == home || armpmu_stock_map_event(type, perf_type, event->key) == number)
			event->core_types |= BIT(type);
	return 0;
}

int armpmu_find_event(struct hwtell_pmu_name *event)
{
	int err;

	switch (event->by) {
	case HWTELL_PMU_BY_NAME:
	case HWTELL_PMU_BY_INDEX:
		err = find_listed(event);
		break;
	case HWTELL_PMU_BY_HARDWARE:
		err = find_portable(event, PERF_TYPE_HARDWARE);
		break;
	case HWTELL_PMU_BY_CACHE:
		err = find_portable(event, PERF_TYPE_HW_CACHE);
		break;
	default:
		return -EINVAL;
	}
	event->other_types = armpmu_all_core_types() & ~event->core_types;
	return err;
}
