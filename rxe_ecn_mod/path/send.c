// SPDX-License-Identifier: GPL-2.0
/*
 * A lane's packets wait in its queue. A lane that waits for the path's window stands in
 * the path's line, and sends one packet at each turn. One that waits for its own rate,
 * or for the host's link, sleeps on its own timer.
 */
#include <linux/netfilter.h>
#include <linux/random.h>

#include "send.h"

#define BATCH		64			/* packets sent in one hold of the lock */
#define CLEAN_PACKETS	1024			/* after which a stream is left alone */
#define CLEAN_SMALL	32			/* if all are small: they fill no buffer, and cost CPU */
#define HARMLESS	16			/* packets in flight that congest nothing if repeated */
#define SMALL_LEN	256
#define FIRST_PROBE_NS	(8 * NSEC_PER_MSEC)	/* before a round trip is known */
#define MAX_BACKOFF_NS	(16 * NSEC_PER_MSEC)	/* the end of an outage must be seen before rxe would */
#define SILENCE_NS	(1 * NSEC_PER_SEC)	/* after which the peer is taken for gone */
#define SPAN_RESERVE	256			/* numbers that are left for ACKs */
#define MAX_LAG		256			/* PSNs by which rxe can trail the last ACK */

static struct ecn_path *path_of(const struct ecn_lane *lane)
{
	return lane->flow->path;
}

static void leave_line(struct ecn_lane *lane)
{
	path_of(lane)->lanes -= !list_empty(&lane->turn);
	list_del_init(&lane->turn);
}

static void join_line(struct ecn_lane *lane)
{
	struct ecn_path *path = path_of(lane);

	if (!list_empty(&lane->turn))
		return;
	path->patience = min(lane->retry.patience, path->lanes++ ? path->patience : U32_MAX);
	list_add_tail(&lane->turn, &path->line);
}

static struct sk_buff *take(struct ecn_lane *lane)
{
	struct sk_buff *skb = __skb_dequeue(&lane->held);

	atomic_long_sub(skb->truesize, &ecn_held_memory);
	path_of(lane)->held--;
	return skb;
}

/* The lane keeps its place in line, or one that times out while it waits would never be served. */
void ecn_lane_purge(struct ecn_lane *lane)
{
	ecn_count_add(lane->flow->port, held_stale, skb_queue_len(&lane->held));
	while (!skb_queue_empty(&lane->held))
		consume_skb(take(lane));
}

void ecn_lane_land(struct ecn_lane *lane, u32 packets)
{
	lane->flight -= packets;
	path_of(lane)->flight -= packets;
}

static void forget_flight(struct ecn_path *path)
{
	path->epoch++;
	path->flight = 0;
}

/* If the peer has lost its module, rxe repeats what had not arrived. */
void ecn_path_set_peer(struct ecn_path *path, bool has_module)
{
	if (path->peer_has_module == has_module)
		return;
	WRITE_ONCE(path->peer_has_module, has_module);
	if (has_module)
		return;
	path->probes = 0;
	forget_flight(path);
	ecn_free_copies(&path->score.by_number);
	ecn_score_init(&path->score, get_random_u32());
}

static void watch(struct ecn_path *path, u64 now)
{
	path->clean = 0;
	WRITE_ONCE(path->longest, 0);
	if (!path->clear)
		return;
	WRITE_ONCE(path->clear, false);
	path->blind = true;
	path->round_at = now;
}

/* The path has met a mark or a loss. */
void ecn_path_signal(struct ecn_path *path, u64 now)
{
	watch(path, now);
	path->signal_at = now;
	path->in_doubt = false;
	if (!path->blind)
		ecn_window_begin(&path->window);
}

/* Loss with no CNP lately: a peer with the module would have answered marks, and any other may. */
static void explain_loss(struct ecn_path *path, u64 now)
{
	if (now - path->notified_at < ECN_TEST_PERIOD_NS)
		return;
	if (ecn_path_is_numbered(path)) {
		ecn_port_witness(path->port, RXE_ECN_STATUS_NO_MARKS, NULL);
	} else if (!path->tests_left && now - path->test_at > ECN_TEST_PERIOD_NS) {
		path->tests_left = ECN_TEST_MARKS + 1;
		path->tests_out = 0;
	}
}

/* rxe must repeat. The law is to count @packets as lost. */
void ecn_lane_lose(struct ecn_lane *lane, u32 packets, u64 now)
{
	struct ecn_path *path = path_of(lane);

	lane->flow->losses++;
	ecn_count(path->port, rp_losses);
	if (lane->flight && lane->heard_at > path->cut_at)
		path->window.lost += packets;
	ecn_path_signal(path, now);
	explain_loss(path, now);
}

