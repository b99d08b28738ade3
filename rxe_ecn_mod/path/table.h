/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A packet names only the QP that it goes to, so one table finds a flow by the peer's
 * QP number, for what rxe sends, and another by its own, for what arrives. A flow enters
 * the second once it is linked to its QP. A third finds paths. Lookups need only RCU.
 */
#ifndef RXE_ECN_TABLE_H
#define RXE_ECN_TABLE_H

#include <linux/hashtable.h>

#include "flow.h"

#define ECN_TABLE_BITS	12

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

static __always_inline void ecn_key_init(struct ecn_key *key, const struct sk_buff *skb, bool v6,
					 bool outgoing)
{
	struct in6_addr *src = outgoing ? &key->local : &key->peer;
	struct in6_addr *dst = outgoing ? &key->peer : &key->local;

	if (v6) {
		*src = ipv6_hdr(skb)->saddr;
		*dst = ipv6_hdr(skb)->daddr;
	} else {
		ipv6_addr_set_v4mapped(ip_hdr(skb)->saddr, src);
		ipv6_addr_set_v4mapped(ip_hdr(skb)->daddr, dst);
	}
	key->dev = skb->dev;
	key->qpn = roce_hdr(skb_network_header(skb), v6)->qpn & ROCE_LOW24;
}

struct ecn_path *ecn_path_of(const struct ecn_key *key);
void ecn_path_hint(struct ecn_port *port, const struct ecn_key *key);
void ecn_path_remove_if_unused(struct ecn_path *path, enum ecn_end how);

struct ecn_flow *ecn_flow_of(const struct ecn_key *key);
struct ecn_flow *ecn_flow_add(struct ecn_port *port, const struct ecn_key *key);
void ecn_flow_link(struct ecn_flow *flow, __be32 qpn);
void ecn_flow_remove(struct ecn_flow *flow, enum ecn_end how);
void ecn_flows_remove(struct ecn_port *port, const struct net_device *dev, enum ecn_end how);

#endif
