/* SPDX-License-Identifier: GPL-2.0 */
/* Makes records of whole calls, and queues them for a session's reader. */
#ifndef LBR_CALLS_H
#define LBR_CALLS_H

#include <linux/irq_work.h>
#include <linux/pid_namespace.h>
#include <linux/wait.h>

#include "path.h"

struct lbr_calls {
	struct lbr_pool pool;		/* has no pages in a session without paths */
	struct llist_head finished;	/* newest first; any context adds to it */
	struct llist_node *unread;	/* oldest first; under the session's read lock */
	atomic64_t lost;
	u64 reported;			/* how many of @lost a record has told of; the reader's */
	struct irq_work wake;
	wait_queue_head_t *wait;
	struct mem_cgroup *memcg;
	bool with_strings;		/* its starter may read any process's memory */
};

/* Under the roster's lock. */
int lbr_calls_init(struct lbr_calls *calls, u32 buffer, wait_queue_head_t *wait);
void lbr_calls_destroy(struct lbr_calls *calls);

/* Inside a capture. @control is the capture's. */
struct lbr_path *lbr_calls_begin(struct lbr_calls *calls, u64 control);
struct lbr_path *lbr_calls_end(struct lbr_calls *calls, u64 control, bool wanted,
			       struct pid_namespace *ns);

void lbr_calls_add_caller(struct lbr_calls *calls, struct lbr_path *path);
void lbr_calls_commit(struct lbr_calls *calls, struct lbr_path *path);

bool lbr_calls_poll(struct lbr_calls *calls);
ssize_t lbr_calls_read(struct lbr_calls *calls, char __user *buffer, size_t size);

#endif
