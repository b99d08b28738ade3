// SPDX-License-Identifier: GPL-2.0
/*
 * Threads that may read counters from user mode: following them through context switches,
 * fork, exec and exit, and keeping their access open when others close it.
 *
 * Only a task itself can safely unlink its preempt notifier. So a reader that is ended from
 * elsewhere loses its counters at once, and its notifier at the task's next switch.
 */

#include <linux/binfmts.h>
#include <linux/kprobes.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/rculist.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/smp.h>
#include <linux/workqueue.h>
#include <asm/virt.h>
#include <hwtell/kernel/tracepoint.h>

#include "pool.h"
#include "stock.h"
#include "thread.h"

/* Threads that are linked, about to be, or not yet reaped. Hooks are held while any are. */
static atomic_t nr_threads;
static LLIST_HEAD(unlinked_threads);
static DEFINE_MUTEX(hooks_mutex);
static bool hooked;

static void reap_work_fn(struct work_struct *work)
{
	armpmu_thread_reap();
}

static DECLARE_WORK(reap_work, reap_work_fn);

/* Threads end under the runqueue lock, where not even work can be queued. */
static void reap_soon_fn(struct irq_work *work)
{
	schedule_work(&reap_work);
}

static DEFINE_IRQ_WORK(reap_soon, reap_soon_fn);

static struct armpmu_thread *thread_of(struct preempt_notifier *notifier)
{
	return container_of(notifier, struct armpmu_thread, notifier);
}

/* A forked child has not run yet, so its parent may do this for it. */
static void link_thread(struct armpmu_thread *thread, struct task_struct *task)
{
	__module_get(THIS_MODULE);
	hlist_add_head(&thread->notifier.link, &task->preempt_notifiers);
}

/* For the current task, with interrupts masked. */
static noinline void unlink_thread(struct armpmu_thread *thread)
{
	/* Keeps link.next, which the scheduler may be about to follow. */
	hlist_del_rcu(&thread->notifier.link);
	if (thread->reader.page)
		memset(thread->reader.page, 0, sizeof(*thread->reader.page));
	if (!xchg(&thread->ended, true))
		armpmu_pool_put_set(thread->reader.set);
	llist_add(&thread->unlinked, &unlinked_threads);
	irq_work_queue(&reap_soon);
	module_put(THIS_MODULE);
}

static __always_inline void enter(struct armpmu_cpu *cpu, struct armpmu_reader *reader)
{
	cpu->reader = reader;
	cpu->access |= reader->access;
	armpmu_open_access(reader->access);
	armpmu_reader_resume(reader);
}

/* Whatever the next task needs, perf or this module opens when it is switched in. */
static __always_inline void close_access(struct armpmu_cpu *cpu)
{
	WRITE_ONCE(cpu->access, 0);
	write_sysreg(0, pmuserenr_el0);
}

static noinline void load_and_enter(struct armpmu_thread *thread)
{
	struct armpmu_cpu *cpu;
	unsigned long flags;

	local_irq_save(flags);
	cpu = this_cpu_ptr(&armpmu_cpus);
	if (!READ_ONCE(thread->ended)) {
		armpmu_cpu_load_reader(cpu, &thread->reader);
		enter(cpu, &thread->reader);
	}
	local_irq_restore(flags);
}

static void reader_sched_in(struct preempt_notifier *notifier, int cpu_id)
{
	struct armpmu_thread *thread = thread_of(notifier);
	struct armpmu_cpu *cpu = this_cpu_ptr(&armpmu_cpus);
	unsigned long daif = armpmu_mask_all();

	if (unlikely(cpu->key != thread->reader.key || READ_ONCE(thread->ended))) {
		armpmu_unmask_all(daif);
		load_and_enter(thread);
		return;
	}
	enter(cpu, &thread->reader);
	armpmu_unmask_all(daif);
}

static void reader_sched_out(struct preempt_notifier *notifier, struct task_struct *next)
{
	struct armpmu_thread *thread = thread_of(notifier);
	struct armpmu_cpu *cpu = this_cpu_ptr(&armpmu_cpus);

	cpu->reader = NULL;
	close_access(cpu);
	if (unlikely(READ_ONCE(thread->ended) || current->flags & PF_EXITING))
		unlink_thread(thread);
	else
		armpmu_reader_pause(&thread->reader);
}

