// SPDX-License-Identifier: GPL-2.0
/* Connects the module to the scheduler, signals, debug traps, KVM and perf. */
#include <linux/binfmts.h>
#include <linux/kdebug.h>
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <hwtell/kernel/tracepoint.h>

#include "cpu.h"
#include "death.h"
#include "hooks.h"
#include "roster.h"

static void on_fork(void *data, struct task_struct *parent, struct task_struct *child)
{
	lbr_thread_fork(child);
}

static void on_exec(void *data, struct task_struct *task, pid_t old_pid, struct linux_binprm *bprm)
{
	unsigned long flags;

	lbr_thread_exec(bprm->secureexec);
	local_irq_save(flags);
	lbr_cpu_exec();
	local_irq_restore(flags);
}

static void on_exit(SCHED_PROCESS_EXIT_PROTO)
{
	lbr_thread_exit();
}

static void on_signal(void *data, int signo, struct kernel_siginfo *info, struct k_sigaction *action)
{
	struct lbr_death death;

	if (lbr_death_examine(signo, info, action, &death))
		lbr_roster_report(&death);
}

/* KVM loads the guest's FPU once for each KVM_RUN, before it first enters the guest. */
static void on_kvm_fpu(void *data, int load)
{
	unsigned long flags;

	local_irq_save(flags);
	if (load)
		lbr_cpu_enter_guest();
	local_irq_restore(flags);
}

struct hook {
	const char *name;
	void *probe;
	struct tracepoint *tracepoint;	/* NULL unless it is hooked */
};

static struct hook hooks[] = {
	{ "sched_switch", lbr_cpu_switch },
	{ "sched_process_fork", on_fork },
	{ "sched_process_exec", on_exec },
	{ "sched_process_exit", on_exit },
	{ "signal_deliver", on_signal },
};

/* In a module that comes and goes, unless KVM is built in. */
static struct hook kvm_hook = { "kvm_fpu", on_kvm_fpu };

static int hook(struct hook *hook, struct tracepoint *tracepoint)
{
	int err = tracepoint ? tracepoint_probe_register(tracepoint, hook->probe, NULL) :
			       -EOPNOTSUPP;

	if (!err)
		hook->tracepoint = tracepoint;
	return err;
}

static void unhook(struct hook *hook)
{
	if (hook->tracepoint)
		tracepoint_probe_unregister(hook->tracepoint, hook->probe, NULL);
	hook->tracepoint = NULL;
}

/* Also told of each module that is there when it is registered, and when it is unregistered. */
static int on_module(struct notifier_block *block, unsigned long state, void *data)
{
	struct module *module = ((struct tp_module *)data)->mod;

	for (unsigned int i = 0; i < module->num_tracepoints; i++) {
		struct tracepoint *tracepoint = tracepoint_ptr_deref(&module->tracepoints_ptrs[i]);

		if (strcmp(tracepoint->name, kvm_hook.name) != 0)
			continue;
		if (state == MODULE_STATE_GOING)
			unhook(&kvm_hook);
		else if (hook(&kvm_hook, tracepoint))
			pr_warn("cannot hook KVM; a vCPU thread's history may show its guest\n");
	}
	return NOTIFY_DONE;
}

static struct notifier_block module_block = { .notifier_call = on_module };

static int on_die(struct notifier_block *block, unsigned long event, void *data)
{
	struct die_args *args = data;

	/* A #DB in the kernel is like an NMI, and is left to the periodic check. */
	if (event == DIE_DEBUG && user_mode(args->regs))
		lbr_cpu_debug_trap();
	return NOTIFY_DONE;
}

/* Ahead of the breakpoints' notifier, which ends the chain. */
static struct notifier_block die_block = { .notifier_call = on_die, .priority = INT_MAX };

/* perf adds an event with interrupts off. */
static int on_perf_add(struct kprobe *kprobe, struct pt_regs *regs)
{
	lbr_cpu_yield_to_perf();
	return 0;
}

static struct kprobe perf_probe;

/*
 * perf clears the ring for a new event and at a context switch, but not for an
 * event that is enabled again, whose first sample would then show its owner what
 * we recorded of other tasks.
 */
static int hook_perf(void)
{
	int err;

	perf_probe = (struct kprobe){
		.symbol_name = lbr_hw.about.hardware == LBR_HW_AMD_V2 ? "amd_pmu_lbr_add" :
									"intel_pmu_lbr_add",
		.pre_handler = on_perf_add,
	};
	err = register_kprobe(&perf_probe);
	return err && err != -ENOMEM ? -EOPNOTSUPP : err;
}

static struct perf_event *exclusion;

/*
 * Intel's LBR cannot run beside BTS, nor on many CPUs beside PT. perf enforces
 * that for as long as a branch event exists, even one that is never enabled.
 */
static int exclude_other_tracers(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.disabled = 1,
		.exclude_guest = 1,
		.sample_type = PERF_SAMPLE_BRANCH_STACK,
		.branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY,
	};
	struct perf_event *event;

	if (lbr_hw.about.hardware == LBR_HW_AMD_V2)
		return 0;
	event = perf_event_create_kernel_counter(&attr, cpumask_first(cpu_online_mask), NULL, NULL,
						 NULL);
	if (!IS_ERR(event))
		exclusion = event;
	else if (PTR_ERR(event) == -EBUSY)
		return -EADDRINUSE;
	else if (PTR_ERR(event) == -ENOMEM)
		return -ENOMEM;
	/* Any other failure means that perf does not drive this LBR, and so excludes nothing. */
	return 0;
}

static void allow_other_tracers(void)
{
	if (exclusion)
		perf_event_release_kernel(exclusion);
	exclusion = NULL;
}

static void unhook_all(void)
{
	unhook(&kvm_hook);
	for (int i = ARRAY_SIZE(hooks) - 1; i >= 0; i--)
		unhook(&hooks[i]);
	tracepoint_synchronize_unregister();
	synchronize_rcu();
}

int lbr_hooks_start(void)
{
	int err = exclude_other_tracers();

	if (err)
		return err;
	err = hook_perf();
	if (err)
		goto allow;
	err = lbr_cpus_start();
	if (err)
		goto unhook_perf;
	for (unsigned int i = 0; i < ARRAY_SIZE(hooks) && !err; i++)
		err = hook(&hooks[i], hwtell_find_tracepoint(hooks[i].name));
	if (!err && IS_BUILTIN(CONFIG_KVM))
		err = hook(&kvm_hook, hwtell_find_tracepoint(kvm_hook.name));
	if (err)
		goto unhook;
	err = register_die_notifier(&die_block);
	if (err)
		goto unhook;
	err = register_tracepoint_module_notifier(&module_block);
	if (err)
		goto unregister;
	return 0;

unregister:
	unregister_die_notifier(&die_block);
unhook:
	unhook_all();
	lbr_cpus_stop();
unhook_perf:
	unregister_kprobe(&perf_probe);
allow:
	allow_other_tracers();
	return err;
}

void lbr_hooks_stop(void)
{
	unregister_tracepoint_module_notifier(&module_block);
	unregister_die_notifier(&die_block);
	unhook_all();
	lbr_cpus_stop();
	unregister_kprobe(&perf_probe);
	allow_other_tracers();
}
