// SPDX-License-Identifier: GPL-2.0
/* What readers and raw threads share: their link to a task, their end, and their reaping. */

#include <linux/hashtable.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/rculist.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "hooks.h"
#include "pool.h"
#include "quota.h"
#include "thread.h"

static LLIST_HEAD(unlinked_threads);

/* Whoever reaps may rely on it having been done, even if the worker came first. */
static DEFINE_MUTEX(reap_mutex);

static atomic_t nr_links;

/* Readers by their process and owner. Changed under the mutex, and read under RCU. */
static DEFINE_HASHTABLE(readers, 10);
static DEFINE_MUTEX(readers_mutex);

struct armpmu_thread *armpmu_thread_alloc(struct preempt_ops *ops)
{
	struct armpmu_thread *thread = kzalloc(sizeof(*thread), GFP_KERNEL_ACCOUNT);

	if (thread) {
		preempt_notifier_init(&thread->notifier, ops);
		refcount_set(&thread->refs, 1);
		thread->user = INVALID_UID;
	}
	return thread;
}

static void free_thread(struct rcu_head *rcu)
{
	struct armpmu_thread *thread = container_of(rcu, struct armpmu_thread, rcu);

	free_page((unsigned long)thread->reader.page);
	kfree(thread);
}

void armpmu_thread_put(struct armpmu_thread *thread)
{
	if (!refcount_dec_and_test(&thread->refs))
		return;
	if (thread->reader.page) {
		mutex_lock(&readers_mutex);
		hash_del_rcu(&thread->by_owner);
		mutex_unlock(&readers_mutex);
	} else if (thread->holds_clock) {
		armpmu_pool_put_clock();
	}
	armpmu_holder_remove(&thread->holder);
	if (uid_valid(thread->user))
		armpmu_quota_uncharge(thread->user);
	/* The scheduler may still be walking the task's notifiers, or a fork the table. */
	call_rcu(&thread->rcu, free_thread);
}

/* For a reader that the current task is about to link. */
void armpmu_thread_set_owner(struct armpmu_thread *thread, u64 owner)
{
	thread->task = current;
	thread->owner = owner;
	mutex_lock(&readers_mutex);
	hash_add_rcu(readers, &thread->by_owner, owner + current->tgid);
	mutex_unlock(&readers_mutex);
}

/* The reader of an exiting thread whose thread pointer @child has been given. Needs RCU. */
struct armpmu_thread *armpmu_thread_predecessor(struct task_struct *child)
{
	u64 owner = *task_user_tls(child);
	struct armpmu_thread *thread;

	hash_for_each_possible_rcu(readers, thread, by_owner, owner + child->tgid)
		if (thread->owner == owner && !READ_ONCE(thread->ended) &&
		    same_thread_group(thread->task, child) &&
		    READ_ONCE(thread->task->flags) & PF_EXITING)
			return thread;
	return NULL;
}

static bool wants_traps(const struct armpmu_thread *thread)
{
	return !thread->reader.page && thread->flags;
}

/* Gets the counters and hooks for a thread that the caller then links. */
int armpmu_thread_prepare(struct armpmu_thread *thread, const u32 *types, unsigned int nr,
			  bool cycles_only, u32 *fit)
{
	const struct armpmu_set *set = armpmu_pool_get_set(types, nr, cycles_only, fit);
	int err;

	if (IS_ERR(set))
		return PTR_ERR(set);
	err = armpmu_hooks_get(wants_traps(thread));
	if (err) {
		armpmu_pool_put_set(set);
		armpmu_pool_trim();
		return err;
	}
	thread->reader.set = set;
	armpmu_holder_add(&thread->holder,
			  thread->reader.page ? HWTELL_PMU_HOLDS_HANDLE : HWTELL_PMU_HOLDS_RAW,
			  set->counters);
	return 0;
}

/* For whoever has set thread->ended. */
void armpmu_thread_put_counters(struct armpmu_thread *thread)
{
	WRITE_ONCE(thread->holder.counters, 0);
	armpmu_pool_put_set(thread->reader.set);
}

