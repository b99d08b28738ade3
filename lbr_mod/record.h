/* SPDX-License-Identifier: GPL-2.0 */
/* Says in a record whose it is. Takes no lock, so it is safe in any context. */
#ifndef LBR_RECORD_H
#define LBR_RECORD_H

#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>
#include <linux/timekeeping.h>

#include "history.h"

static __always_inline void lbr_copy_comm(char to[TASK_COMM_LEN], struct task_struct *task)
{
	memcpy(to, task->comm, TASK_COMM_LEN - 1);
	to[TASK_COMM_LEN - 1] = '\0';
}

/* Under RCU, or with interrupts off. */
static __always_inline void lbr_record_identify(struct lbr_record *record, struct task_struct *task,
						struct pid_namespace *ns)
{
	if (likely(ns == &init_pid_ns)) {
		record->pid = task->tgid;
		record->tid = task->pid;
	} else if (pid_alive(task)) {
		record->pid = pid_nr_ns(task_tgid(task), ns);
		record->tid = pid_nr_ns(task_pid(task), ns);
	}
	record->cpu = task_cpu(task);
	record->time = ktime_get_mono_fast_ns();
	lbr_copy_comm(record->comm, task);
}

/* A record with room for all the branches. */
struct lbr_full_record {
	struct lbr_record record;
	struct lbr_branch branch[LBR_MAX_DEPTH];
};

#endif
