// SPDX-License-Identifier: GPL-2.0
/*
 * The queues and timers behind the lanes. Packets leave under the flow's lock,
 * which keeps them in order. rxe takes any send error as fatal to the QP, so a
 * packet is always accepted or stolen, and never dropped through netfilter.
 */
#include <linux/mm.h>
#include <linux/netfilter.h>
#include <linux/random.h>
#include <net/dst.h>

#include "pace.h"
#include "trace.h"

#define DRAIN_BATCH	64	/* packets sent in one hold of the lock */
#define MAX_LEAN	8	/* packets */
#define MIN_PATH_MTU	256
#define MAX_READ_SPAN	(1U << 22)

/* A loss with no CNP has two causes, and a few packets that we mark tell them apart. */
#define TEST_MARKS	5
#define TEST_GAP_NS	(50 * NSEC_PER_MSEC)
#define TEST_ANSWER_NS	(1 * NSEC_PER_SEC)
#define TEST_PERIOD_NS	(5 * NSEC_PER_SEC)

static atomic_long_t held_memory;

static struct roce_hdr *hdr_of(const struct sk_buff *skb)
{
	return roce_hdr(skb_network_header(skb), roce_is_v6(skb_network_header(skb)));
}

/* A READ request with no room for its length can only be another's work. */
static u32 read_len(const struct sk_buff *skb, const struct roce_hdr *hdr)
{
	const __be32 *field = (const __be32 *)(hdr->rest + ROCE_READ_LEN_OFFSET);

	return (const u8 *)(field + 1) <= skb_tail_pointer(skb) ? be32_to_cpup(field) : 0;
}

static struct ecn_packet describe(const struct sk_buff *skb)
{
	const struct roce_hdr *hdr = hdr_of(skb);
	struct ecn_packet pkt = {
		.psn = roce_psn(hdr),
		.span = 1,
		.len = skb->len,
		.acked = hdr->opcode < ROCE_UC_BASE && !roce_is_response(hdr->opcode),
		.asks = roce_asks_for_ack(hdr),
	};

	if (hdr->opcode == ROCE_READ_REQUEST)
		pkt.span = min(read_len(skb, hdr) / MIN_PATH_MTU + 2, MAX_READ_SPAN);
	return pkt;
}

static bool is_responses(const struct ecn_queue *queue)
{
	return queue == &queue->flow->queues[ECN_RESPONSES];
}

static void count_sent(struct ecn_queue *queue, int packets)
{
	struct ecn_flow *flow = queue->flow;

	flow->bytes += (u64)packets * queue->lane.len;
	flow->lean = clamp(flow->lean + (is_responses(queue) ? packets : -packets),
			   -MAX_LEAN, MAX_LEAN);
}

static struct sk_buff *take(struct ecn_queue *queue)
{
	struct sk_buff *skb = __skb_dequeue(&queue->held);

	atomic_long_sub(skb->truesize, &held_memory);
	return skb;
}

static void purge(struct ecn_queue *queue)
{
	ecn_count_add(queue->flow->port, held_stale, skb_queue_len(&queue->held));
	while (!skb_queue_empty(&queue->held))
		consume_skb(take(queue));
}

static void note_loss(struct ecn_flow *flow, u64 now)
{
	flow->losses++;
	ecn_count(flow->port, rp_losses);
	if (!flow->tests_left && now - flow->cnp_heard_at > TEST_PERIOD_NS &&
	    now - flow->test_at > TEST_PERIOD_NS) {
		flow->tests_left = TEST_MARKS + 1;
		flow->tests_out = 0;
	}
}

static void test_peer(struct ecn_flow *flow, struct sk_buff *skb, u64 now)
{
	if (now - flow->test_at < TEST_GAP_NS)
		return;
	if (!--flow->tests_left) {
		ecn_port_witness(flow->port, RXE_ECN_STATUS_NO_CNPS, &flow->peer);
		return;
	}
	roce_mark(skb_network_header(skb));
	flow->test_at = now;
	flow->tests_out++;
	ecn_count(flow->port, rp_test_marks);
}

