/* SPDX-License-Identifier: GPL-2.0 */
/* What happens to a packet as it leaves. Everything needs the path's lock, and RCU. */
#ifndef RXE_ECN_TRANSMIT_H
#define RXE_ECN_TRANSMIT_H

#include <linux/mm.h>

#include "flow.h"

#define ECN_HELD_RAM_SHIFT	3			/* an eighth of memory */
#define ECN_REPORT_DELAY_NS	(2 * NSEC_PER_MSEC)	/* the most, for a packet that did not ask */
#define ECN_TEST_MARKS		5

/* Of packets that wait to leave, that may be repeated, or that came early */
extern atomic_long_t ecn_held_memory;

/* @scarce is for what does not grow with a long READ, and may take twice as much. */
static inline bool ecn_memory_is_short(bool scarce)
{
	return atomic_long_read(&ecn_held_memory) >=
	       totalram_pages() << (PAGE_SHIFT - ECN_HELD_RAM_SHIFT + scarce);
}

static inline u32 ecn_path_flight(const struct ecn_path *path)
{
	return path->score.flight + path->flight;
}

/* Forgets what the path has forgotten. Begins any use of a lane's flight or numbers. */
static inline void ecn_lane_sync(struct ecn_lane *lane)
{
	if (lane->epoch == lane->flow->path->epoch)
		return;
	lane->epoch = lane->flow->path->epoch;
	lane->flight = 0;
	lane->timed_at = 0;
	lane->numbered = false;
}

void ecn_transmit(struct ecn_lane *lane, struct sk_buff *skb, u64 now);
void ecn_transmit_again(struct ecn_path *path, struct ecn_sent *sent, u64 now);
void ecn_cancel_copies(struct ecn_lane *lane);
void ecn_free_copies(struct list_head *copies);
void ecn_lane_update_rate(struct ecn_lane *lane, u32 sent, bool notified, u64 now);
void ecn_lane_trace(struct ecn_lane *lane);

#endif
