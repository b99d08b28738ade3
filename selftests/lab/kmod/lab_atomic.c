// SPDX-License-Identifier: GPL-2.0
/*
 * Warns when a lock that sleeps on PREEMPT_RT is taken with preemption or interrupts off. A stock
 * kernel notices that only if the lock happens to be contended. Every allocation takes one.
 */
#include <linux/ftrace.h>
#include <linux/module.h>
#include <linux/spinlock.h>

static const char *const locks[] = { "rt_spin_lock", "rt_read_lock", "rt_write_lock", "mutex_lock" };

/* The task that is making a fault on purpose, and what the hook saw of it. */
static struct task_struct *trying;
static int count_seen;
/* What ftrace itself adds to the preempt count. */
static int own_count = INT_MAX;

static void notrace on_lock(unsigned long ip, unsigned long parent, struct ftrace_ops *ops,
			    struct ftrace_regs *regs)
{
	static atomic_t warned;

	if (current == READ_ONCE(trying) && in_task()) {
		count_seen = preempt_count();
		return;
	}
	if (preempt_count() <= READ_ONCE(own_count) && !irqs_disabled())
		return;
	if (atomic_xchg(&warned, 1))
		return;
	WARN(1, "%ps may sleep, but %pS calls it in atomic context\n", (void *)ip, (void *)parent);
}

static struct ftrace_ops ops = { .func = on_lock };

static int count_at_a_lock(bool atomic)
{
	/* Nobody else takes it, so it does not really sleep. */
	static DEFINE_SPINLOCK(lock);

	count_seen = -1;
	WRITE_ONCE(trying, current);
	if (atomic)
		preempt_disable();
	spin_lock(&lock);
	spin_unlock(&lock);
	if (atomic)
		preempt_enable();
	WRITE_ONCE(trying, NULL);
	return count_seen;
}

static int __init atomic_init(void)
{
	int err = 0, count;

	for (int i = 0; i < ARRAY_SIZE(locks) && !err; i++)
		err = ftrace_set_filter(&ops, (unsigned char *)locks[i], strlen(locks[i]), !i);
	err = err ?: register_ftrace_function(&ops);
	if (err)
		return err;
	count = count_at_a_lock(false);
	if (count < 0 || count_at_a_lock(true) <= count) {
		unregister_ftrace_function(&ops);
		return -EIO;
	}
	WRITE_ONCE(own_count, count);
	return 0;
}

module_init(atomic_init);
MODULE_DESCRIPTION("Finds sleeping locks in atomic context, on a stock PREEMPT_RT kernel");
MODULE_LICENSE("GPL");