/* The last changes to a packet that is about to leave */
static void release(struct ecn_queue *queue, struct sk_buff *skb, const struct ecn_packet *pkt,
		    bool waited, u64 now)
{
	struct ecn_flow *flow = queue->flow;

	if (ecn_lane_send(&queue->lane, pkt, waited, now)) {
		roce_ask_for_ack(hdr_of(skb), skb_tail_pointer(skb), &queue->flip);
		ecn_count(flow->port, rp_acks_requested);
	}
	count_sent(queue, 1);
	if (unlikely(flow->tests_left))
		test_peer(flow, skb, now);
}

static void transmit(struct ecn_flow *flow, struct sk_buff *skb)
{
	dst_output(dev_net(flow->dev), skb->sk, skb);
}

static void arm(struct ecn_queue *queue, u64 due)
{
	/* A timer that fires too early is set again, which is cheaper than moving it at each ACK. */
	if (!hrtimer_is_queued(&queue->timer) || due < hrtimer_get_expires(&queue->timer))
		hrtimer_start(&queue->timer, ns_to_ktime(due), HRTIMER_MODE_ABS_SOFT);
}

static bool is_over_limit(const struct ecn_queue *queue)
{
	unsigned long budget = totalram_pages() << (PAGE_SHIFT - ECN_HELD_RAM_SHIFT);
	u32 held = skb_queue_len(&queue->held);

	return held >= ECN_MAX_HELD ||
	       atomic_long_read(&held_memory) >= (held < ECN_FREE_HELD ? 2 * budget : budget);
}

static u64 due_time(struct ecn_queue *queue, const struct ecn_packet *pkt, u64 now)
{
	struct ecn_egress *egress = &queue->flow->egress;
	struct ecn_lane *lane = &queue->lane;
	u64 due = ecn_lane_due(lane, pkt);

	if (due > now || !is_responses(queue))
		return due;
	due = ecn_egress_due(egress, lane->sent_at + ecn_lane_retry_time(lane), now);
	lane->host_bound = egress->waited;
	return due;
}

/* Sends or drops the oldest held packet and returns 0, or returns the time to wait for. */
static u64 advance(struct ecn_queue *queue, bool force, u64 now)
{
	struct sk_buff *skb = skb_peek(&queue->held);
	struct ecn_packet pkt = describe(skb);
	u64 deadline = *ecn_seen_at(skb) + ECN_MAX_HOLD_NS;
	struct ecn_flow *flow = queue->flow;
	u64 due, stale;

	if (roce_is_ack(hdr_of(skb)->opcode)) {
		transmit(flow, take(queue));
		return 0;
	}
	if (skb_queue_len(&queue->held) > 1 && ecn_lane_is_redundant(&queue->lane, &pkt)) {
		ecn_count(flow->port, held_stale);
		consume_skb(take(queue));
		return 0;
	}
	due = force ? 0 : due_time(queue, &pkt, now);
	stale = ecn_lane_stale_at(&queue->lane, skb_queue_len(&queue->held));
	if (due > now && stale && stale <= now) {
		purge(queue);
		return 0;
	}
	if (due > now && deadline > now)
		return min3(due, deadline, stale ?: due);

	if (due > now) {
		ecn_count(flow->port, held_over_limit);
		/* So much at once would only be lost further on. The peer will ask again. */
		if (skb_queue_len(&queue->held) > ECN_FREE_HELD) {
			queue->lane.rewind_due = true;
			purge(queue);
			return 0;
		}
	}
	release(queue, skb, &pkt, true, now);
	if (is_responses(queue) &&
	    (flow->egress.watched || skb_queue_len(&queue->held) > ECN_FREE_HELD))
		ecn_egress_send(&flow->egress, skb, now);
	transmit(flow, take(queue));
	return 0;
}

