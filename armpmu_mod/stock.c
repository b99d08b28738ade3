// SPDX-License-Identifier: GPL-2.0
/*
 * What arm_pmuv3 drives: its core types, its events, and the room on its counters. No interface
 * offers these, so this file and loan.c, and no others, reach into struct arm_pmu.
 */

#include <linux/bitfield.h>
#include <linux/cpu.h>
#include <linux/perf/arm_pmu.h>
#include <linux/slab.h>
#include <linux/smp.h>
#include <asm/cpufeature.h>
#include <asm/cputype.h>

#include "stock_private.h"

/* The "long" and "rdpmc" terms of a stock event. With either, it may be unable to move. */
#define CONFIG1_LONG_RDPMC	0x3

#define PMCR_NR_COUNTERS	GENMASK(15, 11)

struct armpmu_core armpmu_cores[HWTELL_PMU_MAX_CORE_TYPES];
unsigned int armpmu_nr_cores;

struct stock_pmu armpmu_stocks[HWTELL_PMU_MAX_CORE_TYPES];
struct stock_cpu __percpu *armpmu_stock_cpu;

static void read_model(void *model)
{
	*(u32 *)model = read_cpuid_id() & (MIDR_IMPLEMENTOR_MASK | MIDR_PARTNUM_MASK);
}

/* Zero for a CPU that is offline. */
static u32 model_of(unsigned int cpu)
{
	u32 model = 0;

	if (irqs_disabled())
		read_model(&model);
	else
		smp_call_function_single(cpu, read_model, &model, true);
	return model;
}

/* With interrupts masked, @cpu must be this one. */
int armpmu_stock_core_type(unsigned int cpu)
{
	struct stock_pmu *stock;
	u32 model;

	for_each_stock(stock)
		if (cpumask_test_cpu(cpu, &stock->cpus))
			return stock - armpmu_stocks;

	model = model_of(cpu);
	for_each_stock(stock) {
		if (stock->model == model && cpumask_test_cpu(cpu, &stock->pmu->supported_cpus)) {
			cpumask_set_cpu(cpu, &stock->cpus);
			return stock - armpmu_stocks;
		}
	}
	return -ENODEV;
}

/* It may interrupt CPUs that have come online since the load. */
const struct cpumask *armpmu_stock_cpus(unsigned int core_type)
{
	unsigned int cpu;

	for_each_online_cpu(cpu)
		armpmu_stock_core_type(cpu);
	return &armpmu_stocks[core_type].cpus;
}

/* The mask of core types that can count an event. */
unsigned int armpmu_stock_types_with(u16 number)
{
	unsigned int type, types = 0;

	for (type = 0; type < armpmu_nr_cores; type++)
		if (armpmu_core_has_event(&armpmu_cores[type], number))
			types |= BIT(type);
	return types;
}

/* Walks the driver's table of names, which is the same for all cores. NULL ends it. */
const char *armpmu_stock_event_name(unsigned int index, u16 *number)
{
	const struct attribute_group *group = armpmu_stocks->pmu->attr_groups[ARMPMU_ATTR_GROUP_EVENTS];
	struct attribute *attr = group->attrs[index];

	if (!attr)
		return NULL;
	*number = container_of(attr, struct perf_pmu_events_attr, attr.attr)->id;
	return attr->name;
}

/* The number that the driver gives one of perf's portable events on a core type, or an errno. */
int armpmu_stock_map_event(unsigned int core_type, u32 perf_type, u64 config)
{
	struct perf_event *event = kzalloc(sizeof(*event), GFP_KERNEL);
	struct arm_pmu *pmu = armpmu_stocks[core_type].pmu;
	int number;

	if (!event)
		return -ENOMEM;
	event->pmu = &pmu->pmu;
	event->attr.type = perf_type;
	event->attr.config = config;
	number = pmu->map_event(event);
	kfree(event);
	return number >= 0 && armpmu_core_has_event(&armpmu_cores[core_type], number) ? number :
											-ENOENT;
}

/* The driver also tells KVM about the counter, which is what keeps guests out of it. */
void armpmu_stock_enable(unsigned int counter, u32 type, u32 value)
{
	struct stock_cpu *cpu = this_cpu_ptr(armpmu_stock_cpu);
	struct perf_event *event = &cpu->stand_in;

	event->hw.idx = stock_index(counter);
	event->hw.config_base = value;
	event->attr.exclude_user = !!(type & ARMPMU_TYPE_NO_EL0);
	event->attr.exclude_guest = !!(type & ARMPMU_TYPE_HOST_ONLY);
	cpu->stock->pmu->enable(event);
}

void armpmu_stock_disable(unsigned int counter)
{
	struct stock_cpu *cpu = this_cpu_ptr(armpmu_stock_cpu);

	cpu->stand_in.hw.idx = stock_index(counter);
	cpu->stock->pmu->disable(&cpu->stand_in);
}

