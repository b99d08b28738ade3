/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ARMPMU_HOOKS_H
#define ARMPMU_HOOKS_H

#include <linux/types.h>

struct task_struct;

/* Called by the task concerned, which may be unable to sleep, and so on PREEMPT_RT to allocate. */
struct armpmu_task_hooks {
	void (*forked)(struct task_struct *child);
	void (*executed)(bool privileged);
};

const char *armpmu_hooks_init(const struct armpmu_task_hooks *task_hooks);
void armpmu_hooks_exit(void);

/* One of each for a reader or a raw grant. Only the get may sleep. */
int armpmu_hooks_get(void);
void armpmu_hooks_put(void);

#endif
