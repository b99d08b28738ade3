/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A sender cannot tell a crowd that yields to marks from one neighbour that does not, and
 * would yield everything to that one. A receiver that hears both can: a switch marks each
 * sender in proportion to what it sends. So marks get no CNP while their sender has had
 * fewer than the busiest rival, which is any sender that lacks this module.
 *
 *   ---- a path ------- a rival ---------- lead -->  marked bytes
 *          '---- credit, up to ECN_CREDIT ---'
 *
 * Only a rival moves the lead. There is no lock: a race misjudges a few marks.
 */
#ifndef RXE_ECN_RIVALS_H
#define RXE_ECN_RIVALS_H

#include <linux/compiler.h>
#include <linux/kernel.h>

#define ECN_RIVAL_LAG	16384U	/* bytes; a new rival starts so far back, so brief ones never lead */
#define ECN_CREDIT	65536U	/* bytes; marks come in runs, and TCP's in packets of this size */

struct ecn_rivals {
	u32 lead;
	struct ecn_rival {
		u32 who, marked;
	} seen[64];
};

/* @who is a hash of the rival's address. */
static inline void ecn_rival_marked(struct ecn_rivals *rivals, u32 who, u32 len)
{
	struct ecn_rival *rival = &rivals->seen[who % ARRAY_SIZE(rivals->seen)];
	u32 lead = READ_ONCE(rivals->lead), lag = ECN_RIVAL_LAG;

	if (READ_ONCE(rival->who) == who)
		lag = min(lag, lead - READ_ONCE(rival->marked));
	WRITE_ONCE(rival->who, who);
	WRITE_ONCE(rival->marked, lead - lag + len);
	if (len > lag)
		WRITE_ONCE(rivals->lead, lead - lag + len);
}

/* *@marked is the path's place, which begins at the lead. */
static inline bool ecn_mark_is_excused(const struct ecn_rivals *rivals, u32 *marked, u32 len)
{
	u32 lead = READ_ONCE(rivals->lead);
	u32 credit = min(lead - *marked, ECN_CREDIT);

	if (credit < len)
		return false;
	*marked = lead - credit + len;
	return true;
}

#endif
