// SPDX-License-Identifier: GPL-2.0
/* Keeps the table of followed threads, through fork, exec and exit. */
#include <linux/poll.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <linux/slab.h>

#include "record.h"
#include "thread.h"

/* Never resized, as the scheduler reads it. Chains stay short up to 50,000 threads. */
DEFINE_HASHTABLE(lbr_threads, LBR_THREAD_HASH_BITS);

/* Nests inside a task's signal lock, and outside a trail's. */
static DEFINE_SPINLOCK(threads_lock);

static struct kmem_cache *thread_cache;

int lbr_threads_init(void)
{
	thread_cache = KMEM_CACHE(lbr_thread, SLAB_ACCOUNT | SLAB_HWCACHE_ALIGN);
	return thread_cache ? 0 : -ENOMEM;
}

void lbr_threads_exit(void)
{
	rcu_barrier();
	kmem_cache_destroy(thread_cache);
}

static void thread_free(struct lbr_thread *thread)
{
	if (thread)
		kmem_cache_free(thread_cache, thread);
}

static void thread_free_rcu(struct rcu_head *rcu)
{
	thread_free(container_of(rcu, struct lbr_thread, rcu));
}

/* @task is current, or under task_lock(). */
bool lbr_follower_may_see(const struct lbr_follower *follower, struct task_struct *task)
{
	return lbr_follower_privileged(follower) || task->mm == follower->mm ||
	       task_is_dumpable(task);
}

/* Drops the thread when its last follower has gone. */
static void update_mode(struct lbr_thread *thread)
{
	union lbr_mode mode = {};

	for (int i = 0; i < LBR_MAX_FOLLOWERS; i++)
		if (thread->followers[i])
			mode = lbr_mode_combine(mode, thread->followers[i]->claim.mode);
	WRITE_ONCE(thread->mode.word, mode.word);
	if (!mode.filter) {
		hash_del_rcu(&thread->node);
		call_rcu(&thread->rcu, thread_free_rcu);
	}
}

static void link(struct lbr_thread *thread, int i, struct lbr_follower *follower, u32 inherit)
{
	thread->inherit[i] = inherit;
	thread->links[i].thread = thread;
	list_add(&thread->links[i].node, &follower->links);
	WRITE_ONCE(thread->followers[i], follower);
	WRITE_ONCE(follower->threads, follower->threads + 1);
	/* Pairs with the session's test for its end: never attached and yet without a thread. */
	smp_store_release(&follower->attached, true);
}

static void unlink(struct lbr_thread *thread, int i)
{
	struct lbr_follower *follower = thread->followers[i];

	WRITE_ONCE(thread->followers[i], NULL);
	list_del(&thread->links[i].node);
	/* A reader that sees the last thread gone must see its last record. */
	smp_store_release(&follower->threads, follower->threads - 1);
	if (!follower->threads)
		wake_up_interruptible_poll(follower->wait, EPOLLIN | EPOLLHUP);
}

static void revoke(struct lbr_thread *thread, int i)
{
	WRITE_ONCE(thread->followers[i]->revoked, thread->followers[i]->revoked + 1);
	unlink(thread, i);
}

static struct lbr_thread *thread_alloc(struct task_struct *task, gfp_t gfp)
{
	struct lbr_thread *thread = kmem_cache_zalloc(thread_cache, gfp);

	if (thread) {
		thread->task = task;
		lbr_trail_init(&thread->trail, task);
	}
	return thread;
}

/* Uses up *@fresh if @task is new. No @holder: its parent has these followers already. */
static int follow(struct lbr_follower *follower, struct task_struct *task, u32 inherit,
		  struct lbr_thread **fresh, struct lbr_follower **holder)
{
	struct lbr_thread *thread = lbr_thread_find(task) ?: *fresh;
	int i = lbr_thread_index(thread, follower);
	int unprivileged = !lbr_follower_privileged(follower);

	if (!thread)
		return -ENOMEM;
	if (task->flags & PF_EXITING)
		return -ESRCH;
	if (i >= 0) {
		thread->inherit[i] |= inherit;
		return 0;
	}
	for (i = 0; i < LBR_MAX_FOLLOWERS; i++) {
		struct lbr_follower *other = thread->followers[i];

		if (other && holder && !lbr_claim_admits(&other->claim, &follower->claim)) {
			*holder = other;
			return -EBUSY;
		}
		unprivileged += other && !lbr_follower_privileged(other);
	}
	/* A user must not be able to hide a thread by taking all its places. */
	i = lbr_thread_index(thread, NULL);
	if (i < 0 || unprivileged == LBR_MAX_FOLLOWERS)
		return -EUSERS;

	link(thread, i, follower, inherit);
	update_mode(thread);
	if (thread != *fresh)
		return 0;
	*fresh = NULL;
	hash_add_rcu(lbr_threads, &thread->node, (unsigned long)task);

	/* lbr_thread_exit() looks without the lock: it sees the thread, or we see the flag. */
	smp_mb();
	if (READ_ONCE(task->flags) & PF_EXITING) {
		unlink(thread, i);
		update_mode(thread);
		return -ESRCH;
	}
	return 0;
}

/* With -EBUSY, *@holder is in the way. It stays valid under the roster's lock. */
int lbr_thread_attach(struct lbr_follower *follower, struct task_struct *task, u32 inherit,
		      struct lbr_follower **holder)
{
	struct lbr_thread *fresh = thread_alloc(task, GFP_KERNEL);
	int err;

	spin_lock_irq(&threads_lock);
	err = follow(follower, task, inherit, &fresh, holder);
	spin_unlock_irq(&threads_lock);
	thread_free(fresh);
	return err;
}

