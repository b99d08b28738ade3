// SPDX-License-Identifier: GPL-2.0
/* The packets behind pure/order.h, and the timer for reports. */
#include "deliver.h"
#include "emit.h"
#include "receive.h"
#include "transmit.h"

#define STALE_NS	(2 * NSEC_PER_SEC)	/* by when the sender has given up */

static void deliver(struct ecn_path *path, struct sk_buff *skb, ecn_inspector *inspect)
{
	if (!inspect || inspect(skb) == NF_ACCEPT)
		ecn_deliver(path, skb);
	else
		kfree_skb(skb);
}

static struct sk_buff *pop(struct ecn_path *path)
{
	struct sk_buff *skb = ecn_order_pop(&path->order);

	if (skb)
		atomic_long_sub(skb->truesize, &ecn_held_memory);
	return skb;
}

static void deliver_ready(struct ecn_path *path, ecn_inspector *inspect)
{
	struct sk_buff *skb;

	while ((skb = pop(path)))
		deliver(path, skb, inspect);
}

static void drop_early(struct ecn_path *path)
{
	struct sk_buff *skb;

	ecn_order_give_up(&path->order);
	while ((skb = pop(path)))
		kfree_skb(skb);
}

static void keep(struct ecn_path *path, struct sk_buff *skb, u32 number)
{
	if (!ecn_memory_is_short(false) && skb_dst_force(skb) && ecn_order_keep(&path->order, number, skb)) {
		atomic_long_add(skb->truesize, &ecn_held_memory);
		if (!path->kept++)
			path->kept_at = path->received_at;
	} else {
		ecn_count(path->port, held_over_limit);
		kfree_skb(skb);
	}
}

static void report(struct ecn_path *path, u64 now)
{
	struct ecn_report report;

	ecn_order_report(&path->order, &report);
	report.attempt = path->attempt;
	report.delay = min_t(u64, now - path->received_at, NSEC_PER_SEC);
	path->unreported = false;
	ecn_emit_report(path, &report);
}

/* Returns the netfilter verdict for a packet whose @tag has been cut off. */
unsigned int ecn_receive(struct ecn_path *path, struct sk_buff *skb, const struct roce_tag *tag,
			 const struct nf_hook_state *state, ecn_inspector *inspect)
{
	struct ecn_order *order = &path->order;
	u32 number = be32_to_cpu(tag->number);
	unsigned int verdict = NF_STOLEN;
	enum ecn_place place;
	bool urgent;

	spin_lock_bh(&path->receive_lock);
	if (READ_ONCE(path->dead)) {
		spin_unlock_bh(&path->receive_lock);
		return NF_ACCEPT;
	}
	path->deliver = state->okfn;
	path->received_at = ktime_get_ns();
	ecn_order_follow(order, number, be16_to_cpu(tag->behind));
	deliver_ready(path, inspect);
	urgent = tag->flags & ROCE_TAG_ASKS || number != order->top + 1;

	place = ecn_order_place(order, number);
	if (place == ECN_DUPLICATE)
		consume_skb(skb);
	else if (place == ECN_EARLY)
		keep(path, skb, number);
	else if (order->waiting)
		deliver(path, skb, inspect);
	else
		verdict = inspect(skb);
	if (verdict == NF_ACCEPT && ecn_deliver_later(path, skb))
		verdict = NF_STOLEN;
	deliver_ready(path, inspect);
	if (order->latest == number)
		path->attempt = tag->attempt;

	if (urgent) {
		report(path, path->received_at);
	} else if (!path->unreported) {
		path->unreported = true;
		ecn_arm(&path->report_timer, path->received_at + ECN_REPORT_DELAY_NS);
	}
	spin_unlock_bh(&path->receive_lock);
	return verdict;
}

static enum hrtimer_restart report_timer_fired(struct hrtimer *timer)
{
	struct ecn_path *path = container_of(timer, struct ecn_path, report_timer);

	rcu_read_lock();
	spin_lock_bh(&path->receive_lock);
	if (path->unreported)
		report(path, ktime_get_ns());
	spin_unlock_bh(&path->receive_lock);
	rcu_read_unlock();
	return HRTIMER_NORESTART;
}

void ecn_receive_init(struct ecn_path *path)
{
	spin_lock_init(&path->receive_lock);
	xa_init(&path->order.early);
	ecn_deliver_init(path);
	hrtimer_setup(&path->report_timer, report_timer_fired, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_SOFT);
}

/* Packets whose sender has fallen silent could come to a QP that has been connected anew. */
void ecn_receive_expire(struct ecn_path *path)
{
	spin_lock_bh(&path->receive_lock);
	if (path->order.waiting && ktime_get_ns() - path->received_at > STALE_NS)
		drop_early(path);
	spin_unlock_bh(&path->receive_lock);
}

/* The path is dead. May sleep. */
void ecn_receive_end(struct ecn_path *path, enum ecn_end how)
{
	rcu_read_lock();
	spin_lock_bh(&path->receive_lock);
	if (how == ECN_END_SEND && path->received_at) {
		ecn_order_give_up(&path->order);
		deliver_ready(path, NULL);
		ecn_emit_report(path, NULL);
	}
	drop_early(path);
	ecn_deliver_end(path, how);
	path->unreported = false;
	spin_unlock_bh(&path->receive_lock);
	rcu_read_unlock();
	hrtimer_cancel(&path->report_timer);
	hrtimer_cancel(&path->delay_timer);
	xa_destroy(&path->order.early);
}
