/* SPDX-License-Identifier: GPL-2.0 */
/* The threads that sessions follow, and which of them each session may see. */
#ifndef LBR_THREAD_H
#define LBR_THREAD_H

#include <linux/hashtable.h>
#include <linux/wait.h>

#include "trail.h"

#define LBR_THREAD_HASH_BITS	14

/* A session, as the threads know it. */
struct lbr_follower {
	/* Constant once the session has started. */
	struct lbr_claim claim;
	struct mm_struct *mm;		/* of the process that started it; only compared */
	wait_queue_head_t *wait;	/* woken when the last thread has gone */
	/* Under the threads' lock. */
	struct list_head links;
	u32 threads;
	u32 revoked;
	u32 missed;
	bool attached;			/* has had a thread */
};

static inline bool lbr_follower_privileged(const struct lbr_follower *follower)
{
	return follower->claim.mode.rank != LBR_RANK_UNPRIVILEGED;
}

struct lbr_link {
	struct list_head node;		/* in its follower's list */
	struct lbr_thread *thread;
};

/* Written under the threads' lock, and read under RCU or with interrupts off. */
struct lbr_thread {
	struct hlist_node node;
	struct task_struct *task;	/* no reference: the thread is dropped as it exits */
	union lbr_mode mode;		/* of all its followers together */
	struct lbr_follower *followers[LBR_MAX_FOLLOWERS];
	union {
		struct lbr_link links[LBR_MAX_FOLLOWERS];
		struct rcu_head rcu;	/* after the last has gone */
	};
	u16 inherit[LBR_MAX_FOLLOWERS];	/* LBR_ATTACH_* */
	struct lbr_trail trail;
};

extern struct hlist_head lbr_threads[1 << LBR_THREAD_HASH_BITS];

static __always_inline struct lbr_thread *lbr_thread_find(struct task_struct *task)
{
	struct lbr_thread *thread;

	hash_for_each_possible_rcu_notrace(lbr_threads, thread, node, (unsigned long)task)
		if (thread->task == task)
			return thread;
	return NULL;
}

/* The index of @follower, or of a free place if it is NULL; otherwise -1. */
static __always_inline int lbr_thread_index(struct lbr_thread *thread,
					    const struct lbr_follower *follower)
{
	for (int i = 0; thread && i < LBR_MAX_FOLLOWERS; i++)
		if (READ_ONCE(thread->followers[i]) == follower)
			return i;
	return -1;
}

static __always_inline bool lbr_follows(const struct lbr_follower *follower,
					struct task_struct *task)
{
	return lbr_thread_index(lbr_thread_find(task), follower) >= 0;
}

int lbr_threads_init(void);
void lbr_threads_exit(void);

bool lbr_follower_may_see(const struct lbr_follower *follower, struct task_struct *task);
void lbr_follower_revoke(struct lbr_follower *follower, struct task_struct *task);
void lbr_follower_leave(struct lbr_follower *follower);

int lbr_thread_attach(struct lbr_follower *follower, struct task_struct *task, u32 inherit,
		      struct lbr_follower **holder);
int lbr_thread_export(struct lbr_follower *follower, struct task_struct *task, union lbr_mode mode,
		      bool regs, struct lbr_record *record);
void lbr_thread_fork(struct task_struct *child);
void lbr_thread_exec(bool secure);
void lbr_thread_exit(void);

#endif