/* Has the driver work out PMCR_EL0.E and PMUSERENR_EL0 afresh. */
void armpmu_stock_restart(void)
{
	struct stock_pmu *stock = this_cpu_ptr(armpmu_stock_cpu)->stock;

	if (!stock)
		return;
	stock->pmu->pmu.pmu_disable(&stock->pmu->pmu);
	stock->pmu->pmu.pmu_enable(&stock->pmu->pmu);
}

static bool is_pinned(const struct perf_event *event)
{
	return event && event->group_leader->attr.pinned;
}

static bool prefers_cycle_counter(struct stock_pmu *stock, struct perf_event *event)
{
	struct pmu_hw_events empty = {};

	return stock->get_event_idx(&empty, event) == ARM_PMU_CYCLE_INDEX;
}

/* Runs by IPI, which leaves the interrupted task's events on the counters to be seen. */
static void measure_room(void *unused)
{
	int type = armpmu_stock_core_type(smp_processor_id());
	struct stock_cpu *cpu = this_cpu_ptr(armpmu_stock_cpu);
	struct pmu_hw_events *hw;
	struct perf_event *event;
	bool displaced = false;
	int i, spare;

	if (type < 0)
		return;
	hw = this_cpu_ptr(armpmu_stocks[type].pmu->hw_events);
	spare = armpmu_cores[type].nr_counters - hweight_long(cpu->wanted & ARMPMU_EVENT_COUNTERS);
	for (i = 0; i < armpmu_cores[type].nr_counters; i++) {
		event = hw->events[ARM_PMU_FIRST_INDEX + i];
		if (!is_pinned(event))
			continue;
		displaced |= prefers_cycle_counter(&armpmu_stocks[type], event);
		/* A chained event needs an aligned pair, which can waste a third counter. */
		if (event->hw.flags & ARMPMU_EVT_64BIT && armpmu_cores[type].version < ARMPMU_V3P5)
			spare -= 3;
		else
			spare--;
	}
	event = hw->events[ARM_PMU_CYCLE_INDEX];
	/* One that was moved off the cycle counter goes back when the events are placed again. */
	cpu->spare = spare + (displaced && !is_pinned(event) && !(cpu->wanted & BIT(ARMPMU_CYCLES)));

	if (!is_pinned(event))
		spare = max(spare, 0);
	else if (event->attr.config1 & CONFIG1_LONG_RDPMC)
		spare = -1;
	else
		spare--;
	cpu->spare_with_cycles = spare;
}

/* Fills in all but the counters that the module holds. */
void armpmu_stock_room(struct armpmu_room *room)
{
	unsigned int cpu, type;

	room->nr_counters = ARMPMU_NR_COUNTERS;
	for (type = 0; type < armpmu_nr_cores; type++)
		room->nr_counters = min(room->nr_counters, armpmu_cores[type].nr_counters);
	room->spare = ARMPMU_NR_COUNTERS;
	room->spare_with_cycles = ARMPMU_NR_COUNTERS;
	on_each_cpu(measure_room, NULL, true);
	for_each_online_cpu(cpu) {
		const struct stock_cpu *measured = per_cpu_ptr(armpmu_stock_cpu, cpu);

		if (armpmu_stock_core_type(cpu) < 0)
			continue;
		room->spare = min(room->spare, measured->spare);
		room->spare_with_cycles = min(room->spare_with_cycles, measured->spare_with_cycles);
	}
}

static void never_overflows(struct perf_event *event, struct perf_sample_data *data,
			    struct pt_regs *regs)
{
}

/* A pinned event that the hooks know by its context. */
struct perf_event *armpmu_stock_event(unsigned int cpu, bool enabled)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_RAW,
		.size = sizeof(attr),
		.config = HWTELL_PMU_CPU_CYCLES,
		.pinned = true,
		.disabled = !enabled,
	};

	/* The handler is there because perf keeps the context only beside one. */
	return perf_event_create_kernel_counter(&attr, cpu, NULL, never_overflows, armpmu_stocks);
}

/* Borrowing rests on the driver placing events by used_mask alone, in the expected order. */
static bool allocator_is_known(struct perf_event *cycles)
{
	struct arm_pmu *pmu = to_arm_pmu(cycles->pmu);
	struct pmu_hw_events hw = {};

	bitmap_fill(hw.used_mask, ARMPMU_MAX_HWEVENTS);
	if (pmu->get_event_idx(&hw, cycles) >= 0)
		return false;
	__clear_bit(stock_index(0), hw.used_mask);
	return pmu->get_event_idx(&hw, cycles) == stock_index(0);
}

