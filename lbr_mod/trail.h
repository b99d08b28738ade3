/* SPDX-License-Identifier: GPL-2.0 */
/* What is remembered of a thread while it is off the CPU. */
#ifndef LBR_TRAIL_H
#define LBR_TRAIL_H

#include <linux/sched.h>
#include <linux/spinlock.h>

#include "history.h"

/* A thread at the moment when a signal struck it. */
struct lbr_strike {
	u64 time;
	u32 cpu;
	s32 signo;		/* 0 if there was none */
	s32 code;
	s32 sender;		/* as the thread's own PID namespace knows it */
	u32 trap;
	u32 error;
	u64 addr;
	u64 regs[LBR_NR_REGS];
	struct lbr_history history;
};

struct lbr_trail {
	/* Guards the rest. Taken under the run queue's lock, so nothing nests inside it. */
	raw_spinlock_t lock;
	pid_t pid;		/* with the next two, whose it is: which thread, in which program */
	u64 start_time;
	u32 exec_id;
	u32 used;		/* jiffies */
	struct lbr_history history;
	struct lbr_strike handled;	/* the last signal that would have been a crash */
};

void lbr_trail_init(struct lbr_trail *trail, struct task_struct *task);
void lbr_trail_claim(struct lbr_trail *trail, struct task_struct *task);

static inline u32 lbr_task_switches(struct task_struct *task)
{
	return task->nvcsw + task->nivcsw;
}

/* The machine-wide recorder has no memory for each thread, only spares for the few in need. */
int lbr_spares_alloc(void);
void lbr_spares_free(void);
struct lbr_trail *lbr_spare_find(struct task_struct *task);

#endif
