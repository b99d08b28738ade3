/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How rxe retries. At a timeout or a NAK, req_retry() goes back to the oldest PSN
 * without an ACK and makes every packet again. That uses one of the QP's retries,
 * and only an ACK gives them back, so a lane must not wait in silence for long.
 *
 * But rxe starts no timer while it cannot send. So a lane whose packets are only
 * late keeps the needless repeats as ballast, and with 64 of them rxe waits too.
 * Until it has made its packets again, get_wqe() then ignores every answer.
 */
#ifndef RXE_ECN_RETRY_H
#define RXE_ECN_RETRY_H

#include <linux/minmax.h>
#include <linux/time64.h>

#define RXE_USUAL_TIMEOUT	14
#define RXE_USUAL_RETRIES	6
#define RXE_MAX_WAIT_NS		(250 * NSEC_PER_MSEC)
#define RXE_FORGET_NS		NSEC_PER_SEC		/* for a QP with no timeout, or a longer one */
#define RXE_TIMER_LATE_NS	(10 * NSEC_PER_MSEC)	/* it counts in jiffies */
#define RXE_RESTART_NS		(2 * NSEC_PER_MSEC)	/* to make a QP's packets again */

/*
 * rxe_requester() stops while 64 of its packets exist, even to go back, and
 * rxe_skb_tx_dtor() wakes it only once there are fewer than this.
 */
#define RXE_BLOCKED		16

/* All times are in ns. */
struct rxe_retry {
	u32 timeout;
	u32 patience;		/* the longest wait that takes under half of the retries */
	u32 psn;		/* where rxe last went back to, */
	u16 count;		/* so many times in a row, */
	bool refused;		/* the last for a known cause, such as a NAK */
	bool deaf;		/* it now heeds no NAK until it has had an ACK */
};

static inline void rxe_retry_set(struct rxe_retry *retry, u8 timeout, u8 retries)
{
	u64 ns = timeout ? 4096ULL << (timeout & 31) : RXE_FORGET_NS;

	retry->timeout = min_t(u64, ns, RXE_FORGET_NS);
	retry->patience = min_t(u64, ns * (retries + 1) * 3 / 8, RXE_MAX_WAIT_NS);
}

/* After so long with no ACK rxe has timed out, unless this is RXE_FORGET_NS or more. */
static inline u32 rxe_retry_deadline(const struct rxe_retry *retry)
{
	return retry->timeout + retry->timeout / 8 + RXE_TIMER_LATE_NS;
}

/* About how long rxe's retries last */
static inline u32 rxe_retry_budget(const struct rxe_retry *retry)
{
	return retry->patience / 3 * 8;
}

static inline void rxe_retry_count(struct rxe_retry *retry, u32 psn)
{
	retry->count = psn == retry->psn ? retry->count + 1 : 1;
	retry->psn = psn;
}

/*
 * A QP that is being destroyed takes no ACK. With endless retries it repeats until a moment
 * when none of its packets exists, and if none comes, __rxe_cleanup() frees it in use.
 * So one round in seven, which no other QP gets to, is not held.
 */
static inline bool rxe_retry_must_pass(const struct rxe_retry *retry)
{
	return retry->count && retry->count % (RXE_USUAL_RETRIES + 1) == 0;
}

#endif
