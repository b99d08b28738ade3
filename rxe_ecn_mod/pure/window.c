// SPDX-License-Identifier: GPL-2.0
/*
 * The law "auto". A path has no window until it meets a mark or a loss. From then on it
 * judges each round trip by four signs:
 *
 *   pipe = 5/4 w * least RTT / RTT    the window that would keep no queue; "queued" is pipe < w
 *   empty                             the RTT is within 1/12 of the least
 *   heavy                             over 1/8 of the packets were lost
 *   swamped                           heavy, or 7/8 were marked
 *
 * and the first rule that fits applies:
 *
 *   heavy, with no other sign     w = 3/4 w                        the link may be at fault
 *   heavy                         w = 3/4 of what got through
 *   competing                     w = 2 w, up to the stake
 *   swamped for three rounds      w = w / 3
 *   marked                        w = w (1 - alpha / 2)            as DCTCP, RFC 8257
 *   lost, and queued              w = max(pipe, 5/8 w)
 *   lost                          w = w - 2 lost, and at least 5/8 w
 *   calm, and empty               w = w (1 + calm rounds / 4)      up to doubling
 *
 * A window that is in use also grows by sqrt(w) / 7. Small ones gain more in
 * proportion, and that evens out the shares. Short packets count as their part
 * of a full one here, so the shares are of bytes.
 *
 * A neighbour that ignores marks takes all that we yield, and the round trip stays
 * long. The path then ignores marks too, and takes back its stake, the window it had:
 *
 *   yielding --- swamped rounds, and no shorter RTT ---> competing
 *       ^---------- COMPETE_ROUNDS, or a calm round ---------'
 */
#include <linux/limits.h>
#include <linux/math.h>
#include <linux/math64.h>

#include "window.h"

#define ALPHA_GAIN	4	/* DCTCP's 16 would take an incast through many full rounds */
#define DEEPEST_CUT	8	/* a round can be too short to show what gets through; with marks, 32 */
#define LATE_MARKS	2	/* a CNP can come after its packet's ACK, and so in the next round */
#define STRAIN		16	/* rounds for which heavy loss is remembered, unless the path is empty */
#define MARKED_ROUNDS	8	/* in a row, after which marks cut by a quarter */
#define CALM_ROUNDS	1	/* so many calm rounds can be chance, and earn no fast growth */
#define STALE_ROUNDS	32	/* calm ones, after which a queue may be only a longer route */
#define FUTILE_TRIPS	64	/* of futile evidence; senders that yield drain a queue sooner */
#define ROOMY_WEIGHT	14	/* a round's evidence if the buffer has room: five decide */
#define COMPETE_ROUNDS	128	/* so that trying to yield again costs under a tenth */
#define FULL_LEN	1024U	/* bytes: Ethernet's RoCE MTU */
#define LEAST_LEN	64U	/* about a packet with only headers */

#define LEAST_STAKE	(2 * ECN_PACKET)	/* what TCP keeps */
#define SMALL_WINDOW	(4 * ECN_PACKET)	/* under it, pacing makes a fraction of a packet count */
#define WIDE_WINDOW	(32 * ECN_PACKET)	/* least for an idle path; 1 loss in so many is excused */

struct signs {
	u32 all, arrived;	/* packets */
	u32 size;		/* the window that a cut starts from */
	bool empty, queued, heavy, swamped;
};

static u32 part(u32 size, u64 some, u64 all)
{
	return div64_u64(size * min(some, all), all);
}

/* A window far over the flight would take many cuts to bite. Mild signs leave room for bursts. */
static u32 in_use(const struct ecn_window *w, bool mild)
{
	u32 peak = min(w->peak << mild, ECN_MAX_WINDOW / ECN_PACKET) * ECN_PACKET;

	return min_not_zero(w->size, max(peak, w->limited ? ECN_PACKET : WIDE_WINDOW));
}

/* The path has met congestion. */
void ecn_window_begin(struct ecn_window *w)
{
	if (w->size)
		return;
	w->size = in_use(w, true);
	w->alpha = ECN_PACKET / 2;
}

/*
 * A path that began behind a full buffer has never seen its true least RTT.
 * Heavy loss that comes again tells of the queue instead.
 */
static u32 pipe(const struct ecn_window *w, u32 size, const struct ecn_rtt *rtt)
{
	if (w->strain > STRAIN)
		return 0;
	return rtt->last ? part(size, rtt->least + rtt->least / 4ULL, rtt->last) : size;
}

static struct signs read_signs(const struct ecn_window *w, const struct ecn_rtt *rtt)
{
	struct signs s = { .all = max(w->acked + w->lost, 1U) };

	/* Of what follows a loss, a peer without the module tells only by CNPs. */
	s.arrived = clamp(w->marked, w->acked, s.all);
	s.empty = rtt->last <= rtt->least + rtt->least / 12;
	s.queued = pipe(w, ECN_PACKET, rtt) < ECN_PACKET;
	s.heavy = w->lost > s.all / 8 + 1;
	s.swamped = s.heavy || w->marked >= s.all - s.all / 8;
	s.size = in_use(w, !s.swamped && !s.queued);
	return s;
}

/*
 * How much a swamped round says for a neighbour that does not yield, in round trips.
 * While a buffer overflows, the round trip stays long even if every sender cuts, so a round
 * counts for little. It counts in full if the buffer has room, or no smaller window is left.
 */
static u32 evidence(const struct ecn_window *w, u32 size)
{
	if ((!w->strain && size >= LEAST_STAKE) || size < 2 * ECN_MIN_WINDOW)
		return ROOMY_WEIGHT;
	/* Under one packet a round takes several, but it is still one sample. */
	return min(DIV_ROUND_UP(ECN_PACKET, size), ROOMY_WEIGHT / 2U);
}

