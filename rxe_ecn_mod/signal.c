// SPDX-License-Identifier: GPL-2.0
/* Reads the signals in arriving packets and acts on them. Only READ data past a gap is touched. */
#include <net/ip.h>
#include <net/route.h>
#include <net/xfrm.h>
#include <rdma/ib_verbs.h>

#include "pace.h"
#include "qp.h"
#include "trace.h"

static bool is_congestion(const struct ecn_signal *sig)
{
	return sig->marked || sig->cnp || sig->becn;
}

static __always_inline enum ecn_answer answer_in(const struct roce_hdr *hdr)
{
	if (!roce_is_response(hdr->opcode))
		return ECN_NO_ANSWER;
	if (hdr->opcode != ROCE_ACK || !(hdr->rest[0] & ROCE_SYNDROME_KIND))
		return ECN_ANSWER_ACK;
	if (hdr->rest[0] == ROCE_SYNDROME_SEQUENCE)
		return ECN_ANSWER_LOST;
	if ((hdr->rest[0] & ROCE_SYNDROME_KIND) == ROCE_SYNDROME_RNR)
		return ECN_ANSWER_NOT_READY;
	return ECN_NO_ANSWER;
}

static void parse(struct ecn_signal *sig, const struct sk_buff *skb)
{
	const void *ip = skb_network_header(skb);
	bool v6 = roce_is_v6(ip);
	const struct roce_hdr *hdr = roce_hdr(ip, v6);
	/* Slowing the peer's data would do nothing for a marked ACK or CNP. */
	bool data = hdr->opcode != ROCE_CNP && !roce_is_ack(hdr->opcode);

	ecn_key_init(&sig->key, skb, v6, false);
	sig->psn = roce_psn(hdr);
	sig->src_port = hdr->udp.source;
	sig->answer = answer_in(hdr);
	sig->marked = data && (roce_has_ce(ip, v6) || roce_has_fecn(hdr));
	sig->test = data && roce_has_ce(ip, v6) && roce_has_fecn(hdr);
	sig->cnp = hdr->opcode == ROCE_CNP;
	sig->becn = !sig->cnp && roce_has_becn(hdr);
}

static struct dst_entry *route_to_peer(const struct ecn_flow *flow)
{
	struct net *net = dev_net(flow->dev);
	struct flowi6 fl6 = {
		.flowi6_oif = flow->dev->ifindex,
		.flowi6_proto = IPPROTO_UDP,
		.saddr = flow->local,
		.daddr = flow->peer,
	};
	struct flowi4 fl4 = {
		.flowi4_oif = flow->dev->ifindex,
		.flowi4_proto = IPPROTO_UDP,
		.saddr = flow->local.s6_addr32[3],
		.daddr = flow->peer.s6_addr32[3],
	};
	struct dst_entry *dst;

	if (ipv6_addr_v4mapped(&flow->peer)) {
		struct rtable *route = ip_route_output_key(net, &fl4);

		return IS_ERR(route) ? NULL : &route->dst;
	}
	dst = ip6_dst_lookup_flow(net, NULL, &fl6, NULL);
	return IS_ERR(dst) ? NULL : dst;
}

/* A CNP is not rxe's packet, so it never waits in a lane. */
static bool send_cnp(const struct ecn_flow *flow, __be16 src_port)
{
	bool v6 = !ipv6_addr_v4mapped(&flow->peer);
	struct roce_cnp cnp = {
		.src = flow->local,
		.dst = flow->peer,
		.qpn = flow->peer_qpn,
		.src_port = src_port,
		.dscp = READ_ONCE(flow->port->knobs.cnp_dscp),
	};
	struct dst_entry *dst = route_to_peer(flow);
	struct net *net = dev_net(flow->dev);
	struct sk_buff *skb;
	int err;

	if (!dst)
		return false;
	skb = alloc_skb(LL_MAX_HEADER + roce_ip_len(v6) + ROCE_CNP_LEN, GFP_ATOMIC | __GFP_NOWARN);
	if (!skb) {
		dst_release(dst);
		return false;
	}
	skb_reserve(skb, LL_MAX_HEADER);
	skb_reset_network_header(skb);
	skb_set_transport_header(skb, roce_ip_len(v6));
	roce_build_cnp(skb_put(skb, roce_ip_len(v6) + ROCE_CNP_LEN), &cnp);
	skb->protocol = v6 ? htons(ETH_P_IPV6) : htons(ETH_P_IP);
	skb->priority = TC_PRIO_CONTROL;
	skb_dst_set(skb, dst);
	err = v6 ? ip6_local_out(net, NULL, skb) : ip_local_out(net, NULL, skb);
	return !net_xmit_eval(err);
}