/* Whether @dev, of perf's bus, is another of the driver's PMUs for some of the same CPUs. */
static int is_rival(struct device *dev, void *arg)
{
	struct pmu *other = dev_get_drvdata(dev);
	struct arm_pmu *pmu = arg;

	return other != &pmu->pmu && other->event_init == pmu->pmu.event_init &&
	       cpumask_intersects(&to_arm_pmu(other)->supported_cpus, &pmu->supported_cpus);
}

static unsigned int own_pmu_version(void)
{
	return cpuid_feature_extract_unsigned_field(read_sysreg(id_aa64dfr0_el1),
						    ID_AA64DFR0_EL1_PMUVer_SHIFT);
}

/* The driver asked one CPU of its PMU, which may be of another type than this one. */
static void describe_core(void *arg)
{
	u64 low = read_sysreg(pmceid0_el0), high = read_sysreg(pmceid1_el0);
	struct armpmu_core *core = arg;

	core->version = min(core->version, own_pmu_version());
	core->nr_counters = min_t(unsigned int, core->nr_counters,
				  FIELD_GET(PMCR_NR_COUNTERS, read_sysreg(pmcr_el0)));
	core->common_events = (u64)lower_32_bits(high) << 32 | lower_32_bits(low);
	core->extended_events = (u64)upper_32_bits(high) << 32 | upper_32_bits(low);
}

static const char *add_core_type(struct perf_event *cycles)
{
	struct arm_pmu *pmu = to_arm_pmu(cycles->pmu);
	const char *fault;

	if (!str_has_prefix(cycles->pmu->name, "armv"))
		return "the CPU's counters belong to another driver than arm_pmuv3; use stock perf";
	fault = armpmu_version_fault(pmu->pmuver);
	if (fault)
		return fault;
	if (armpmu_nr_cores == HWTELL_PMU_MAX_CORE_TYPES)
		return "the machine has more than " __stringify(HWTELL_PMU_MAX_CORE_TYPES)
		       " core types; use stock perf";
	if (pmu->pmu.capabilities & PERF_PMU_CAP_NO_INTERRUPT)
		return "the firmware describes no PMU interrupt, so counters would wrap unseen; update the firmware or device tree";
	/* Each would hand out the same counters, and only one would get the interrupt. */
	if (bus_for_each_dev(pmu->pmu.dev->bus, NULL, pmu, is_rival))
		return "the device tree gives one CPU several PMUs; use one in which each PMU's interrupt has a partition";
	if (!arm_pmu_nr_counters(pmu))
		return "the PMU has no event counters; in a virtual machine, have the host provide some";
	if (!allocator_is_known(cycles))
		return "arm_pmuv3 allocates counters in a way that this module does not know; update hwtell";

	armpmu_stocks[armpmu_nr_cores] = (struct stock_pmu) {
		.pmu = pmu,
		.model = model_of(cycles->cpu),
		.start = pmu->start,
		.handle_irq = pmu->handle_irq,
		.get_event_idx = pmu->get_event_idx,
		.event_start = pmu->pmu.start,
		.event_read = pmu->pmu.read,
		.event_del = pmu->pmu.del,
	};
	cpumask_set_cpu(cycles->cpu, &armpmu_stocks[armpmu_nr_cores].cpus);
	armpmu_cores[armpmu_nr_cores] = (struct armpmu_core) {
		.name = pmu->name,
		.version = pmu->pmuver,
		.nr_counters = arm_pmu_nr_counters(pmu),
	};
	smp_call_function_single(cycles->cpu, describe_core, &armpmu_cores[armpmu_nr_cores], true);
	armpmu_nr_cores++;
	return NULL;
}

/* The driver does not export its PMUs, but an event leads to one. */
static const char *find_core_type(unsigned int cpu)
{
	struct perf_event *event = armpmu_stock_event(cpu, false);
	const char *fault;

	if (PTR_ERR(event) == -ENOMEM)
		return ERR_CAST(event);
	if (IS_ERR(event)) {
		fault = armpmu_version_fault(own_pmu_version());
		return fault ?: "arm_pmuv3 does not drive every CPU; check that the firmware or device tree lists the PMU";
	}
	fault = add_core_type(event);
	perf_event_release_kernel(event);
	return fault;
}

/* Returns why the module cannot work here, an ERR_PTR(), or NULL. */
const char *armpmu_stock_init(void)
{
	const char *fault = NULL;
	unsigned int cpu;

	cpus_read_lock();
	for_each_online_cpu(cpu)
		if (!fault && armpmu_stock_core_type(cpu) < 0)
			fault = find_core_type(cpu);
	cpus_read_unlock();
	if (fault)
		return fault;
	armpmu_stock_cpu = alloc_percpu(struct stock_cpu);
	return armpmu_stock_cpu ? NULL : ERR_PTR(-ENOMEM);
}

void armpmu_stock_exit(void)
{
	free_percpu(armpmu_stock_cpu);
}