/* When may the oldest held packet leave, the window apart? */
static u64 lane_due(struct ecn_lane *lane, u64 now)
{
	if (ecn_lane_has_rate(lane) && lane->due > now)
		return lane->due;
	if (!ecn_lane_is_responses(lane))
		return 0;
	return ecn_egress_due(&lane->flow->egress, lane->sent_at + lane->retry.patience / 3, now);
}

/* Sends what needs no room in the window, and leaves the lane in line, asleep or empty. */
static void settle(struct ecn_lane *lane, u64 now)
{
	struct sk_buff *skb;

	for (int i = 0; (skb = skb_peek(&lane->held)); i++) {
		u64 deadline = *ecn_seen_at(skb) + ECN_MAX_HOLD_NS;
		bool free = roce_is_ack(ecn_hdr(skb)->opcode) || lane->flow->ending ||
			    rxe_retry_must_pass(&lane->retry);
		u64 due = i == BATCH ? now + 1 : free ? 0 : min(lane_due(lane, now), deadline);

		if (due > now) {
			ecn_arm(&lane->timer, due);
			break;
		}
		if (!free && deadline <= now) {
			ecn_count(lane->flow->port, held_over_limit);
			/* So much at once would only be lost further on. The peer will ask again. */
			if (skb_queue_len(&lane->held) > ECN_FREE_HELD) {
				lane->rewind_due = true;
				ecn_lane_purge(lane);
				break;
			}
		} else if (!free && !ecn_lane_has_rate(lane)) {
			join_line(lane);
			return;
		}
		ecn_transmit(lane, take(lane), now);
	}
	leave_line(lane);
}

static void serve_next_lane(struct ecn_path *path, u64 now)
{
	struct ecn_lane *lane = list_first_entry(&path->line, struct ecn_lane, turn);

	list_move_tail(&lane->turn, &path->line);
	if (!skb_queue_empty(&lane->held))
		ecn_transmit(lane, take(lane), now);
	settle(lane, now);
}

static u64 answer_time(const struct ecn_path *path)
{
	return (path->rtt.smooth ? 3ULL * max(path->rtt.smooth, path->rtt.last) / 2 : FIRST_PROBE_NS) + 3 * ECN_REPORT_DELAY_NS / 2;
}

/* Silence cuts nothing. It brings one more packet, and the answer to that tells what was lost. */
static u64 probe_due(const struct ecn_path *path)
{
	u64 wait = answer_time(path);

	return max(path->sent_at, path->heard_at) +
	       max(wait, min_t(u64, wait * (path->probes + 1), MAX_BACKOFF_NS));
}

/* When does the window let another packet go? However small it is, every QP must stay alive. */
static u64 window_due(const struct ecn_path *path)
{
	u64 due = path->due;

	if (!ecn_window_is_open(&path->window, ecn_path_flight(path)))
		due = ecn_score_first(&path->score) ? U64_MAX : max(due, probe_due(path));
	return path->lanes ? min(due, path->sent_at + path->patience / path->lanes) : due;
}

/* Returns when to look again. */
u64 ecn_path_find_losses(struct ecn_path *path, u64 now)
{
	struct list_head *first = path->score.lost.next, *last = path->score.lost.prev;
	u64 due = ecn_score_find_losses(&path->score, &path->rtt, path->cut_at, &path->window.lost, now);

	if (first != path->score.lost.next || last != path->score.lost.prev) {
		ecn_path_signal(path, now);
		explain_loss(path, now);
	}
	return due;
}

static void probe(struct ecn_path *path, u64 now)
{
	if (now - path->heard_at > max_t(u64, SILENCE_NS, 4 * answer_time(path))) {
		ecn_port_witness(path->port, RXE_ECN_STATUS_UNREACHABLE, &path->key.peer);
		ecn_path_set_peer(path, false);
		return;
	}
	path->probes += path->probes < U8_MAX;
	ecn_transmit_again(path, ecn_score_first(&path->score), now);
	path->sent_at = now;
}

