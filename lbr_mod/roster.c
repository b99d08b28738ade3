// SPDX-License-Identifier: GPL-2.0
/* Lets sessions in or names who is in the way, and tells them of crashes. */
#include <hwtell/kernel/payer.h>

#include "cpu.h"
#include "roster.h"

DEFINE_MUTEX(lbr_roster_lock);

static struct list_head sessions[] = {
	[LBR_SCOPE_ATTACHED] = LIST_HEAD_INIT(sessions[LBR_SCOPE_ATTACHED]),
	[LBR_SCOPE_MACHINE] = LIST_HEAD_INIT(sessions[LBR_SCOPE_MACHINE]),
};

static unsigned int nr_recorders;

static bool is_recorder(const struct lbr_session *session)
{
	return session->follower.claim.scope == LBR_SCOPE_MACHINE && session->wants_crashes;
}

/* Privileged sessions share one account. */
static kuid_t account_for(const struct lbr_session *session)
{
	return lbr_follower_privileged(&session->follower) ? INVALID_UID : hwtell_current_payer();
}

static unsigned int sessions_of(kuid_t account)
{
	struct lbr_session *session;
	unsigned int count = 0;

	for (unsigned int scope = 0; scope < ARRAY_SIZE(sessions); scope++)
		list_for_each_entry(session, &sessions[scope], node)
			count += uid_eq(session->account, account);
	return count;
}

int lbr_roster_refuse(struct lbr_session *session, const struct lbr_follower *holder)
{
	const struct lbr_session *other = container_of(holder, struct lbr_session, follower);

	session->holder = (struct lbr_holder){
		.pid = pid_vnr(other->owner), .scope = holder->claim.scope,
		.trigger = holder->claim.trigger, .filter = holder->claim.mode.filter,
	};
	memcpy(session->holder.comm, other->comm, sizeof(other->comm));
	return -EBUSY;
}

/* Returns 0 unless a session of @scope is in the way. */
int lbr_roster_admits(struct lbr_session *session, enum lbr_scope scope)
{
	struct lbr_session *other;

	list_for_each_entry(other, &sessions[scope], node)
		if ((scope == LBR_SCOPE_MACHINE || READ_ONCE(other->follower.threads)) &&
		    !lbr_claim_admits(&other->follower.claim, &session->follower.claim))
			return lbr_roster_refuse(session, &other->follower);
	return 0;
}

static void update_cpus(void)
{
	struct lbr_session *session;
	union lbr_mode mode = {};

	list_for_each_entry(session, &sessions[LBR_SCOPE_MACHINE], node)
		mode = lbr_mode_combine(mode, session->follower.claim.mode);
	lbr_cpus_set_machine_mode(mode);
	lbr_cpus_update();
}

/* Returns 0 if there is room for the session, and none is in its way. */
int lbr_roster_check(struct lbr_session *session)
{
	int err;

	session->account = account_for(session);
	if (sessions_of(session->account) == LBR_MAX_SESSIONS)
		return -EUSERS;
	err = lbr_roster_admits(session, LBR_SCOPE_MACHINE);
	if (!err && session->follower.claim.scope == LBR_SCOPE_MACHINE)
		err = lbr_roster_admits(session, LBR_SCOPE_ATTACHED);
	return err;
}

/* The session has passed that check, and the hooks are in place. */
int lbr_roster_add(struct lbr_session *session)
{
	enum lbr_scope scope = session->follower.claim.scope;
	int err;

	if (is_recorder(session) && !nr_recorders) {
		err = lbr_spares_alloc();
		if (err)
			return err;
	}
	nr_recorders += is_recorder(session);
	list_add_tail_rcu(&session->node, &sessions[scope]);
	if (scope == LBR_SCOPE_MACHINE)
		update_cpus();
	return 0;
}

/* Hooks may still hold the session until an RCU grace period has passed. */
void lbr_roster_remove(struct lbr_session *session)
{
	lbr_follower_leave(&session->follower);
	list_del_rcu(&session->node);
	/* A session that never had a thread has no reason to interrupt every CPU. */
	if (session->follower.attached || session->follower.claim.scope == LBR_SCOPE_MACHINE)
		update_cpus();
	if (is_recorder(session) && !--nr_recorders)
		lbr_spares_free();
}

bool lbr_roster_is_empty(void)
{
	return list_empty(&sessions[LBR_SCOPE_ATTACHED]) && list_empty(&sessions[LBR_SCOPE_MACHINE]);
}

static void report(struct lbr_session *session, const struct lbr_death *death)
{
	if (!session->wants_crashes || !lbr_session_started(session))
		return;
	if (lbr_follower_may_see(&session->follower, current))
		lbr_crashes_add(&session->crashes, death, session->follower.claim.mode,
				session->ns);
	else
		lbr_follower_revoke(&session->follower, current);
}

void lbr_roster_report(const struct lbr_death *death)
{
	struct lbr_session *session;
	struct lbr_thread *thread;

	rcu_read_lock();
	thread = lbr_thread_find(current);
	for (int i = 0; thread && i < LBR_MAX_FOLLOWERS; i++) {
		struct lbr_follower *follower = READ_ONCE(thread->followers[i]);

		if (follower)
			report(container_of(follower, struct lbr_session, follower), death);
	}
	list_for_each_entry_rcu(session, &sessions[LBR_SCOPE_MACHINE], node)
		report(session, death);
	rcu_read_unlock();
}
