// SPDX-License-Identifier: GPL-2.0
/*
 * The "armpmu" perf PMU. An event is a window on a counter that keeps running, so
 * scheduling it in or out reads one register and writes none.
 *
 * Its counter is reserved at open. That is why the events live in the software context:
 * they always fit, are never multiplexed, and can join any group.
 */

#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/slab.h>
#include <asm/virt.h>

#include "holder.h"
#include "perf.h"
#include "pool.h"
#include "rights.h"
#include "stock.h"

/*
 * In struct hw_perf_event, idx is the counter, config_base its type, config the mask of
 * core types on which the event counts, and prev_count the CPU's count at the last update.
 */

static __always_inline u64 cpu_count(struct armpmu_cpu *cpu, const struct perf_event *event)
{
	return armpmu_window_count(&cpu->window[event->hw.idx], event->hw.idx);
}

static void event_read(struct perf_event *event)
{
	unsigned long daif;
	u64 now;

	if (event->hw.state)
		return;
	/* BPF may read the event from an NMI. */
	daif = armpmu_mask_all();
	now = cpu_count(this_cpu_ptr(&armpmu_cpus), event);
	local64_add(now - local64_read(&event->hw.prev_count), &event->count);
	local64_set(&event->hw.prev_count, now);
	armpmu_unmask_all(daif);
}

static void event_start(struct perf_event *event, int flags)
{
	struct armpmu_cpu *cpu = this_cpu_ptr(&armpmu_cpus);
	struct hw_perf_event *hw = &event->hw;

	if (unlikely(!hw->state || !(hw->config & BIT(cpu->core_type))))
		return;
	atomic_inc(&cpu->users[hw->idx]);
	if (unlikely(!cpu->window[hw->idx].mask))
		armpmu_cpu_start(cpu, hw->idx, hw->config_base);
	local64_set(&hw->prev_count, cpu_count(cpu, event));
	barrier();
	hw->state = 0;
}

static void event_stop(struct perf_event *event, int flags)
{
	struct armpmu_cpu *cpu = this_cpu_ptr(&armpmu_cpus);
	struct hw_perf_event *hw = &event->hw;

	if (unlikely(hw->state))
		return;
	hw->state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
	barrier();
	local64_add(cpu_count(cpu, event) - local64_read(&hw->prev_count), &event->count);
	atomic_dec(&cpu->users[hw->idx]);
}

static int event_add(struct perf_event *event, int flags)
{
	if (flags & PERF_EF_START)
		event_start(event, 0);
	return 0;
}

static void event_destroy(struct perf_event *event)
{
	/* An inherited event has none. */
	struct armpmu_holder *holder = event->pmu_private;

	if (holder)
		armpmu_holder_remove(holder);
	kfree(holder);
	armpmu_pool_put_shared(event->hw.idx);
}

/* The core types that the event can find itself on. */
static unsigned long reachable_core_types(const struct perf_event *event)
{
	const struct cpumask *cpus =
		event->cpu >= 0 ? cpumask_of(event->cpu) : &event->hw.target->cpus_mask;
	unsigned long types = 0;
	unsigned int type;

	for (type = 0; type < armpmu_nr_cores; type++)
		if (cpumask_intersects(cpus, armpmu_stock_cpus(type)))
			types |= BIT(type);
	return types;
}

static int choose_core_types(struct perf_event *event)
{
	unsigned long types = event->attr.config1;

	if (!types) {
		types = reachable_core_types(event);
		if (hweight_long(types) > 1) {
			pr_info_ratelimited("the task may run on several core types: pin it to one, or add cores=MASK to the event (cores=%#x adds them all up)\n",
					    armpmu_all_core_types());
			return -EINVAL;
		}
	}
	if (!types || types & ~(unsigned long)armpmu_all_core_types())
		return -EINVAL;
	if (types & ~armpmu_stock_types_with(event->attr.config))
		return -EOPNOTSUPP;
	event->hw.config = types;
	return 0;
}

static u32 event_type(const struct perf_event_attr *attr)
{
	unsigned int modes = (attr->exclude_user ? 0 : HWTELL_PMU_USER) |
			     (attr->exclude_kernel ? 0 : HWTELL_PMU_KERNEL) |
			     (attr->exclude_hv ? 0 : ARMPMU_HYPERVISOR) |
			     (attr->exclude_guest ? 0 : ARMPMU_GUEST);

	return armpmu_event_type(attr->config, modes, is_kernel_in_hyp_mode());
}

/*
 * A task's context lasts until the task exits, which may be after rmmod. Where it goes on
 * using the PMU that it was made for, have it made for a built-in one.
 */
static int make_context(struct task_struct *task)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_TASK_CLOCK,
		.disabled = true,
	};
	struct perf_event *event;

	if (!PERF_CONTEXT_KEEPS_PMU || !task)
		return 0;
	event = perf_event_create_kernel_counter(&attr, -1, task, NULL, NULL);
	return IS_ERR(event) ? PTR_ERR(event) : perf_event_release_kernel(event);
}

