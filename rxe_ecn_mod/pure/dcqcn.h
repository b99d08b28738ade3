/* SPDX-License-Identifier: GPL-2.0 */
/* DCQCN: a rate for one lane, as a pure function of its state and an event. */
#ifndef RXE_ECN_DCQCN_H
#define RXE_ECN_DCQCN_H

#include <linux/math64.h>
#include <linux/minmax.h>
#include <linux/time64.h>

#include "knobs.h"

#define ECN_MIN_RATE	16U			/* kb/s */
#define ECN_MAX_RATE	1000000000U

struct ecn_dcqcn {
	u64 alpha_at;		/* start of the current dce_tcp_rtt */
	u64 cut_at;
	u32 rate;		/* kb/s */
	u32 target;		/* kb/s; 0 while the rate limiter is off */
	u32 alpha;		/* of 1 << 20 */
	u32 bytes;		/* sent since the last cut or byte step */
	u32 time_steps:24;
	u32 byte_steps:7;
	u32 notified:1;		/* in the current dce_tcp_rtt */
};

struct ecn_event {
	const struct ecn_knobs *knobs;
	u64 now;		/* ns */
	u32 sent;		/* bytes */
	bool notified;		/* by a CNP, or BECN */
};

void ecn_dcqcn_update(struct ecn_dcqcn *qcn, const struct ecn_event *ev);

/* The time in ns that @len bytes take at @rate kb/s */
static inline u64 ecn_gap(u32 len, u32 rate)
{
	return div_u64((u64)len * 8 * USEC_PER_SEC, rate);
}

#endif
