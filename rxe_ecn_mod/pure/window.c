// SPDX-License-Identifier: GPL-2.0
/*
 * The law "auto". A path has no window until it meets a mark or a loss, and then
 * starts from what is in flight. Once a round trip, the first rule that fits applies:
 *
 *   over 1/8 was lost          w = 3/4 of what got through
 *   competing                  w = 2 w, up to the stake
 *   a third swamped round      w = w / 3, down to one packet
 *   marks                      w = w (1 - alpha / 2)            as DCTCP, RFC 8257
 *   loss                       w = min(pipe, w - 2 lost), and at least 5/8 w
 *   calm, and pipe >= w        w = w (1 + calm rounds / 4)      up to doubling
 *
 * pipe = w * 5/4 least RTT / RTT is the window that would keep no queue, so a loss
 * without one costs little. A window that is in use also grows by sqrt(w) / 7: small
 * ones gain more in proportion, and that evens out the shares.
 *
 * A neighbour that ignores marks takes all that we yield, and the round trip stays
 * long. The path then ignores marks too, and takes back its stake, the window it had:
 *
 *   yielding --- FUTILE_ROUNDS swamped, and the same RTT - ---> competing
 *       ^------------- COMPETE_ROUNDS, or a calm round -------------'
 */
#include <linux/limits.h>
#include <linux/math.h>
#include <linux/math64.h>

#include "window.h"

#define ALPHA_GAIN	4	/* DCTCP's 16 would take an incast through many full rounds */
#define DEEPEST_CUT	8	/* one round's loss may be an accident */
#define CALM_ROUNDS	1	/* which any flow may have by chance */
#define FUTILE_ROUNDS	10	/* our own kind have all left the queue by then */
#define COMPETE_ROUNDS	128	/* so that trying to yield again costs under a tenth */
#define TELLING_WINDOW	(8 * ECN_PACKET)	/* would lose a packet if the buffer were overflowing */
#define LEAST_STAKE	(2 * ECN_PACKET)	/* what TCP keeps */
#define SMALL_WINDOW	(4 * ECN_PACKET)	/* under it, pacing makes a fraction of a packet count */
#define IDLE_PACKETS	32U	/* a window that holds nothing back need not cost a report a packet */
#define LATE_MARKS	2	/* a CNP can come after its packet's ACK, and so count in the next round */
#define FULL_LEN	1024U	/* bytes: Ethernet's RoCE MTU */

/* Cuts start from here, or a window far over the flight would take many to bite. */
static u32 in_use(const struct ecn_window *w)
{
	u32 peak = clamp(w->peak, w->limited ? 1 : IDLE_PACKETS, ECN_MAX_WINDOW / ECN_PACKET);

	return min_not_zero(w->size, peak * ECN_PACKET);
}

/* The path has met congestion. */
void ecn_window_begin(struct ecn_window *w)
{
	if (w->size)
		return;
	w->size = in_use(w);
	w->alpha = ECN_PACKET / 2;
}

static u32 part(u32 size, u64 some, u64 all)
{
	return div64_u64(size * min(some, all), all);
}

/* How much a swamped round says for a neighbour that does not yield */
static u32 evidence(const struct ecn_window *w, u32 size)
{
	/* With room in the buffer, our own kind's cuts would show at once. */
	if (size >= TELLING_WINDOW && !w->lost)
		return FUTILE_ROUNDS / 3 + 1;
	/* Under one packet, a round takes several round trips. */
	return DIV_ROUND_UP(ECN_PACKET, size);
}

/* A round is swamped if nearly all was marked, or much was lost. */
static void judge_yielding(struct ecn_window *w, bool swamped, u32 size, u32 rtt)
{
	if (w->competing) {
		w->competing = w->calm ? 0 : w->competing - 1;
		return;
	}
	if (!swamped) {
		w->swamped = w->alpha > ECN_PACKET / 2 ? w->swamped : 0;
		return;
	}
	if (!w->swamped)
		w->stake = max(size, LEAST_STAKE);
	if (!w->swamped || rtt < w->swamped_rtt - w->swamped_rtt / 4 || rtt > w->swamped_rtt + w->swamped_rtt / 4) {
		w->futile = 0;
		w->swamped_rtt = rtt;
	} else {
		w->futile += evidence(w, size);
	}
	w->swamped += w->swamped < U8_MAX;
	if (w->futile > FUTILE_ROUNDS) {
		w->swamped = 0;
		w->competing = COMPETE_ROUNDS;
	}
}

/* Returns whether loss cut the window. */
bool ecn_window_end_round(struct ecn_window *w, const struct ecn_rtt *rtt)
{
	u32 all = max(w->acked + w->lost, 1U), size, pipe;
	bool heavy = w->lost > all / 8 + 1, cut = w->lost;
	bool swamped = heavy || w->marked >= all - all / 8;

	if (w->marked || w->lost)
		ecn_window_begin(w);
	size = in_use(w);
	pipe = rtt->last ? part(size, rtt->least + rtt->least / 4ULL, rtt->last) : size;
	w->calm = w->lost || w->marked ? 0 : min(w->calm + 1, CALM_ROUNDS + 4);
	w->alpha += part(ECN_PACKET, w->marked, all) / ALPHA_GAIN;
	w->alpha -= DIV_ROUND_UP(w->alpha, ALPHA_GAIN + 1);
	w->dropping = w->lost || (w->dropping && !w->marked);
	judge_yielding(w, swamped, size, rtt->last);

	if (heavy)
		size = max(part(size, w->acked * 3ULL, all * 4ULL), size / DEEPEST_CUT);
	else if (w->competing)
		size = clamp(w->stake, w->size, 2 * w->size);
	else if (w->swamped > 2 && swamped && size > ECN_PACKET)
		size = max(size / 3, ECN_PACKET);
	else if (w->marked)
		size -= part(size, w->alpha, 2 * ECN_PACKET);
	else if (w->lost)
		size = max(min(pipe, size - min(size, 2 * w->lost * ECN_PACKET)), size * 5 / 8);
	else if (w->limited && w->calm > CALM_ROUNDS && pipe >= size)
		size = w->size + w->size / 4 * (w->calm - CALM_ROUNDS);
	else
		size = w->size;
	if (w->limited)
		size += int_sqrt(size * ECN_PACKET) / 7;
	if (w->size)
		w->size = clamp(size, w->competing ? LEAST_STAKE : ECN_MIN_WINDOW, ECN_MAX_WINDOW);

	w->acked = 0;
	w->marked = min_t(u32, w->marked - min(w->marked, all), LATE_MARKS);
	w->lost = 0;
	w->peak -= w->peak / 8;
	w->limited = false;
	return cut;
}

/*
 * The time in ns that a packet of @len bytes takes of the round trip. Unpaced, a wide
 * window would refill each place that it frees in a full buffer, and never lose.
 */
u64 ecn_window_gap(const struct ecn_window *w, const struct ecn_rtt *rtt, u32 len)
{
	u64 size = w->size < SMALL_WINDOW ? w->size : w->size + w->size / 4;

	if (w->size >= SMALL_WINDOW && !w->dropping)
		return 0;
	return size ? div64_u64((u64)rtt->last * ECN_PACKET * min(len, FULL_LEN), size * FULL_LEN) : 0;
}
