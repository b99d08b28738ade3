/* SPDX-License-Identifier: GPL-2.0 */
/* Makes older kernels look like the newest, where more than one module cares. */
#ifndef HWTELL_COMPAT_COMMON_H
#define HWTELL_COMPAT_COMMON_H

/* This comes before each file's first line, so a pr_fmt there would be too late. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

/* Linux 6.16, "exit: move and extend sched_process_exit() tracepoint". CFI checks the type. */
#ifdef HAVE_EXIT_GROUP_DEAD
#define SCHED_PROCESS_EXIT_PROTO void *data, struct task_struct *task, bool group_dead
#else
#define SCHED_PROCESS_EXIT_PROTO void *data, struct task_struct *task
#endif

#ifndef HAVE_HRTIMER_SETUP
#include <linux/hrtimer.h>

/* Linux 6.13, "hrtimers: Introduce hrtimer_setup() to replace hrtimer_init()" */
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

#endif
