// SPDX-License-Identifier: GPL-2.0
/*
 * A call takes thousands of branches, and the ring holds 16 or 32. But few are taken between two
 * function entries, so one ftrace hook on every function empties the ring in time. Every task
 * passes through that hook, and leaves at once unless its CPU has an open path. The paths of a
 * thread that is off the CPU wait in a table.
 */
#include <linux/hash.h>
#include <linux/module.h>
#include <linux/smp.h>
#include <hwtell/kernel/tracepoint.h>

#include "cpu.h"
#include "record.h"
#include "tracing.h"
#include "tracker.h"

#define SLEEPER_HASH_BITS	8

DEFINE_PER_CPU(struct hlist_head, lbr_open_paths);

/* Too big for the stack of any function at all. */
static DEFINE_PER_CPU(struct lbr_full_record, readings);

/* Its locks are taken under the run queue's, so nothing nests inside them. */
static struct bucket {
	raw_spinlock_t lock;
	struct hlist_head paths;
} sleepers[1 << SLEEPER_HASH_BITS];

/* Under the roster's lock, and so constant while the hooks are in place. */
static unsigned int users;
static union lbr_mode mode __read_mostly;
static struct tracepoint *sched_switch;
static struct ftrace_ops every_function;
/* The pool of a session that is ending, whose paths must not come back onto a CPU. */
static struct lbr_pool *closing;

static __always_inline u32 this_context(void)
{
	return preempt_count() & (NMI_MASK | HARDIRQ_MASK | SOFTIRQ_OFFSET);
}

static __always_inline struct lbr_path *innermost(void)
{
	return hlist_entry_safe(raw_cpu_read(lbr_open_paths.first), struct lbr_path, node);
}

/* After a switch, the ring starts with our own way out of the scheduler's notifier. */
static noinline void drop_own_branches(struct lbr_full_record *reading)
{
	while (reading->record.nr &&
	       within_module(reading->branch[reading->record.nr - 1].from, THIS_MODULE))
		reading->record.nr--;
}

/* Empties the stopped ring into each open path. With @ip, the thread is entering that function. */
static __always_inline void drain(u64 control, unsigned long ip, unsigned long parent,
				  unsigned long stack)
{
	struct lbr_full_record *reading = raw_cpu_ptr(&readings);
	struct lbr_path *path = innermost();
	u32 context = this_context();

	if (unlikely(raw_cpu_read(lbr_cpu.state) == LBR_PENDING))
		return;
	lbr_capture_drain(control, mode, &reading->record);
	if (unlikely(reading->record.gap == LBR_GAP_SWITCH))
		drop_own_branches(reading);
	hlist_for_each_entry_from(path, node) {
		bool interrupted = context != path->context;

		if (unlikely(path->task != current || (interrupted && path->away)))
			continue;
		lbr_path_add_reading(path, reading->branch, reading->record.nr, reading->record.gap);
		if (unlikely(interrupted))
			lbr_path_add_interrupt(path);
		else if (ip)
			lbr_path_add_entry(path, ip, parent, stack);
	}
}

static noinline void step(u64 control, unsigned long ip, unsigned long parent, unsigned long stack)
{
	struct lbr_path *path = innermost();

	if (unlikely(!path || !lbr_cpu_enter()))
		return;
	/* Nothing of an interrupt is kept, but its last branches must not look like an overflow. */
	if (unlikely(path->away && path->context != this_context()))
		lbr_capture_discard(control, mode);
	else
		drain(control, ip, parent, stack);
	lbr_cpu_leave();
}

static void lbr_capture_step(unsigned long ip, unsigned long parent, struct ftrace_ops *ops,
			     struct ftrace_regs *regs)
{
	struct lbr_capture capture;

	/* Said to be unlikely, so that it is not a path's thread that takes this branch. */
	if (unlikely(!this_cpu_read(lbr_open_paths.first)))
		return;
	capture = lbr_capture_begin();
	step(capture.control, ip, parent, ftrace_regs_get_stack_pointer(regs));
	lbr_capture_end(capture);
}

static noinline void catch_up(u64 control)
{
	drain(control, 0, 0, 0);
}

void lbr_tracker_begin(struct lbr_path *path, u64 control)
{
	catch_up(control);
	path->task = current;
	path->context = this_context();
	hlist_add_head(&path->node, raw_cpu_ptr(&lbr_open_paths));
}

/* Closes the innermost of the current thread's paths from @pool, if it has one. */
struct lbr_path *lbr_tracker_end(struct lbr_pool *pool, u64 control)
{
	struct lbr_path *path = innermost();

