// SPDX-License-Identifier: GPL-2.0
/* The life of a session, and what its reader gets. */
#include <linux/poll.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "config.h"
#include "hooks.h"
#include "oops.h"
#include "roster.h"

/* Unhooking takes several RCU grace periods, which close() need not wait for. */
static struct workqueue_struct *undertaker;

/* Under the roster's lock. The hooks stay for as long as there is a session. */
static bool hooked;

static int hook(void)
{
	int err = hooked ? 0 : lbr_hooks_start();

	hooked = !err;
	return err;
}

static void unhook_if_idle(void)
{
	if (hooked && lbr_roster_is_empty()) {
		lbr_hooks_stop();
		hooked = false;
	}
}

static int arm(struct lbr_session *session, const struct lbr_config *config)
{
	if (config->trigger == LBR_TRIGGER_OOPS)
		return lbr_oops_arm(session->follower.claim.mode);
	if (config->trigger)
		return lbr_probe_arm(&session->probe, config, &session->follower, session->ns);
	return 0;
}

static void disarm(struct lbr_session *session)
{
	if (session->follower.claim.trigger == LBR_TRIGGER_OOPS)
		lbr_oops_disarm();
	lbr_probe_disarm(&session->probe);
}

/* @owned: on behalf of the caller, and with its rights, rather than of the module. */
int lbr_session_start(struct lbr_session *session, const struct lbr_config *config, bool owned)
{
	struct lbr_claim claim;
	int err;

	err = lbr_config_claim(&claim, config, owned) ?: mutex_lock_killable(&lbr_roster_lock);
	if (err)
		return err;
	err = -EALREADY;
	if (session->started)
		goto unlock;

	session->follower.claim = claim;
	session->wants_crashes = config->flags & LBR_START_CRASHES;
	session->ns = task_active_pid_ns(current);
	err = lbr_roster_check(session) ?: hook();
	if (!err)
		err = lbr_roster_add(session);
	if (err)
		goto unlock;
	/* Last, so that the first record of the whole machine has branches. */
	err = arm(session, config);
	if (err) {
		lbr_roster_remove(session);
		synchronize_rcu();
		goto unlock;
	}

	get_pid_ns(session->ns);
	if (session->wants_crashes)
		lbr_crashes_charge_caller(&session->crashes);
	if (owned) {
		session->owner = get_pid(task_tgid(current));
		session->follower.mm = current->mm;
		mmgrab(current->mm);
		lbr_copy_comm(session->comm, current);
	} else {
		strscpy(session->comm, KBUILD_MODNAME, sizeof(session->comm));
	}
	/* Pairs with lbr_session_started(). */
	smp_store_release(&session->started, true);
unlock:
	unhook_if_idle();
	mutex_unlock(&lbr_roster_lock);
	return err;
}

struct lbr_session *lbr_session_alloc(void)
{
	struct lbr_session *session = kzalloc(sizeof(*session), GFP_KERNEL_ACCOUNT);

	if (!session)
		return NULL;
	init_waitqueue_head(&session->wait);
	mutex_init(&session->read_lock);
	lbr_crashes_init(&session->crashes, &session->wait);
	INIT_LIST_HEAD(&session->follower.links);
	session->follower.wait = &session->wait;
	return session;
}

static void bury(struct work_struct *work)
{
	struct lbr_session *session = container_of(to_rcu_work(work), struct lbr_session, burial);

	lbr_crashes_destroy(&session->crashes);
	if (session->follower.mm)
		mmdrop(session->follower.mm);
	put_pid(session->owner);
	put_pid_ns(session->ns);
	kfree(session);

	mutex_lock(&lbr_roster_lock);
	unhook_if_idle();
	mutex_unlock(&lbr_roster_lock);
}

void lbr_session_free(struct lbr_session *session)
{
	if (!session->started) {
		kfree(session);
		return;
	}
	mutex_lock(&lbr_roster_lock);
	disarm(session);
	lbr_roster_remove(session);
	mutex_unlock(&lbr_roster_lock);
	INIT_RCU_WORK(&session->burial, bury);
	queue_rcu_work(undertaker, &session->burial);
}

int lbr_sessions_init(void)
{
	undertaker = alloc_workqueue("lbr_close", WQ_UNBOUND, 0);
	return undertaker ? 0 : -ENOMEM;
}

/* After the last lbr_session_free(). */
void lbr_sessions_exit(void)
{
	rcu_barrier();
	destroy_workqueue(undertaker);
}

void lbr_session_status(struct lbr_session *session, struct lbr_status *status)
{
	struct lbr_follower *follower = &session->follower;

	mutex_lock(&lbr_roster_lock);
	*status = (struct lbr_status){
		.holder = session->holder, .obstacle = lbr_probe_obstacle(&session->probe),
	};
	mutex_unlock(&lbr_roster_lock);
	if (!lbr_session_started(session))
		return;
	status->lost = READ_ONCE(session->crashes.lost) + lbr_probe_lost(&session->probe);
	status->threads = READ_ONCE(follower->threads);
	status->revoked = READ_ONCE(follower->revoked);
	status->missed = READ_ONCE(follower->missed);
	status->filter = follower->claim.mode.filter;
}

static bool has_ended(struct lbr_session *session)
{
	/* Both pair with thread.c, so that what the threads left behind is seen after this. */
	return smp_load_acquire(&session->follower.attached) &&
	       !smp_load_acquire(&session->follower.threads);	/* as above */
}

__poll_t lbr_session_poll(struct lbr_session *session)
{
	bool ended = has_ended(session);

	if (READ_ONCE(session->crashes.count) || lbr_stream_poll(&session->probe.stream) ||
	    lbr_calls_poll(&session->probe.calls))
		return EPOLLIN | EPOLLRDNORM;
	return ended ? EPOLLHUP : 0;
}

/* Returns 0 at the end, and -EAGAIN if there may be more. */
ssize_t lbr_session_read(struct lbr_session *session, char __user *buffer, size_t size)
{
	bool ended = has_ended(session);
	ssize_t done = mutex_lock_interruptible(&session->read_lock);

	if (done)
		return -ERESTARTSYS;
	if (session->probe.stream.rings)
		done = lbr_stream_read(&session->probe.stream, buffer, size);
	else if (session->probe.calls.pool.pages)
		done = lbr_calls_read(&session->probe.calls, buffer, size);
	else
		done = lbr_crashes_read(&session->crashes, buffer, size);
	mutex_unlock(&session->read_lock);
	return done || ended ? done : -EAGAIN;
}
