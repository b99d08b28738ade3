// SPDX-License-Identifier: GPL-2.0
/*
 * The probes that readers and raw threads need: on fork, exec and exit, on SIGILL, and wherever
 * the kernel closes user access behind their backs. Each is in place only while a thread needs it.
 */

#include <linux/binfmts.h>
#include <linux/kprobes.h>
#include <linux/mutex.h>
#include <linux/sched.h>
#include <linux/smp.h>
#include <linux/workqueue.h>
#include <asm/virt.h>
#include <hwtell/kernel/tracepoint.h>

#include "cpu.h"
#include "hooks.h"

static const struct armpmu_task_hooks *task_hooks;

static void on_fork(void *unused, struct task_struct *parent, struct task_struct *child)
{
	task_hooks->forked(child);
}

static void on_exec(void *unused, struct task_struct *task, pid_t old_pid,
		    struct linux_binprm *bprm)
{
	task_hooks->executed(bprm->secureexec);
}

static void on_exit(SCHED_PROCESS_EXIT_PROTO)
{
	task_hooks->exiting();
}

/*
 * The trap handlers themselves cannot be probed on Linux 6.1, but all of them end here.
 * At the function's first instruction, another can take its place and return to its caller.
 */
static int on_fault_signal(struct kprobe *probe, struct pt_regs *regs)
{
	int signal = regs_get_kernel_argument(regs, 0), code = regs_get_kernel_argument(regs, 1);
	armpmu_trap_t instead;

	if (signal != SIGILL || code != ILL_ILLOPC)
		return 0;
	instead = task_hooks->trapped();
	if (instead)
		instruction_pointer_set(regs, (unsigned long)instead);
	return !!instead;
}

static void reopen_access(void)
{
	unsigned long daif = armpmu_mask_all();
	u32 access = raw_cpu_read(armpmu_cpus.access);

	if (access && access & ~read_sysreg(pmuserenr_el0))
		armpmu_open_access(access);
	armpmu_unmask_all(daif);
}

/* Writing 0 to kernel.perf_user_access clears PMUSERENR_EL0 by a cross call. */
static void on_cross_call(void *unused, smp_call_func_t func, call_single_data_t *csd)
{
	reopen_access();
}

static int on_access_cleared(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	reopen_access();
	return 0;
}

/* KVM has just put back the value that it found when it last loaded the vCPU. */
static void on_kvm_exit(void *unused, u32 reason, int err)
{
	struct armpmu_cpu *cpu;
	unsigned long flags;

	local_irq_save(flags);
	cpu = this_cpu_ptr(&armpmu_cpus);
	/* A reader may have been ended since, and then only its notifier is left. */
	if (!hlist_empty(&current->preempt_notifiers) && read_sysreg(pmuserenr_el0) & ~cpu->access)
		armpmu_cpu_reduce_access(cpu);
	reopen_access();
	local_irq_restore(flags);
}

enum { HOOK_FORK, HOOK_EXEC, HOOK_CROSS_CALL, HOOK_KVM, HOOK_EXIT, NR_HOOKS };

static struct hook {
	const char *name;
	void *probe;
	struct tracepoint *tracepoint;	/* NULL if not used on this kernel */
	bool registered;
} hooks[NR_HOOKS] = {
	[HOOK_FORK] = { "sched_process_fork", on_fork },
	[HOOK_EXEC] = { "sched_process_exec", on_exec },
	[HOOK_CROSS_CALL] = { "csd_function_exit", on_cross_call },
	[HOOK_KVM] = { "kvm_userspace_exit", on_kvm_exit },
	[HOOK_EXIT] = { "sched_process_exit", on_exit },
};

/* For a kernel with no tracepoint for cross calls. Arming it stops the machine for a moment. */
static struct kretprobe clearing_probe;

static struct kprobe signal_probe;

/* Guards the registrations, and the rise of the counts from zero. */
static DEFINE_MUTEX(hooks_mutex);
static atomic_t nr_users, nr_trap_users;
static bool switches_hooked, signals_hooked;

static int probe_clearing(void)
{
	if (hooks[HOOK_CROSS_CALL].tracepoint)
		return 0;
	clearing_probe = (struct kretprobe){
		.kp.symbol_name = "armv8pmu_disable_user_access_ipi",
		.handler = on_access_cleared,
	};
	return register_kretprobe(&clearing_probe);
}

