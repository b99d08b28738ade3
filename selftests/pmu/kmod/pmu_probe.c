// SPDX-License-Identifier: GPL-2.0
/* What the tests of armpmu_mod need from inside the kernel. Each parameter is one service. */

#include <linux/cpu_pm.h>
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/perf/arm_pmu.h>
#include <hwtell/kernel/armpmu.h>
#include <hwtell/kernel/tracepoint.h>

#define JUNK		0x5ead0000
#define COUNT_NOTHING	0xc0000000

static struct arm_pmu *stock;

/* QEMU keeps the registers through a power-down, so this loses them in its place. */
static unsigned int losses;
module_param(losses, uint, 0444);

#define LOSE_COUNT(n)	write_sysreg(JUNK, pmevcntr##n##_el0)
#define LOSE_TYPE(n)	write_sysreg(COUNT_NOTHING, pmevtyper##n##_el0)

static int lose_registers(struct notifier_block *block, unsigned long action, void *unused)
{
	unsigned int counter;

	if (action != CPU_PM_ENTER)
		return NOTIFY_OK;
	write_sysreg(0, pmuserenr_el0);
	write_sysreg(U32_MAX, pmcntenclr_el0);
	write_sysreg(JUNK, pmccntr_el0);
	write_sysreg(COUNT_NOTHING, pmccfiltr_el0);
	for (counter = 0; counter < arm_pmu_nr_counters(stock); counter++) {
		ARMPMU_WITH_COUNTER(counter, LOSE_COUNT);
		ARMPMU_WITH_COUNTER(counter, LOSE_TYPE);
	}
	losses++;
	return NOTIFY_OK;
}

static struct notifier_block last_before_power_down = {
	.notifier_call = lose_registers,
	.priority = INT_MIN,
};

/* stock_state: all that armpmu_mod could have changed in the driver, registers and probes. */
static void describe_cpu(void *text)
{
	sprintf(text, "used=%lx enabled=%llx interrupts=%llx user=%llx\n",
		this_cpu_ptr(stock->hw_events)->used_mask[0], read_sysreg(pmcntenset_el0),
		read_sysreg(pmintenset_el1), read_sysreg(pmuserenr_el0));
}

static int get_stock_state(char *text, const struct kernel_param *param)
{
	static const char *const tracepoints[] = {
		"sched_process_fork", "sched_process_exec", "csd_function_exit", "kvm_userspace_exit",
		"sched_process_exit",
	};
	unsigned int i;

	sprintf(text, "start=%ps irq=%ps place=%ps event=%ps,%ps,%ps\n", stock->start,
		stock->handle_irq, stock->get_event_idx, stock->pmu.start, stock->pmu.read,
		stock->pmu.del);
	for (i = 0; i < ARRAY_SIZE(tracepoints); i++) {
		struct tracepoint *tracepoint = hwtell_find_tracepoint(tracepoints[i]);

		if (tracepoint && rcu_access_pointer(tracepoint->funcs))
			sprintf(text + strlen(text), "probe on %s\n", tracepoints[i]);
	}
	for_each_online_cpu(i)
		smp_call_function_single(i, describe_cpu, text + strlen(text), true);
	return strlen(text);
}

module_param_call(stock_state, NULL, get_stock_state, NULL, 0444);

/* pmu_version: makes the driver claim a version that QEMU lacks. */
static int real_version;

static int set_version(const char *text, const struct kernel_param *param)
{
	return kstrtoint(text, 0, &stock->pmuver);
}

module_param_call(pmu_version, set_version, NULL, NULL, 0200);

/* miscount: makes the driver count nothing, as a broken PMU would. */
static void (*real_enable)(struct perf_event *event);

static void enable_nothing(struct perf_event *event)
{
	event->hw.config_base = COUNT_NOTHING;
	real_enable(event);
}

static int set_miscount(const char *text, const struct kernel_param *param)
{
	stock->enable = enable_nothing;
	return 0;
}

module_param_call(miscount, set_miscount, NULL, NULL, 0200);