/* Sends what is due, repeats first, and sets the timer for the rest. */
void ecn_path_run(struct ecn_path *path, u64 now)
{
	struct ecn_score *score = &path->score;
	u64 due = ecn_path_find_losses(path, now);

	if (ecn_score_first(score) && now >= probe_due(path))
		probe(path, now);
	for (int i = 0; ; i++) {
		struct ecn_sent *lost = list_first_entry_or_null(&score->lost, struct ecn_sent, by_time);
		u64 at;

		if (!lost && (!path->lanes || score->next - ecn_score_floor(score) >= ECN_SPAN - SPAN_RESERVE))
			break;
		at = i == BATCH ? now + 1 : lost && !lost->weight ? 0 : window_due(path);
		if (at > now) {
			path->window.limited = true;
			due = min(due, at);
			break;
		}
		if (lost)
			ecn_transmit_again(path, lost, now);
		else
			serve_next_lane(path, now);
	}
	ecn_arm(&path->timer, ecn_score_first(score) ? min(due, probe_due(path)) : due);
}

static void note_timeout(struct ecn_lane *lane, u64 now)
{
	struct ecn_path *path = path_of(lane);
	bool guess = !path->rtt.smooth, in_doubt = guess && (path->in_doubt || !path->window.size);

	/* A first sample may have spanned a timeout. */
	if (path->rtt.samples > 1 && path->rtt.least > lane->retry.timeout)
		ecn_port_witness(path->port, RXE_ECN_STATUS_SHORT_TIMEOUT, &path->key.peer);
	if (in_doubt && path->flight <= HARMLESS && !path->clear && !lane->unacked)
		return;
	/* Unless an ACK is overdue, it was our own pacing or a long path that ran the timer out. */
	if (lane->flight && now - lane->heard_at > answer_time(path)) {
		ecn_lane_lose(lane, lane->flight, now);
		path->in_doubt = in_doubt;
	} else if (path->clear || (lane->unacked && !lane->numbered)) {
		ecn_lane_lose(lane, 0, now);
	}
}

/* Will what the lane has sent arrive, or did it, too late for rxe's timer to know? */
static bool is_delivering(const struct ecn_lane *lane, u64 now)
{
	const struct ecn_path *path = path_of(lane);

	return ecn_score_awaits(&path->score, lane->awaited) ||
	       (lane->retry.count <= RXE_USUAL_RETRIES / 2 && now - lane->sent_at < 3ULL * path->rtt.smooth);
}

/* rxe has gone back to @psn, so what is held is stale. Most of what left may be on its way. */
static void rewind(struct ecn_lane *lane, u32 psn, u64 now)
{
	struct ecn_path *path = path_of(lane);

	rxe_retry_count(&lane->retry, psn);
	if (lane->retry.count == 1)
		lane->awaited = lane->last_number;
	if (lane->retry.count >= RXE_USUAL_RETRIES && now - path->answered_at > lane->retry.patience &&
	    !lane->unacked)
		ecn_port_witness(path->port, RXE_ECN_STATUS_UNREACHABLE, &path->key.peer);
	if (!lane->rewind_due)
		note_timeout(lane, now);

	lane->skipping = lane->numbered && !lane->rewind_due && !ecn_psn_after(lane->numbered_from, psn) &&
			 is_delivering(lane, now);
	lane->numbered = lane->skipping;
	if (!lane->repeating || ecn_psn_after(lane->next, lane->repeat_end))
		lane->repeat_end = lane->next;
	/* After a NAK the peer takes nothing of what left before. */
	lane->repeating = !lane->rewind_due;
	if (ecn_psn_diff(lane->una, psn) > MAX_LAG) {
		/* The QP was reset, or is repeating a long READ. */
		WRITE_ONCE(lane->una, psn);
		lane->repeating = false;
	}
	/* If the round trip is over the timeout, a doubtful sample is the only kind there is. */
	if (path->rtt.smooth)
		lane->timed_at = 0;
	lane->rewind_due = false;
	/* rxe heeds no second NAK until it has had an ACK, so the first repeat asks for one. */
	lane->asked_at = 0;
	ecn_lane_land(lane, lane->flight);
	ecn_lane_purge(lane);
	watch(path, now);
}

/* Follows the lane's PSNs. Returns false for a packet that the peer will get anyway. */
static bool admit(struct ecn_lane *lane, const struct roce_hdr *hdr, u64 now)
{
	u32 psn = roce_psn(hdr);

	ecn_lane_sync(lane);
	if (!lane->started)
		WRITE_ONCE(lane->una, psn);
	else if (ecn_psn_after(lane->next, psn))
		rewind(lane, psn, now);
	lane->started = true;
	lane->unacked = !roce_is_rc_request(hdr->opcode);
	WRITE_ONCE(lane->next, ecn_psn_add(psn, 1));
	if (hdr->opcode == ROCE_READ_REQUEST)
		ecn_reads_request(&lane->flow->reads, psn);
	if (lane->read_run > ECN_EGRESS_PACKETS)
		watch(path_of(lane), now);
	if (ecn_psn_diff(psn, lane->retry.psn) > MAX_LAG)
		lane->retry.count = 0;

	lane->skipping &= ecn_psn_after(lane->sent, psn);
	return !lane->skipping;
}