void lbr_follower_revoke(struct lbr_follower *follower, struct task_struct *task)
{
	struct lbr_thread *thread;
	unsigned long flags;
	int i;

	spin_lock_irqsave(&threads_lock, flags);
	thread = lbr_thread_find(task);
	i = lbr_thread_index(thread, follower);
	if (i >= 0) {
		revoke(thread, i);
		update_mode(thread);
	}
	spin_unlock_irqrestore(&threads_lock, flags);
}

/* Hooks may still hold @follower until an RCU grace period has passed. */
void lbr_follower_leave(struct lbr_follower *follower)
{
	spin_lock_irq(&threads_lock);
	while (!list_empty(&follower->links)) {
		struct lbr_link *first = list_first_entry(&follower->links, struct lbr_link, node);
		struct lbr_thread *thread = first->thread;

		unlink(thread, first - thread->links);
		update_mode(thread);
		spin_unlock_irq(&threads_lock);
		cond_resched();
		spin_lock_irq(&threads_lock);
	}
	spin_unlock_irq(&threads_lock);
}

static int export(struct lbr_follower *follower, struct task_struct *task, union lbr_mode mode,
		  struct lbr_record *record)
{
	struct lbr_thread *thread = lbr_thread_find(task);

	if (lbr_thread_index(thread, follower) < 0)
		return -ESRCH;
	raw_spin_lock(&thread->trail.lock);
	lbr_history_export(&thread->trail.history, mode, record);
	raw_spin_unlock(&thread->trail.lock);
	record->ip = task->flags & PF_KTHREAD ? 0 : READ_ONCE(task_pt_regs(task)->ip);
	return 0;
}

/* Only if @task stays off the CPUs meanwhile: otherwise they could be a mixture, or scratch. */
static void append_regs(struct lbr_record *record, struct task_struct *task)
{
	struct lbr_regs *section = (void *)record + record->size;
	u32 switches = lbr_task_switches(task);

	/* Each step is read after the one before. */
	smp_rmb();
	if (task->flags & PF_KTHREAD || READ_ONCE(task->on_cpu))
		return;
	smp_rmb();	/* as above */
	lbr_copy_regs(section->regs, task_pt_regs(task));
	smp_rmb();	/* as above */
	if (READ_ONCE(task->on_cpu))
		return;
	smp_rmb();	/* as above */
	if (lbr_task_switches(task) != switches)
		return;
	lbr_put_section(section, LBR_SECTION_REGS, sizeof(*section));
	record->size += sizeof(*section);
}

/* Puts the saved history of @task, where it is and, if asked, its registers in @record. */
int lbr_thread_export(struct lbr_follower *follower, struct task_struct *task, union lbr_mode mode,
		      bool regs, struct lbr_record *record)
{
	int err;

	if (task == current) {
		local_irq_disable();
		err = export(follower, task, mode, record);
		local_irq_enable();
		return err;
	}
	/* The lock holds the thread back from exiting, and so keeps its stack. */
	spin_lock_irq(&threads_lock);
	err = export(follower, task, mode, record);
	if (!err && regs)
		append_regs(record, task);
	spin_unlock_irq(&threads_lock);
	return err;
}

/* Most threads are not in the table, and should not contend for its lock. */
static bool current_is_followed(void)
{
	bool followed;

	rcu_read_lock();
	followed = lbr_thread_find(current);
	rcu_read_unlock();
	return followed;
}

/* Calls @visit, under the lock, for each follower of the current thread. */
static void visit_followers(void (*visit)(struct lbr_thread *thread, int i, void *data), void *data)
{
	struct lbr_thread *thread;
	unsigned long flags;

	if (!current_is_followed())
		return;
	spin_lock_irqsave(&threads_lock, flags);
	thread = lbr_thread_find(current);
	if (thread) {
		for (int i = 0; i < LBR_MAX_FOLLOWERS; i++)
			if (thread->followers[i])
				visit(thread, i, data);
		update_mode(thread);
	}
	spin_unlock_irqrestore(&threads_lock, flags);
}

static void pass_on(struct lbr_thread *parent, int i, void *data)
{
	struct lbr_follower *follower = parent->followers[i];
	struct task_struct *child = data;
	u32 kin = same_thread_group(child, current) ? LBR_ATTACH_THREADS : LBR_ATTACH_CHILDREN;
	struct lbr_thread *fresh = NULL;

	if (!(parent->inherit[i] & kin))
		return;
	if (!lbr_follower_may_see(follower, current)) {
		revoke(parent, i);
		return;
	}
	if (!lbr_thread_find(child))
		fresh = thread_alloc(child, GFP_ATOMIC | __GFP_NOWARN);
	if (follow(follower, child, parent->inherit[i] | LBR_ATTACH_THREADS, &fresh, NULL))
		WRITE_ONCE(follower->missed, follower->missed + 1);
	thread_free(fresh);
}

/* Called in the parent, before @child first runs. */
void lbr_thread_fork(struct task_struct *child)
{
	visit_followers(pass_on, child);
}

static void review(struct lbr_thread *thread, int i, void *data)
{
	struct lbr_follower *follower = thread->followers[i];
	const bool *secure = data;

	if (!lbr_follower_privileged(follower) &&
	    (*secure || !lbr_follower_may_see(follower, current)))
		revoke(thread, i);
}

/* @secure: the new program has privileges that the old one lacked. */
void lbr_thread_exec(bool secure)
{
	visit_followers(review, &secure);
}

static void part(struct lbr_thread *thread, int i, void *data)
{
	unlink(thread, i);
}

void lbr_thread_exit(void)
{
	/* Between setting PF_EXITING and looking in the table; see follow(). */
	smp_mb();
	visit_followers(part, NULL);
}
