/* SPDX-License-Identifier: GPL-2.0 */
/* A session: one request for branches, with its rights and its unread records. */
#ifndef LBR_SESSION_H
#define LBR_SESSION_H

#include <linux/mutex.h>
#include <linux/workqueue.h>

#include "crash.h"
#include "record.h"
#include "trigger.h"

struct lbr_session {
	/* Set once, with release order. Until then only @wait and @holder mean anything. */
	bool started;
	bool wants_crashes;
	struct lbr_follower follower;
	struct pid_namespace *ns;
	struct pid *owner;		/* NULL if the module itself started it */
	char comm[TASK_COMM_LEN];
	kuid_t account;			/* whose limit it counts against */
	struct list_head node;		/* under the roster's lock, and RCU */
	struct lbr_holder holder;	/* under the roster's lock */
	wait_queue_head_t wait;
	struct mutex read_lock;
	struct lbr_crashes crashes;
	struct lbr_probe probe;
	struct rcu_work burial;
};

/* Room for the longest snapshot. Its section comes right after its last branch. */
struct lbr_snapshot_record {
	struct lbr_full_record full;
	struct lbr_regs room;
};

int lbr_sessions_init(void);
void lbr_sessions_exit(void);

struct lbr_session *lbr_session_alloc(void);
void lbr_session_free(struct lbr_session *session);

static inline bool lbr_session_started(struct lbr_session *session)
{
	/* Pairs with lbr_session_start(). */
	return smp_load_acquire(&session->started);
}

int lbr_session_start(struct lbr_session *session, const struct lbr_config *config, bool owned);
void lbr_session_status(struct lbr_session *session, struct lbr_status *status);

/* These need a session that has started. */
int lbr_session_attach(struct lbr_session *session, const struct lbr_attach *attach);
int lbr_session_snapshot(struct lbr_session *session, pid_t tid, u32 size,
			 struct lbr_snapshot_record *snapshot);
__poll_t lbr_session_poll(struct lbr_session *session);
ssize_t lbr_session_read(struct lbr_session *session, char __user *buffer, size_t size);

#endif
