/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A path is all that goes between two addresses, and has the window. A flow is one
 * connected QP on a path. It has two lanes, which are its two sequences of PSNs:
 * its requests, and its responses. docs/ecn-internals.md has the states.
 */
#ifndef RXE_ECN_FLOW_H
#define RXE_ECN_FLOW_H

#include <linux/hrtimer.h>
#include <linux/sched.h>

#include "../pure/dcqcn.h"
#include "../pure/score.h"
#include "../pure/window.h"
#include "../rxe/egress.h"
#include "../rxe/reads.h"
#include "../rxe/retry.h"
#include "../wire/tag.h"
#include "port.h"

enum { ECN_REQUESTS, ECN_RESPONSES, ECN_LANES };

/* What becomes of the held packets of a flow that ends */
enum ecn_end {
	ECN_END_SEND,
	ECN_END_DROP,
	ECN_END_QP_GONE,	/* send those that the application may take as sent */
};

/* All times are in ns, unless they say otherwise. */
struct ecn_path {
	struct hlist_node node;
	struct ecn_key key;
	struct ecn_port *port;
	/* These two are also read without the lock. */
	u32 clear;			/* packets up to so many bytes leave untouched; else 0 */
	bool peer_has_module;

	/* Sending */
	spinlock_t lock;
	struct hrtimer timer;
	struct list_head line;		/* lanes that wait for the window, in turn */
	u32 lanes;			/* in line */
	u32 patience;			/* the least of theirs */
	u32 held;
	u32 flight;			/* packets without a number that wait for an ACK */
	u32 run;			/* such packets acknowledged since a NAK */
	u32 clean;			/* packets sent since a reason to keep watching */
	u32 longest;			/* bytes, of those */
	u32 unasked;			/* tagged since one asked for a report */
	u32 epoch;			/* changes when the path forgets what is in flight */
	u32 cpu;			/* with hash, chooses the transmit queue */
	u32 hash;
	u32 marked;			/* of arriving packets; see pure/rivals.h */
	u8 probes;			/* since the peer was last heard */
	u8 tests_left, tests_out;	/* marks of our own, to learn whether the peer answers them */
	bool blind;			/* was clear within this round, so its flight is unknown */
	bool in_doubt;			/* only timeouts, with no round trip known, made the window */
	bool untaggable;		/* the MTU leaves no room for tags, or reports do not come */
	bool dead;
	u64 sent_at, answered_at;
	u64 heard_at;			/* the last answer, or when the wait for one began */
	u64 due;			/* when pacing allows another packet */
	u64 round_at, cut_at;
	u64 signal_at;			/* of the last mark or loss */
	u64 notified_at, test_at;
	u64 rxe_ready_at;		/* for answers, after ballast; also read without the lock */
	struct ecn_window window;
	struct ecn_rtt rtt;
	struct ecn_score score;
	struct ecn_egress egress;
	struct roce_icrc_flip ask_flip, tag_flip;

	/* Receiving. This lock may be held while the other is taken. */
	spinlock_t receive_lock;
	struct hrtimer report_timer;
	int (*deliver)(struct net *net, struct sock *sk, struct sk_buff *skb);
	u64 received_at;
	u8 attempt;			/* of the latest packet */
	bool unreported;
	struct ecn_order order;
	u64 kept_at;			/* when the first packet came that has been kept since a repair */
	u32 kept;			/* so many have */
	u32 spacing;			/* half the time between those */
	u64 spaced_due, spaced_until;
	struct sk_buff_head delayed;	/* see deliver.c */
	struct hrtimer delay_timer;

	/* For the sweep */
	u32 flows;			/* under the table's lock */
	unsigned long index;		/* in the port's paths */
	unsigned long used;		/* jiffies */
	u64 swept_bytes;
	struct rcu_head rcu;
};

