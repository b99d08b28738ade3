/* SPDX-License-Identifier: GPL-2.0 */
/* Holds rxe's packets until their lane lets them go. */
#ifndef RXE_ECN_PACE_H
#define RXE_ECN_PACE_H

#include "flow.h"

#define ECN_MAX_HELD		32768			/* packets of a lane */
#define ECN_FREE_HELD		256			/* a shorter queue has twice the memory limit */
#define ECN_HELD_RAM_SHIFT	3			/* all lanes: an eighth of memory */
#define ECN_MAX_HOLD_NS		(8 * NSEC_PER_SEC)

/* When the module first saw a packet, or 0 if it has not: past what IP keeps in skb->cb. */
static __always_inline u64 *ecn_seen_at(struct sk_buff *skb)
{
	return (u64 *)(skb->cb + sizeof(skb->cb)) - 1;
}

void ecn_pace_init(struct ecn_flow *flow);
void ecn_pace_end(struct ecn_flow *flow, enum ecn_end how);
void ecn_pace_set_timeout(struct ecn_flow *flow, u8 timeout, u8 retries);
u64 ecn_pace_idle_ns(struct ecn_flow *flow);
unsigned int ecn_pace_packet(struct ecn_flow *flow, struct sk_buff *skb, struct roce_hdr *hdr);

/* These need the flow's lock, and RCU. */
void ecn_pace_notify(struct ecn_flow *flow, u64 now);
bool ecn_pace_answer(struct ecn_flow *flow, const struct ecn_signal *sig, u64 now);

#endif
