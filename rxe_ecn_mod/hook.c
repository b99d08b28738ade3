// SPDX-License-Identifier: GPL-2.0
/*
 * Sorts every packet that the host sends or is sent. The four sort functions
 * take no lock, allocate nothing and swap no bytes. Forwarded packets do not
 * pass these hooks, and neither does a card's own RoCE traffic. At both hooks
 * skb->data is the IP header, and the quickest way to it.
 */
#include <linux/netfilter.h>

#include "hook.h"
#include "pace.h"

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

/* A packet to the RoCEv2 port with no flow, or with a destructor that is not known as rxe's */
static noinline unsigned int send_unknown(struct sk_buff *skb, bool v6)
{
	struct roce_hdr *hdr = roce_hdr(skb_network_header(skb), v6);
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
	if (!flow && !READ_ONCE(port->enabled))
		return NF_ACCEPT;
	if (!flow && !roce_is_ack(hdr->opcode))
		flow = ecn_flow_add(port, &key);
	/* A packet that nothing can slow must not promise that it will. */
	if (flow || roce_is_ack(hdr->opcode))
		roce_set_ect(skb_network_header(skb), v6);
	*ecn_seen_at(skb) = 1;
	return flow ? ecn_pace_packet(flow, skb, hdr) : NF_ACCEPT;
}

/* A QP that only receives has no flow, and with small messages it sends many ACKs. */
static noinline unsigned int send_lone_ack(struct sk_buff *skb, bool v6)
{
	struct ecn_port *port = ecn_port_find(skb->dev);

	if (port && READ_ONCE(port->enabled)) {
		roce_set_ect(skb_network_header(skb), v6);
		*ecn_seen_at(skb) = 1;
	}
	return NF_ACCEPT;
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
	if (!flow)
		return roce_is_ack(hdr->opcode) ? send_lone_ack(skb, v6) : send_unknown(skb, v6);
	*ecn_seen_at(skb) = 1;
	roce_set_ect(ip, v6);
	return ecn_pace_packet(flow, skb, hdr);
}

/* A driver may leave the headers in a page. */
static noinline unsigned int receive_paged(struct sk_buff *skb, bool v6)
{
	if (pskb_network_may_pull(skb, roce_ip_len(v6) + sizeof(struct udphdr)) &&
	    is_roce_port(skb, v6))
		return ecn_signal_receive(skb);
	return NF_ACCEPT;
}

static __always_inline unsigned int sort_in(struct sk_buff *skb, bool v6)
{
	const void *ip = skb->data;
	const struct roce_hdr *hdr = roce_hdr(ip, v6);
	struct ecn_flow *flow;

	if (!roce_is_plain_udp(ip, v6))
		return NF_ACCEPT;
	if (unlikely(!has_linear(skb, v6, ROCE_MIN_LEN)))
		return receive_paged(skb, v6);
	if (!is_roce_port(skb, v6))
		return NF_ACCEPT;
	if (roce_has_ce(ip, v6) || roce_has_fecn(hdr) || roce_has_becn(hdr))
		return ecn_signal_receive(skb);
	if (hdr->opcode < ROCE_READ_REQUEST)
		return NF_ACCEPT;
	if (hdr->opcode > ROCE_ATOMIC_ACK)
		return hdr->opcode == ROCE_CNP ? ecn_signal_receive(skb) : NF_ACCEPT;

	flow = ecn_flow_find(skb, v6, false);
	if (!flow)
		return ecn_signal_receive(skb);
	/* A READ request says nothing, but it names the QP whose responses will be paced. */
	return hdr->opcode == ROCE_READ_REQUEST ? NF_ACCEPT : ecn_signal_receive_plain(flow, skb, hdr);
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
	return sort_in(skb, false);
}

static unsigned int ecn_sort_in6(void *priv, struct sk_buff *skb, const struct nf_hook_state *st)
{
	return sort_in(skb, true);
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