	hlist_for_each_entry_from(path, node)
		if (path->pool == pool && path->task == current) {
			catch_up(control);
			hlist_del(&path->node);
			break;
		}
	return path;
}

static struct bucket *bucket_of(struct task_struct *task)
{
	return &sleepers[hash_ptr(task, SLEEPER_HASH_BITS)];
}

/* This and wake() each reverse the order of a thread's paths. */
static void put_to_sleep(struct hlist_head *open)
{
	struct hlist_node *next;
	struct lbr_path *path;

	hlist_for_each_entry_safe(path, next, open, node) {
		struct bucket *bucket = bucket_of(path->task);

		hlist_del(&path->node);
		/* exit() never returns. */
		if (path->task == current && READ_ONCE(current->__state) == TASK_DEAD) {
			lbr_path_free(path);
			continue;
		}
		raw_spin_lock(&bucket->lock);
		hlist_add_head(&path->node, &bucket->paths);
		raw_spin_unlock(&bucket->lock);
	}
}

static void wake(struct hlist_head *open, struct task_struct *task)
{
	struct bucket *bucket = bucket_of(task);
	struct hlist_node *next;
	struct lbr_path *path;

	if (hlist_empty(&bucket->paths))
		return;
	raw_spin_lock(&bucket->lock);
	hlist_for_each_entry_safe(path, next, &bucket->paths, node)
		if (path->task == task && path->pool != READ_ONCE(closing)) {
			hlist_del(&path->node);
			hlist_add_head(&path->node, open);
		}
	raw_spin_unlock(&bucket->lock);
}

/* The sched_switch tracepoint, before lbr_cpu_switch() lets go of the ring. */
static void on_switch(void *data, bool preempt, struct task_struct *prev, struct task_struct *next,
		      unsigned int prev_state)
{
	struct hlist_head *open = raw_cpu_ptr(&lbr_open_paths);

	lbr_cpu_enter();
	if (!hlist_empty(open)) {
		struct lbr_capture capture = lbr_capture_begin();

		catch_up(capture.control);
		lbr_capture_end(capture);
		put_to_sleep(open);
	}
	wake(open, next);
	lbr_cpu_leave();
}

int lbr_tracker_get(void)
{
	int err;

	if (users) {
		users++;
		return 0;
	}
	mode = (union lbr_mode){ .filter = LBR_PATH_FILTER, .depth = lbr_hw.about.depth };
	for (unsigned int i = 0; i < ARRAY_SIZE(sleepers); i++)
		raw_spin_lock_init(&sleepers[i].lock);
	/* hooks.c has found it before. */
	sched_switch = hwtell_find_tracepoint("sched_switch");
	err = tracepoint_probe_register_prio(sched_switch, on_switch, NULL,
					     TRACEPOINT_DEFAULT_PRIO + 1);
	if (err)
		return err;
	every_function = (struct ftrace_ops){
		.func = lbr_capture_step, .flags = FTRACE_OPS_FL_PERMANENT,
	};
	err = lbr_ftrace_register(&every_function);
	if (err) {
		tracepoint_probe_unregister(sched_switch, on_switch, NULL);
		tracepoint_synchronize_unregister();
		return err;
	}
	users = 1;
	return 0;
}

static void forget(struct hlist_head *paths, struct lbr_pool *pool)
{
	struct hlist_node *next;
	struct lbr_path *path;

	hlist_for_each_entry_safe(path, next, paths, node)
		if (path->pool == pool)
			hlist_del(&path->node);
}

static void forget_on_this_cpu(void *pool)
{
	lbr_cpu_enter();
	forget(this_cpu_ptr(&lbr_open_paths), pool);
	lbr_cpu_leave();
}

/* Once no path from @pool can begin or end. Afterwards nothing here refers to its pages. */
void lbr_tracker_put(struct lbr_pool *pool)
{
	WRITE_ONCE(closing, pool);
	on_each_cpu(forget_on_this_cpu, pool, true);
	for (struct bucket *bucket = sleepers; bucket < sleepers + ARRAY_SIZE(sleepers); bucket++) {
		raw_spin_lock_irq(&bucket->lock);
		forget(&bucket->paths, pool);
		raw_spin_unlock_irq(&bucket->lock);
	}
	WRITE_ONCE(closing, NULL);
	if (--users)
		return;
	lbr_ftrace_unhook(&every_function);
	tracepoint_probe_unregister(sched_switch, on_switch, NULL);
	tracepoint_synchronize_unregister();
}
