/* SPDX-License-Identifier: GPL-2.0 */
/* A signal is what an arriving packet says about congestion and delivery. */
#ifndef RXE_ECN_SIGNAL_H
#define RXE_ECN_SIGNAL_H

#include <net/ipv6.h>

#include "wire.h"

struct ecn_flow;
struct ecn_port;

/* Names a flow. @qpn is the packet's destination: the peer's QP going out, ours coming in. */
struct ecn_key {
	struct in6_addr peer, local;	/* IPv4-mapped for IPv4 */
	struct net_device *dev;
	__be32 qpn;
};

enum ecn_answer {
	ECN_NO_ANSWER,
	ECN_ANSWER_ACK,
	ECN_ANSWER_LOST,
	ECN_ANSWER_NOT_READY,
};

struct ecn_signal {
	struct ecn_key key;
	int ifindex;			/* finds key.dev again after a wait */
	u32 psn;
	__be16 src_port;
	u8 answer;
	bool marked:1;			/* CE or FECN */
	bool test:1;			/* both: a sender asks whether we answer marks */
	bool cnp:1;
	bool becn:1;			/* in any other packet */
};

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

/* These two return a netfilter verdict. */
unsigned int ecn_signal_receive(struct sk_buff *skb);
unsigned int ecn_signal_receive_plain(struct ecn_flow *flow, struct sk_buff *skb,
				      const struct roce_hdr *hdr);

bool ecn_signal_apply(struct ecn_flow *flow, const struct ecn_signal *sig);
void ecn_signal_ignore(struct ecn_port *port, const struct ecn_signal *sig);

#endif
