/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ARMPMU_THREAD_H
#define ARMPMU_THREAD_H

#include <linux/llist.h>
#include <linux/preempt.h>
#include <linux/refcount.h>
#include <linux/uidgid.h>

#include "cpu.h"
#include "holder.h"

/* A task's reader, or a raw grant, which its heirs share and which uses only reader.set. */
struct armpmu_thread {
	struct preempt_notifier notifier;	/* linked and unlinked only by the task */
	struct armpmu_reader reader;
	u32 ended;				/* whoever sets it puts the set */
	refcount_t refs;			/* one for all the tasks, and the file's */
	struct llist_node unlinked;
	struct rcu_head rcu;
	atomic_t nr_tasks;			/* that it is linked to, and other holds */
	kuid_t user;				/* whose quota it is on, if valid */
	struct armpmu_holder holder;
	union {
		struct {			/* of a reader */
			struct hlist_node by_owner;
			struct task_struct *task;	/* no reference: valid until @ended */
			u64 owner;
		};
		struct {			/* of a grant */
			struct hlist_node by_process;
			struct signal_struct *process;	/* only ever compared */
			u32 flags;
			u32 holds_clock;
		};
	};
};

static inline struct armpmu_thread *armpmu_thread_of(struct preempt_notifier *notifier)
{
	return container_of(notifier, struct armpmu_thread, notifier);
}

struct armpmu_thread *armpmu_thread_alloc(struct preempt_ops *ops);
void armpmu_thread_link(struct armpmu_thread *thread, struct task_struct *task);
void armpmu_thread_put_counters(struct armpmu_thread *thread);
void armpmu_thread_reap_soon(void);
unsigned int armpmu_thread_count(void);
struct armpmu_thread *armpmu_thread_predecessor(struct task_struct *child);
void armpmu_thread_hold(struct armpmu_thread *thread);
void armpmu_thread_release(struct armpmu_thread *thread);

/* For the current task, with interrupts masked. */
void armpmu_thread_unlink(struct armpmu_thread *thread);
void armpmu_thread_end_current(struct armpmu_cpu *cpu, struct armpmu_reader **slot);

/* These may sleep. */
int armpmu_thread_prepare(struct armpmu_thread *thread, const u32 *types, unsigned int nr,
			  bool cycles_only, u32 *fit);
void armpmu_thread_set_owner(struct armpmu_thread *thread, u64 owner);
void armpmu_thread_put(struct armpmu_thread *thread);
void armpmu_thread_reap(void);
void armpmu_thread_exit(void);

#endif