/* Returns whether the mark is to get a CNP. */
static bool take_mark(struct ecn_flow *flow, const struct ecn_signal *sig, u64 now)
{
	struct ecn_port *port = flow->port;
	u64 gap = (u64)READ_ONCE(port->knobs.min_time_between_cnps) * NSEC_PER_USEC;

	flow->marks++;
	trace_rxe_ecn_mark(flow);
	if (!sig->test)
		ecn_port_witness(port, RXE_ECN_STATUS_WORKING, NULL);
	if (now - flow->cnp_sent_at < gap) {
		ecn_count(port, np_cnp_coalesced);
		return false;
	}
	flow->cnp_sent_at = now;
	flow->cnps_sent++;
	return true;
}

static void take_notification(struct ecn_flow *flow, const struct ecn_signal *sig, u64 now)
{
	flow->cnps++;
	if (sig->cnp)
		ecn_count(flow->port, rp_cnp_handled);
	else
		ecn_count(flow->port, rp_becn_handled);
	trace_rxe_ecn_cnp_received(flow);
	ecn_pace_notify(flow, now);
}

/* Returns false if the signal answers a PSN that the flow did not send. Needs RCU. */
bool ecn_signal_apply(struct ecn_flow *flow, const struct ecn_signal *sig)
{
	bool fits = true, reply = false;
	u64 now;

	spin_lock_bh(&flow->lock);
	now = ktime_get_ns();
	if (!flow->dead) {
		if (sig->marked)
			reply = take_mark(flow, sig, now);
		if (sig->cnp || sig->becn)
			take_notification(flow, sig, now);
		if (sig->answer)
			fits = ecn_pace_answer(flow, sig, now);
	}
	spin_unlock_bh(&flow->lock);

	if (reply && send_cnp(flow, sig->src_port)) {
		ecn_count(flow->port, np_cnp_sent);
		trace_rxe_ecn_cnp_sent(flow);
	} else if (reply) {
		ecn_count(flow->port, np_cnp_failed);
	}
	return fits;
}

/* The signal is damaged, or is for no QP that is connected to its sender. */
void ecn_signal_ignore(struct ecn_port *port, const struct ecn_signal *sig)
{
	if (sig->cnp)
		ecn_count(port, rp_cnp_ignored);
	if (sig->marked)
		ecn_count(port, np_marks_ignored);
}

static struct ecn_port *enabled_port(const struct sk_buff *skb)
{
	struct ecn_port *port = ecn_port_find(skb->dev);

	return port && READ_ONCE(port->enabled) ? port : NULL;
}

static void receive_runt(const struct sk_buff *skb)
{
	const void *ip = skb_network_header(skb);
	struct ecn_port *port = enabled_port(skb);
	bool v6 = roce_is_v6(ip);
	u8 opcode = 0;

	if (!port)
		return;
	ecn_count(port, malformed_packets);
	if (!skb_copy_bits(skb, skb_network_offset(skb) + roce_ip_len(v6) + sizeof(struct udphdr),
			   &opcode, sizeof(opcode)) && opcode == ROCE_CNP)
		ecn_count(port, rp_cnp_ignored);
}

static bool is_sound(struct ecn_port *port, const struct ecn_signal *sig, struct sk_buff *skb)
{
	int family = roce_is_v6(skb_network_header(skb)) ? AF_INET6 : AF_INET;

	if (sig->marked)
		ecn_count(port, np_ecn_marked_roce_packets);
	/* UDP applies the IPsec policy only after the hook. */
	if (!xfrm_policy_check(NULL, XFRM_POLICY_IN, skb, family)) {
		ecn_signal_ignore(port, sig);
		return false;
	}
	if (pskb_may_pull(skb, skb->len) &&
	    roce_is_intact(skb_network_header(skb), skb->len - skb_network_offset(skb)))
		return true;
	ecn_count(port, malformed_packets);
	ecn_signal_ignore(port, sig);
	return false;
}

static __always_inline struct ecn_read_data read_data_in(const struct roce_hdr *hdr)
{
	return (struct ecn_read_data){
		.psn = roce_psn(hdr),
		.first = hdr->opcode == ROCE_READ_FIRST || hdr->opcode == ROCE_READ_ONLY,
		.last = hdr->opcode >= ROCE_READ_LAST,
	};
}

