// SPDX-License-Identifier: GPL-2.0
/*
 * Raw threads, which execute "mrs pmccntr_el0" themselves. A grant is shared by the thread
 * that asked for it and all its descendants. Each sees one of three things:
 *
 *	                sets or resets the counter            stops it
 *	ARMPMU_RAW_CPU ---------------------------> _OWN <----------------> _SHUT
 *	the CPU's count                        its own count     starts it     reads trap
 *
 * A thread's own count is written to the real register at each switch in. Between its turns
 * it waits in a shadow, which a thread gets when it first needs one. With HWTELL_PMU_RAW_THREAD
 * a thread that has none yet is shut out, so that its first read traps and fetches one.
 */

#include <linux/hashtable.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/smp.h>
#include <asm/virt.h>

#include "pool.h"
#include "raw.h"
#include "thread.h"

/* Grants that also cover the threads that their process already had. Read under RCU. */
static DEFINE_HASHTABLE(processes, 6);
static DEFINE_RAW_SPINLOCK(processes_lock);

/* With preemption off. */
static struct armpmu_thread *grant_of_process(void)
{
	struct armpmu_thread *grant;

	hash_for_each_possible_rcu(processes, grant, by_process, (unsigned long)current->signal,
				   rcu_read_lock_sched_held())
		if (grant->process == current->signal)
			return grant;
	return NULL;
}

static struct armpmu_thread *linked_grant(const struct armpmu_cpu *cpu)
{
	return cpu->raw ? container_of(cpu->raw, struct armpmu_thread, reader) : NULL;
}

static noinline void enter_slowly(struct armpmu_cpu *cpu, struct armpmu_thread *grant)
{
	const struct armpmu_controls *controls = cpu->shadow ? &cpu->shadow->controls : NULL;

	if (controls && controls->own)
		cpu->raw_view = armpmu_controls_count(controls) ? ARMPMU_RAW_OWN : ARMPMU_RAW_SHUT;
	else if (grant->flags & HWTELL_PMU_RAW_THREAD || grant_of_process())
		cpu->raw_view = ARMPMU_RAW_SHUT;
	else
		cpu->raw_view = ARMPMU_RAW_CPU;
	if (cpu->raw_view == ARMPMU_RAW_SHUT)
		return;

	armpmu_cpu_load_raw(cpu, grant->reader.set, cpu->reader ? cpu->reader->access : 0);
	if (controls && controls->own)
		armpmu_cpu_show_own(cpu, controls->cycles);
	armpmu_add_access(cpu, ARMPMU_EL0_CYCLES);
}

/* The last of the task's notifiers, so its reader and its shadow are in place. */
static void raw_sched_in(struct preempt_notifier *notifier, int cpu_id)
{
	struct armpmu_thread *grant = armpmu_thread_of(notifier);
	struct armpmu_cpu *cpu = this_cpu_ptr(&armpmu_cpus);
	const struct armpmu_window *window = &cpu->window[ARMPMU_CYCLES];
	unsigned long flags = armpmu_mask_all();
	const struct armpmu_shadow *shadow = cpu->shadow;

	cpu->raw = &grant->reader;
	if (likely(shadow && shadow->controls.own && armpmu_controls_count(&shadow->controls) &&
		   !cpu->reader && window->mask &&
		   window->type == grant->reader.set->type[ARMPMU_CYCLES])) {
		cpu->raw_view = ARMPMU_RAW_OWN;
		armpmu_cpu_write_cycles(cpu, shadow->controls.cycles);
		armpmu_add_access(cpu, ARMPMU_EL0_CYCLES);
		armpmu_unmask_all(flags);
		return;
	}
	cpu->raw_view = ARMPMU_RAW_SHUT;
	armpmu_unmask_all(flags);

	local_irq_save(flags);
	enter_slowly(cpu, grant);
	local_irq_restore(flags);
}

static __always_inline void save_cycles(struct armpmu_cpu *cpu)
{
	if (cpu->shadow && cpu->raw_view != ARMPMU_RAW_SHUT)
		cpu->shadow->controls.cycles = armpmu_cpu_cycles(cpu);
}

static void raw_sched_out(struct preempt_notifier *notifier, struct task_struct *next)
{
	struct armpmu_cpu *cpu = this_cpu_ptr(&armpmu_cpus);

	save_cycles(cpu);
	cpu->raw = NULL;
	cpu->shadow = NULL;
	armpmu_close_access(cpu);
	if (unlikely(current->flags & PF_EXITING))
		armpmu_thread_unlink(armpmu_thread_of(notifier));
}

static struct preempt_ops raw_ops = {
	.sched_in = raw_sched_in,
	.sched_out = raw_sched_out,
};