static void unprobe_clearing(void)
{
	if (!hooks[HOOK_CROSS_CALL].tracepoint)
		unregister_kretprobe(&clearing_probe);
}

static int probe_signals(void)
{
	int err;

	signal_probe = (struct kprobe){
		.symbol_name = "force_sig_fault",
		.pre_handler = on_fault_signal,
	};
	err = register_kprobe(&signal_probe);
	return err && err != -ENOMEM ? -EOPNOTSUPP : err;
}

static bool is_needed(const struct hook *hook)
{
	return hook->tracepoint &&
	       atomic_read(hook == &hooks[HOOK_EXIT] ? &nr_trap_users : &nr_users);
}

/* Adds what is missing. What it leaves after a failure goes with the rest. */
static int hook_all(void)
{
	struct hook *hook;
	int err;

	if (!switches_hooked) {
		err = probe_clearing();
		if (err)
			return err;
		preempt_notifier_inc();
		switches_hooked = true;
	}
	if (!signals_hooked && atomic_read(&nr_trap_users)) {
		err = probe_signals();
		if (err)
			return err;
		signals_hooked = true;
	}
	for (hook = hooks; hook < hooks + NR_HOOKS; hook++) {
		if (hook->registered || !is_needed(hook))
			continue;
		err = tracepoint_probe_register(hook->tracepoint, hook->probe, NULL);
		if (err)
			return err;
		hook->registered = true;
	}
	return 0;
}

static void unhook_if_unused(struct work_struct *work)
{
	struct hook *hook;

	mutex_lock(&hooks_mutex);
	for (hook = hooks; hook < hooks + NR_HOOKS; hook++) {
		if (!hook->registered || is_needed(hook))
			continue;
		tracepoint_probe_unregister(hook->tracepoint, hook->probe, NULL);
		hook->registered = false;
	}
	if (signals_hooked && !atomic_read(&nr_trap_users)) {
		unregister_kprobe(&signal_probe);
		signals_hooked = false;
	}
	if (switches_hooked && !atomic_read(&nr_users)) {
		preempt_notifier_dec();
		unprobe_clearing();
		switches_hooked = false;
	}
	mutex_unlock(&hooks_mutex);
}

/*
 * A tracepoint cannot be probed again for a grace period anyway. Waiting for that one first
 * spares a program that opens and closes in a loop from patching the kernel each time.
 */
static struct rcu_work unhook_work;

int armpmu_hooks_get(bool traps)
{
	int err;

	mutex_lock(&hooks_mutex);
	atomic_inc(&nr_users);
	atomic_add(traps, &nr_trap_users);
	err = hook_all();
	mutex_unlock(&hooks_mutex);
	if (err)
		armpmu_hooks_put(traps);
	return err;
}

void armpmu_hooks_put(bool traps)
{
	bool last_of_traps = traps && atomic_dec_and_test(&nr_trap_users);

	if (atomic_dec_and_test(&nr_users) || last_of_traps)
		queue_rcu_work(system_power_efficient_wq, &unhook_work);
}

/* Returns why the module cannot work here, an ERR_PTR(), or NULL. It leaves nothing to undo. */
const char *armpmu_hooks_init(const struct armpmu_task_hooks *callbacks)
{
	struct hook *hook;
	int err;

	task_hooks = callbacks;
	INIT_RCU_WORK(&unhook_work, unhook_if_unused);
	for (hook = hooks; hook < hooks + NR_HOOKS; hook++)
		hook->tracepoint = hwtell_find_tracepoint(hook->name);
	if (!hooks[HOOK_FORK].tracepoint || !hooks[HOOK_EXEC].tracepoint ||
	    !hooks[HOOK_EXIT].tracepoint)
		return "the kernel lacks the fork, exec or exit tracepoint; use a kernel with CONFIG_FTRACE";
	/* From EL1, KVM switches the register around each entry, with interrupts masked. */
	if (!is_kernel_in_hyp_mode())
		hooks[HOOK_KVM].tracepoint = NULL;

	err = probe_clearing();
	if (err == -ENOMEM)
		return ERR_PTR(err);
	if (err)
		return "changes to kernel.perf_user_access cannot be followed; use a kernel with CONFIG_KRETPROBES";
	unprobe_clearing();
	return NULL;
}

void armpmu_hooks_exit(void)
{
	flush_rcu_work(&unhook_work);
	tracepoint_synchronize_unregister();
}