/* Frees what ended threads have left, and gives back the counters and hooks they held. */
void armpmu_thread_reap(void)
{
	struct armpmu_thread *thread, *next;

	mutex_lock(&reap_mutex);
	llist_for_each_entry_safe(thread, next, llist_del_all(&unlinked_threads), unlinked) {
		armpmu_hooks_put(wants_traps(thread));
		armpmu_thread_put(thread);
		cond_resched();
	}
	mutex_unlock(&reap_mutex);
	armpmu_pool_trim();
}

static void reap_work_fn(struct work_struct *work)
{
	armpmu_thread_reap();
}

static DECLARE_WORK(reap_work, reap_work_fn);

void armpmu_thread_reap_soon(void)
{
	schedule_work(&reap_work);
}

/* Threads end under the runqueue lock, where not even work can be queued. */
static void reap_irq_work_fn(struct irq_work *work)
{
	armpmu_thread_reap_soon();
}

static DEFINE_IRQ_WORK(reap_irq_work, reap_irq_work_fn);

/* Keeps a thread that is linked, or about to be, as one more task would. */
void armpmu_thread_hold(struct armpmu_thread *thread)
{
	__module_get(THIS_MODULE);
	atomic_inc(&thread->nr_tasks);
}

/* With interrupts masked. */
void armpmu_thread_release(struct armpmu_thread *thread)
{
	if (atomic_dec_and_test(&thread->nr_tasks)) {
		if (!xchg(&thread->ended, true))
			armpmu_thread_put_counters(thread);
		llist_add(&thread->unlinked, &unlinked_threads);
		irq_work_queue(&reap_irq_work);
	}
	module_put(THIS_MODULE);
}

/* What points at @node in the task's list of notifiers. For NULL, that is the list's end. */
static struct hlist_node **link_to(struct task_struct *task, const struct hlist_node *node)
{
	struct hlist_node **link = &task->preempt_notifiers.first;

	while (*link != node)
		link = &(*link)->next;
	return link;
}

/*
 * A forked child has not run yet, so its parent may do this for it.
 *
 * On PREEMPT_RT the fork hook must not allocate, so all heirs of a raw grant share one
 * notifier. It is the last on each of their lists, where every other is added at the head.
 * Its next is therefore NULL for all of them, and nothing reads its pprev.
 */
void armpmu_thread_link(struct armpmu_thread *thread, struct task_struct *task)
{
	armpmu_thread_hold(thread);
	atomic_inc(&nr_links);
	if (thread->reader.page)
		hlist_add_head(&thread->notifier.link, &task->preempt_notifiers);
	else
		*link_to(task, NULL) = &thread->notifier.link;
}

void armpmu_thread_unlink(struct armpmu_thread *thread)
{
	if (thread->reader.page) {
		/* Keeps link.next, which the scheduler may be about to follow. */
		hlist_del_rcu(&thread->notifier.link);
		memset(thread->reader.page, 0, sizeof(*thread->reader.page));
	} else {
		*link_to(current, &thread->notifier.link) = NULL;
	}
	atomic_dec(&nr_links);
	armpmu_thread_release(thread);
}

/* Readers and raw threads. */
unsigned int armpmu_thread_count(void)
{
	return atomic_read(&nr_links);
}

/* Ends the task's reader or its raw grant, as @slot says. */
void armpmu_thread_end_current(struct armpmu_cpu *cpu, struct armpmu_reader **slot)
{
	struct armpmu_thread *thread = container_of(*slot, struct armpmu_thread, reader);

	*slot = NULL;
	armpmu_cpu_reduce_access(cpu);
	armpmu_thread_unlink(thread);
}

void armpmu_thread_exit(void)
{
	/* The last thread put the module with interrupts masked, and may still be in it. */
	synchronize_rcu();
	irq_work_sync(&reap_irq_work);
	cancel_work_sync(&reap_work);
	armpmu_thread_reap();
	rcu_barrier();
}