static void judge_yielding(struct ecn_window *w, const struct signs *s, u32 rtt)
{
	/* It is marks that a competing path ignores, and not loss. */
	if (w->lost && !w->calm)
		w->stake = max(w->stake - w->stake / (s->heavy ? 2 : 8), LEAST_STAKE);
	if (w->competing) {
		w->competing = w->calm ? 0 : w->competing - 1;
		return;
	}
	if (!s->swamped) {
		w->swamped = w->alpha > ECN_PACKET / 2 ? w->swamped : 0;
		w->futile /= 2;
		return;
	}
	if (!w->swamped) {
		w->stake = max(s->size, LEAST_STAKE);
		w->futile = 0;
		w->swamped_rtt = rtt;
	} else if (rtt < w->swamped_rtt - w->swamped_rtt / 4) {
		w->futile /= 2;
		w->swamped_rtt = rtt;
	} else if (w->swamped <= 2 && rtt > w->swamped_rtt + w->swamped_rtt / 4) {
		/* The queue was still building. */
		w->swamped_rtt = rtt;
	} else if (w->limited) {
		w->futile += evidence(w, s->size);
	}
	w->swamped += w->swamped < U8_MAX;
	if (w->futile > FUTILE_TRIPS) {
		w->swamped = 0;
		w->competing = COMPETE_ROUNDS;
	}
}

/* DCTCP's alpha, bounded on both sides */
static u32 severity(const struct ecn_window *w, const struct signs *s)
{
	/* A few marks that a burst drew must not cost what alpha remembers of a standing queue. */
	u32 alpha = min(w->alpha, 2 * part(ECN_PACKET, w->marked, s->all));

	/* A peer may send one CNP for many marks. Then only their persistence tells. */
	return max(alpha, s->queued ? part(ECN_PACKET, w->marked_rounds - 1, 2 * MARKED_ROUNDS) : 0);
}

static u32 next_size(const struct ecn_window *w, const struct signs *s, const struct ecn_rtt *rtt)
{
	u32 size = s->size;

	if (s->heavy && !s->queued && !w->marked && w->swamped == 1 && ecn_rtt_is_known(rtt))
		return size * 3 / 4;
	if (s->heavy)
		return max(part(size, s->arrived * 3ULL, s->all * 4ULL), size / (w->marked ? 4 * DEEPEST_CUT : DEEPEST_CUT));
	if (w->competing)
		return w->lost ? min(w->size, w->stake) : clamp(w->stake, w->size, 2 * w->size);
	if (s->swamped && w->swamped > 2 && size > 3 * ECN_PACKET)
		return size / 3;
	if (w->marked)
		return size - part(size, severity(w, s), 2 * ECN_PACKET);
	if (w->lost && !w->calm)
		return max(min(pipe(w, size, rtt), size - min(size, 2 * w->lost * ECN_PACKET)), size * 5 / 8);
	if (w->limited && w->calm > CALM_ROUNDS && s->empty && !s->queued)
		return w->size + w->size / 4 * min(w->calm - CALM_ROUNDS, 4);
	return w->size + (w->limited && w->calm == STALE_ROUNDS ? w->size / 8 : 0);
}

/* Returns whether loss cut the window. */
bool ecn_window_end_round(struct ecn_window *w, const struct ecn_rtt *rtt)
{
	struct signs s;
	bool excused;
	u32 size;

	if (w->marked || w->lost)
		ecn_window_begin(w);
	s = read_signs(w, rtt);
	excused = !w->lost || (!s.queued && w->lost <= s.all / (WIDE_WINDOW / ECN_PACKET));
	w->calm = excused && !w->marked ? min(w->calm + 1, STALE_ROUNDS) : 0;
	if (s.heavy)
		w->strain = min(w->strain + STRAIN, 4 * STRAIN);
	else if (!s.swamped)
		w->strain -= min_t(u8, w->strain, w->calm && s.empty ? STRAIN : 1);
	w->marked_rounds = w->marked ? min_t(u8, w->marked_rounds, MARKED_ROUNDS) + 1 : 0;
	w->dropping = w->lost || (w->dropping && !w->marked);
	w->alpha += part(ECN_PACKET, w->marked, s.all) / ALPHA_GAIN;
	w->alpha -= DIV_ROUND_UP(w->alpha, ALPHA_GAIN + 1);
	judge_yielding(w, &s, rtt->last);

	size = next_size(w, &s, rtt);
	if (w->limited)
		size += int_sqrt64((u64)size * ECN_PACKET * FULL_LEN / clamp(w->longest, LEAST_LEN, FULL_LEN)) / 7;
	if (w->size)
		w->size = clamp(size, w->competing ? LEAST_STAKE : ECN_MIN_WINDOW, ECN_MAX_WINDOW);

	w->acked = 0;
	w->marked = min_t(u32, w->marked - min(w->marked, s.all), LATE_MARKS);
	w->lost = 0;
	w->peak -= w->peak / 8;
	w->longest -= w->longest / 8;
	w->limited = false;
	return !excused;
}

/*
 * The time in ns that a packet of @len bytes takes of the round trip. Unpaced, a window would
 * draw marks on a long, idle path. It would also refill each place that it frees in a full
 * buffer, and never lose, so after a loss it has less room to run ahead.
 */
u64 ecn_window_gap(const struct ecn_window *w, const struct ecn_rtt *rtt, u32 len)
{
	u64 size = w->size;

	if (!size)
		return 0;
	if (size >= SMALL_WINDOW)
		size += w->dropping ? size / 4 : size;
	return div64_u64((u64)rtt->last * ECN_PACKET * min(len, FULL_LEN), size * FULL_LEN);
}
