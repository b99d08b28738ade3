/* SPDX-License-Identifier: GPL-2.0 */
/* Makes records of crashes, and queues them for a session's reader. */
#ifndef LBR_CRASH_H
#define LBR_CRASH_H

#include <linux/pid_namespace.h>
#include <linux/wait.h>

#include "death.h"

/* A session's unread crashes. */
struct lbr_crashes {
	spinlock_t lock;	/* for the rest; nests inside a task's signal lock */
	u32 count;
	struct list_head list;
	u64 lost;
	u64 reported;		/* how many of @lost a record has told of */
	wait_queue_head_t *wait;
	struct mem_cgroup *memcg;
};

int lbr_crash_init(void);
void lbr_crash_exit(void);

void lbr_crashes_init(struct lbr_crashes *crashes, wait_queue_head_t *wait);
void lbr_crashes_charge_caller(struct lbr_crashes *crashes);
void lbr_crashes_destroy(struct lbr_crashes *crashes);
void lbr_crashes_add(struct lbr_crashes *crashes, const struct lbr_death *death,
		     union lbr_mode mode, struct pid_namespace *ns);
ssize_t lbr_crashes_read(struct lbr_crashes *crashes, char __user *buffer, size_t size);

#endif
