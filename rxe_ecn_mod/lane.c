// SPDX-License-Identifier: GPL-2.0
/* Follows the PSNs of one lane, and turns its law's window or rate into times. */
#include "lane.h"

#define MAX_CREDIT	128			/* packets that may pass without the lock */
#define BURST		4			/* packets that a rate lets go together, */
#define BURST_NS	(200 * NSEC_PER_USEC)	/* or as many as it allows in this time */
#define CALM_BURST_NS	(1 * NSEC_PER_MSEC)	/* or in this, with no congestion */
#define FIRST_RTT_NS	(3 * NSEC_PER_MSEC)	/* assumed until one is measured */
#define PROBE_NS	(1 * NSEC_PER_MSEC)
#define MAX_PROBES	8
#define YOUNG_PACKETS	64			/* after so many, a rate is the lane's own */
#define ASK_NS		(2 * NSEC_PER_MSEC)	/* keeps rxe's retransmit timer from firing */
#define PAUSE_NS	(2 * ECN_MAX_GAP_NS)
#define CALM_NS		(1 * NSEC_PER_SEC)	/* after which congestion is over */
#define PACED_WINDOW	(4 * ECN_PACKET)
#define READ_WINDOW	(4 * ECN_PACKET)
#define MAX_LAG		256			/* how far rxe's view of una can trail ours */
#define RXE_BLOCKED	16			/* once stopped, rxe waits until fewer are held */
#define RXE_UNACKED	128			/* rxe goes no further without an ACK */
#define RXE_ASK_INTERVAL 66			/* packets, at most, until rxe asks for an ACK */
#define TIMER_LATE_MS	10
#define UNKNOWN_TIMEOUT_MS 250
#define USUAL_TIMEOUT	14
#define USUAL_RETRIES	6
#define FREE_REPEAT	(USUAL_RETRIES + 1)	/* only endless retries get so far */
#define IB_TIMEOUT_NS	4096ULL			/* times 2 ^ the QP's timeout */

static u32 psn_later(u32 a, u32 b)
{
	return ecn_psn_diff(a, b) > 0 ? a : b;
}

/* Packets from una up to @psn */
static u32 flight(const struct ecn_lane *lane, u32 psn)
{
	return lane->acked ? max(ecn_psn_diff(psn, lane->una), 0) : 0;
}

static u32 whole_window(const struct ecn_lane *lane)
{
	return (lane->cc.window + ECN_PACKET - 1) / ECN_PACKET;
}

static bool is_backlogged(const struct ecn_lane *lane)
{
	return lane->sent != lane->seen;
}

static void tell_law(struct ecn_lane *lane, enum ecn_event_type type, u32 packets, bool limited,
		     u64 now)
{
	struct ecn_event ev = {
		.knobs = lane->knobs,
		.now = now,
		.type = type,
		.packets = packets,
		.len = lane->len,
		.rtt = lane->rtt,
		.min_rtt = lane->min_rtt,
		.limited = limited,
		.acked = lane->acked,
		.silent = lane->probes,
	};

	lane->law(&lane->cc, &ev);
}

/* A random part of @ns */
static u32 part_of(struct ecn_lane *lane, u32 ns)
{
	lane->random = lane->random * 1664525 + 1013904223;
	return (u64)ns * lane->random >> 32;
}

/* A small window is spread over the round trip, so that its fraction of a packet counts. */
static u64 window_due(const struct ecn_lane *lane)
{
	u64 gap;

	if (lane->cc.window >= PACED_WINDOW || (lane->cc.window >= ECN_PACKET && !lane->congested))
		return 0;
	gap = div_u64((u64)(lane->srtt ?: FIRST_RTT_NS) * ECN_PACKET, lane->cc.window);
	return lane->sent_at + min_t(u64, gap, lane->slow_gap);
}

static void note_congested(struct ecn_lane *lane, u64 now)
{
	lane->congested = true;
	lane->congested_at = now;
}

