/* SPDX-License-Identifier: GPL-2.0 */
/* The law "auto": how many packets a path may have in flight. See window.c. */
#ifndef RXE_ECN_WINDOW_H
#define RXE_ECN_WINDOW_H

#include "rtt.h"

#define ECN_PACKET	256U			/* one packet, in units of a window */
#define ECN_MIN_WINDOW	(ECN_PACKET / 16)
#define ECN_MAX_WINDOW	(ECN_PACKET * 8192)

/* All zeros is a path that has met no congestion. */
struct ecn_window {
	u32 size;		/* in 1 / ECN_PACKET packets; 0 for no limit */
	u32 alpha;		/* the share of packets that are marked, of ECN_PACKET */

	/* This round. The caller counts them. */
	u32 acked, marked, lost;
	u32 peak;		/* most packets in flight, fading from round to round */
	u32 longest;		/* bytes in a packet, fading likewise */
	bool limited;		/* a packet waited for the window */

	u8 strain;		/* rises with heavy loss, and fades in rounds that are not swamped */
	bool dropping;		/* the last sign of congestion was a loss */
	u8 calm;		/* rounds in a row without congestion */
	u8 marked_rounds;	/* in a row */
	u8 swamped;		/* rounds in a row with heavy loss, or nearly all marked */
	u8 futile;		/* evidence, from those, that yielding does not help */
	u8 competing;		/* rounds left */
	u32 stake;		/* the window when the swamped rounds began */
	u32 swamped_rtt;	/* what later swamped rounds' round trips are compared with */
};

void ecn_window_begin(struct ecn_window *w);
bool ecn_window_end_round(struct ecn_window *w, const struct ecn_rtt *rtt);
u64 ecn_window_gap(const struct ecn_window *w, const struct ecn_rtt *rtt, u32 len);

/* Until the round ends a lost packet keeps its place, and a storm of loss shuts the window. */
static inline bool ecn_window_is_open(const struct ecn_window *w, u32 flight)
{
	if (!w->size || !flight)
		return true;
	return (u64)(flight + w->lost) * ECN_PACKET < w->size && w->lost < w->peak / 4 + 4;
}

static inline u32 ecn_window_milli(const struct ecn_window *w)
{
	return w->size * 1000 / ECN_PACKET;
}

#endif
