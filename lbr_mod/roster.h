/* SPDX-License-Identifier: GPL-2.0 */
/* The sessions that have started. */
#ifndef LBR_ROSTER_H
#define LBR_ROSTER_H

#include "session.h"

/* Serializes starting, attaching and ending. Nests inside a task's exec_update_lock. */
extern struct mutex lbr_roster_lock;

/* Under that lock. */
int lbr_roster_check(struct lbr_session *session);
int lbr_roster_add(struct lbr_session *session);
void lbr_roster_remove(struct lbr_session *session);
bool lbr_roster_is_empty(void);
int lbr_roster_admits(struct lbr_session *session, enum lbr_scope scope);
int lbr_roster_refuse(struct lbr_session *session, const struct lbr_follower *holder);

/* Called by the dying thread, with interrupts off. */
void lbr_roster_report(const struct lbr_death *death);

#endif