static bool heed_crowd(struct ecn_lane *lane, u64 now)
{
	u32 sharers = lane->young ? ecn_crowd_sharers(lane->crowd, now) : 0;

	if (sharers < 2)
		return false;
	note_congested(lane, now);
	tell_law(lane, ECN_CROWDED, sharers, true, now);
	return true;
}

static void tell_congestion(struct ecn_lane *lane, enum ecn_event_type type, u64 now)
{
	note_congested(lane, now);
	tell_law(lane, type, max(ecn_psn_diff(lane->sent, lane->una), 0), true, now);
	if (lane->cc.window) {
		lane->due = max(lane->due, window_due(lane));
	} else {
		ecn_crowd_warn(lane->crowd);
		heed_crowd(lane, now);
	}
}

static u64 rate_gap(const struct ecn_lane *lane)
{
	return min_t(u64, ecn_gap(lane->len, lane->cc.rate), lane->slow_gap) ?: 1;
}

/* How far a rate may fall behind the clock, and later catch up */
static u64 rate_slack(const struct ecn_lane *lane, u64 gap)
{
	return max_t(u64, (BURST - 1) * gap, lane->congested ? BURST_NS : CALM_BURST_NS);
}

static void charge_rate(struct ecn_lane *lane, u32 packets, bool waited, u64 now)
{
	u64 gap = rate_gap(lane);
	u64 slack = min(rate_slack(lane, gap), now);
	bool limited = waited || lane->due + packets * gap > now - slack / 2;

	tell_law(lane, ECN_SENT, packets, limited && !lane->host_bound, now);
	heed_crowd(lane, now);
	lane->young -= min_t(u32, lane->young, packets);
	lane->due = max(lane->due, now - slack) + packets * rate_gap(lane);
}

static void note_sent(struct ecn_lane *lane, u32 end, u32 packets, bool waited, u64 now)
{
	if (!flight(lane, lane->sent))
		lane->heard_at = now;
	lane->sent = end;
	lane->fresh = psn_later(lane->fresh, end);
	lane->unasked += lane->acked ? packets : 0;
	lane->sent_at = now;
	lane->slow_gap = lane->max_gap - part_of(lane, lane->max_gap / 2);
	if (lane->cc.window)
		lane->due = window_due(lane);
	else
		charge_rate(lane, packets, waited, now);
}

/* rxe asks for an ACK too seldom to be the clock of a small window. */
static u32 ask_interval(const struct ecn_lane *lane)
{
	u32 window = whole_window(lane);

	if (is_backlogged(lane))
		return clamp(window / 2, 1U, max(window / 4, 8U));
	return max(window / 2, 1U);
}

void ecn_lane_init(struct ecn_lane *lane, const struct ecn_knobs *knobs, struct ecn_crowd *crowd)
{
	*lane = (struct ecn_lane){ .knobs = knobs, .crowd = crowd };
	ecn_lane_set_timeout(lane, USUAL_TIMEOUT, USUAL_RETRIES);
	lane->timeout_ms = UNKNOWN_TIMEOUT_MS;
	lane->guessing = true;
}

/* However slow the lane, waiting takes less than half of the QP's retries. */
static u32 longest_gap(u64 timeout_ns, u8 retries)
{
	return clamp_t(u64, timeout_ns * (retries + 1) * 3 / 8, 1, ECN_MAX_GAP_NS);
}

void ecn_lane_set_timeout(struct ecn_lane *lane, u8 timeout, u8 retries)
{
	u64 ns = IB_TIMEOUT_NS << (timeout & 31);

	lane->max_gap = timeout ? longest_gap(ns, retries) : ECN_MAX_GAP_NS;
	lane->slow_gap = min_not_zero(lane->slow_gap, lane->max_gap);
	lane->guessing = false;
	lane->timeout_ms = 0;
	if (timeout && ns < ECN_SILENCE_NS)
		lane->timeout_ms = div_u64(ns + ns / 8, NSEC_PER_MSEC) + TIMER_LATE_MS;
}

