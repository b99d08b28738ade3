// SPDX-License-Identifier: GPL-2.0
/*
 * Accounts for a packet, numbers it if the peer has the module, and sends it. Packets
 * leave under the path's lock, which keeps them in order. rxe_xmit_packet() takes any
 * send error as fatal to the QP, so it never hears of one from here.
 */
#include <net/dst.h>

#include "../trace.h"
#include "transmit.h"

#define MAX_UNASKED	16			/* packets between reports, or ACKs */
#define MAX_LEAN	8			/* packets */
#define BURST		4			/* packets that a rate lets go together, */
#define BURST_NS	(200 * NSEC_PER_USEC)	/* or as many as it allows in this time */
#define TEST_GAP_NS	(50 * NSEC_PER_MSEC)
#define PSN_REACH	(1 << 22)		/* further apart, two PSNs may have wrapped */

atomic_long_t ecn_held_memory;

/* A copy that is kept for repeats has its struct ecn_sent in its cb. */
static_assert(sizeof(struct ecn_sent) <= sizeof_field(struct sk_buff, cb));

static struct sk_buff *copy_of(struct ecn_sent *sent)
{
	return (void *)sent - offsetof(struct sk_buff, cb);
}

void ecn_free_copies(struct list_head *copies)
{
	struct ecn_sent *sent, *next;

	list_for_each_entry_safe(sent, next, copies, by_number) {
		atomic_long_sub(copy_of(sent)->truesize, &ecn_held_memory);
		consume_skb(copy_of(sent));
	}
}

/* rxe makes the lane's packets again, so its copies are of no use. Only the oldest can go. */
void ecn_cancel_copies(struct ecn_lane *lane)
{
	struct ecn_score *score = &lane->flow->path->score;
	LIST_HEAD(cancelled);

	while (ecn_score_first(score)) {
		const struct roce_hdr *hdr = ecn_hdr(copy_of(ecn_score_first(score)));

		if ((hdr->qpn & ROCE_LOW24) != lane->flow->peer_qpn ||
		    roce_is_response(hdr->opcode) != ecn_lane_is_responses(lane))
			break;
		ecn_score_cancel_first(score, &cancelled);
	}
	ecn_free_copies(&cancelled);
}

/* Packets leave from whichever CPU hears the peer, and XPS would reorder them. */
static void output(struct ecn_path *path, struct sk_buff *skb)
{
	skb_set_hash(skb, path->hash, PKT_HASH_TYPE_L4);
#ifdef CONFIG_XPS
	skb->sender_cpu = path->cpu + 1;
#endif
	dst_output(dev_net(path->key.dev), skb->sk, skb);
}

static void write_tag(struct ecn_path *path, struct sk_buff *skb, u32 number, u8 attempt,
		      bool asks)
{
	struct roce_tag tag = {
		.number = cpu_to_be32(number),
		.behind = cpu_to_be16(number - ecn_score_floor(&path->score)),
		.flags = asks ? ROCE_TAG_ASKS : 0,
		.attempt = attempt,
	};

	memcpy(skb_tail_pointer(skb) - sizeof(tag), &tag, sizeof(tag));
	path->unasked = asks ? 0 : path->unasked + 1;
}

static void pace(struct ecn_path *path, const struct sk_buff *skb, u64 now)
{
	path->sent_at = now;
	path->window.longest = max(path->window.longest, skb->len);
	/* A packet that left early, to keep its QP alive, is no debt. */
	path->due = clamp(path->due, now - min_t(u64, now, BURST_NS), now) +
		    ecn_window_gap(&path->window, &path->rtt, skb->len);
}

void ecn_transmit_again(struct ecn_path *path, struct ecn_sent *sent, u64 now)
{
	struct sk_buff *skb = skb_copy(copy_of(sent), GFP_ATOMIC | __GFP_NOWARN);

	/* With no memory, it is as if the repeat were lost too. */
	ecn_score_repeat(&path->score, sent, now);
	if (sent->weight)
		pace(path, copy_of(sent), now);
	if (!skb)
		return;
	ecn_count(path->port, rp_packets_repeated);
	memset(skb->cb, 0, sizeof(skb->cb));
	if (roce_is_v6(skb->data))
		IP6CB(skb)->nhoff = offsetof(struct ipv6hdr, nexthdr);
	write_tag(path, skb, sent->number, sent->attempt, true);
	output(path, skb);
}