/* The counters that @notifier stands for, if it is a grant's. */
unsigned long armpmu_raw_needs(const struct preempt_notifier *notifier)
{
	return notifier->ops == &raw_ops ? BIT(ARMPMU_CYCLES) : 0;
}

static void shadow_sched_in(struct preempt_notifier *notifier, int cpu_id)
{
	__this_cpu_write(armpmu_cpus.shadow, container_of(notifier, struct armpmu_shadow, notifier));
}

static void shadow_sched_out(struct preempt_notifier *notifier, struct task_struct *next)
{
}

static struct preempt_ops shadow_ops = {
	.sched_in = shadow_sched_in,
	.sched_out = shadow_sched_out,
};

/* After save_cycles() and a change to the running task's grant or shadow. */
static void enter_again(struct armpmu_cpu *cpu)
{
	enter_slowly(cpu, linked_grant(cpu));
	if (cpu->raw_view == ARMPMU_RAW_SHUT && cpu->access & ARMPMU_EL0_CYCLES)
		armpmu_cpu_reduce_access(cpu);
}

static void reset_shadow(struct armpmu_shadow *shadow, const struct armpmu_thread *grant)
{
	armpmu_controls_reset(&shadow->controls, grant->flags & HWTELL_PMU_RAW_THREAD,
			      armpmu_type_counts_kernel(grant->reader.set->type[ARMPMU_CYCLES]));
	shadow->refused_pc = 0;
	shadow->named = 0;
}

static void link_shadow(struct armpmu_shadow *shadow, const struct armpmu_thread *grant,
			struct task_struct *task)
{
	reset_shadow(shadow, grant);
	preempt_notifier_init(&shadow->notifier, &shadow_ops);
	hlist_add_head(&shadow->notifier.link, &task->preempt_notifiers);
}

static void drop_shadow(struct armpmu_cpu *cpu)
{
	struct armpmu_shadow *shadow = cpu->shadow;

	if (!shadow)
		return;
	cpu->shadow = NULL;
	hlist_del(&shadow->notifier.link);
	kfree_rcu(shadow, rcu);
}

/* Gives the running task @grant in place of any other. A thread's own count goes on. */
static void take_grant(struct armpmu_cpu *cpu, struct armpmu_thread *grant)
{
	struct armpmu_thread *old = linked_grant(cpu);

	if (old == grant)
		return;
	save_cycles(cpu);
	if (!(grant->flags & HWTELL_PMU_RAW_THREAD))
		drop_shadow(cpu);
	else if (cpu->shadow && !cpu->shadow->controls.own)
		reset_shadow(cpu->shadow, grant);
	if (old)
		armpmu_thread_unlink(old);
	armpmu_thread_link(grant, current);
	cpu->raw = &grant->reader;
	enter_again(cpu);
}

/* Under the lock, the process's grant cannot lose its last holder. */
static void join_process(struct armpmu_cpu *cpu)
{
	struct armpmu_thread *grant;

	raw_spin_lock(&processes_lock);
	grant = grant_of_process();
	if (grant)
		take_grant(cpu, grant);
	raw_spin_unlock(&processes_lock);
}

/* With interrupts masked. @grant may be NULL. */
static void set_process_grant(struct armpmu_thread *grant)
{
	struct armpmu_thread *old;

	raw_spin_lock(&processes_lock);
	old = grant_of_process();
	if (grant) {
		armpmu_thread_hold(grant);
		grant->process = current->signal;
		hash_add_rcu(processes, &grant->by_process, (unsigned long)current->signal);
	}
	if (old) {
		hash_del_rcu(&old->by_process);
		armpmu_thread_release(old);
	}
	raw_spin_unlock(&processes_lock);
}

/* With preemption off. */
bool armpmu_raw_is_served(void)
{
	const struct armpmu_thread *grant = linked_grant(this_cpu_ptr(&armpmu_cpus));

	return (grant && grant->flags) || grant_of_process();
}

/* The shadow of a thread that armpmu_raw_is_served(), or NULL for lack of memory. */
struct armpmu_shadow *armpmu_raw_shadow(void)
{
	struct armpmu_shadow *shadow = this_cpu_read(armpmu_cpus.shadow);
	struct armpmu_cpu *cpu;

	shadow = shadow ?: kmalloc(sizeof(*shadow), GFP_KERNEL_ACCOUNT);
	if (!shadow)
		return NULL;

	local_irq_disable();
	cpu = this_cpu_ptr(&armpmu_cpus);
	join_process(cpu);
	if (!cpu->shadow) {
		link_shadow(shadow, linked_grant(cpu), current);
		cpu->shadow = shadow;
		enter_again(cpu);
	}
	local_irq_enable();
	return shadow;
}