static void raw_sched_in(struct preempt_notifier *notifier, int cpu_id)
{
	struct armpmu_thread *thread = thread_of(notifier);
	struct armpmu_cpu *cpu;
	unsigned long flags;

	local_irq_save(flags);
	cpu = this_cpu_ptr(&armpmu_cpus);
	/* If the task's own reader is on the cycle counter, its modes stand. */
	if (!(cpu->access & ARMPMU_EL0_CYCLES))
		armpmu_cpu_load(cpu, thread->reader.set);
	cpu->raw = &thread->reader;
	cpu->access |= ARMPMU_EL0_CYCLES;
	armpmu_open_access(ARMPMU_EL0_CYCLES);
	local_irq_restore(flags);
}

static void raw_sched_out(struct preempt_notifier *notifier, struct task_struct *next)
{
	struct armpmu_cpu *cpu = this_cpu_ptr(&armpmu_cpus);

	cpu->raw = NULL;
	close_access(cpu);
	if (unlikely(current->flags & PF_EXITING))
		unlink_thread(thread_of(notifier));
}

static struct preempt_ops reader_ops = {
	.sched_in = reader_sched_in,
	.sched_out = reader_sched_out,
};

static struct preempt_ops raw_ops = {
	.sched_in = raw_sched_in,
	.sched_out = raw_sched_out,
};

static struct armpmu_thread *alloc_thread(struct preempt_ops *ops, gfp_t gfp)
{
	struct armpmu_thread *thread = kzalloc(sizeof(*thread), gfp | __GFP_ACCOUNT);

	if (thread) {
		preempt_notifier_init(&thread->notifier, ops);
		refcount_set(&thread->refs, 1);
	}
	return thread;
}

void armpmu_thread_put(struct armpmu_thread *thread)
{
	if (!refcount_dec_and_test(&thread->refs))
		return;
	free_page((unsigned long)thread->reader.page);
	kfree_rcu(thread, rcu);
}

/* Ends the current task's reader or raw grant, as @slot says. Interrupts are masked. */
static void end_current(struct armpmu_cpu *cpu, struct armpmu_reader **slot)
{
	struct armpmu_thread *thread = container_of(*slot, struct armpmu_thread, reader);

	*slot = NULL;
	armpmu_cpu_reduce_access(cpu);
	unlink_thread(thread);
}

static void on_fork(void *unused, struct task_struct *parent, struct task_struct *child)
{
	const struct armpmu_reader *raw = this_cpu_read(armpmu_cpus.raw);
	struct armpmu_thread *thread;

	if (!raw)
		return;
	thread = alloc_thread(&raw_ops, GFP_ATOMIC);
	if (!thread) {
		pr_warn_ratelimited("out of memory: task %d gets no raw counter\n", child->pid);
		return;
	}
	thread->reader.set = raw->set;
	armpmu_pool_hold_set(raw->set);
	atomic_inc(&nr_threads);
	link_thread(thread, child);
}

static void reopen_access(void)
{
	unsigned long daif = armpmu_mask_all();
	u32 access = raw_cpu_read(armpmu_cpus.access);

	if (access && access & ~read_sysreg(pmuserenr_el0))
		armpmu_open_access(access);
	armpmu_unmask_all(daif);
}

static void on_exec(void *unused, struct task_struct *task, pid_t old_pid,
		    struct linux_binprm *bprm)
{
	struct armpmu_cpu *cpu;
	unsigned long flags;

	local_irq_save(flags);
	cpu = this_cpu_ptr(&armpmu_cpus);
	if (cpu->reader)
		end_current(cpu, &cpu->reader);
	if (cpu->raw && bprm->secureexec)
		end_current(cpu, &cpu->raw);
	local_irq_restore(flags);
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
	reopen_access();
}

enum { HOOK_FORK, HOOK_EXEC, HOOK_CROSS_CALL, HOOK_KVM, NR_HOOKS };