/* Is an answer needed now, to clock a window that @lanes share? */
static bool needs_answer(const struct ecn_path *path, u32 unasked, u32 lanes)
{
	u32 parts = path->held ? 4 : 2;
	u32 part = path->window.size ? path->window.size / (parts * ECN_PACKET * lanes) : MAX_UNASKED;

	return unasked + 1 >= min_t(u32, part, MAX_UNASKED) ||
	       !ecn_window_is_open(&path->window, ecn_path_flight(path) + 1);
}

static bool can_tag(struct ecn_path *path, struct sk_buff *skb)
{
	if (skb->len + sizeof(struct roce_tag) > dst_mtu(skb_dst(skb)))
		path->untaggable = true;
	if (path->untaggable || skb_is_nonlinear(skb) || !roce_has_surplus(skb->data, skb->len, 0) ||
	    path->score.next - ecn_score_floor(&path->score) >= ECN_SPAN || ecn_memory_is_short(true))
		return false;
	return skb_tailroom(skb) >= sizeof(struct roce_tag) ||
	       !pskb_expand_head(skb, 0, sizeof(struct roce_tag), GFP_ATOMIC | __GFP_NOWARN);
}

/* Tags the packet and keeps a copy, which shares its data unless that is to be @watched. */
static bool number(struct ecn_path *path, struct sk_buff *skb, u8 weight, bool watched, u64 now)
{
	struct sk_buff *copy;

	if (!can_tag(path, skb))
		return false;
	roce_make_room_for_tag(skb->data, skb->len, &path->tag_flip);
	skb_put(skb, sizeof(struct roce_tag));
	write_tag(path, skb, path->score.next, 0, weight && needs_answer(path, path->unasked, 1));

	copy = watched ? skb_copy(skb, GFP_ATOMIC | __GFP_NOWARN) :
			 skb_clone(skb, GFP_ATOMIC | __GFP_NOWARN);
	if (!copy) {
		path->score.next++;
		return false;
	}
	atomic_long_add(copy->truesize, &ecn_held_memory);
	ecn_score_send(&path->score, (struct ecn_sent *)copy->cb, weight, now);
	return true;
}

/*
 * rxe asks for an ACK once in 66 packets. That is too seldom to keep its timer from
 * running out in a slow lane, or to be the clock of a small window.
 */
static void ask_for_ack(struct ecn_lane *lane, struct sk_buff *skb, bool clocked, u64 now)
{
	struct ecn_path *path = lane->flow->path;
	struct roce_hdr *hdr = ecn_hdr(skb);

	if (!roce_asks_for_ack(hdr)) {
		if (now - lane->asked_at < lane->retry.timeout / 8 &&
		    !(clocked && needs_answer(path, lane->unasked, path->lanes + 1))) {
			lane->unasked++;
			return;
		}
		roce_ask_for_ack(hdr, skb_tail_pointer(skb), &path->ask_flip);
		ecn_count(path->port, rp_acks_requested);
	}
	lane->unasked = 0;
	lane->asked_at = now;
	if (!lane->timed_at && !ecn_path_is_numbered(path)) {
		lane->timed_at = now;
		lane->timed_psn = roce_psn(hdr);
	}
}

/* A loss with no CNP has two causes, and a few packets that we mark tell them apart. */
static void test_peer(struct ecn_path *path, struct sk_buff *skb, u64 now)
{
	if (now - path->test_at < TEST_GAP_NS)
		return;
	if (!--path->tests_left) {
		/* A peer that says nothing at all has not ignored them. */
		if (path->answered_at > path->test_at)
			ecn_port_witness(path->port, RXE_ECN_STATUS_NO_CNPS, &path->key.peer);
		return;
	}
	roce_mark(skb->data);
	path->test_at = now;
	path->tests_out++;
	ecn_count(path->port, rp_test_marks);
}