/* Only READ responses make a long queue: rxe makes a whole message at once. */
static void hold(struct ecn_lane *lane, struct sk_buff *skb, u64 now)
{
	struct ecn_path *path = path_of(lane);
	u32 held = skb_queue_len(&lane->held);
	bool over = held >= ECN_MAX_HELD || ecn_memory_is_short(held < ECN_FREE_HELD);
	long excess = over ? skb->truesize : 0;

	if (unlikely(over)) {
		ecn_count(path->port, held_over_limit);
		if (held >= ECN_FREE_HELD && now - path->signal_at < ECN_QUIET_NS && !lane->flow->ending) {
			lane->rewind_due = true;
			kfree_skb(skb);
			return;
		}
	}
	*ecn_seen_at(skb) = now;
	atomic_long_add(skb->truesize, &ecn_held_memory);
	__skb_queue_tail(&lane->held, skb);
	path->held++;

	/* As much leaves as came. */
	while (excess > 0) {
		excess -= skb_peek(&lane->held)->truesize;
		ecn_transmit(lane, take(lane), now);
	}
}

/* A quiet second ends the window, and a stream that stays clean is then left alone. */
static void relax(struct ecn_path *path, u64 now)
{
	if (path->held || now - path->signal_at < ECN_QUIET_NS)
		return;
	if (path->window.size)
		path->window = (struct ecn_window){};
	if (!path->clear && !path->probes &&
	    path->clean >= (path->longest > SMALL_LEN ? CLEAN_PACKETS : CLEAN_SMALL)) {
		forget_flight(path);
		WRITE_ONCE(path->clear, true);
	}
}

static noinline unsigned int offer(struct ecn_lane *lane, struct sk_buff *skb)
{
	struct ecn_path *path = path_of(lane);
	const struct roce_hdr *hdr = ecn_hdr(skb);
	unsigned int verdict = NF_STOLEN;
	u64 now;

	spin_lock_bh(&path->lock);
	now = ktime_get_ns();
	if (lane->flow->dead) {
		verdict = NF_ACCEPT;
	} else if (!roce_is_ack(hdr->opcode) && !admit(lane, hdr, now)) {
		ecn_count(path->port, held_stale);
		consume_skb(skb);
	} else {
		if (path->clear)
			watch(path, now);
		if (path->window.size)
			relax(path, now);
		hold(lane, skb, now);
		settle(lane, now);
		ecn_path_run(path, now);
		if (!skb_queue_empty(&lane->held))
			ecn_count(path->port, held_packets);
		relax(path, now);
	}
	spin_unlock_bh(&path->lock);
	return verdict;
}

/*
 * Returns the netfilter verdict for a packet that rxe has just made. If another
 * CPU ends the clear state just now, one packet leaves early, and in order.
 */
unsigned int ecn_send(struct ecn_flow *flow, struct sk_buff *skb, const struct roce_hdr *hdr)
{
	struct ecn_lane *lane = &flow->lanes[roce_is_response(hdr->opcode)];
	u32 psn = roce_psn(hdr);

	if (hdr->opcode == ROCE_READ_MIDDLE) {
		if (++lane->read_run > ECN_EGRESS_PACKETS)
			return offer(lane, skb);
	} else if (hdr->opcode == ROCE_READ_FIRST || hdr->opcode == ROCE_READ_ONLY) {
		lane->read_run = 0;
	}
	if (!READ_ONCE(flow->path->clear) || skb->len > READ_ONCE(flow->path->longest))
		return offer(lane, skb);
	if (!roce_is_ack(hdr->opcode)) {
		if (lane->started && ecn_psn_after(lane->next, psn))
			return offer(lane, skb);
		if (!lane->started) {
			lane->started = true;
			lane->unacked = !roce_is_rc_request(hdr->opcode);
			WRITE_ONCE(lane->una, psn);
		}
		WRITE_ONCE(lane->next, ecn_psn_add(psn, 1));
	}
	WRITE_ONCE(lane->bytes, lane->bytes + skb->len);
	return NF_ACCEPT;
}

/* The path is idle, or its settings have changed: follow its next packets. */
void ecn_send_watch(struct ecn_path *path)
{
	spin_lock_bh(&path->lock);
	watch(path, ktime_get_ns());
	spin_unlock_bh(&path->lock);
}

