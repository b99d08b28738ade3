/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of a record. These take no lock, and so are safe in any context. */
#ifndef LBR_RECORD_H
#define LBR_RECORD_H

#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>
#include <linux/timekeeping.h>

#include "history.h"

/* For records that wait for a reader. A full cgroup gets a refusal, not the OOM killer. */
#define LBR_GFP_CHARGED (GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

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

static inline void lbr_copy_regs(u64 to[LBR_NR_REGS], const struct pt_regs *r)
{
	const u64 regs[LBR_NR_REGS] = {
		r->ax, r->dx, r->cx, r->bx, r->si, r->di, r->bp, r->sp,
		r->r8, r->r9, r->r10, r->r11, r->r12, r->r13, r->r14, r->r15, r->ip,
	};

	memcpy(to, regs, sizeof(regs));
}

/* Writes the header of the section at @at, and returns where the next one goes. */
static inline void *lbr_put_section(void *at, u32 type, size_t size)
{
	*(struct lbr_section *)at = (struct lbr_section){ type, ALIGN(size, sizeof(u64)) };
	return at + ALIGN(size, sizeof(u64));
}

/* A record with room for all the branches. */
struct lbr_full_record {
	struct lbr_record record;
	struct lbr_branch branch[LBR_MAX_DEPTH];
};

#endif
