// SPDX-License-Identifier: GPL-2.0
/*
 * A lane's packets wait in its queue. A lane that waits for the path's window, or for the
 * host's link, stands in the path's line, and sends one packet at each turn. One that
 * has a rate of its own sleeps on its own timer.
 */
#include "queue.h"

#define BATCH		64			/* packets sent in one hold of the lock */
#define FIRST_PROBE_NS	(8 * NSEC_PER_MSEC)	/* before a round trip is known */
#define MAX_BACKOFF_NS	(16 * NSEC_PER_MSEC)	/* the end of an outage must be seen before rxe would */
#define SILENCE_NS	(1 * NSEC_PER_SEC)	/* after which the peer is taken for gone */
#define SPAN_RESERVE	256			/* numbers that are left for ACKs */

static void leave_line(struct ecn_lane *lane)
{
	lane->flow->path->lanes -= !list_empty(&lane->turn);
	list_del_init(&lane->turn);
}

static void join_line(struct ecn_lane *lane)
{
	struct ecn_path *path = lane->flow->path;

	if (!list_empty(&lane->turn))
		return;
	path->patience = min(lane->retry.patience, path->lanes++ ? path->patience : U32_MAX);
	list_add_tail(&lane->turn, &path->line);
}

static struct sk_buff *take(struct ecn_lane *lane)
{
	struct sk_buff *skb = __skb_dequeue(&lane->held);

	atomic_long_sub(skb->truesize, &ecn_held_memory);
	lane->flow->path->held--;
	return skb;
}

/* The lane keeps its place in line, or one that times out while it waits would never be served. */
void ecn_lane_shelve(struct ecn_lane *lane)
{
	ecn_count_add(lane->flow->port, held_stale, skb_queue_len(&lane->held));
	while (!skb_queue_empty(&lane->held))
		__skb_queue_tail(&lane->ballast, take(lane));
}

void ecn_lane_drop_ballast(struct ecn_lane *lane)
{
	if (skb_queue_len(&lane->ballast) >= RXE_BLOCKED && !lane->rewind_due)
		WRITE_ONCE(lane->flow->path->rxe_ready_at, ktime_get_ns() + RXE_RESTART_NS);
	while (!skb_queue_empty(&lane->ballast))
		consume_skb(__skb_dequeue(&lane->ballast));
}

/* Frees rxe to go back. */
void ecn_lane_purge(struct ecn_lane *lane)
{
	ecn_lane_shelve(lane);
	ecn_lane_drop_ballast(lane);
}

/* Only READ responses make a long queue: rxe makes a whole message at once. */
void ecn_lane_hold(struct ecn_lane *lane, struct sk_buff *skb, u64 now)
{
	struct ecn_path *path = lane->flow->path;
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

/* When may more follow what is in the host's queues? If those are long, so is the round trip. */
static u64 egress_due(struct ecn_path *path, u64 sent_at, u32 patience, u64 now)
{
	u64 due = ecn_egress_due(&path->egress, sent_at + max_t(u64, patience / 3, 2ULL * path->rtt.last), now);

	if (due)
		path->clean = 0;
	return due;
}

/* When may the oldest held packet leave, if its lane has no place in the line? */
static u64 lane_due(struct ecn_lane *lane, u64 now)
{
	if (!ecn_lane_has_rate(lane))
		return 0;
	if (lane->due > now || !ecn_lane_is_responses(lane))
		return lane->due;
	return egress_due(lane->flow->path, lane->sent_at, lane->retry.patience, now);
}

/* Sends what needs no room in the window, and leaves the lane in line, asleep or empty. */
void ecn_lane_settle(struct ecn_lane *lane, u64 now)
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
	ecn_lane_settle(lane, now);
}

/* After so long, a report or an ACK is overdue. */
u64 ecn_path_answer_time(const struct ecn_path *path)
{
	u64 rtt = max(path->rtt.smooth, path->rtt.last);

	return (rtt ? 3 * rtt / 2 : FIRST_PROBE_NS) + 3 * ECN_REPORT_DELAY_NS / 2;
}

/* Silence cuts nothing. It brings one more packet, and the answer to that tells what was lost. */
static u64 probe_due(const struct ecn_path *path)
{
	/* With no round trip known the silence may be a crowd's, which quick probes would keep up. */
	u64 most = path->rtt.samples ? MAX_BACKOFF_NS : RXE_MAX_WAIT_NS;
	u64 wait = ecn_path_answer_time(path);

	return max(path->sent_at, path->heard_at) +
	       max(wait, min(wait * (path->probes + 1) * (path->probes + 1), most));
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
		ecn_path_explain_loss(path, now);
	}
	return due;
}

static void probe(struct ecn_path *path, u64 now)
{
	if (now - path->heard_at > max_t(u64, SILENCE_NS, 4 * ecn_path_answer_time(path))) {
		/* If ACKs come and reports do not, something on the way drops those. */
		if (now - path->answered_at < SILENCE_NS / 2)
			path->untaggable = true;
		else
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
		if (at > now)
			path->window.limited = true;
		else if (!lost)
			at = egress_due(path, path->sent_at, path->patience, now);
		if (at > now) {
			due = min(due, at);
			break;
		}
		if (!ecn_score_first(score) && !ecn_window_is_open(&path->window, path->flight))
			path->probes += path->probes < U8_MAX;
		if (lost)
			ecn_transmit_again(path, lost, now);
		else
			serve_next_lane(path, now);
	}
	ecn_arm(&path->timer, ecn_score_first(score) ? min(due, probe_due(path)) : due);
}
