// SPDX-License-Identifier: GPL-2.0
/* Builds and routes CNPs and reports. */
#include <net/ip.h>
#include <net/route.h>

#include "emit.h"

static_assert(ROCE_REPORT_WORDS == ECN_REPORT_WORDS);

static struct dst_entry *route_to_peer(const struct ecn_key *key)
{
	struct net *net = dev_net(key->dev);
	struct flowi6 fl6 = {
		.flowi6_oif = key->dev->ifindex,
		.flowi6_proto = IPPROTO_UDP,
		.saddr = key->local,
		.daddr = key->peer,
	};
	struct flowi4 fl4 = {
		.flowi4_oif = key->dev->ifindex,
		.flowi4_proto = IPPROTO_UDP,
		.saddr = key->local.s6_addr32[3],
		.daddr = key->peer.s6_addr32[3],
	};
	struct dst_entry *dst;

	if (ipv6_addr_v4mapped(&key->peer)) {
		struct rtable *route = ip_route_output_key(net, &fl4);

		return IS_ERR(route) ? NULL : &route->dst;
	}
	dst = ip6_dst_lookup_flow(net, NULL, &fl6, NULL);
	return IS_ERR(dst) ? NULL : dst;
}

static struct roce_cnp fields_for(const struct ecn_path *path, __be32 qpn, __be16 src_port)
{
	return (struct roce_cnp){
		.src = path->key.local,
		.dst = path->key.peer,
		.qpn = qpn,
		.src_port = src_port,
		.dscp = READ_ONCE(path->port->knobs.cnp_dscp),
	};
}

/* A routed packet with room for an IP header and @udp_len bytes, or NULL */
static struct sk_buff *blank(const struct ecn_path *path, unsigned int udp_len)
{
	bool v6 = !ipv6_addr_v4mapped(&path->key.peer);
	struct dst_entry *dst = route_to_peer(&path->key);
	struct sk_buff *skb;

	if (!dst)
		return NULL;
	skb = alloc_skb(LL_MAX_HEADER + roce_ip_len(v6) + udp_len, GFP_ATOMIC | __GFP_NOWARN);
	if (!skb) {
		dst_release(dst);
		return NULL;
	}
	skb_reserve(skb, LL_MAX_HEADER);
	skb_reset_network_header(skb);
	skb_set_transport_header(skb, roce_ip_len(v6));
	skb_put(skb, roce_ip_len(v6) + udp_len);
	skb->protocol = v6 ? htons(ETH_P_IPV6) : htons(ETH_P_IP);
	skb->priority = TC_PRIO_CONTROL;
	skb_dst_set(skb, dst);
	return skb;
}

static bool emit(const struct ecn_path *path, struct sk_buff *skb)
{
	struct net *net = dev_net(path->key.dev);
	int err = roce_is_v6(skb->data) ? ip6_local_out(net, NULL, skb) : ip_local_out(net, NULL, skb);

	return !net_xmit_eval(err);
}

bool ecn_emit_cnp(const struct ecn_flow *flow, const struct ecn_signal *cause)
{
	struct roce_cnp cnp = fields_for(flow->path, flow->peer_qpn, cause->src_port);
	struct sk_buff *skb = blank(flow->path, ROCE_CNP_LEN);

	if (!skb)
		return false;
	roce_build_cnp(skb->data, &cnp);
	if (cause->module)
		ecn_hdr(skb)->qpn |= ROCE_MODULE;
	return emit(flow->path, skb);
}

/* With no @report, tells the peer to stop numbering. */
void ecn_emit_report(const struct ecn_path *path, const struct ecn_report *report)
{
	struct roce_cnp fields = fields_for(path, 0, ROCE_PORT);
	struct sk_buff *skb = blank(path, ROCE_REPORT_LEN);
	struct roce_hdr *hdr;

	if (!skb)
		return;
	hdr = roce_build(skb->data, &fields, ROCE_REPORT, ROCE_REPORT_LEN);
	if (report) {
		hdr->qpn = ROCE_MODULE;
		cpu_to_be32_array((__be32 *)hdr->rest, (const u32 *)report, sizeof(*report) / 4);
	}
	roce_seal(skb->data);
	emit(path, skb);
}
