// SPDX-License-Identifier: GPL-2.0
/* Keeps READ data out of the host's own queues. */
#include <net/dst.h>

#include "egress.h"

#define MIN_POLL_NS	(10 * NSEC_PER_USEC)

/* @skb is about to leave. With no memory for a clone, the next packet gets one. */
void ecn_egress_send(struct ecn_egress *egress, struct sk_buff *skb, u64 now)
{
	if (!ecn_egress_watches_next(egress)) {
		egress->since++;
		return;
	}
	egress->watched = skb_clone(skb, GFP_ATOMIC | __GFP_NOWARN);
	if (!egress->watched)
		return;
	skb_dst_drop(egress->watched);
	nf_reset_ct(egress->watched);
	egress->watched_at = now;
	egress->since = 0;
}

/* When to ask again, or 0 if a packet may leave. A driver may keep a packet, hence @deadline. */
u64 ecn_egress_due(struct ecn_egress *egress, u64 deadline, u64 now)
{
	if (!egress->watched || egress->since < ECN_EGRESS_PACKETS)
		return 0;
	if (!skb_cloned(egress->watched) || now >= deadline) {
		ecn_egress_forget(egress);
		return 0;
	}
	return min(now + (now - egress->watched_at) / 8 + MIN_POLL_NS, deadline);
}

void ecn_egress_forget(struct ecn_egress *egress)
{
	consume_skb(egress->watched);
	egress->watched = NULL;
}