static void drain(struct ecn_queue *queue, u64 now)
{
	for (int i = 0; !skb_queue_empty(&queue->held); i++) {
		u64 due = i < DRAIN_BATCH ? advance(queue, queue->flow->ending, now) : now;

		if (due) {
			arm(queue, due);
			return;
		}
	}
	if (is_responses(queue) && queue->flow->egress.watched)
		ecn_egress_forget(&queue->flow->egress);
	ecn_lane_close(&queue->lane, now);
}

/* Begins any use of a lane under the lock. Returns the law's answer, for end_change(). */
static u64 begin_change(struct ecn_queue *queue, u64 now)
{
	u64 before = (u64)queue->lane.cc.window << 32 | queue->lane.cc.rate;

	count_sent(queue, ecn_lane_open(&queue->lane, now));
	return before;
}

static void end_change(struct ecn_queue *queue, u64 before, u64 now)
{
	const struct ecn_cc *cc = &queue->lane.cc;

	drain(queue, now);
	if (trace_rxe_ecn_rate_enabled() && before != ((u64)cc->window << 32 | cc->rate))
		trace_rxe_ecn_rate(queue);
}

static enum hrtimer_restart timer_fired(struct hrtimer *timer)
{
	struct ecn_queue *queue = container_of(timer, struct ecn_queue, timer);
	struct ecn_flow *flow = queue->flow;
	u64 now;

	rcu_read_lock();
	spin_lock_bh(&flow->lock);
	now = ktime_get_ns();
	end_change(queue, begin_change(queue, now), now);
	spin_unlock_bh(&flow->lock);
	rcu_read_unlock();
	return HRTIMER_NORESTART;
}

/* Only READ responses make a long queue: rxe makes a whole message at once. */
static void hold(struct ecn_queue *queue, struct sk_buff *skb, u64 now)
{
	bool is_long = skb_queue_len(&queue->held) >= ECN_FREE_HELD;
	struct ecn_port *port = queue->flow->port;
	bool over = is_over_limit(queue);
	long excess = over ? skb->truesize : 0;

	if (unlikely(over)) {
		ecn_count(port, held_over_limit);
		if (is_long && queue->lane.congested && !queue->flow->ending) {
			queue->lane.rewind_due = true;
			kfree_skb(skb);
			return;
		}
	}
	*ecn_seen_at(skb) = now;
	atomic_long_add(skb->truesize, &held_memory);
	__skb_queue_tail(&queue->held, skb);
	ecn_count(port, held_packets);

	/* As much leaves as came. Forced, advance() takes just one packet. */
	while (excess > 0) {
		excess -= skb_peek(&queue->held)->truesize;
		advance(queue, true, now);
	}
}

static unsigned int offer(struct ecn_queue *queue, struct sk_buff *skb, u64 now)
{
	struct ecn_packet pkt = describe(skb);
	struct ecn_flow *flow = queue->flow;
	enum ecn_offer order;

	if (pkt.span > 1)
		ecn_reads_request(&flow->reads, pkt.psn);
	order = ecn_lane_offer(&queue->lane, READ_ONCE(flow->port->law), &pkt, now);
	if (order != ECN_IN_ORDER)
		purge(queue);
	if (order == ECN_TIMED_OUT)
		note_loss(flow, now);

	if (skb_queue_empty(&queue->held) && ecn_lane_due(&queue->lane, &pkt) <= now) {
		release(queue, skb, &pkt, false, now);
		return NF_ACCEPT;
	}
	/* rxe makes a QP's responses one at a time, so its next ACK will see this. */
	if (is_responses(queue))
		WRITE_ONCE(flow->answers_held, true);
	hold(queue, skb, now);
	return NF_STOLEN;
}

static noinline unsigned int pace_data(struct ecn_queue *queue, struct sk_buff *skb)
{
	struct ecn_flow *flow = queue->flow;
	unsigned int verdict = NF_ACCEPT;

	spin_lock_bh(&flow->lock);
	if (!flow->dead) {
		u64 now = ktime_get_ns();
		u64 before = begin_change(queue, now);

		verdict = offer(queue, skb, now);
		end_change(queue, before, now);
	}
	spin_unlock_bh(&flow->lock);
	return verdict;
}

