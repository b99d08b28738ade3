/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ARMPMU_THREAD_H
#define ARMPMU_THREAD_H

#include <linux/llist.h>
#include <linux/preempt.h>
#include <linux/refcount.h>

#include "cpu.h"

/* A task's reader, or its raw grant, which uses only reader.set. */
struct armpmu_thread {
	struct preempt_notifier notifier;	/* linked and unlinked only by the task */
	struct armpmu_reader reader;
	u32 ended;				/* whoever sets it puts the set */
	refcount_t refs;			/* the task's and the file's */
	struct llist_node unlinked;
	struct rcu_head rcu;
};

const char *armpmu_thread_init(void);
void armpmu_thread_exit(void);

struct armpmu_thread *armpmu_thread_start_reader(struct hwtell_pmu_request *request,
						 bool cycles_only);
int armpmu_thread_start_raw(unsigned int modes);
void armpmu_thread_end_reader(struct armpmu_thread *thread);
void armpmu_thread_put(struct armpmu_thread *thread);
void armpmu_thread_reap(void);
unsigned int armpmu_thread_count(void);

#endif