static struct {
	const char *name;
	void *probe;
	struct tracepoint *tracepoint;	/* NULL if not used on this kernel */
} hooks[NR_HOOKS] = {
	[HOOK_FORK] = { "sched_process_fork", on_fork },
	[HOOK_EXEC] = { "sched_process_exec", on_exec },
	[HOOK_CROSS_CALL] = { "csd_function_exit", on_cross_call },
	[HOOK_KVM] = { "kvm_userspace_exit", on_kvm_exit },
};

/* For a kernel with no tracepoint for cross calls. Arming it stops the machine for a moment. */
static struct kretprobe clearing_probe;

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

static void unhook(unsigned int nr)
{
	while (nr--)
		if (hooks[nr].tracepoint)
			tracepoint_probe_unregister(hooks[nr].tracepoint, hooks[nr].probe, NULL);
	preempt_notifier_dec();
	unprobe_clearing();
}

static int hook(void)
{
	unsigned int i;
	int err;

	err = probe_clearing();
	if (err)
		return err;
	preempt_notifier_inc();
	for (i = 0; i < NR_HOOKS; i++) {
		if (!hooks[i].tracepoint)
			continue;
		err = tracepoint_probe_register(hooks[i].tracepoint, hooks[i].probe, NULL);
		if (err) {
			unhook(i);
			return err;
		}
	}
	return 0;
}

/* Frees what ended threads have left, and gives back the counters and hooks they held. */
void armpmu_thread_reap(void)
{
	struct armpmu_thread *thread, *next;

	mutex_lock(&hooks_mutex);
	llist_for_each_entry_safe(thread, next, llist_del_all(&unlinked_threads), unlinked) {
		armpmu_thread_put(thread);
		atomic_dec(&nr_threads);
	}
	armpmu_pool_trim();
	if (hooked && !atomic_read(&nr_threads)) {
		unhook(NR_HOOKS);
		hooked = false;
	}
	mutex_unlock(&hooks_mutex);
}

unsigned int armpmu_thread_count(void)
{
	return atomic_read(&nr_threads);
}

/* Gets the counters and hooks for a thread that the caller then links. */
static int prepare_thread(struct armpmu_thread *thread, const u32 *types, unsigned int nr,
			  bool cycles_only, u32 *fit)
{
	const struct armpmu_set *set = armpmu_pool_get_set(types, nr, cycles_only, fit);
	int err;

	if (IS_ERR(set))
		return PTR_ERR(set);

	mutex_lock(&hooks_mutex);
	err = hooked ? 0 : hook();
	if (!err) {
		hooked = true;
		atomic_inc(&nr_threads);
	}
	mutex_unlock(&hooks_mutex);
	if (err) {
		armpmu_pool_put_set(set);
		armpmu_pool_trim();
		return err;
	}

	thread->reader.set = set;
	thread->reader.nr_lanes = hweight_long(set->counters & ARMPMU_EVENT_COUNTERS);
	thread->reader.access = (thread->reader.nr_lanes ? ARMPMU_EL0_EVENTS : 0) |
				(set->counters & BIT(ARMPMU_CYCLES) ? ARMPMU_EL0_CYCLES : 0);
	return 0;
}

/* Fills in the page's description of the reader, and the type of each event. */
static int describe_reader(struct hwtell_pmu_page *page, struct hwtell_pmu_request *request,
			   u32 *types)
{
	int home = armpmu_stock_core_type(raw_smp_processor_id());
	unsigned int i, needed;

	if (home < 0)
		return home;
	needed = request->flags & HWTELL_PMU_ALL_CORES ? armpmu_all_core_types() : BIT(home);
	page->usable_types = armpmu_all_core_types();
	for (i = 0; i < request->nr_events; i++) {
		const struct hwtell_pmu_event *event = &request->events[i];

		page->usable_types &= armpmu_stock_types_with(event->number);
		if (needed & ~page->usable_types) {
			request->unsupported = i;
			return -EOPNOTSUPP;
		}
		types[i] = armpmu_event_type(event->number, event->modes, is_kernel_in_hyp_mode());
	}
	page->owner = request->owner << HWTELL_PMU_OWNER_SHIFT;
	page->nr_events = request->nr_events;
	page->flags = request->flags;
	page->core_type = home;
	page->home_type = home;
	return 0;
}

