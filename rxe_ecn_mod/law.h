/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Control laws. A law is one pure function from a state and an event to the
 * next state. Its answer is a window of packets or, with no window, a rate.
 */
#ifndef RXE_ECN_LAW_H
#define RXE_ECN_LAW_H

#include "knobs.h"

#define ECN_PACKET	4096U			/* one packet, in units of a window */
#define ECN_MIN_WINDOW	(ECN_PACKET / 128)
#define ECN_MAX_WINDOW	(ECN_PACKET * 256)	/* twice what rxe leaves unacknowledged */
#define ECN_MIN_RATE	16U			/* kb/s */
#define ECN_MAX_RATE	1000000000U

enum ecn_event_type {
	ECN_START,	/* the first packet; the state is all zeros */
	ECN_SENT,	/* packets left; only for a law that answers with a rate */
	ECN_ACKED,	/* packets arrived; only for a law that answers with a window */
	ECN_NOTIFIED,	/* a CNP, or BECN */
	ECN_LOST,	/* the peer missed a packet */
	ECN_RESUMED,	/* the first packet after a pause */
	ECN_CROWDED,	/* see crowd.h; only for a law that answers with a rate */
};

struct ecn_event {
	const struct ecn_knobs *knobs;
	u64 now;		/* ns */
	enum ecn_event_type type;
	u32 packets;		/* sent, acknowledged, in flight or sent in vain; or a crowd's lanes */
	u32 len;		/* bytes in a packet */
	u32 rtt, min_rtt;	/* ns, or 0 if unknown */
	bool limited;		/* the law, not the application, sets the pace */
	bool silent;		/* an ACK was overdue */
	bool acked;		/* the peer acknowledges these packets */
};

struct ecn_auto {
	u64 notified_at;	/* under a rate, only by a CNP that caused a cut */
	u64 run_at;		/* when run began */
	union {
		u32 base;	/* the rate, before the pauses that drain a queue */
		u32 full_rtt;	/* under a window: the round trip at the last loss */
	};
	u32 count;		/* since the last cut: clean packets in a window, CNPs at a rate */
	u32 run;		/* packets since the last loss */
	u32 mean_run;		/* packets between losses; 0 before any */
	u16 owed;		/* notifications not yet set against a packet */
	u16 streak;		/* notifications in close succession */
	u8 stalls;		/* losses in a row with nothing delivered between */
	bool ramp:1;		/* in search of the path's limit */
	bool excused:1;		/* the ramp has gone on after a loss */
	bool dropping:1;	/* the bottleneck drops, and does not mark */
	bool ever_cut:1;
};

struct ecn_dcqcn {
	u64 alpha_at;		/* start of the current dce_tcp_rtt */
	u64 cut_at;
	u32 target;		/* kb/s; 0 while the rate limiter is off */
	u32 alpha;		/* of 1 << 20 */
	u32 bytes;		/* sent since the last cut or byte step */
	u32 time_steps:24;
	u32 byte_steps:7;
	u32 notified:1;		/* in the current dce_tcp_rtt */
};

struct ecn_cc {
	u32 window;		/* in 1 / ECN_PACKET packets, or 0 */
	u32 rate;		/* kb/s */
	union {
		struct ecn_auto au;
		struct ecn_dcqcn qcn;
	};
};

typedef void ecn_law(struct ecn_cc *cc, const struct ecn_event *ev);

ecn_law ecn_law_auto, ecn_law_dcqcn;

static inline u32 ecn_window_milli(const struct ecn_cc *cc)
{
	return cc->window * 1000 / ECN_PACKET;
}

/* The time in ns that @len bytes take at @rate kb/s */
static inline u64 ecn_gap(u32 len, u32 rate)
{
	return div_u64((u64)len * 8 * USEC_PER_SEC, rate);
}

#endif
