// SPDX-License-Identifier: GPL-2.0
/* Taking the same counters on every CPU, and keeping them through power-down and hotplug. */

#include <linux/cpu.h>
#include <linux/cpu_pm.h>
#include <linux/smp.h>

#include "borrow.h"
#include "cpu.h"
#include "loan.h"
#include "stock.h"

/* Changed with CPU hotplug held off. */
static unsigned long borrowed;
static enum cpuhp_state hotplug_state;	/* zero while the notifiers are not registered */
static struct cpumask lacking;		/* CPUs that fell short at their last take */

/* Registered after the driver's notifier, so it runs after that one has reset the PMU. */
static int on_power_change(struct notifier_block *block, unsigned long action, void *unused)
{
	struct armpmu_cpu *cpu = this_cpu_ptr(&armpmu_cpus);

	if (action == CPU_PM_ENTER)
		armpmu_cpu_fall_asleep(cpu, ARMPMU_ASLEEP_POWER);
	else if (action == CPU_PM_EXIT || action == CPU_PM_ENTER_FAILED)
		armpmu_cpu_wake_up(cpu, ARMPMU_ASLEEP_POWER);
	return NOTIFY_OK;
}

static struct notifier_block power_notifier = { .notifier_call = on_power_change };

static void take_here(void *unused)
{
	struct armpmu_cpu *cpu = this_cpu_ptr(&armpmu_cpus);
	unsigned int cpu_id = smp_processor_id();

	if (!armpmu_loan_take(borrowed)) {
		cpumask_set_cpu(cpu_id, &lacking);
		return;
	}
	cpumask_clear_cpu(cpu_id, &lacking);
	cpu->core_type = armpmu_stock_core_type(cpu_id);
	cpu->wide = armpmu_cores[cpu->core_type].version >= ARMPMU_V3P5;
	armpmu_cpu_wake_up(cpu, ARMPMU_ASLEEP_OFFLINE);
}

/* After take_here(): moves any stock events that were in its way. */
static int take_the_rest(unsigned int cpu)
{
	int err;

	if (!cpumask_test_cpu(cpu, &lacking))
		return 0;
	if (armpmu_stock_core_type(cpu) < 0) {
		pr_err_ratelimited("CPU %u is of a core type that was offline at load: close all counters, bring it online and reload\n",
				   cpu);
		return -ENODEV;
	}
	err = armpmu_loan_evict(cpu);
	if (err)
		return err;
	smp_call_function_single(cpu, take_here, NULL, true);
	return cpumask_test_cpu(cpu, &lacking) ? -EBUSY : 0;
}

/* A CPU without the counters must stay offline, since any reader could land on it. */
static int on_cpu_up(unsigned int cpu)
{
	if (!borrowed)
		return 0;
	smp_call_function_single(cpu, take_here, NULL, true);
	return take_the_rest(cpu);
}

static int on_cpu_down(unsigned int cpu)
{
	local_irq_disable();
	armpmu_cpu_fall_asleep(this_cpu_ptr(&armpmu_cpus), ARMPMU_ASLEEP_OFFLINE);
	local_irq_enable();
	return 0;
}

static int add_notifiers(void)
{
	unsigned int cpu;
	int state, err;

	for_each_possible_cpu(cpu)
		per_cpu(armpmu_cpus, cpu).asleep = ARMPMU_ASLEEP_OFFLINE;
	state = cpuhp_setup_state_nocalls_cpuslocked(CPUHP_AP_ONLINE_DYN, "perf/armpmu:online",
						     on_cpu_up, on_cpu_down);
	if (state < 0)
		return state;
	err = cpu_pm_register_notifier(&power_notifier);
	if (err)
		cpuhp_remove_state_nocalls_cpuslocked(state);
	else
		hotplug_state = state;
	return err;
}

/* Not part of giving the counters back, because it waits for a grace period. */
void armpmu_borrow_unhook_if_unused(void)
{
	if (borrowed || !hotplug_state)
		return;
	cpu_pm_unregister_notifier(&power_notifier);
	cpuhp_remove_state_nocalls_cpuslocked(hotplug_state);
	hotplug_state = 0;
}

struct visit {
	void (*fn)(unsigned int cpu, const struct visit *visit);
	unsigned long counters;
	u32 type;
	int users;
};

static void visit_here(void *arg)
{
	const struct visit *visit = arg;

	visit->fn(smp_processor_id(), visit);
}

/* An offline CPU is asleep, so nothing done on its behalf touches a register. */
static void visit_all_cpus(struct visit *visit)
{
	unsigned int cpu;

	on_each_cpu(visit_here, visit, true);
	for_each_possible_cpu(cpu)
		if (!cpu_online(cpu))
			visit->fn(cpu, visit);
}

static void add_users_on(unsigned int cpu_id, const struct visit *visit)
{
	struct armpmu_cpu *cpu = per_cpu_ptr(&armpmu_cpus, cpu_id);
	unsigned int counter = __ffs(visit->counters);

	atomic_add(visit->users, &cpu->users[counter]);
	if (visit->users > 0)
		armpmu_cpu_start(cpu, counter, visit->type);
}

/* Keeps a borrowed counter running on every CPU, or with negative @users ceases to. */
void armpmu_borrow_add_users(unsigned int counter, u32 type, int users)
{
	struct visit visit = { add_users_on, BIT(counter), type, users };

	visit_all_cpus(&visit);
}

static void set_kernel_counter_on(unsigned int cpu_id, const struct visit *visit)
{
	armpmu_cpu_set_kernel_counter(per_cpu_ptr(&armpmu_cpus, cpu_id), ffs(visit->counters) - 1);
}

/* Tells every CPU which running counter has its kernel cycles: @counters has that one, or none. */
void armpmu_borrow_set_kernel_counter(unsigned long counters)
{
	struct visit visit = { set_kernel_counter_on, counters };

	visit_all_cpus(&visit);
}

static void give_back_on(unsigned int cpu_id, const struct visit *visit)
{
	struct armpmu_cpu *cpu = per_cpu_ptr(&armpmu_cpus, cpu_id);
	unsigned int counter;

	for_each_set_bit(counter, &visit->counters, ARMPMU_NR_SLOTS)
		armpmu_cpu_forget(cpu, counter);
	armpmu_loan_give(cpu_id, visit->counters);
	if (cpu_online(cpu_id))
		armpmu_stock_restart();
}

static void keep_only(unsigned long counters)
{
	struct visit visit = { give_back_on, borrowed & ~counters };

	if (!visit.counters)
		return;
	visit_all_cpus(&visit);
	borrowed &= counters;
	if (!borrowed)
		armpmu_loan_unhook();
}

/* Holds just these counters, on all CPUs. Only taking more can fail. */
int armpmu_borrow(unsigned long counters)
{
	unsigned long before;
	unsigned int cpu;
	int err;

	keep_only(counters);
	before = borrowed;
	if (counters == before)
		return 0;

	err = hotplug_state ? 0 : add_notifiers();
	if (err)
		return err;
	armpmu_loan_hook();
	borrowed = counters;
	on_each_cpu(take_here, NULL, true);
	for_each_online_cpu(cpu) {
		err = take_the_rest(cpu);
		if (err) {
			keep_only(before);
			return err;
		}
	}
	return 0;
}

unsigned long armpmu_borrowed(void)
{
	return borrowed;
}