/* kernel_read: uses the inline read as another module would, and fails if it is wrong. */
static noinline u64 count_loops(const struct armpmu_counter *counter, unsigned long loops)
{
	u64 before = armpmu_counter_read(counter);

	asm volatile("1: subs %0, %0, #1; b.ne 1b" : "+r" (loops) : : "cc");
	return armpmu_counter_read(counter) - before;
}

static bool counts_exactly(const struct armpmu_counter *counter)
{
	u64 difference;

	local_irq_disable();
	difference = count_loops(counter, 5001) - count_loops(counter, 1);
	local_irq_enable();
	return difference == 10000;
}

static u64 read_anywhere(const struct armpmu_counter *counter)
{
	u64 count;

	preempt_disable();
	count = armpmu_counter_read(counter);
	preempt_enable();
	return count;
}

/* A sleep powers the CPU down, where the guest has such a state. Needs one CPU. */
static bool survives_sleep(const struct armpmu_counter *counter)
{
	u64 before = read_anywhere(counter);

	msleep(20);
	return read_anywhere(counter) - before < BIT(28) && counts_exactly(counter);
}

static struct armpmu_counter held;

static int hold(const char *text)
{
	typeof(armpmu_counter_get) *get = symbol_get(armpmu_counter_get);
	u16 number;
	int err;

	if (!get)
		return -ENODEV;
	err = kstrtou16(text, 0, &number) ?: get(&held, number, HWTELL_PMU_KERNEL);
	if (err)
		symbol_put(armpmu_counter_get);
	return err;
}

static void let_go(void)
{
	typeof(armpmu_counter_put) *put = symbol_get(armpmu_counter_put);

	put(&held);
	held.window = NULL;
	symbol_put(armpmu_counter_put);
	symbol_put(armpmu_counter_get);
}

static int set_kernel_read(const char *text, const struct kernel_param *param)
{
	int err = hold(text);

	if (err)
		return err;
	err = counts_exactly(&held) && survives_sleep(&held) ? 0 : -EIO;
	let_go();
	return err;
}

module_param_call(kernel_read, set_kernel_read, NULL, NULL, 0200);

/* kernel_count: one write takes a counter, and the next gives it back. Reads this CPU's count. */
static int set_kernel_count(const char *text, const struct kernel_param *param)
{
	if (!held.window)
		return hold(text);
	let_go();
	return 0;
}

static int get_kernel_count(char *text, const struct kernel_param *param)
{
	return held.window ? sprintf(text, "%llu\n", read_anywhere(&held)) : -ENODATA;
}

module_param_call(kernel_count, set_kernel_count, get_kernel_count, NULL, 0600);

/* spare_pci: keeps system suspend away from the guest's 9p devices, which would not resume. */
static int set_spare_pci(const char *text, const struct kernel_param *param)
{
	struct pci_dev *device = NULL;

	for_each_pci_dev(device)
		dev_pm_syscore_device(&device->dev, true);
	return 0;
}

module_param_call(spare_pci, set_spare_pci, NULL, NULL, 0200);

static int __init probe_init(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_RAW,
		.size = sizeof(attr),
		.config = HWTELL_PMU_CPU_CYCLES,
		.disabled = true,
	};
	struct perf_event *event = perf_event_create_kernel_counter(&attr, 0, NULL, NULL, NULL);

	if (IS_ERR(event))
		return PTR_ERR(event);
	stock = to_arm_pmu(event->pmu);
	perf_event_release_kernel(event);
	real_version = stock->pmuver;
	real_enable = stock->enable;
	return cpu_pm_register_notifier(&last_before_power_down);
}

static void __exit probe_exit(void)
{
	cpu_pm_unregister_notifier(&last_before_power_down);
	stock->pmuver = real_version;
	stock->enable = real_enable;
	synchronize_rcu();
}

module_init(probe_init);
module_exit(probe_exit);

MODULE_DESCRIPTION("Kernel side of the armpmu_mod tests");
MODULE_LICENSE("GPL");