struct ecn_lane {
	/* While the path is clear these change without its lock. rxe serves a lane from one task. */
	u64 bytes;
	u32 next;			/* follows the last PSN that rxe made; no PSN before the first */
	u32 una;			/* follows the last that the peer acknowledged */
	u32 read_run;			/* packets into a READ */
	bool started;
	bool unacked;			/* READ data or UC: no ACK answers it */
	bool rewind_due;		/* rxe will go back, for a cause that is known */
	bool repeating;			/* what leaves has left before, up to repeat_end */
	bool skipping;			/* and the path is still delivering it, up to sent */
	bool numbered;			/* from numbered_from up to sent, without a break */
	u16 unasked;
	u32 epoch;			/* the path's, when flight and numbered were last true */
	u32 sent;			/* follows the last PSN that left */
	u32 repeat_end, numbered_from;
	u32 last_number;
	u32 awaited;			/* last_number, when rxe first went back to retry.psn */
	u32 flight;
	u32 timed_psn;
	u32 traced;			/* the window or rate that the tracepoint last gave */
	u64 timed_at;			/* 0 unless timed_psn is being timed */
	u64 sent_at, heard_at, asked_at;
	u64 due;			/* when the rate allows another packet */
	struct ecn_flow *flow;
	struct sk_buff_head held;
	struct sk_buff_head ballast;	/* needless repeats, kept to stop rxe; see rxe/retry.h */
	struct list_head turn;		/* in the path's line */
	struct hrtimer timer;
	struct rxe_retry retry;
	struct ecn_dcqcn qcn;
};

struct ecn_flow {
	/* Fixed, but for qpn, which changes under the port's mutex. */
	struct hlist_node by_peer_qpn;
	struct net_device *dev;		/* has the local address; may be a VLAN */
	__be32 peer_qpn;
	__be32 qpn;			/* 0 until linked */
	struct in6_addr peer;
	struct in6_addr local;
	struct hlist_node by_qpn;
	struct ecn_port *port;
	struct ecn_path *path;

	/* Under the path's lock */
	struct ecn_lane lanes[ECN_LANES];
	struct ecn_reads reads;
	unsigned long greeted;		/* jiffies */
	u64 cnp_sent_at;
	u64 marks, cnps_sent, cnps, losses;
	s16 lean;			/* over 0 if most of the last packets were responses */
	bool ending;			/* nothing waits any more */
	bool dead;

	/* Under the port's mutex. The times are in jiffies. */
	u32 index;			/* in the port's flows */
	unsigned long checked;		/* when the link to the QP was last found true */
	unsigned long used;
	u64 swept_bytes;
	struct pid *pid;
	char owner[TASK_COMM_LEN];
	struct rcu_head rcu;
};

static inline bool ecn_lane_is_responses(const struct ecn_lane *lane)
{
	return lane != lane->flow->lanes;
}

static inline unsigned int ecn_flow_held(const struct ecn_flow *flow)
{
	return skb_queue_len_lockless(&flow->lanes[ECN_REQUESTS].held) +
	       skb_queue_len_lockless(&flow->lanes[ECN_REQUESTS].ballast) +
	       skb_queue_len_lockless(&flow->lanes[ECN_RESPONSES].held);
}

static inline u64 ecn_flow_bytes(const struct ecn_flow *flow)
{
	return READ_ONCE(flow->lanes[ECN_REQUESTS].bytes) + READ_ONCE(flow->lanes[ECN_RESPONSES].bytes);
}

/* Nothing answers UC, so its sender learns of this module from an empty report. */
static inline bool ecn_flow_may_greet(const struct ecn_flow *flow)
{
	return time_after_eq(jiffies, READ_ONCE(flow->greeted) + HZ);
}

static inline bool ecn_path_is_numbered(const struct ecn_path *path)
{
	return path->peer_has_module && !path->untaggable && READ_ONCE(path->port->law) == ECN_LAW_AUTO;
}

/* Does DCQCN govern the lane, and not the path's window? */
static inline bool ecn_lane_has_rate(const struct ecn_lane *lane)
{
	const struct ecn_path *path = lane->flow->path;

	return READ_ONCE(path->port->law) == ECN_LAW_DCQCN ||
	       (lane->unacked && !ecn_path_is_numbered(path));
}

/* The lane's limit in kb/s, or 0 */
static inline u32 ecn_lane_rate(const struct ecn_lane *lane)
{
	return ecn_lane_has_rate(lane) ? lane->qcn.rate : 0;
}

/* The lane's limit in thousandths of a packet, or 0 */
static inline u32 ecn_lane_window(const struct ecn_lane *lane)
{
	return ecn_lane_has_rate(lane) ? 0 : ecn_window_milli(&lane->flow->path->window);
}

static inline struct roce_hdr *ecn_hdr(const struct sk_buff *skb)
{
	return roce_hdr(skb_network_header(skb), roce_is_v6(skb_network_header(skb)));
}

/* A timer that fires too early is set again, which is cheaper than moving it at each packet. */
static inline void ecn_arm(struct hrtimer *timer, u64 due)
{
	if (due != U64_MAX && (!hrtimer_is_queued(timer) || due < hrtimer_get_expires(timer)))
		hrtimer_start(timer, ns_to_ktime(due), HRTIMER_MODE_ABS_SOFT);
}

#endif
