// SPDX-License-Identifier: GPL-2.0
/*
 * Sorts every packet that the host sends or is sent. The four sort functions
 * take no lock, allocate nothing and swap no bytes. Forwarded packets do not
 * pass these hooks, and neither does a card's own RoCE traffic. At both hooks
 * skb->data is the IP header, and the quickest way to it.
 */
#include <linux/netfilter.h>

#include "hook.h"
#include "path/send.h"
#include "path/signal.h"
#include "path/table.h"

/* rxe's packets are known by their destructor. Until one has been seen, none matches this. */
#define NO_DESTRUCTOR	ULONG_MAX

static unsigned long rxe_destructor __read_mostly = NO_DESTRUCTOR;

/* rdma_rxe may be unloaded once it has no device, and another module take its address. */
void ecn_hooks_forget_rxe(void)
{
	WRITE_ONCE(rxe_destructor, NO_DESTRUCTOR);
}

static __always_inline bool is_roce_port(const struct sk_buff *skb, bool v6)
{
	return roce_hdr(skb->data, v6)->udp.dest == ROCE_PORT;
}

static __always_inline bool has_linear(const struct sk_buff *skb, bool v6, unsigned int len)
{
	return roce_ip_len(v6) + len <= skb_headlen(skb);
}

static __always_inline unsigned int send(struct ecn_flow *flow, struct sk_buff *skb, bool v6)
{
	struct roce_hdr *hdr = roce_hdr(skb->data, v6);

	*ecn_seen_at(skb) = 1;
	roce_set_ect(skb->data, v6);
	hdr->qpn |= ROCE_MODULE;
	return ecn_send(flow, skb, hdr);
}

/* A packet to the RoCEv2 port with no flow, or with a destructor that is not known as rxe's */
static noinline unsigned int send_unknown(struct sk_buff *skb, bool v6)
{
	unsigned long destructor = (unsigned long)skb->destructor;
	struct ecn_flow *flow;
	struct ecn_port *port;
	struct ecn_key key;

	/* Only in rxe's packets is skb->dev sure to be an interface here. */
	if (!ecn_ports_own(destructor))
		return NF_ACCEPT;
	if (READ_ONCE(rxe_destructor) != destructor)
		WRITE_ONCE(rxe_destructor, destructor);
	port = ecn_port_find(skb->dev);
	if (!port)
		return NF_ACCEPT;

	ecn_key_init(&key, skb, v6, true);
	flow = ecn_flow_find(skb, v6, true);
	if (!flow && READ_ONCE(port->enabled))
		flow = ecn_flow_add(port, &key);
	/* A packet that nothing can slow must not promise that it will. */
	return flow ? send(flow, skb, v6) : NF_ACCEPT;
}

static __always_inline unsigned int sort_out(struct sk_buff *skb, bool v6)
{
	void *ip = skb->data;
	struct roce_hdr *hdr = roce_hdr(ip, v6);
	struct ecn_flow *flow;

	if (!roce_is_plain_udp(ip, v6) || !has_linear(skb, v6, ROCE_MIN_LEN) ||
	    !is_roce_port(skb, v6) || !roce_is_connected(hdr->opcode))
		return NF_ACCEPT;
	/* A tunnel or a stacked interface can bring a packet here twice. */
	if (*ecn_seen_at(skb))
		return NF_ACCEPT;
	if ((unsigned long)skb->destructor != READ_ONCE(rxe_destructor))
		return send_unknown(skb, v6);

	flow = ecn_flow_find(skb, v6, true);
	return flow ? send(flow, skb, v6) : send_unknown(skb, v6);
}

static __always_inline unsigned int receive_other(const struct sk_buff *skb, bool v6)
{
	return unlikely(roce_has_ce(skb->data, v6)) ? ecn_signal_receive_rival(skb) : NF_ACCEPT;
}

/* A driver may leave the headers in a page. */
static noinline unsigned int receive_paged(struct sk_buff *skb, bool v6,
					   const struct nf_hook_state *st)
{
	if (pskb_network_may_pull(skb, roce_ip_len(v6) + sizeof(struct udphdr)) &&
	    is_roce_port(skb, v6))
		return ecn_signal_receive(skb, st);
	return receive_other(skb, v6);
}

static __always_inline unsigned int sort_in(struct sk_buff *skb, bool v6,
					    const struct nf_hook_state *st)
{
	const void *ip = skb->data;
	const struct roce_hdr *hdr = roce_hdr(ip, v6);
	struct ecn_flow *flow;

	if (!roce_is_plain_udp(ip, v6))
		return receive_other(skb, v6);
	if (unlikely(!has_linear(skb, v6, ROCE_MIN_LEN)))
		return receive_paged(skb, v6, st);
	if (!is_roce_port(skb, v6))
		return receive_other(skb, v6);
	if (roce_has_ce(ip, v6) || hdr->qpn & (ROCE_FECN | ROCE_BECN | ROCE_TAGGED))
		return ecn_signal_receive(skb, st);
	if (hdr->opcode < ROCE_READ_REQUEST)
		return NF_ACCEPT;
	if (hdr->opcode > ROCE_ATOMIC_ACK)
		return hdr->opcode >= ROCE_UC_BASE ? ecn_signal_receive(skb, st) : NF_ACCEPT;

	flow = ecn_flow_find(skb, v6, false);
	return flow ? ecn_signal_receive_plain(flow, skb, hdr) : ecn_signal_receive(skb, st);
}

static unsigned int ecn_sort_out4(void *priv, struct sk_buff *skb, const struct nf_hook_state *st)
{
	return sort_out(skb, false);
}

static unsigned int ecn_sort_out6(void *priv, struct sk_buff *skb, const struct nf_hook_state *st)
{
	return sort_out(skb, true);
}

static unsigned int ecn_sort_in4(void *priv, struct sk_buff *skb, const struct nf_hook_state *st)
{
	return sort_in(skb, false, st);
}

static unsigned int ecn_sort_in6(void *priv, struct sk_buff *skb, const struct nf_hook_state *st)
{
	return sort_in(skb, true, st);
}

/* After every firewall: a held packet skips no rule, and a refused one says nothing. */
#define HOOK(function, family, place) \
	{ .hook = function, .pf = family, .hooknum = place, .priority = INT_MAX }

static const struct nf_hook_ops hooks[] = {
	HOOK(ecn_sort_in4, NFPROTO_IPV4, NF_INET_LOCAL_IN),
	HOOK(ecn_sort_in6, NFPROTO_IPV6, NF_INET_LOCAL_IN),
	HOOK(ecn_sort_out4, NFPROTO_IPV4, NF_INET_LOCAL_OUT),
	HOOK(ecn_sort_out6, NFPROTO_IPV6, NF_INET_LOCAL_OUT),
};

int ecn_hooks_add(struct net *net)
{
	return nf_register_net_hooks(net, hooks, ARRAY_SIZE(hooks));
}

void ecn_hooks_remove(struct net *net)
{
	nf_unregister_net_hooks(net, hooks, ARRAY_SIZE(hooks));
}