static int open_event(struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	struct armpmu_holder *holder;
	int ret;

	if (!armpmu_may_count(event->hw.target && attr->exclude_kernel && attr->exclude_hv))
		return -EACCES;
	/* The load may yet fail, and no reference would keep the module then. */
	if (READ_ONCE(THIS_MODULE->state) == MODULE_STATE_COMING)
		return -ENODEV;
	if (is_sampling_event(event)) {
		pr_info_ratelimited("armpmu only counts: to sample, use the stock PMU, as in %s/event=%#llx/\n",
				    armpmu_cores[0].name, attr->config);
		return -EOPNOTSUPP;
	}
	if (attr->exclude_host || attr->exclude_idle || has_branch_stack(event))
		return -EOPNOTSUPP;
	if (attr->config > ARMPMU_TYPE_EVENT || attr->config2)
		return -EINVAL;
	ret = choose_core_types(event) ?: make_context(event->hw.target);
	if (ret)
		return ret;

	holder = kmalloc(sizeof(*holder), GFP_KERNEL_ACCOUNT);
	if (!holder)
		return -ENOMEM;
	event->hw.config_base = event_type(attr);
	ret = armpmu_pool_get_shared(event->hw.config_base);
	if (ret < 0) {
		kfree(holder);
		return ret;
	}
	event->hw.idx = ret;
	event->pmu_private = holder;
	armpmu_holder_add(holder, HWTELL_PMU_HOLDS_PERF, BIT(ret));
	return 0;
}

/* The child's credentials and affinity play no part: it counts for whoever opened the event. */
static void inherit_event(struct perf_event *event, const struct hw_perf_event *parent)
{
	event->hw.idx = parent->idx;
	event->hw.config = parent->config;
	event->hw.config_base = parent->config_base;
	armpmu_pool_hold_shared(parent->idx);
}

static int event_init(struct perf_event *event)
{
	int err = 0;

	if (event->attr.type != event->pmu->type)
		return -ENOENT;
	if (event->parent)
		inherit_event(event, &event->parent->hw);
	else
		err = open_event(event);
	if (err)
		return err;
	event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
	event->destroy = event_destroy;
	return 0;
}

PMU_FORMAT_ATTR(event, "config:0-15");
PMU_FORMAT_ATTR(cores, "config1:0-3");

static struct attribute *format_attrs[] = {
	&format_attr_event.attr,
	&format_attr_cores.attr,
	NULL
};

static const struct attribute_group format_group = { .name = "format", .attrs = format_attrs };
static struct attribute_group events_group = { .name = "events" };
static const struct attribute_group *attr_groups[] = { &format_group, &events_group, NULL };

static struct pmu armpmu = {
	.module = THIS_MODULE,
	.attr_groups = attr_groups,
	.task_ctx_nr = perf_sw_context,
	.capabilities = PERF_PMU_CAP_NO_INTERRUPT,
	.event_init = event_init,
	.add = event_add,
	.del = event_stop,
	.start = event_start,
	.stop = event_stop,
	.read = event_read,
};

struct named_event {
	struct perf_pmu_events_attr attr;
	char name[48];
};

static struct named_event *named_events;

static ssize_t show_number(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "event=0x%04llx\n",
			  container_of(attr, struct perf_pmu_events_attr, attr)->id);
}

/* perf adds up all PMUs that have an event of a given name, so these need their own. */
static int name_events(void)
{
	unsigned int i, nr = 0, nr_named = 0;
	u16 number;

	while (armpmu_stock_event_name(nr, &number))
		nr++;
	named_events = kcalloc(nr, sizeof(*named_events), GFP_KERNEL);
	events_group.attrs = kcalloc(nr + 1, sizeof(*events_group.attrs), GFP_KERNEL);
	if (!named_events || !events_group.attrs)
		return -ENOMEM;

	for (i = 0; i < nr; i++) {
		const char *name = armpmu_stock_event_name(i, &number);
		struct named_event *event = &named_events[i];
		struct attribute *attr = &event->attr.attr.attr;

		if (!armpmu_stock_types_with(number))
			continue;
		scnprintf(event->name, sizeof(event->name), "direct_%s", name);
		event->attr.id = number;
		event->attr.attr.show = show_number;
		sysfs_attr_init(attr);
		attr->name = event->name;
		attr->mode = 0444;
		events_group.attrs[nr_named++] = attr;
	}
	return 0;
}

static void free_names(void)
{
	kfree(events_group.attrs);
	kfree(named_events);
}

int armpmu_perf_init(void)
{
	int err = name_events() ?: perf_pmu_register(&armpmu, "armpmu", -1);

	if (err)
		free_names();
	return err;
}

void armpmu_perf_exit(void)
{
	perf_pmu_unregister(&armpmu);
	free_names();
}