static void take_ack(struct ecn_lane *lane, u32 end, bool limited, u64 now)
{
	u32 packets = ecn_psn_diff(end, lane->una);

	lane->una = end;
	lane->heard_at = now;
	lane->probes = 0;
	lane->rewinds = 0;
	if (!lane->cc.window)
		return;
	tell_law(lane, ECN_ACKED, packets, limited, now);
	lane->due = window_due(lane);
}

static void stop_passing(struct ecn_lane *lane, u32 next)
{
	WRITE_ONCE(lane->pass_end[false], next);
	WRITE_ONCE(lane->pass_end[true], next);
}

/* Stops the fast paths, and accounts for what took them. Returns the packets that passed. */
u32 ecn_lane_open(struct ecn_lane *lane, u64 now)
{
	u32 heard = READ_ONCE(lane->heard), next = READ_ONCE(lane->next);
	u32 passed = ecn_psn_diff(next, lane->seen);

	stop_passing(lane, next);
	WRITE_ONCE(lane->hear_end, heard);
	if (passed) {
		u32 unasked = ecn_psn_diff(next, READ_ONCE(lane->asked));

		lane->seen = next;
		lane->reach = psn_later(lane->reach, next);
		lane->untimed = true;
		note_sent(lane, next, passed, false, now);
		if (unasked < passed)
			lane->unasked = unasked;
	}
	if (lane->hearing && ecn_psn_after(heard, lane->una) && !ecn_psn_after(heard, lane->reach))
		take_ack(lane, heard, false, now);
	lane->hearing = false;
	return passed;
}

/* Lets the fast paths take as many packets as are sure to need no decision. */
void ecn_lane_close(struct ecn_lane *lane, u64 now)
{
	s32 credit = 0, unasked = MAX_CREDIT;

	if (!lane->law || is_backlogged(lane) || lane->due > now)
		return;
	if (lane->cc.window >= PACED_WINDOW) {
		credit = whole_window(lane) - flight(lane, lane->sent);
		if (ask_interval(lane) < RXE_ASK_INTERVAL || lane->unasked >= RXE_ASK_INTERVAL)
			unasked = ask_interval(lane) - 1 - lane->unasked;
	} else if (!lane->cc.window) {
		u64 gap = rate_gap(lane);

		credit = div_u64(min(now - lane->due, rate_slack(lane, gap)), gap);
	}
	credit = clamp(credit, 0, MAX_CREDIT);
	WRITE_ONCE(lane->asked, lane->seen);
	WRITE_ONCE(lane->pass_end[false], ecn_psn_add(lane->seen, clamp(unasked, 0, credit)));

	/* A congested lane must know when each message ends, and when it is acknowledged. */
	if (now - lane->congested_at > CALM_NS)
		lane->congested = false;
	if (lane->congested || !lane->acked)
		return;
	WRITE_ONCE(lane->pass_end[true], ecn_psn_add(lane->seen, credit));
	lane->hearing = true;
	WRITE_ONCE(lane->heard, lane->una);
	WRITE_ONCE(lane->hear_end, lane->timed_at ? lane->timed_psn : lane->pass_end[true]);
}

static u64 probe_wait(const struct ecn_lane *lane)
{
	return 3ULL * (lane->srtt ?: FIRST_RTT_NS) + PROBE_NS;
}

static bool is_overdue(const struct ecn_lane *lane, u64 now)
{
	return flight(lane, lane->sent) &&
	       (lane->untimed || now - lane->heard_at > probe_wait(lane));
}

static void restart_at(struct ecn_lane *lane, u32 psn)
{
	lane->una = psn;
	lane->reach = psn;
	lane->fresh = psn;
}

/*
 * Lanes that lose together time out together, and would collide again until their
 * retries ran out. So a slow lane repeats at a random time before the next timeout.
 */
