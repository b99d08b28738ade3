// SPDX-License-Identifier: GPL-2.0
/*
 * A repair frees all the packets that waited behind the loss at once. RC survives that,
 * but UC drops each message that finds no receive posted, and a program posts only as
 * many as its link needs. So UC packets go to rxe at most twice as fast as they came.
 */
#include "deliver.h"
#include "transmit.h"

#define SLACK_NS	(50 * NSEC_PER_USEC)	/* a timer is no finer */
#define MAX_SPACING_NS	(1ULL * NSEC_PER_MSEC)	/* time enough to post a receive */

static void pass_on(struct ecn_path *path, struct sk_buff *skb)
{
	path->deliver(dev_net(path->key.dev), NULL, skb);
}

static struct sk_buff *take_spaced(struct ecn_path *path)
{
	struct sk_buff *skb = __skb_dequeue(&path->spaced);

	atomic_long_sub(skb->truesize, &ecn_held_memory);
	return skb;
}

static void run(struct ecn_path *path, u64 now)
{
	while (!skb_queue_empty(&path->spaced)) {
		if (now < min(path->spaced_due, path->spaced_until) &&
		    skb_queue_len(&path->spaced) <= ECN_SPAN && !ecn_memory_is_short(false)) {
			ecn_arm(&path->spaced_timer, path->spaced_due);
			return;
		}
		path->spaced_due = clamp(path->spaced_due, now - SLACK_NS, now) + path->spacing;
		pass_on(path, take_spaced(path));
	}
}

/* At twice the rate, catching up takes as long as the wait did. Past double that, the rate was wrong. */
static void end_wait(struct ecn_path *path)
{
	u64 waited = path->received_at - path->kept_at;

	path->spacing = min(div_u64(waited, 2 * path->kept), MAX_SPACING_NS);
	path->spaced_until = max(path->spaced_until, path->received_at + 2 * waited);
	path->kept = 0;
}

void ecn_deliver(struct ecn_path *path, struct sk_buff *skb)
{
	if (path->kept)
		end_wait(path);
	if (!roce_is_uc(ecn_hdr(skb)->opcode) || !skb_dst_force(skb)) {
		pass_on(path, skb);
		return;
	}
	atomic_long_add(skb->truesize, &ecn_held_memory);
	__skb_queue_tail(&path->spaced, skb);
	run(path, path->received_at);
}

static enum hrtimer_restart timer_fired(struct hrtimer *timer)
{
	struct ecn_path *path = container_of(timer, struct ecn_path, spaced_timer);

	rcu_read_lock();
	spin_lock_bh(&path->receive_lock);
	run(path, ktime_get_ns());
	spin_unlock_bh(&path->receive_lock);
	rcu_read_unlock();
	return HRTIMER_NORESTART;
}

void ecn_deliver_init(struct ecn_path *path)
{
	__skb_queue_head_init(&path->spaced);
	hrtimer_setup(&path->spaced_timer, timer_fired, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_SOFT);
}

/* The caller then cancels the timer, without the lock. */
void ecn_deliver_end(struct ecn_path *path, enum ecn_end how)
{
	while (!skb_queue_empty(&path->spaced)) {
		if (how == ECN_END_SEND)
			pass_on(path, take_spaced(path));
		else
			kfree_skb(take_spaced(path));
	}
}
