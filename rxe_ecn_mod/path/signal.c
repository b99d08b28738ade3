// SPDX-License-Identifier: GPL-2.0
/* Parses and checks arriving packets, and passes on what they say. */
#include <linux/jhash.h>
#include <net/xfrm.h>
#include <rdma/ib_verbs.h>

#include "hear.h"
#include "qp.h"
#include "receive.h"
#include "signal.h"
#include "table.h"

static bool is_congestion(const struct ecn_signal *sig)
{
	return sig->marked || sig->cnp || sig->becn;
}

static __always_inline enum ecn_answer answer_in(const struct roce_hdr *hdr)
{
	if (!roce_is_response(hdr->opcode))
		return ECN_NO_ANSWER;
	if (roce_is_read_data(hdr->opcode))
		return ECN_ANSWER_DATA;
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
	sig->tagged_len = hdr->qpn & ROCE_TAGGED ? skb->len : 0;
	sig->answer = answer_in(hdr);
	sig->marked = data && (roce_has_ce(ip, v6) || roce_has_fecn(hdr));
	sig->test = data && roce_has_ce(ip, v6) && roce_has_fecn(hdr);
	sig->cnp = hdr->opcode == ROCE_CNP;
	sig->becn = !sig->cnp && roce_has_becn(hdr);
	sig->unreliable = roce_is_uc(hdr->opcode);
	sig->module = roce_has_module(hdr);
}

static struct ecn_port *enabled_port(const struct sk_buff *skb)
{
	struct ecn_port *port = ecn_port_find(skb->dev);

	return port && READ_ONCE(port->enabled) ? port : NULL;
}

