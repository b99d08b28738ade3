/* SPDX-License-Identifier: GPL-2.0 */
/* Holds rxe's packets until their path, or their lane's rate, lets them go. */
#ifndef RXE_ECN_SEND_H
#define RXE_ECN_SEND_H

#include "transmit.h"

#define ECN_MAX_HELD		32768			/* packets of a lane */
#define ECN_FREE_HELD		256			/* a shorter queue has twice the memory limit */
#define ECN_MAX_HOLD_NS		(8 * NSEC_PER_SEC)
#define ECN_QUIET_NS		(1 * NSEC_PER_SEC)	/* after which congestion is over */
#define ECN_TEST_PERIOD_NS	(5 * NSEC_PER_SEC)

/* When the module first saw a packet, or 0 if it has not: past what IP keeps in skb->cb. */
static __always_inline u64 *ecn_seen_at(struct sk_buff *skb)
{
	return (u64 *)(skb->cb + sizeof(skb->cb)) - 1;
}

/* These take the path's lock. The last two may sleep. */
unsigned int ecn_send(struct ecn_flow *flow, struct sk_buff *skb, const struct roce_hdr *hdr);
void ecn_send_watch(struct ecn_path *path);
void ecn_send_init_path(struct ecn_path *path);
void ecn_send_init_flow(struct ecn_flow *flow);
void ecn_send_end_path(struct ecn_path *path);
void ecn_send_end_flow(struct ecn_flow *flow, enum ecn_end how);

/* These need it, and RCU. */
void ecn_path_run(struct ecn_path *path, u64 now);
u64 ecn_path_find_losses(struct ecn_path *path, u64 now);
void ecn_path_signal(struct ecn_path *path, u64 now);
void ecn_path_set_peer(struct ecn_path *path, bool has_module);
void ecn_lane_lose(struct ecn_lane *lane, u32 packets, u64 now);
void ecn_lane_land(struct ecn_lane *lane, u32 packets);
void ecn_lane_purge(struct ecn_lane *lane);

#endif
