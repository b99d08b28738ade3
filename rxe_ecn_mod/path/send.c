// SPDX-License-Identifier: GPL-2.0
/* Takes rxe's packets, runs the timers, and begins and ends the sending side. */
#include <linux/netfilter.h>
#include <linux/random.h>

#include "rewind.h"
#include "send.h"

static noinline unsigned int offer(struct ecn_lane *lane, struct sk_buff *skb)
{
	struct ecn_path *path = lane->flow->path;
	const struct roce_hdr *hdr = ecn_hdr(skb);
	unsigned int verdict = NF_STOLEN;
	u64 now;

	spin_lock_bh(&path->lock);
	now = ktime_get_ns();
	if (lane->flow->dead) {
		verdict = NF_ACCEPT;
	} else if (!roce_is_ack(hdr->opcode) && !ecn_lane_admit(lane, hdr, now)) {
		ecn_lane_discard(lane, skb, now);
	} else {
		if (path->clear)
			ecn_path_watch(path, now);
		if (path->window.size)
			ecn_path_relax(path, now);
		ecn_lane_hold(lane, skb, now);
		ecn_lane_settle(lane, now);
		ecn_path_run(path, now);
		if (!skb_queue_empty(&lane->held))
			ecn_count(path->port, held_packets);
		ecn_path_relax(path, now);
	}
	spin_unlock_bh(&path->lock);
	return verdict;
}

static __always_inline unsigned int pass(struct ecn_lane *lane, const struct sk_buff *skb)
{
	WRITE_ONCE(lane->bytes, lane->bytes + skb->len);
	return NF_ACCEPT;
}

/* A lane's first packet, and one that goes back, need the lock. */
static __always_inline unsigned int send_data(struct ecn_lane *lane, struct sk_buff *skb, u32 psn)
{
	if (psn != lane->next && (!lane->started || ecn_psn_after(lane->next, psn)))
		return offer(lane, skb);
	WRITE_ONCE(lane->next, ecn_psn_add(psn, 1));
	return pass(lane, skb);
}

/*
 * Returns the netfilter verdict for a packet that rxe has just made. If another
 * CPU ends the clear state just now, one packet leaves early, and in order.
 */
unsigned int ecn_send(struct ecn_flow *flow, struct sk_buff *skb, const struct roce_hdr *hdr)
{
	bool clear = skb->len <= READ_ONCE(flow->path->clear);
	struct ecn_lane *lane = &flow->lanes[ECN_REQUESTS];

	if (!roce_is_response(hdr->opcode))
		return clear ? send_data(lane, skb, roce_psn(hdr)) : offer(lane, skb);

	lane = &flow->lanes[ECN_RESPONSES];
	if (roce_is_ack(hdr->opcode))
		return clear ? pass(lane, skb) : offer(lane, skb);
	if (hdr->opcode != ROCE_READ_LAST)
		lane->read_run = hdr->opcode == ROCE_READ_MIDDLE ? lane->read_run + 1 : 0;
	return clear && lane->read_run <= ECN_EGRESS_PACKETS ? send_data(lane, skb, roce_psn(hdr)) :
							       offer(lane, skb);
}

/* The path is idle, or its settings have changed: follow its next packets. */
void ecn_send_watch(struct ecn_path *path)
{
	spin_lock_bh(&path->lock);
	ecn_path_watch(path, ktime_get_ns());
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

static enum hrtimer_restart lane_timer_fired(struct hrtimer *timer)
{
	struct ecn_lane *lane = container_of(timer, struct ecn_lane, timer);
	struct ecn_path *path = lane->flow->path;

	rcu_read_lock();
	spin_lock_bh(&path->lock);
	if (!lane->flow->dead) {
		u64 now = ktime_get_ns();

		ecn_lane_expire_flight(lane, now);
		ecn_lane_trim_ballast(lane, now);
		ecn_lane_settle(lane, now);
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
		lane->next = U32_MAX;
		rxe_retry_set(&lane->retry, RXE_USUAL_TIMEOUT, RXE_USUAL_RETRIES);
		__skb_queue_head_init(&lane->held);
		__skb_queue_head_init(&lane->ballast);
		INIT_LIST_HEAD(&lane->turn);
		hrtimer_setup(&lane->timer, lane_timer_fired, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_SOFT);
	}
}

/* The path has no flow left. */
void ecn_send_end_path(struct ecn_path *path)
{
	spin_lock_bh(&path->lock);
	ecn_path_set_peer(path, false);
	ecn_egress_forget(&path->egress);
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
			ecn_lane_drop_ballast(lane);
			ecn_lane_settle(lane, now);
			ecn_lane_sync(lane);
			ecn_lane_land(lane, lane->flight);
		}
		flow->dead = !ecn_flow_held(flow);
		ecn_path_run(path, now);
		spin_unlock_bh(&path->lock);
		rcu_read_unlock();
		cond_resched();
	}
	for (int i = 0; i < ECN_LANES; i++)
		hrtimer_cancel(&flow->lanes[i].timer);
}
