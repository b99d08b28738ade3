/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A lane is one sequence of PSNs that a QP sends: its requests, or its
 * responses. These pure functions follow that sequence, feed a law, and say
 * when the next packet may go. The caller keeps the packets, the clock and the lock.
 *
 *      una            sent            next        reach
 *   ----|--in flight---|-----held------|--(READ)---|---->  PSN
 */
#ifndef RXE_ECN_LANE_H
#define RXE_ECN_LANE_H

#include "crowd.h"
#include "law.h"
#include "psn.h"

#define ECN_MAX_GAP_NS	(250 * NSEC_PER_MSEC)	/* between two packets of a lane */
#define ECN_SILENCE_NS	(1000 * NSEC_PER_MSEC)	/* after which a window is not enforced */

struct ecn_packet {
	u32 psn;
	u32 span;		/* PSNs that it may use: more than one only for a READ request */
	u32 len;
	bool acked;		/* an RC request */
	bool asks;		/* has AckReq set */
};

struct ecn_lane {
	/* These are also used without the lock: see ecn_lane_pass() and ecn_lane_hear(). */
	u32 next;
	u32 pass_end[2];	/* for packets that do not ask for an ACK, and those that do */
	u32 asked;		/* follows the last that passed and asked */
	u32 heard;		/* follows the last PSN that was acknowledged */
	u32 hear_end;

	u32 seen;		/* next, when the lock was last held */
	u32 una;
	u32 sent;
	u32 reach;
	u32 fresh;		/* no PSN from here on has been sent before */
	u32 timed_psn;
	u64 timed_at;		/* 0 unless the round trip of timed_psn is being timed */
	u64 sent_at;
	u64 heard_at;		/* last ACK, or when the wait for one began */
	u64 asked_at;
	u64 congested_at;
	u64 rewound_at;		/* or when the lane began */
	u64 due;		/* when the rate, or a window under one packet, allows another */
	ecn_law *law;		/* NULL before the first packet */
	const struct ecn_knobs *knobs;
	struct ecn_crowd *crowd;
	struct ecn_cc cc;
	u32 rtt, srtt, min_rtt;
	u32 max_gap;
	u32 slow_gap;		/* up to that, at random, or the slowest lanes would bunch */
	u32 repeat_psn;		/* where rxe last went back to */
	u32 random;		/* any seed that differs between lanes */
	u16 timeout_ms;		/* by when rxe has given up on an ACK; 0 for never */
	u16 len;
	u16 unasked;		/* packets sent since one asked for an ACK */
	u8 probes;		/* packets sent past a shut window since the last ACK */
	u8 rewinds;		/* since the last ACK */
	u8 repeats;		/* from repeat_psn; after 7 comes 1 */
	u8 young;		/* packets that it may yet send as one of its crowd */
	bool acked:1;
	bool timed_fresh:1;
	bool rewind_due:1;	/* the next rewind has a known cause */
	bool congested:1;	/* has lately seen a notification or a loss */
	bool guessing:1;	/* the QP's timeout is not known */
	bool host_bound:1;	/* set by the caller: the host's own link is the limit */
	bool hearing:1;		/* heard may be ahead of una */
	bool untimed:1;		/* the last packet took the fast path, at an unknown time */
};

enum ecn_offer {
	ECN_IN_ORDER,
	ECN_REWOUND,		/* what is held is stale: rxe will make it again */
	ECN_TIMED_OUT,		/* the same, and a packet was lost */
};

/*
 * The fast path: may this packet, which uses one PSN, leave at once?
 * rxe makes the packets of a lane one at a time, so only it writes next. Credit
 * exists only while nothing is held, and only rxe's packets can change that. If
 * another CPU takes the credit away just now, one packet leaves early, in order.
 */
static inline bool ecn_lane_pass(struct ecn_lane *lane, u32 psn, bool asks)
{
	u32 next = ecn_psn_add(psn, 1);

	if (psn != READ_ONCE(lane->next) || !ecn_psn_after(READ_ONCE(lane->pass_end[asks]), psn))
		return false;
	if (asks)
		WRITE_ONCE(lane->asked, next);
	WRITE_ONCE(lane->next, next);
	return true;
}

/*
 * The fast path for an ACK that nothing waits for: leaves it for ecn_lane_open().
 * If another CPU holds a packet just now, that waits for the next ACK or probe.
 */
static inline bool ecn_lane_hear(struct ecn_lane *lane, u32 psn)
{
	if (ecn_psn_after(READ_ONCE(lane->heard), psn) ||
	    !ecn_psn_after(READ_ONCE(lane->hear_end), psn) ||
	    !ecn_psn_after(READ_ONCE(lane->next), psn))
		return false;
	WRITE_ONCE(lane->heard, ecn_psn_add(psn, 1));
	return true;
}

/* A wait that ends before the next of rxe's timeouts, if the QP has the usual retries */
static inline u32 ecn_lane_retry_time(const struct ecn_lane *lane)
{
	return lane->max_gap / 3;
}

void ecn_lane_init(struct ecn_lane *lane, const struct ecn_knobs *knobs, struct ecn_crowd *crowd);
void ecn_lane_set_timeout(struct ecn_lane *lane, u8 timeout, u8 retries);
u32 ecn_lane_open(struct ecn_lane *lane, u64 now);
void ecn_lane_close(struct ecn_lane *lane, u64 now);

/* These belong between ecn_lane_open() and, if nothing is held, ecn_lane_close(). */
enum ecn_offer ecn_lane_offer(struct ecn_lane *lane, ecn_law *law, const struct ecn_packet *pkt,
			      u64 now);
bool ecn_lane_is_redundant(const struct ecn_lane *lane, const struct ecn_packet *pkt);
u64 ecn_lane_due(const struct ecn_lane *lane, const struct ecn_packet *pkt);
u64 ecn_lane_stale_at(const struct ecn_lane *lane, u32 held);
bool ecn_lane_send(struct ecn_lane *lane, const struct ecn_packet *pkt, bool waited, u64 now);
bool ecn_lane_expects(const struct ecn_lane *lane, u32 psn);
void ecn_lane_ack(struct ecn_lane *lane, u32 psn, u64 now);
void ecn_lane_nak(struct ecn_lane *lane, u32 psn, bool lost, u64 now);
bool ecn_lane_notify(struct ecn_lane *lane, u64 now);
void ecn_lane_read_marked(struct ecn_lane *lane, u64 now);

#endif