/* An ACK that passed READ data would tell the peer that the data was lost. */
static noinline unsigned int pace_ack(struct ecn_queue *queue, struct sk_buff *skb)
{
	unsigned int verdict = NF_ACCEPT;

	spin_lock_bh(&queue->flow->lock);
	if (skb_queue_empty(&queue->held)) {
		WRITE_ONCE(queue->flow->answers_held, false);
	} else {
		hold(queue, skb, ktime_get_ns());
		verdict = NF_STOLEN;
	}
	spin_unlock_bh(&queue->flow->lock);
	return verdict;
}

static __always_inline unsigned int pace(struct ecn_queue *queue, struct sk_buff *skb,
					 const struct roce_hdr *hdr)
{
	bool passes = roce_asks_for_ack(hdr) ? ecn_lane_pass(&queue->lane, roce_psn(hdr), true) :
					       ecn_lane_pass(&queue->lane, roce_psn(hdr), false);

	return passes ? NF_ACCEPT : pace_data(queue, skb);
}

/* Returns the netfilter verdict for a packet that rxe has just made. */
unsigned int ecn_pace_packet(struct ecn_flow *flow, struct sk_buff *skb, struct roce_hdr *hdr)
{
	struct ecn_queue *requests = &flow->queues[ECN_REQUESTS];
	struct ecn_queue *responses = &flow->queues[ECN_RESPONSES];

	if (hdr->opcode < ROCE_READ_REQUEST)
		return pace(requests, skb, hdr);
	if (roce_is_read_data(hdr->opcode))
		return pace(responses, skb, hdr);
	if (roce_is_ack(hdr->opcode))
		return READ_ONCE(flow->answers_held) ? pace_ack(responses, skb) : NF_ACCEPT;
	/* A longer READ may use more than one PSN. */
	if (hdr->opcode == ROCE_READ_REQUEST && read_len(skb, hdr) > MIN_PATH_MTU)
		return pace_data(requests, skb);
	return pace(requests, skb, hdr);
}

/*
 * A CNP names a QP and not a lane, so it is for the lane that has lately sent more. One
 * that sends a few commands beside much READ data could never earn back so many cuts.
 */
static void notify_busier_lane(struct ecn_flow *flow, u64 now)
{
	u64 before[ECN_LANES];
	int busier;

	for (int i = 0; i < ECN_LANES; i++)
		before[i] = begin_change(&flow->queues[i], now);
	busier = flow->lean > 0 ? ECN_RESPONSES : ECN_REQUESTS;
	if (!ecn_lane_notify(&flow->queues[busier].lane, now))
		ecn_lane_notify(&flow->queues[!busier].lane, now);
	for (int i = 0; i < ECN_LANES; i++)
		end_change(&flow->queues[i], before[i], now);
}

void ecn_pace_notify(struct ecn_flow *flow, u64 now)
{
	flow->tests_left = 0;
	if (flow->tests_out && now - flow->test_at < TEST_ANSWER_NS) {
		flow->tests_out--;
		ecn_port_witness(flow->port, RXE_ECN_STATUS_NO_MARKS, NULL);
		return;
	}
	flow->cnp_heard_at = now;
	ecn_port_witness(flow->port, RXE_ECN_STATUS_WORKING, NULL);
	notify_busier_lane(flow, now);
}