/* For a thread that is about to be let at the cycle counter, after which no read would trap. */
int armpmu_raw_claim_own(void)
{
	bool served;

	preempt_disable();
	served = armpmu_raw_is_served();
	preempt_enable();
	return served && !armpmu_raw_shadow() ? -ENOMEM : 0;
}

/* Executes a trapped instruction for a thread that has a shadow, if it is one that is served. */
bool armpmu_raw_serve(u32 insn, u64 *operand)
{
	struct armpmu_cpu *cpu;
	bool served;

	local_irq_disable();
	cpu = this_cpu_ptr(&armpmu_cpus);
	save_cycles(cpu);
	served = armpmu_controls_serve(&cpu->shadow->controls, insn, operand);
	enter_again(cpu);
	local_irq_enable();
	return served;
}

/* A thread of @process that is looking at the CPU's count must now ask for its own. */
static void shut_out_sibling(void *process)
{
	struct armpmu_cpu *cpu = this_cpu_ptr(&armpmu_cpus);

	if (current->signal == process && cpu->raw && cpu->raw_view == ARMPMU_RAW_CPU)
		enter_again(cpu);
}

static struct armpmu_thread *new_grant(unsigned int modes, unsigned int flags)
{
	u32 fit, type = armpmu_event_type(HWTELL_PMU_CPU_CYCLES, modes, is_kernel_in_hyp_mode());
	struct armpmu_thread *grant = armpmu_thread_alloc(&raw_ops);
	bool needs_clock = modes & HWTELL_PMU_KERNEL && !(flags & HWTELL_PMU_RAW_THREAD);
	int err;

	if (!grant)
		return ERR_PTR(-ENOMEM);
	grant->flags = flags;
	err = needs_clock ? armpmu_pool_get_clock() : 0;
	grant->holds_clock = needs_clock && !err;
	err = err ?: armpmu_thread_prepare(grant, &type, 1, true, &fit);
	if (!err)
		return grant;
	armpmu_thread_put(grant);
	return ERR_PTR(err);
}

int armpmu_raw_start(unsigned int modes, unsigned int flags)
{
	struct armpmu_thread *grant = new_grant(modes, flags);

	if (IS_ERR(grant))
		return PTR_ERR(grant);
	local_irq_disable();
	take_grant(this_cpu_ptr(&armpmu_cpus), grant);
	if (flags & HWTELL_PMU_RAW_THREAD)
		set_process_grant(grant);
	local_irq_enable();

	/* Or a caller that keeps the worker off its CPU could pile up replaced grants. */
	armpmu_thread_reap();
	if (!(flags & HWTELL_PMU_RAW_THREAD))
		return 0;
	on_each_cpu(shut_out_sibling, current->signal, true);
	return armpmu_raw_claim_own();
}

void armpmu_raw_inherit(struct task_struct *child)
{
	struct armpmu_shadow *shadow;
	struct armpmu_thread *grant;
	unsigned long flags;

	local_irq_save(flags);
	if (grant_of_process())
		join_process(this_cpu_ptr(&armpmu_cpus));
	grant = linked_grant(this_cpu_ptr(&armpmu_cpus));
	local_irq_restore(flags);
	if (!grant)
		return;
	armpmu_thread_link(grant, child);

	/* Where the hook can allocate, a thread's own count starts with the thread. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT) || !(grant->flags & HWTELL_PMU_RAW_THREAD))
		return;
	shadow = kmalloc(sizeof(*shadow), GFP_NOWAIT | __GFP_ACCOUNT | __GFP_NOWARN);
	if (shadow)
		link_shadow(shadow, grant, child);
}

/* The process has just this thread now, which takes its grant over. */
void armpmu_raw_executed(bool privileged)
{
	struct armpmu_cpu *cpu;
	unsigned long flags;

	local_irq_save(flags);
	cpu = this_cpu_ptr(&armpmu_cpus);
	if (grant_of_process()) {
		join_process(cpu);
		set_process_grant(NULL);
	}
	if (cpu->raw && privileged) {
		drop_shadow(cpu);
		armpmu_thread_end_current(cpu, &cpu->raw);
	} else if (cpu->shadow) {
		reset_shadow(cpu->shadow, linked_grant(cpu));
		enter_again(cpu);
	}
	local_irq_restore(flags);
}

/* The thread's grant stays until its last switch, where nothing can be freed. */
void armpmu_raw_exiting(void)
{
	unsigned long flags;

	local_irq_save(flags);
	drop_shadow(this_cpu_ptr(&armpmu_cpus));
	if (!atomic_read(&current->signal->live) && grant_of_process())
		set_process_grant(NULL);
	local_irq_restore(flags);
}