static void back_off(struct ecn_lane *lane, u64 now)
{
	u32 wasted = max(ecn_psn_diff(lane->sent, lane->una), 0);
	u64 gap = lane->cc.window ? 0 : rate_gap(lane), wait;

	lane->probes = MAX_PROBES;
	tell_congestion(lane, ECN_LOST, now);
	if (lane->cc.window) {
		wait = 2 * (max(window_due(lane), lane->sent_at) - lane->sent_at);
		wait = min_t(u64, wait, ecn_lane_retry_time(lane) * (lane->rewinds ? 1 : 2));
		lane->due = now + part_of(lane, wait);
	} else if (rate_gap(lane) == lane->slow_gap) {
		lane->due = now + part_of(lane, ecn_lane_retry_time(lane));
	} else if (rate_gap(lane) > gap) {
		/* Let the queues drain of what went faster than the new rate. */
		wait = min_t(u64, wasted * (rate_gap(lane) - gap), ecn_lane_retry_time(lane));
		lane->due = now + wait - part_of(lane, min(wait / 2, 8 * rate_gap(lane)));
	}
}

/* rxe has gone back, and so has used one of the QP's retries. */
static void note_rewind(struct ecn_lane *lane, bool lost, u64 now)
{
	/* Until the peer answers, only rxe's timeouts tell how long the QP can wait. */
	if (lane->guessing && lane->acked) {
		lane->max_gap = min(lane->max_gap, longest_gap(now - lane->rewound_at, USUAL_RETRIES));
		lane->slow_gap = min(lane->slow_gap, lane->max_gap);
	}
	if (lost)
		back_off(lane, now);
	else if ((lane->rewinds || lane->guessing) && lane->due > now + ecn_lane_retry_time(lane))
		lane->due = now + part_of(lane, ecn_lane_retry_time(lane));
	lane->rewinds += lane->rewinds < USUAL_RETRIES;
	lane->rewound_at = now;
}

/*
 * A QP that is being destroyed takes no ACK. It repeats from one PSN until a moment when none
 * of its packets exists, and if none comes, rxe frees it in use. So one round is not held.
 */
static void count_repeat(struct ecn_lane *lane, u32 psn)
{
	lane->repeats = psn == lane->repeat_psn ? lane->repeats % FREE_REPEAT + 1 : 1;
	lane->repeat_psn = psn;
}

/* The PSN is not the one that follows: go-back-N, the end of a READ, or a QP that was reset. */
static enum ecn_offer jump(struct ecn_lane *lane, const struct ecn_packet *pkt, u64 now)
{
	s32 from_una = ecn_psn_diff(pkt->psn, lane->una);
	bool back = ecn_psn_diff(pkt->psn, lane->seen) < 0;
	bool lost;

	if (lane->acked) {
		bool in_reach = ecn_psn_diff(pkt->psn, lane->reach) <= 0;

		if (!back && from_una >= 0 && in_reach) {
			if (!is_backlogged(lane))
				lane->sent = pkt->psn;
			return ECN_IN_ORDER;
		}
		count_repeat(lane, pkt->psn);
		/* Unless an ACK is overdue, it was our own pacing that ran rxe's timer out. */
		lost = in_reach && (is_overdue(lane, now) || (pkt->span > 1 && from_una < 0));
		if (!in_reach || from_una < -MAX_LAG)
			restart_at(lane, pkt->psn);
		else if (pkt->span > 1 && from_una < 0)
			lane->una = pkt->psn;
	} else {
		/* Responses skip the PSNs of the peer's SENDs and WRITEs. */
		if (!back)
			return ECN_IN_ORDER;
		if (pkt->psn != lane->una)
			lane->rewinds = 0;
		lane->una = pkt->psn;
		lost = ecn_psn_after(lane->sent, pkt->psn);
	}