/* Returns false if the flow did not send the PSN. */
bool ecn_pace_answer(struct ecn_flow *flow, const struct ecn_signal *sig, u64 now)
{
	struct ecn_queue *queue = &flow->queues[ECN_REQUESTS];
	u64 before = begin_change(queue, now);
	bool fits = ecn_lane_expects(&queue->lane, sig->psn);

	if (fits && sig->answer == ECN_ANSWER_ACK) {
		/* The responder cannot refuse a READ, so ask for fewer while their data is marked. */
		if (sig->marked && !sig->test)
			ecn_lane_read_marked(&queue->lane, now);
		ecn_lane_ack(&queue->lane, sig->psn, now);
	} else if (fits) {
		ecn_lane_nak(&queue->lane, sig->psn, sig->answer == ECN_ANSWER_LOST, now);
		purge(queue);
		if (sig->answer == ECN_ANSWER_LOST)
			note_loss(flow, now);
	}
	end_change(queue, before, now);
	return fits;
}

/* Also brings the flow's byte count up to date, which the fast path leaves behind. */
void ecn_pace_set_timeout(struct ecn_flow *flow, u8 timeout, u8 retries)
{
	rcu_read_lock();
	spin_lock_bh(&flow->lock);
	for (struct ecn_queue *queue = flow->queues; queue < flow->queues + ECN_LANES; queue++) {
		u64 now = ktime_get_ns();
		u64 before = begin_change(queue, now);

		/* Responses race the peer's timer, which is likely to be set as ours is, if ours is. */
		if (timeout || !is_responses(queue))
			ecn_lane_set_timeout(&queue->lane, timeout, retries);
		end_change(queue, before, now);
	}
	flow->reads.patience = flow->queues[ECN_REQUESTS].lane.timeout_ms * NSEC_PER_MSEC;
	spin_unlock_bh(&flow->lock);
	rcu_read_unlock();
}

u64 ecn_pace_idle_ns(struct ecn_flow *flow)
{
	u64 last;

	spin_lock_bh(&flow->lock);
	last = max(flow->queues[ECN_REQUESTS].lane.sent_at, flow->queues[ECN_RESPONSES].lane.sent_at);
	spin_unlock_bh(&flow->lock);
	return last ? ktime_get_ns() - last : jiffies_to_nsecs(jiffies - flow->checked);
}

void ecn_pace_init(struct ecn_flow *flow)
{
	u32 hash = ecn_flow_hash(flow->dev, &flow->peer, 0) >> (ECN_TABLE_BITS - ECN_CROWD_BITS);

	spin_lock_init(&flow->lock);
	flow->cnp_heard_at = -TEST_PERIOD_NS;
	flow->test_at = -TEST_PERIOD_NS;
	for (struct ecn_queue *queue = flow->queues; queue < flow->queues + ECN_LANES; queue++) {
		queue->flow = flow;
		ecn_lane_init(&queue->lane, &flow->port->knobs, &flow->port->crowds[hash]);
		queue->lane.random = get_random_u32();
		__skb_queue_head_init(&queue->held);
		hrtimer_setup(&queue->timer, timer_fired, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_SOFT);
	}
}

static bool is_wanted(const struct ecn_queue *queue, enum ecn_end how)
{
	/* UC completes a request when rxe has made its packets, and a NAK precedes a QP's end. */
	if (how == ECN_END_QP_GONE)
		return !queue->lane.acked && skb_queue_len(&queue->held) <= ECN_FREE_HELD;
	return how == ECN_END_SEND;
}

/* Empties the flow, in order, and makes it let every later packet through. May sleep. */
void ecn_pace_end(struct ecn_flow *flow, enum ecn_end how)
{
	while (!flow->dead) {
		rcu_read_lock();
		spin_lock_bh(&flow->lock);
		flow->ending = true;
		for (int i = 0; i < ECN_LANES; i++) {
			struct ecn_queue *queue = &flow->queues[i];
			u64 now = ktime_get_ns();
			u64 before = begin_change(queue, now);

			if (!is_wanted(queue, how))
				purge(queue);
			end_change(queue, before, now);
		}
		flow->dead = !ecn_flow_held(flow);
		spin_unlock_bh(&flow->lock);
		rcu_read_unlock();
		cond_resched();
	}
	for (int i = 0; i < ECN_LANES; i++)
		hrtimer_cancel(&flow->queues[i].timer);
}
