/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ARMPMU_HOOKS_H
#define ARMPMU_HOOKS_H

#include <linux/types.h>

struct task_struct;

/* Runs in the task, and may sleep. */
typedef int (*armpmu_trap_t)(void);

/* Called by the task concerned, which may be unable to sleep, and so on PREEMPT_RT to allocate. */
struct armpmu_task_hooks {
	void (*forked)(struct task_struct *child);
	void (*executed)(bool privileged);
	/* These two only while someone wants traps. */
	void (*exiting)(void);
	armpmu_trap_t (*trapped)(void);	/* what to run in place of sending SIGILL, or NULL */
};

const char *armpmu_hooks_init(const struct armpmu_task_hooks *task_hooks);
void armpmu_hooks_exit(void);

/* One of each for a reader or a raw grant. Only the get may sleep. */
int armpmu_hooks_get(bool traps);
void armpmu_hooks_put(bool traps);

#endif
