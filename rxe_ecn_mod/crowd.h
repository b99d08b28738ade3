/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A crowd is the lanes that start towards one peer at about the same time, at a
 * rate. No ACK holds such a lane back, and in a storm it hears of its own losses
 * only by timeouts, of which the QP has few. So once any lane to that peer meets
 * congestion, those that have only just begun share the first rate of one.
 *
 * Lanes of different flows come here with no common lock. A race can miscount by one.
 */
#ifndef RXE_ECN_CROWD_H
#define RXE_ECN_CROWD_H

#include "pure.h"

#define ECN_CROWD_NS	(250 * NSEC_PER_MSEC)

struct ecn_crowd {
	u64 until;
	u32 size;
	bool congested;
};

static inline void ecn_crowd_join(struct ecn_crowd *crowd, u64 now)
{
	if (now >= READ_ONCE(crowd->until)) {
		WRITE_ONCE(crowd->congested, false);
		WRITE_ONCE(crowd->size, 0);
		WRITE_ONCE(crowd->until, now + ECN_CROWD_NS);
	}
	WRITE_ONCE(crowd->size, READ_ONCE(crowd->size) + 1);
}

static inline void ecn_crowd_warn(struct ecn_crowd *crowd)
{
	WRITE_ONCE(crowd->congested, true);
}

/* How many lanes must share one first rate, or 0 */
static inline u32 ecn_crowd_sharers(const struct ecn_crowd *crowd, u64 now)
{
	return READ_ONCE(crowd->congested) && now < READ_ONCE(crowd->until) ?
	       READ_ONCE(crowd->size) : 0;
}

#endif