static enum hrtimer_restart path_timer_fired(struct hrtimer *timer)
{
	struct ecn_path *path = container_of(timer, struct ecn_path, timer);

	rcu_read_lock();
	spin_lock_bh(&path->lock);
	if (!path->dead)
		ecn_path_run(path, ktime_get_ns());
	spin_unlock_bh(&path->lock);
	rcu_read_unlock();
	return HRTIMER_NORESTART;
}

/* Packets that no ACK has answered must not keep the window shut, nor rxe from going back. */
static void expire_flight(struct ecn_lane *lane, u64 now)
{
	u32 wait = rxe_retry_deadline(&lane->retry);

	ecn_lane_sync(lane);
	if (!lane->flight)
		return;
	if (now < lane->heard_at + wait) {
		ecn_arm(&lane->timer, lane->heard_at + wait);
		return;
	}
	note_timeout(lane, now);
	ecn_lane_land(lane, lane->flight);
	if (wait < RXE_FORGET_NS && skb_queue_len(&lane->held) >= RXE_BLOCKED) {
		lane->rewind_due = true;
		ecn_lane_purge(lane);
	}
}

static enum hrtimer_restart lane_timer_fired(struct hrtimer *timer)
{
	struct ecn_lane *lane = container_of(timer, struct ecn_lane, timer);
	struct ecn_path *path = path_of(lane);

	rcu_read_lock();
	spin_lock_bh(&path->lock);
	if (!lane->flow->dead) {
		u64 now = ktime_get_ns();

		expire_flight(lane, now);
		settle(lane, now);
		ecn_path_run(path, now);
	}
	spin_unlock_bh(&path->lock);
	rcu_read_unlock();
	return HRTIMER_NORESTART;
}

void ecn_send_init_path(struct ecn_path *path)
{
	u64 now = ktime_get_ns();

	spin_lock_init(&path->lock);
	INIT_LIST_HEAD(&path->line);
	hrtimer_setup(&path->timer, path_timer_fired, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_SOFT);
	ecn_score_init(&path->score, get_random_u32());
	path->cpu = raw_smp_processor_id();
	path->round_at = now;
	path->signal_at = now - ECN_TEST_PERIOD_NS;
	path->notified_at = path->signal_at;
	path->test_at = path->signal_at;
}

void ecn_send_init_flow(struct ecn_flow *flow)
{
	for (struct ecn_lane *lane = flow->lanes; lane < flow->lanes + ECN_LANES; lane++) {
		lane->flow = flow;
		rxe_retry_set(&lane->retry, RXE_USUAL_TIMEOUT, RXE_USUAL_RETRIES);
		__skb_queue_head_init(&lane->held);
		INIT_LIST_HEAD(&lane->turn);
		hrtimer_setup(&lane->timer, lane_timer_fired, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_SOFT);
	}
}

/* The path has no flow left. */
void ecn_send_end_path(struct ecn_path *path)
{
	spin_lock_bh(&path->lock);
	ecn_path_set_peer(path, false);
	WRITE_ONCE(path->dead, true);
	spin_unlock_bh(&path->lock);
	hrtimer_cancel(&path->timer);
}

static bool is_wanted(const struct ecn_lane *lane, enum ecn_end how)
{
	/* UC completes a request when rxe has made its packets, and a NAK precedes a QP's end. */
	if (how == ECN_END_QP_GONE)
		return (lane->unacked || ecn_lane_is_responses(lane)) &&
		       skb_queue_len(&lane->held) <= ECN_FREE_HELD;
	return how == ECN_END_SEND;
}

/* Empties the flow, in order, and makes it let every later packet through. */
void ecn_send_end_flow(struct ecn_flow *flow, enum ecn_end how)
{
	struct ecn_path *path = flow->path;

	while (!flow->dead) {
		u64 now;

		rcu_read_lock();
		spin_lock_bh(&path->lock);
		now = ktime_get_ns();
		flow->ending = true;
		for (struct ecn_lane *lane = flow->lanes; lane < flow->lanes + ECN_LANES; lane++) {
			if (!is_wanted(lane, how))
				ecn_lane_purge(lane);
			settle(lane, now);
			ecn_lane_sync(lane);
			ecn_lane_land(lane, lane->flight);
		}
		ecn_egress_forget(&flow->egress);
		flow->dead = !ecn_flow_held(flow);
		ecn_path_run(path, now);
		spin_unlock_bh(&path->lock);
		rcu_read_unlock();
		cond_resched();
	}
	for (int i = 0; i < ECN_LANES; i++)
		hrtimer_cancel(&flow->lanes[i].timer);
}