/* Starts counting for the current task. The caller gets a reference to the result. */
struct armpmu_thread *armpmu_thread_start_reader(struct hwtell_pmu_request *request,
						 bool cycles_only)
{
	u32 types[HWTELL_PMU_MAX_EVENTS];
	struct armpmu_thread *thread;
	struct hwtell_pmu_page *page;
	int err;

	if (this_cpu_read(armpmu_cpus.reader))
		return ERR_PTR(-EEXIST);
	thread = alloc_thread(&reader_ops, GFP_KERNEL);
	if (!thread)
		return ERR_PTR(-ENOMEM);
	page = (void *)get_zeroed_page(GFP_KERNEL_ACCOUNT);
	thread->reader.page = page;
	err = page ? describe_reader(page, request, types) : -ENOMEM;
	if (!err)
		err = prepare_thread(thread, types, request->nr_events, cycles_only, &request->fit);
	if (err) {
		armpmu_thread_put(thread);
		return ERR_PTR(err);
	}
	page->nr_counters = thread->reader.nr_lanes;
	refcount_inc(&thread->refs);

	preempt_disable();
	link_thread(thread, current);
	load_and_enter(thread);
	preempt_enable();
	return thread;
}

int armpmu_thread_start_raw(unsigned int modes)
{
	u32 fit, type = armpmu_event_type(HWTELL_PMU_CPU_CYCLES, modes, is_kernel_in_hyp_mode());
	struct armpmu_thread *thread = alloc_thread(&raw_ops, GFP_KERNEL);
	struct armpmu_cpu *cpu;
	int err;

	if (!thread)
		return -ENOMEM;
	err = prepare_thread(thread, &type, 1, true, &fit);
	if (err) {
		armpmu_thread_put(thread);
		return err;
	}

	local_irq_disable();
	cpu = this_cpu_ptr(&armpmu_cpus);
	/* The new grant replaces an inherited one. */
	if (cpu->raw)
		end_current(cpu, &cpu->raw);
	link_thread(thread, current);
	raw_sched_in(&thread->notifier, smp_processor_id());
	local_irq_enable();
	return 0;
}

/* The interrupted task may be walking its notifiers, so this leaves them as they are. */
static void evict_reader(void *reader)
{
	struct armpmu_cpu *cpu = this_cpu_ptr(&armpmu_cpus);

	if (cpu->reader == reader) {
		cpu->reader = NULL;
		armpmu_cpu_reduce_access(cpu);
	}
}

/* From any task, once nothing maps the page. Takes no lock, so the caller may hold mmap_lock. */
void armpmu_thread_end_reader(struct armpmu_thread *thread)
{
	struct armpmu_cpu *cpu;

	local_irq_disable();
	cpu = this_cpu_ptr(&armpmu_cpus);
	if (cpu->reader == &thread->reader)
		end_current(cpu, &cpu->reader);
	local_irq_enable();

	if (xchg(&thread->ended, true))
		return;
	on_each_cpu(evict_reader, &thread->reader, true);
	armpmu_pool_put_set(thread->reader.set);
	schedule_work(&reap_work);
}

/* Returns why the module cannot work here, or NULL. */
const char *armpmu_thread_init(void)
{
	unsigned int i;

	for (i = 0; i < NR_HOOKS; i++)
		hooks[i].tracepoint = hwtell_find_tracepoint(hooks[i].name);
	if (!hooks[HOOK_FORK].tracepoint || !hooks[HOOK_EXEC].tracepoint)
		return "the kernel lacks the fork or exec tracepoint; use a kernel with CONFIG_FTRACE";
	if (probe_clearing())
		return "changes to kernel.perf_user_access cannot be followed; use a kernel with CONFIG_KRETPROBES";
	unprobe_clearing();
	return NULL;
}

void armpmu_thread_exit(void)
{
	/* The last thread put the module with interrupts masked, and may still be in it. */
	synchronize_rcu();
	irq_work_sync(&reap_soon);
	cancel_work_sync(&reap_work);
	armpmu_thread_reap();
	tracepoint_synchronize_unregister();
}