/* Is the packet READ data that does not follow the last? If it does, this takes note of it. */
static __always_inline bool is_astray(struct ecn_flow *flow, const struct roce_hdr *hdr)
{
	struct ecn_read_data data = read_data_in(hdr);

	return roce_is_read_data(hdr->opcode) && !ecn_reads_follow(&flow->reads, &data);
}

/*
 * The rxe of Linux 6.1 ends a QP that gets a NAK in the middle of a READ. Nothing
 * tells of the cure, so go by a later feature, which older headers do not name.
 */
#define DEVICE_ATOMIC_WRITE	BIT_ULL(40)

static bool takes_nak_in_read(const struct ecn_port *port)
{
	return port->ib->attrs.device_cap_flags & DEVICE_ATOMIC_WRITE;
}

/* @skb is linear and intact. See reads.h. */
static unsigned int receive_astray(struct ecn_flow *flow, struct sk_buff *skb)
{
	const void *ip = skb_network_header(skb);
	struct ecn_read_data data = read_data_in(roce_hdr(ip, roce_is_v6(ip)));
	enum ecn_read_verdict verdict;
	u32 missing;

	spin_lock_bh(&flow->lock);
	missing = flow->queues[ECN_REQUESTS].lane.una;
	verdict = ecn_reads_judge(&flow->reads, &data, &missing, ktime_get_ns());
	spin_unlock_bh(&flow->lock);

	if (verdict == ECN_READ_NAK && takes_nak_in_read(flow->port) &&
	    !skb_ensure_writable(skb, skb->len) && roce_make_nak(skb_network_header(skb), missing))
		skb->ip_summed = CHECKSUM_NONE;
	return verdict == ECN_READ_DROP ? NF_DROP : NF_ACCEPT;
}

static noinline unsigned int receive(struct ecn_flow *flow, struct sk_buff *skb, bool astray)
{
	struct ecn_port *port = flow ? flow->port : enabled_port(skb);
	unsigned int verdict = NF_ACCEPT;
	struct ecn_signal sig;

	if (!port)
		return verdict;
	parse(&sig, skb);
	if (flow && !is_congestion(&sig) && !sig.answer)
		return verdict;
	/* A plain ACK can only open a window, so it is the one signal not worth a CRC. */
	if ((astray || is_congestion(&sig) || sig.answer > ECN_ANSWER_ACK) &&
	    !is_sound(port, &sig, skb))
		return verdict;
	if (astray)
		verdict = receive_astray(flow, skb);

	/* QPs are reset and their numbers reused, with no word to us. */
	if (!flow || (is_congestion(&sig) && !ecn_qp_is_trusted(flow))) {
		ecn_qp_defer(port, &sig);
	} else if (!ecn_signal_apply(flow, &sig) && ecn_qp_may_recheck(flow)) {
		sig.marked = false;
		sig.becn = false;
		ecn_qp_defer(port, &sig);
	}
	return verdict;
}

/* @skb is UDP to the RoCEv2 port, for this host. */
unsigned int ecn_signal_receive(struct sk_buff *skb)
{
	bool v6 = roce_is_v6(skb_network_header(skb));
	const struct roce_hdr *hdr;
	struct ecn_flow *flow;

	if (!pskb_network_may_pull(skb, roce_ip_len(v6) + ROCE_MIN_LEN)) {
		receive_runt(skb);
		return NF_ACCEPT;
	}
	hdr = roce_hdr(skb_network_header(skb), v6);
	if (!roce_is_connected(hdr->opcode) && hdr->opcode != ROCE_CNP)
		return NF_ACCEPT;
	flow = ecn_flow_find(skb, v6, false);
	return receive(flow, skb, flow && is_astray(flow, hdr));
}

/* The same for an unmarked response to @flow, whose headers are linear. Most need no lock. */
unsigned int ecn_signal_receive_plain(struct ecn_flow *flow, struct sk_buff *skb,
				      const struct roce_hdr *hdr)
{
	struct ecn_queue *requests = &flow->queues[ECN_REQUESTS];
	struct ecn_read_data data = { .psn = roce_psn(hdr) };

	if (hdr->opcode == ROCE_READ_MIDDLE) {
		if (!ecn_reads_follow(&flow->reads, &data))
			return receive(flow, skb, true);
		/* The end of a READ will say the same, and nothing waits for the news. */
		return skb_queue_empty_lockless(&requests->held) ? NF_ACCEPT :
								   receive(flow, skb, false);
	}
	if (is_astray(flow, hdr))
		return receive(flow, skb, true);
	if (answer_in(hdr) == ECN_ANSWER_ACK && ecn_lane_hear(&requests->lane, data.psn))
		return NF_ACCEPT;
	return receive(flow, skb, false);
}
