// SPDX-License-Identifier: GPL-2.0
/*
 * Most packets go to rxe at once. Two kinds would be wasted so, and wait a little, in order:
 *
 * - A repair frees all that waited behind the loss together. UC drops each message that finds
 *   no receive posted, so its packets go at most twice as fast as they came.
 * - A QP that ballast has stopped ignores every answer until it has made its packets again.
 */
#include "deliver.h"
#include "queue.h"

#define MAX_SPACING_NS	(1ULL * NSEC_PER_MSEC)	/* time enough to post a receive */

static void pass_on(struct ecn_path *path, struct sk_buff *skb)
{
	path->deliver(dev_net(path->key.dev), NULL, skb);
}

static struct sk_buff *take(struct ecn_path *path)
{
	struct sk_buff *skb = __skb_dequeue(&path->delayed);

	atomic_long_sub(skb->truesize, &ecn_held_memory);
	*ecn_seen_at(skb) = 0;
	return skb;
}

/* Here ecn_seen_at() is when the packet is due. */
static void run(struct ecn_path *path, u64 now)
{
	struct sk_buff *skb;

	while ((skb = skb_peek(&path->delayed))) {
		if (*ecn_seen_at(skb) > now && skb_queue_len(&path->delayed) <= ECN_SPAN &&
		    !ecn_memory_is_short(false)) {
			ecn_arm(&path->delay_timer, *ecn_seen_at(skb));
			return;
		}
		pass_on(path, take(path));
	}
}

/* At twice the rate, catching up takes as long as the wait did. At double that, the rate was wrong. */
static void end_wait(struct ecn_path *path)
{
	u64 waited = path->received_at - path->kept_at;

	path->spacing = min(div_u64(waited, 2 * path->kept), MAX_SPACING_NS);
	path->spaced_until = max(path->spaced_until, path->received_at + 2 * waited);
	path->kept = 0;
}

static u64 due_time(struct ecn_path *path, const struct sk_buff *skb)
{
	u64 due = max(path->spaced_due, path->received_at);

	if (!roce_is_uc(ecn_hdr(skb)->opcode))
		return READ_ONCE(path->rxe_ready_at);
	path->spaced_due = min(due + path->spacing, path->spaced_until);
	return due;
}

/* Returns whether it has taken the packet, to hand to rxe later. */
bool ecn_deliver_later(struct ecn_path *path, struct sk_buff *skb)
{
	u64 due;

	if (path->kept)
		end_wait(path);
	due = due_time(path, skb);
	if ((due <= path->received_at && skb_queue_empty(&path->delayed)) || !skb_dst_force(skb))
		return false;
	*ecn_seen_at(skb) = due;
	atomic_long_add(skb->truesize, &ecn_held_memory);
	__skb_queue_tail(&path->delayed, skb);
	run(path, path->received_at);
	return true;
}

void ecn_deliver(struct ecn_path *path, struct sk_buff *skb)
{
	if (!ecn_deliver_later(path, skb))
		pass_on(path, skb);
}

static enum hrtimer_restart timer_fired(struct hrtimer *timer)
{
	struct ecn_path *path = container_of(timer, struct ecn_path, delay_timer);

	rcu_read_lock();
	spin_lock_bh(&path->receive_lock);
	run(path, ktime_get_ns());
	spin_unlock_bh(&path->receive_lock);
	rcu_read_unlock();
	return HRTIMER_NORESTART;
}

void ecn_deliver_init(struct ecn_path *path)
{
	__skb_queue_head_init(&path->delayed);
	hrtimer_setup(&path->delay_timer, timer_fired, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_SOFT);
}

/* The caller then cancels the timer, without the lock. */
void ecn_deliver_end(struct ecn_path *path, enum ecn_end how)
{
	while (!skb_queue_empty(&path->delayed)) {
		if (how == ECN_END_SEND)
			pass_on(path, take(path));
		else
			kfree_skb(take(path));
	}
}
