/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A flow is the state of one connected QP. A packet names only the QP that it
 * goes to, so one table finds a flow by the peer's QP number, for what rxe
 * sends, and another by its own, for what arrives. A flow enters the second
 * table once it is linked to its QP. Lookups need only RCU.
 */
#ifndef RXE_ECN_FLOW_H
#define RXE_ECN_FLOW_H

#include <linux/hashtable.h>
#include <linux/hrtimer.h>
#include <linux/sched.h>
#include <net/ipv6.h>

#include "egress.h"
#include "lane.h"
#include "port.h"
#include "reads.h"
#include "wire.h"

#define ECN_TABLE_BITS	12

enum { ECN_REQUESTS, ECN_RESPONSES, ECN_LANES };

/* What becomes of the held packets of a flow that ends */
enum ecn_end {
	ECN_END_SEND,
	ECN_END_DROP,
	ECN_END_QP_GONE,	/* send those that the application may take as sent */
};

/* A lane, and the packets that wait in it */
struct ecn_queue {
	struct ecn_lane lane;
	struct sk_buff_head held;
	struct hrtimer timer;
	struct ecn_flow *flow;
	struct roce_icrc_flip flip;
};

struct ecn_flow {
	/* Fixed, but for qpn, which changes under the port's mutex. */
	struct hlist_node by_peer_qpn;
	struct net_device *dev;		/* has the local address; may be a VLAN */
	__be32 peer_qpn;
	__be32 qpn;			/* 0 until linked */
	struct in6_addr peer;
	struct in6_addr local;
	struct hlist_node by_qpn;
	struct ecn_port *port;

	/* Under the lock */
	struct ecn_queue queues[ECN_LANES];
	struct ecn_reads reads;
	struct ecn_egress egress;	/* of the responses */
	u64 cnp_sent_at;		/* ns */
	u64 cnp_heard_at;
	u64 test_at;			/* when the last test mark left */
	u64 bytes, marks, cnps_sent, cnps, losses;
	spinlock_t lock;
	u8 tests_left:4;		/* to send, to learn whether the peer answers marks */
	u8 tests_out:3;
	bool ending:1;			/* nothing waits any more */
	s8 lean;			/* over 0 if most of the last packets were responses */
	bool answers_held;		/* a response has been held since the last ACK left */
	bool dead;

	/* Under the port's mutex */
	unsigned long checked;		/* jiffies: when the link to the QP was last found true */
	struct pid *pid;
	char owner[TASK_COMM_LEN];
	struct rcu_head rcu;
	unsigned long index;		/* in the port's flows */
};

extern struct hlist_head ecn_by_peer_qpn[1 << ECN_TABLE_BITS];
extern struct hlist_head ecn_by_qpn[1 << ECN_TABLE_BITS];
extern u64 ecn_table_seed[4];

/*
 * Multiply-shift with random odd factors, so that no user or peer can choose to
 * collide. The first three words of an IPv4-mapped address add nothing.
 */
static __always_inline u32 ecn_flow_hash(const struct net_device *dev, const struct in6_addr *peer,
					 __be32 qpn)
{
	const __be32 *word = peer->s6_addr32;
	u64 key = ((u64)(__force u32)word[3] << 32 | (__force u32)qpn) ^ (unsigned long)dev;
	u64 sum = (__force u32)word[0] * ecn_table_seed[0] +
		  (__force u32)word[1] * ecn_table_seed[1] +
		  (__force u32)(word[2] ^ cpu_to_be32(0xffff)) * ecn_table_seed[2];

	return (sum + key * ecn_table_seed[3]) >> (64 - ECN_TABLE_BITS);
}

/* The flow of a packet in a hook. This reads the header in place, as every packet needs it. */
static __always_inline struct ecn_flow *ecn_flow_find(const struct sk_buff *skb, bool v6,
						      bool outgoing)
{
	struct hlist_head *table = outgoing ? ecn_by_peer_qpn : ecn_by_qpn;
	const struct ipv6hdr *ip6 = (const void *)skb->data;
	const struct iphdr *ip4 = (const void *)skb->data;
	const struct in6_addr *peer6 = outgoing ? &ip6->daddr : &ip6->saddr;
	const struct in6_addr *local6 = outgoing ? &ip6->saddr : &ip6->daddr;
	__be32 peer4 = outgoing ? ip4->daddr : ip4->saddr;
	__be32 local4 = outgoing ? ip4->saddr : ip4->daddr;
	__be32 qpn = roce_hdr(ip4, v6)->qpn & ROCE_LOW24;
	struct hlist_node *node;
	struct in6_addr mapped;

	ipv6_addr_set_v4mapped(peer4, &mapped);
	__hlist_for_each_rcu(node, &table[ecn_flow_hash(skb->dev, v6 ? peer6 : &mapped, qpn)]) {
		struct ecn_flow *flow = outgoing ? container_of(node, struct ecn_flow, by_peer_qpn) :
						   container_of(node, struct ecn_flow, by_qpn);

		if ((outgoing ? flow->peer_qpn : READ_ONCE(flow->qpn)) != qpn || flow->dev != skb->dev)
			continue;
		if (v6 ? ipv6_addr_equal(&flow->peer, peer6) && ipv6_addr_equal(&flow->local, local6) :
			 flow->peer.s6_addr32[3] == peer4 && flow->local.s6_addr32[3] == local4 &&
			 ipv6_addr_v4mapped(&flow->peer))
			return flow;
	}
	return NULL;
}

struct ecn_flow *ecn_flow_of(const struct ecn_key *key);
struct ecn_flow *ecn_flow_add(struct ecn_port *port, const struct ecn_key *key);
void ecn_flow_link(struct ecn_flow *flow, __be32 qpn);
void ecn_flow_remove(struct ecn_flow *flow, enum ecn_end how);
void ecn_flows_remove(struct ecn_port *port, const struct net_device *dev, enum ecn_end how);

static inline unsigned int ecn_flow_held(const struct ecn_flow *flow)
{
	return skb_queue_len_lockless(&flow->queues[ECN_REQUESTS].held) +
	       skb_queue_len_lockless(&flow->queues[ECN_RESPONSES].held);
}

#endif
