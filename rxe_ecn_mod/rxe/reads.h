/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Follows the READ data that arrives for a QP, to make rxe notice a loss.
 *
 * rxe throws away what comes after a gap in a READ, yet each such packet puts
 * off its timeout, so it asks again only when the whole READ has gone by. It does
 * ask at once for a NAK, so the first packet past a gap is turned into one. It
 * takes no second NAK before it has made progress; if the repeat lacks its own
 * first packet, the repeat is therefore dropped, to let the timeout come.
 * Either way rxe uses one retry for one repeat, as it does alone.
 */
#ifndef RXE_ECN_READS_H
#define RXE_ECN_READS_H

#include "../pure/psn.h"

enum ecn_reads_state {
	ECN_READS_UNKNOWN,
	ECN_READS_BETWEEN,
	ECN_READS_INSIDE,
	ECN_READS_REPEATING,	/* rxe has asked again, for wanted */
	ECN_READS_HEADLESS,	/* and the repeat has begun later than that */
};

struct ecn_reads {
	u32 next;		/* follows the last that arrived */
	u32 state;
	u32 wanted;
	u32 patience;		/* ns by when rxe has timed out; 0 if that is long or never */
	u64 drop_until;
};

struct ecn_read_data {
	u32 psn;
	bool first, last;
};

enum ecn_read_verdict {
	ECN_READ_PASS,
	ECN_READ_NAK,
	ECN_READ_DROP,
};

static inline void ecn_reads_note(struct ecn_reads *reads, const struct ecn_read_data *data)
{
	WRITE_ONCE(reads->next, ecn_psn_add(data->psn, 1));
	WRITE_ONCE(reads->state, data->last ? ECN_READS_BETWEEN : ECN_READS_INSIDE);
}

/*
 * The fast path: takes a packet that is in order. A race with the functions
 * below, which run under a lock, at worst leaves rxe to find a gap by itself.
 */
static inline bool ecn_reads_follow(struct ecn_reads *reads, const struct ecn_read_data *data)
{
	u32 state = READ_ONCE(reads->state);

	if (data->first ? state != ECN_READS_BETWEEN :
			  state != ECN_READS_INSIDE || data->psn != READ_ONCE(reads->next))
		return false;
	ecn_reads_note(reads, data);
	return true;
}

enum ecn_read_verdict ecn_reads_judge(struct ecn_reads *reads, const struct ecn_read_data *data,
				      u32 *missing, u64 now);
void ecn_reads_request(struct ecn_reads *reads, u32 psn);

#endif
