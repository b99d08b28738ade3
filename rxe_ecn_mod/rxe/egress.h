/* SPDX-License-Identifier: GPL-2.0 */
/*
 * rxe bounds the requests that wait in the host's own queues, but not READ data. When
 * the host's link is the slowest, nothing marks, and READs would pile up there: to overflow
 * the queue, or to keep other QPs waiting past their timeouts. So a clone watches one
 * packet of a path, and only so many may follow until the host has let go of it.
 */
#ifndef RXE_ECN_EGRESS_H
#define RXE_ECN_EGRESS_H

#include <linux/skbuff.h>

#define ECN_EGRESS_PACKETS	128

struct ecn_egress {
	struct sk_buff *watched;
	u64 watched_at;
	u32 since;		/* packets sent after it */
};

/* Is the next packet the one to watch? Then nothing else may share its data. */
static inline bool ecn_egress_watches_next(const struct ecn_egress *egress)
{
	return egress->since >= ECN_EGRESS_PACKETS && !egress->watched;
}

void ecn_egress_send(struct ecn_egress *egress, struct sk_buff *skb, u64 now);
u64 ecn_egress_due(struct ecn_egress *egress, u64 deadline, u64 now);
void ecn_egress_forget(struct ecn_egress *egress);

#endif