/* A marked packet, of any protocol, from a sender that lacks the module */
unsigned int ecn_signal_receive_rival(const struct sk_buff *skb)
{
	struct ecn_port *port = enabled_port(skb);
	u32 who = roce_is_v6(skb->data) ? ipv6_addr_hash(&ipv6_hdr(skb)->saddr) :
					  (__force u32)ip_hdr(skb)->saddr;

	if (port)
		ecn_rival_marked(&port->rivals, jhash_1word(who, ecn_table_seed[0]), skb->len);
	return NF_ACCEPT;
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

/* UDP applies the IPsec policy only after the hook. */
static bool is_allowed(struct sk_buff *skb)
{
	return xfrm_policy_check(NULL, XFRM_POLICY_IN, skb,
				 roce_is_v6(skb_network_header(skb)) ? AF_INET6 : AF_INET);
}

static bool is_sound(struct ecn_port *port, struct sk_buff *skb)
{
	if (!is_allowed(skb))
		return false;
	if (pskb_may_pull(skb, skb->len) &&
	    roce_is_intact(skb_network_header(skb), skb->len - skb_network_offset(skb)))
		return true;
	ecn_count(port, malformed_packets);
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

/* @skb is linear and intact. See rxe/reads.h. */
static unsigned int receive_astray(struct ecn_flow *flow, struct sk_buff *skb)
{
	const void *ip = skb_network_header(skb);
	struct ecn_read_data data = read_data_in(roce_hdr(ip, roce_is_v6(ip)));
	enum ecn_read_verdict verdict;
	u32 missing;

	spin_lock_bh(&flow->path->lock);
	missing = READ_ONCE(flow->lanes[ECN_REQUESTS].una);
	verdict = ecn_reads_judge(&flow->reads, &data, &missing, ktime_get_ns());
	spin_unlock_bh(&flow->path->lock);

	if (verdict == ECN_READ_NAK && takes_nak_in_read(flow->port) &&
	    !skb_ensure_writable(skb, skb->len) && roce_make_nak(skb_network_header(skb), missing))
		skb->ip_summed = CHECKSUM_NONE;
	return verdict == ECN_READ_DROP ? NF_DROP : NF_ACCEPT;
}

/* Congestion counts when a packet arrives, and its answer when it reaches rxe. */
enum aspect { CONGESTION = 1, ANSWER = 2 };

static noinline unsigned int receive(struct ecn_flow *flow, struct sk_buff *skb, int aspects,
				     bool astray)
{
	struct ecn_port *port = flow ? flow->port : enabled_port(skb);
	unsigned int verdict = NF_ACCEPT;
	struct ecn_signal sig;

	if (!port)
		return verdict;
	parse(&sig, skb);
	if (!(aspects & CONGESTION)) {
		sig.marked = false;
		sig.becn = false;
	}
	if (!(aspects & ANSWER))
		sig.answer = ECN_NO_ANSWER;
	if (sig.marked)
		ecn_count(port, np_ecn_marked_roce_packets);
	/* A plain ACK can only open a window, so it is the one signal not worth a CRC. */
	if ((astray || is_congestion(&sig) || sig.answer > ECN_ANSWER_DATA ||
	     (flow && sig.module != READ_ONCE(flow->path->peer_has_module))) && !is_sound(port, skb)) {
		ecn_hear_nothing(port, &sig);
		return verdict;
	}
	if (astray)
		verdict = receive_astray(flow, skb);
	if (!flow && sig.module)
		ecn_path_hint(port, &sig.key);

	/* QPs are reset and their numbers reused, with no word to us. */
	if (!flow || (is_congestion(&sig) && !ecn_qp_is_trusted(flow))) {
		ecn_qp_defer(port, &sig);
	} else if (!ecn_hear_signal(flow, &sig) && ecn_qp_may_recheck(flow)) {
		sig.marked = false;
		sig.becn = false;
		ecn_qp_defer(port, &sig);
	}
	return verdict;
}

/* A response or a READ request to @flow, whose headers are linear. Most need no lock. */
unsigned int ecn_signal_receive_plain(struct ecn_flow *flow, struct sk_buff *skb,
				      const struct roce_hdr *hdr)
{
	struct ecn_lane *requests = &flow->lanes[ECN_REQUESTS];
	u32 psn = roce_psn(hdr);

	if (is_astray(flow, hdr))
		return receive(flow, skb, ANSWER, true);
	if (roce_has_module(hdr) != READ_ONCE(flow->path->peer_has_module))
		return receive(flow, skb, ANSWER, false);
	/* A READ request says no more, and the end of a READ will say the same as its middle. */
	if (hdr->opcode == ROCE_READ_REQUEST || hdr->opcode == ROCE_READ_MIDDLE)
		return NF_ACCEPT;
	if (!READ_ONCE(flow->path->clear) || answer_in(hdr) > ECN_ANSWER_DATA ||
	    ecn_psn_after(READ_ONCE(requests->una), psn))
		return receive(flow, skb, ANSWER, false);
	WRITE_ONCE(requests->una, ecn_psn_add(psn, 1));
	return NF_ACCEPT;
}

static struct ecn_flow *flow_of(const struct sk_buff *skb)
{
	return ecn_flow_find(skb, roce_is_v6(skb->data), false);
}

/* The packet is about to reach rxe, and its marks have been counted. */
static unsigned int inspect(struct sk_buff *skb)
{
	const struct roce_hdr *hdr = ecn_hdr(skb);
	struct ecn_flow *flow;

	if (roce_is_uc(hdr->opcode) && roce_has_module(hdr) && !(hdr->qpn & ROCE_TAGGED)) {
		flow = flow_of(skb);
		return flow && !ecn_flow_may_greet(flow) ? NF_ACCEPT : receive(flow, skb, ANSWER, false);
	}
	if (hdr->opcode < ROCE_READ_REQUEST || hdr->opcode > ROCE_ATOMIC_ACK)
		return NF_ACCEPT;
	flow = flow_of(skb);
	return flow ? ecn_signal_receive_plain(flow, skb, hdr) : receive(NULL, skb, ANSWER, false);
}

static struct ecn_path *path_of(const struct sk_buff *skb)
{
	struct ecn_key key;

	ecn_key_init(&key, skb, roce_is_v6(skb->data), false);
	return ecn_path_of(&key);
}

static unsigned int receive_report(struct sk_buff *skb)
{
	struct ecn_path *path = path_of(skb);
	struct ecn_report report;

	if (!path || ecn_hdr(skb)->udp.len != htons(ROCE_REPORT_LEN) || !is_sound(path->port, skb))
		return NF_ACCEPT;
	be32_to_cpu_array((u32 *)&report, (const __be32 *)ecn_hdr(skb)->rest, sizeof(report) / 4);
	ecn_hear_report(path, roce_has_module(ecn_hdr(skb)) ? &report : NULL);
	consume_skb(skb);
	return NF_STOLEN;
}

static bool cut_tag(struct sk_buff *skb, struct roce_tag *tag)
{
	return ecn_hdr(skb)->qpn & ROCE_TAGGED && roce_has_surplus(skb->data, skb->len, sizeof(*tag)) &&
	       !skb_copy_bits(skb, skb->len - sizeof(*tag), tag, sizeof(*tag)) &&
	       !pskb_trim_rcsum(skb, skb->len - sizeof(*tag));
}

/* @skb is UDP to the RoCEv2 port, for this host. */
unsigned int ecn_signal_receive(struct sk_buff *skb, const struct nf_hook_state *state)
{
	bool v6 = roce_is_v6(skb->data);
	struct ecn_path *path = NULL;
	const struct roce_hdr *hdr;
	struct roce_tag tag;
	u8 opcode;

	if (!pskb_network_may_pull(skb, roce_ip_len(v6) + ROCE_MIN_LEN)) {
		receive_runt(skb);
		return NF_ACCEPT;
	}
	opcode = ecn_hdr(skb)->opcode;
	if (opcode == ROCE_REPORT)
		return receive_report(skb);
	if (opcode == ROCE_CNP)
		return receive(flow_of(skb), skb, CONGESTION, false);
	if (!roce_is_connected(opcode))
		return NF_ACCEPT;

	if (cut_tag(skb, &tag) && is_allowed(skb))
		path = path_of(skb);
	hdr = ecn_hdr(skb);
	if (roce_has_ce(skb->data, v6) && !roce_has_module(hdr))
		ecn_signal_receive_rival(skb);
	if (roce_has_ce(skb->data, v6) || roce_has_fecn(hdr) || roce_has_becn(hdr))
		receive(flow_of(skb), skb, CONGESTION, false);
	return path ? ecn_receive(path, skb, &tag, state, inspect) : inspect(skb);
}
