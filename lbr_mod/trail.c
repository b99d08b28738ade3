// SPDX-License-Identifier: GPL-2.0
/*
 * A cache of trails for threads that nobody follows. It is filled from within
 * the scheduler, where nothing can be allocated. A thread that has lost its
 * place merely has a shorter history.
 */
#include <linux/jiffies.h>
#include <linux/log2.h>
#include <linux/mm.h>
#include <linux/slab.h>

#include "trail.h"

#define WAYS		4
#define SETS_PER_CPU	8
#define MIN_SETS	64

static struct lbr_trail __rcu *spares;
static unsigned int set_mask;

static void reassign(struct lbr_trail *trail, struct task_struct *task, enum lbr_gap gap)
{
	WRITE_ONCE(trail->pid, task->pid);
	WRITE_ONCE(trail->start_time, task->start_time);
	WRITE_ONCE(trail->exec_id, task->self_exec_id);
	lbr_history_reset(&trail->history, gap);
	trail->history.filter = 0;
	trail->history.switches = lbr_task_switches(task);
	trail->handled.signo = 0;
}

void lbr_trail_init(struct lbr_trail *trail, struct task_struct *task)
{
	raw_spin_lock_init(&trail->lock);
	reassign(trail, task, LBR_GAP_START);
}

static bool belongs_to(struct lbr_trail *trail, struct task_struct *task)
{
	return READ_ONCE(trail->pid) == task->pid &&
	       READ_ONCE(trail->start_time) == task->start_time &&
	       READ_ONCE(trail->exec_id) == (u32)task->self_exec_id;
}

/* Empties a locked trail, unless what it holds is of @task and its present program. */
void lbr_trail_claim(struct lbr_trail *trail, struct task_struct *task)
{
	if (!belongs_to(trail, task))
		reassign(trail, task, LBR_GAP_SWITCH);
	WRITE_ONCE(trail->used, jiffies);
}

static u32 age(struct lbr_trail *trail)
{
	return (u32)jiffies - READ_ONCE(trail->used);
}

/* The spare for @task to lock and claim, or NULL if there are none. Interrupts must be off. */
struct lbr_trail *lbr_spare_find(struct task_struct *task)
{
	struct lbr_trail *set = rcu_dereference_sched(spares), *oldest;

	if (!set)
		return NULL;
	set += (task->pid & set_mask) * WAYS;
	oldest = set;
	for (int way = 0; way < WAYS; way++) {
		if (belongs_to(&set[way], task))
			return &set[way];
		if (age(&set[way]) > age(oldest))
			oldest = &set[way];
	}
	return oldest;
}

/* These two are called in turn, under the roster's lock. */
int lbr_spares_alloc(void)
{
	unsigned int sets = roundup_pow_of_two(max(MIN_SETS, SETS_PER_CPU * (int)nr_cpu_ids));
	struct lbr_trail *all = kvcalloc(sets * WAYS, sizeof(*all), GFP_KERNEL);

	if (!all)
		return -ENOMEM;
	for (unsigned int i = 0; i < sets * WAYS; i++) {
		raw_spin_lock_init(&all[i].lock);
		all[i].used = jiffies - HZ;
	}
	set_mask = sets - 1;
	rcu_assign_pointer(spares, all);
	return 0;
}

void lbr_spares_free(void)
{
	struct lbr_trail *all = rcu_replace_pointer(spares, NULL, true);

	synchronize_rcu();
	kvfree(all);
}
