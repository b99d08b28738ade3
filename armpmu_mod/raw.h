/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ARMPMU_RAW_H
#define ARMPMU_RAW_H

#include <linux/preempt.h>

#include "controls.h"

/* What a raw thread has to itself. Only the thread touches it, once it has begun to run. */
struct armpmu_shadow {
	struct preempt_notifier notifier;
	struct armpmu_controls controls;
	unsigned long refused_pc;	/* the next trap from here gets its SIGILL */
	u64 named;			/* the instruction last reported, less its operand */
	struct rcu_head rcu;
};

/* All are for the current task. These may sleep. */
int armpmu_raw_start(unsigned int modes, unsigned int flags);
struct armpmu_shadow *armpmu_raw_shadow(void);
int armpmu_raw_claim_own(void);

/* These do not. */
bool armpmu_raw_is_served(void);
bool armpmu_raw_serve(u32 insn, u64 *operand);
unsigned long armpmu_raw_needs(const struct preempt_notifier *notifier);
void armpmu_raw_inherit(struct task_struct *child);
void armpmu_raw_executed(bool privileged);
void armpmu_raw_exiting(void);

#endif
