/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The sending half of a numbered path: which packets have yet to arrive, and which are lost.
 *
 *   sent --> in flight --- reported ---> forgotten
 *              |   ^                        ^
 *              v   | repeated               |
 *              lost ------- reported -------'
 *
 * As in RACK (RFC 8985), a packet is lost once one that left later has arrived,
 * and a part of a round trip has passed besides, in case the two changed places.
 */
#ifndef RXE_ECN_SCORE_H
#define RXE_ECN_SCORE_H

#include <linux/list.h>

#include "order.h"
#include "rtt.h"

struct ecn_sent {
	struct list_head by_number;
	struct list_head by_time;	/* in flying or lost */
	u64 at;
	u32 number;
	u8 weight;			/* in the window: 0 for an ACK, else 1 */
	u8 attempt;
	bool lost;
};

struct ecn_score {
	struct list_head by_number, flying, lost;
	u64 sent_at;			/* of the last that left; no two are equal */
	u64 delivered_at;		/* when the last to leave, of those that arrived, left */
	/* The attempt that a probe has doubled. Without it, probes that come too soon would hide every RTT. */
	struct ecn_attempt {
		u64 at;
		u32 number, attempt;
	} probed;
	u32 next;
	u32 flight;			/* the weight of flying */
	u8 reordering;			/* quarters of a round trip to wait, less one */
};

void ecn_score_init(struct ecn_score *score, u32 first);
void ecn_score_send(struct ecn_score *score, struct ecn_sent *sent, u8 weight, u64 now);
void ecn_score_repeat(struct ecn_score *score, struct ecn_sent *sent, u64 now);
void ecn_score_cancel_first(struct ecn_score *score, struct list_head *cancelled);
int ecn_score_take(struct ecn_score *score, const struct ecn_report *report, struct ecn_rtt *rtt,
		   struct list_head *arrived, u64 now);
u64 ecn_score_find_losses(struct ecn_score *score, const struct ecn_rtt *rtt, u64 since, u32 *lost,
			  u64 now);

static inline struct ecn_sent *ecn_score_first(const struct ecn_score *score)
{
	return list_empty(&score->by_number) ? NULL :
	       list_first_entry(&score->by_number, struct ecn_sent, by_number);
}

/* The first number that may yet be repeated */
static inline u32 ecn_score_floor(const struct ecn_score *score)
{
	const struct ecn_sent *first = ecn_score_first(score);

	return first ? first->number : score->next;
}

/* Is it unknown whether everything up to @number has arrived? */
static inline bool ecn_score_awaits(const struct ecn_score *score, u32 number)
{
	return score->next - number <= score->next - ecn_score_floor(score);
}

#endif
