// SPDX-License-Identifier: GPL-2.0
/* Starts and ends the work on each CPU: with the first and last session, at hotplug and at reboot. */
#include <linux/cpuhotplug.h>
#include <linux/reboot.h>
#include <linux/smp.h>

#include "cpu.h"
#include "hotplug.h"

/* How soon we have the ring back after perf, on a CPU that does not switch. */
#define CHECK_PERIOD_MS	10

static enum cpuhp_state hotplug_state;

static void check(struct timer_list *timer)
{
	unsigned long flags;

	local_irq_save(flags);
	lbr_cpu_update(NULL);
	local_irq_restore(flags);
	mod_timer(timer, jiffies + msecs_to_jiffies(CHECK_PERIOD_MS));
}

static int cpu_starting(unsigned int number)
{
	struct lbr_cpu *cpu = per_cpu_ptr(&lbr_cpu, number);

	WRITE_ONCE(cpu->online, true);
	/* Deferrable: it runs with the tick, and never wakes an idle or isolated CPU. */
	timer_setup(&cpu->timer, check, TIMER_PINNED | TIMER_DEFERRABLE);
	mod_timer(&cpu->timer, jiffies + 1);
	return 0;
}

static int cpu_stopping(unsigned int number)
{
	timer_delete_sync(&per_cpu(lbr_cpu, number).timer);
	local_irq_disable();
	lbr_cpu_retire(NULL);
	local_irq_enable();
	return 0;
}

/* kexec resets no register, and the next kernel would take a running ring for perf's. */
static int on_reboot(struct notifier_block *block, unsigned long event, void *data)
{
	on_each_cpu(lbr_cpu_retire, NULL, true);
	return NOTIFY_DONE;
}

static struct notifier_block reboot_block = { .notifier_call = on_reboot };

/* Before lbr_cpu_switch() is first called. */
int lbr_cpus_start(void)
{
	int state, err;

	lbr_cpus_reset();
	/* This switches tasks on every CPU, so perf tells us afresh of each vCPU's ring. */
	state = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "lbr:online", cpu_starting, cpu_stopping);
	if (state < 0)
		return state;
	hotplug_state = state;
	err = register_reboot_notifier(&reboot_block);
	if (err) {
		cpuhp_remove_state(hotplug_state);
		return err;
	}
	preempt_notifier_inc();
	return 0;
}

/* An RCU grace period after its last call, by when that switch has run its notifier too. */
void lbr_cpus_stop(void)
{
	preempt_notifier_dec();
	unregister_reboot_notifier(&reboot_block);
	cpuhp_remove_state(hotplug_state);
}