void ecn_lane_trace(struct ecn_lane *lane)
{
	u32 limit = ecn_lane_rate(lane) ?: ecn_lane_window(lane);

	if (limit != lane->traced)
		trace_rxe_ecn_rate(lane);
	lane->traced = limit;
}

void ecn_lane_update_rate(struct ecn_lane *lane, u32 sent, bool notified, u64 now)
{
	struct ecn_event ev = { &lane->flow->port->knobs, now, sent, notified };

	ecn_dcqcn_update(&lane->qcn, &ev);
}

static void charge_rate(struct ecn_lane *lane, u32 len, u64 now)
{
	struct ecn_port *port = lane->flow->port;
	u64 gap;

	ecn_lane_update_rate(lane, len, false, now);
	if (!lane->qcn.target &&
	    !(READ_ONCE(port->law) == ECN_LAW_DCQCN && READ_ONCE(port->knobs.rpg_max_rate)))
		return;
	gap = min_t(u64, ecn_gap(len, lane->qcn.rate), lane->retry.patience);
	lane->due = max(lane->due, now - min(now, max_t(u64, (BURST - 1) * gap, BURST_NS))) + gap;
	lane->flow->path->clean = 0;
}

static void note_numbered(struct ecn_lane *lane, u32 psn)
{
	if (!lane->numbered)
		lane->numbered_from = psn;
	else if (ecn_psn_diff(psn, lane->numbered_from) > PSN_REACH)
		lane->numbered_from = ecn_psn_add(psn, -PSN_REACH);
	lane->last_number = lane->flow->path->score.next - 1;
}

/* Only RoCE's ACKs will tell what became of the packet. */
static void note_unnumbered(struct ecn_lane *lane, u64 now)
{
	if (!lane->flight++) {
		lane->heard_at = now;
		ecn_arm(&lane->timer, now + rxe_retry_deadline(&lane->retry));
	}
	lane->flow->path->flight++;
}

static void prepare_data(struct ecn_lane *lane, struct sk_buff *skb, u64 now)
{
	struct ecn_flow *flow = lane->flow;
	struct ecn_path *path = flow->path;
	bool numbered = ecn_path_is_numbered(path), rated = ecn_lane_has_rate(lane);
	bool response = ecn_lane_is_responses(lane);
	u32 psn = roce_psn(ecn_hdr(skb));

	ecn_lane_sync(lane);
	if (!lane->unacked)
		ask_for_ack(lane, skb, !numbered && !rated, now);
	if (unlikely(path->tests_left) && !numbered)
		test_peer(path, skb, now);

	numbered = numbered && number(path, skb, 1, response && ecn_egress_watches_next(&path->egress), now);
	if (numbered)
		note_numbered(lane, psn);
	else if (rated)
		charge_rate(lane, skb->len, now);
	else if (!lane->unacked)
		note_unnumbered(lane, now);
	if (response)
		ecn_egress_send(&path->egress, skb, now);

	lane->numbered = numbered;
	lane->sent = ecn_psn_add(psn, 1);
	lane->sent_at = now;
	flow->lean = clamp(flow->lean + (response ? 1 : -1), -MAX_LEAN, MAX_LEAN);
	if (!rated)
		pace(path, skb, now);
	path->window.peak = max(path->window.peak, ecn_path_flight(path));
	if (trace_rxe_ecn_rate_enabled())
		ecn_lane_trace(lane);
}

void ecn_transmit(struct ecn_lane *lane, struct sk_buff *skb, u64 now)
{
	struct ecn_path *path = lane->flow->path;

	/* The wait for an answer begins. */
	if (!path->flight && !ecn_score_first(&path->score) && !path->probes)
		path->heard_at = now;
	WRITE_ONCE(lane->bytes, lane->bytes + skb->len);
	path->clean++;
	WRITE_ONCE(path->longest, max(path->longest, skb->len));
	if (!roce_is_ack(ecn_hdr(skb)->opcode))
		prepare_data(lane, skb, now);
	else if (ecn_path_is_numbered(path))
		number(path, skb, 0, false, now);
	output(path, skb);
}
