/* SPDX-License-Identifier: GPL-2.0 */
/* A path's round trip, in ns. Each is 0 until the first sample. */
#ifndef RXE_ECN_RTT_H
#define RXE_ECN_RTT_H

#include <linux/limits.h>
#include <linux/minmax.h>
#include <linux/time64.h>
#include <linux/win_minmax.h>

#define ECN_RTT_TICK_SHIFT	20	/* about a millisecond */
#define ECN_RTT_MEMORY		10000	/* ticks, after which a route may have changed */

struct ecn_rtt {
	u32 last, smooth, least;
	u32 samples;
	struct minmax history;
};

static inline void ecn_rtt_sample(struct ecn_rtt *rtt, s64 ns, u64 now)
{
	rtt->samples += rtt->samples < U32_MAX;
	rtt->last = clamp_t(s64, ns, 1, 2 * NSEC_PER_SEC);
	rtt->smooth = rtt->smooth ? rtt->smooth - rtt->smooth / 4 + rtt->last / 4 : rtt->last;
	/* Only the running maximum is exported by every kernel. */
	rtt->least = ~minmax_running_max(&rtt->history, ECN_RTT_MEMORY, now >> ECN_RTT_TICK_SHIFT,
					 ~rtt->last);
}

/* With fewer samples, even the least may be of a full buffer. */
static inline bool ecn_rtt_is_known(const struct ecn_rtt *rtt)
{
	return rtt->samples > 4;
}

#endif