	lost = lost && !lane->rewind_due;
	note_rewind(lane, lost, now);
	lane->sent = pkt->psn;
	lane->timed_at = 0;
	/* rxe heeds no second NAK until it has had an ACK, so the first repeat asks for one. */
	lane->unasked = lane->acked ? MAX_LAG : 0;
	lane->rewind_due = false;
	return lost ? ECN_TIMED_OUT : ECN_REWOUND;
}

/* The first packet, or the first after a pause */
static void begin(struct ecn_lane *lane, enum ecn_event_type type, u64 now)
{
	tell_law(lane, type, 0, false, now);
	lane->young = lane->cc.window ? 0 : YOUNG_PACKETS;
	if (!lane->young)
		return;
	/* The packet may wait, and the next must not count as the first again. */
	lane->sent_at = now;
	ecn_crowd_join(lane->crowd, now);
	if (heed_crowd(lane, now))
		lane->due = now + part_of(lane, min_t(u64, rate_gap(lane), ecn_lane_retry_time(lane)));
}

/* rxe has made a packet. */
__attribute__((nonnull))
enum ecn_offer ecn_lane_offer(struct ecn_lane *lane, ecn_law *law, const struct ecn_packet *pkt,
			      u64 now)
{
	enum ecn_offer verdict = ECN_IN_ORDER;

	lane->len = pkt->len;
	if (!lane->law) {
		lane->acked = pkt->acked;
		lane->sent = pkt->psn;
		lane->rewound_at = now;
		restart_at(lane, pkt->psn);
	} else if (pkt->psn != lane->seen) {
		verdict = jump(lane, pkt, now);
	}
	if (ecn_psn_diff(pkt->psn, lane->repeat_psn) > RXE_UNACKED)
		lane->repeats = 0;

	if (lane->law != law) {
		lane->law = law;
		lane->cc = (struct ecn_cc){};
		lane->due = 0;
		begin(lane, ECN_START, now);
	} else if (now - lane->sent_at > PAUSE_NS) {
		begin(lane, ECN_RESUMED, now);
	}

	lane->reach = psn_later(lane->reach, ecn_psn_add(pkt->psn, pkt->span));
	lane->seen = ecn_psn_add(pkt->psn, 1);
	stop_passing(lane, lane->seen);
	WRITE_ONCE(lane->next, lane->seen);
	return verdict;
}

/* After a needless timeout, rxe repeats packets that the peer has acknowledged. */
bool ecn_lane_is_redundant(const struct ecn_lane *lane, const struct ecn_packet *pkt)
{
	return lane->acked && !pkt->asks && ecn_psn_diff(pkt->psn, lane->una) < 0;
}

static bool is_shut(const struct ecn_lane *lane, u32 psn)
{
	u32 window = whole_window(lane);

	/* If no packet in the window asked for an ACK, only another packet can open it. */
	return lane->cc.window && flight(lane, psn) >= window && lane->unasked < window;
}

/* When may the oldest held packet leave? */
u64 ecn_lane_due(const struct ecn_lane *lane, const struct ecn_packet *pkt)
{
	u64 wait;

	if (lane->repeats == FREE_REPEAT)
		return 0;
	if (!is_shut(lane, pkt->psn))
		return lane->due;

	/* If the window's packets were lost, a later one makes the peer say so. */
	wait = probe_wait(lane) << lane->probes;
	wait = max(lane->sent_at, lane->heard_at) + min_t(u64, wait, lane->max_gap);
	return min_t(u64, max(wait, lane->due), lane->heard_at + ECN_SILENCE_NS);
}

/*
 * After a timeout or a reset rxe starts again, but not while we hold 64 of its packets,
 * and then nothing wakes it until most are gone. Returns when to drop them, or 0.
 */
u64 ecn_lane_stale_at(const struct ecn_lane *lane, u32 held)
{
	if (held < RXE_BLOCKED || !lane->timeout_ms || !flight(lane, lane->sent))
		return 0;
	return lane->heard_at + (u64)lane->timeout_ms * NSEC_PER_MSEC;
}

