/* SPDX-License-Identifier: GPL-2.0 */
/* Holds packets until their window or rate lets them go. Needs the path's lock, and RCU. */
#ifndef RXE_ECN_QUEUE_H
#define RXE_ECN_QUEUE_H

#include "state.h"

#define ECN_MAX_HELD		32768			/* packets of a lane */
#define ECN_FREE_HELD		256			/* a shorter queue has twice the memory limit */
#define ECN_MAX_HOLD_NS		(8 * NSEC_PER_SEC)

/* When the module first saw a packet, or 0 if it has not: past what IP keeps in skb->cb. */
static __always_inline u64 *ecn_seen_at(struct sk_buff *skb)
{
	return (u64 *)(skb->cb + sizeof(skb->cb)) - 1;
}

void ecn_lane_drop_ballast(struct ecn_lane *lane);
void ecn_lane_shelve(struct ecn_lane *lane);
void ecn_lane_hold(struct ecn_lane *lane, struct sk_buff *skb, u64 now);
void ecn_lane_settle(struct ecn_lane *lane, u64 now);
void ecn_lane_purge(struct ecn_lane *lane);
u64 ecn_path_answer_time(const struct ecn_path *path);
u64 ecn_path_find_losses(struct ecn_path *path, u64 now);
void ecn_path_run(struct ecn_path *path, u64 now);

#endif
