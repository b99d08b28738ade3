// SPDX-License-Identifier: GPL-2.0
/* Connects the module to the scheduler, signals, debug traps, KVM and perf. */
#include <linux/binfmts.h>
#include <linux/kdebug.h>
#include <linux/module.h>
#include <hwtell/kernel/tracepoint.h>

#include "cpu.h"
#include "death.h"
#include "hooks.h"
#include "hotplug.h"
#include "perf.h"
#include "roster.h"
#include "tracing.h"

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
	int err = lbr_perf_start();

	if (err)
		return err;
	err = lbr_cpus_start();
	if (err)
		goto stop_perf;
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
stop_perf:
	lbr_perf_stop();
	return err;
}

void lbr_hooks_stop(void)
{
	unregister_tracepoint_module_notifier(&module_block);
	unregister_die_notifier(&die_block);
	unhook_all();
	lbr_cpus_stop();
	lbr_kprobes_stop_checking();
	lbr_perf_stop();
}