/* The packet leaves. Returns whether it must be changed to ask for an ACK. */
bool ecn_lane_send(struct ecn_lane *lane, const struct ecn_packet *pkt, bool waited, u64 now)
{
	bool fresh = ecn_psn_diff(pkt->psn, lane->fresh) >= 0;
	bool probe = is_shut(lane, pkt->psn);
	bool ask;

	lane->len = pkt->len;
	lane->untimed = false;
	lane->probes += probe && lane->probes < MAX_PROBES;
	note_sent(lane, ecn_psn_add(pkt->psn, 1), 1, waited, now);
	if (!lane->acked)
		return false;

	if (lane->cc.window)
		ask = probe || lane->unasked >= ask_interval(lane);
	else
		ask = waited && now - lane->asked_at >= ASK_NS;
	if (!ask && !pkt->asks)
		return false;

	lane->unasked = 0;
	lane->asked_at = now;
	if (!lane->timed_at && ecn_psn_diff(pkt->psn, lane->una) >= 0) {
		lane->timed_at = now;
		lane->timed_psn = pkt->psn;
		lane->timed_fresh = fresh;
	}
	return !pkt->asks;
}

/* Could a response with this PSN be an answer to this lane? */
bool ecn_lane_expects(const struct ecn_lane *lane, u32 psn)
{
	return lane->acked && ecn_psn_diff(psn, lane->una) >= -1 &&
	       ecn_psn_diff(psn, lane->reach) < 0;
}

static void time_round_trip(struct ecn_lane *lane, u64 now)
{
	lane->rtt = clamp_t(u64, now - lane->timed_at, 1, NSEC_PER_SEC);
	lane->srtt = lane->srtt ? lane->srtt - lane->srtt / 4 + lane->rtt / 4 : lane->rtt;
	/* The ACK of a repeated packet may answer its first copy, and seem too quick. */
	if (lane->timed_fresh)
		lane->min_rtt = min_not_zero(lane->min_rtt, lane->rtt);
	lane->timed_at = 0;
}

/* The peer has everything up to and including @psn. */
void ecn_lane_ack(struct ecn_lane *lane, u32 psn, u64 now)
{
	bool limited = is_backlogged(lane) || 2 * flight(lane, lane->sent) >= whole_window(lane);

	if (ecn_psn_after(lane->una, psn))
		return;
	if (lane->timed_at && !ecn_psn_after(lane->timed_psn, psn))
		time_round_trip(lane, now);
	take_ack(lane, ecn_psn_add(psn, 1), limited, now);
}

/*
 * The peer wants @psn again, because it was @lost or had no receive buffer.
 * The caller must drop what it holds: rxe cannot go back while so much is out.
 */
void ecn_lane_nak(struct ecn_lane *lane, u32 psn, bool lost, u64 now)
{
	ecn_lane_ack(lane, ecn_psn_add(psn, -1), now);
	if (lost)
		tell_congestion(lane, ECN_LOST, now);
	/* The peer sends one NAK, so a second loss costs a timeout: let the queue drain first. */
	if (lost && lane->cc.window && lane->min_rtt && lane->rtt > lane->min_rtt)
		lane->due = max(lane->due, now + min(lane->rtt - lane->min_rtt, ecn_lane_retry_time(lane)));
	lane->una = psn;
	lane->heard_at = now;
	lane->timed_at = 0;
	lane->probes = 0;
	lane->rewind_due = true;
}

/* Returns false if the lane has not been sending, and so did not cause the CNP. */
bool ecn_lane_notify(struct ecn_lane *lane, u64 now)
{
	if (!lane->law || now - lane->sent_at > PAUSE_NS)
		return false;
	tell_congestion(lane, ECN_NOTIFIED, now);
	return true;
}

/* A mark on READ data is for the responder to act on; here it only trims a wide window. */
void ecn_lane_read_marked(struct ecn_lane *lane, u64 now)
{
	if (lane->cc.window > READ_WINDOW)
		tell_congestion(lane, ECN_NOTIFIED, now);
}
