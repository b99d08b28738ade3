// SPDX-License-Identifier: GPL-2.0
/*
 * The default law, which has no constant that depends on the speed of a link.
 * It answers with a window where ACKs come back (RC requests), and with a rate
 * where none do (READ responses and UC). Either way a slow flow gains more with
 * each unmarked packet than a fast one, so flows that see the same marks even out.
 */
#include "law.h"

#define FIRST_WINDOW	(4 * ECN_PACKET)
#define SMALL_WINDOW	(12 * ECN_PACKET)
#define FIRST_GAP_US	1000
#define MAX_OWED	4
#define MAX_STREAK	16
#define MAX_SHRINK	3	/* by marks, of what is still in flight */
/* Cards may send one CNP in 50 us, however many marks they see. */
#define COALESCE_NS	(55 * NSEC_PER_USEC)
/* Losses this few packets apart are congestion, whatever the delay says. */
#define SHORT_RUN	16
#define MAX_STALLS	4
/* Under these, a window has many neighbours, and then very many. */
#define CROWDED_WINDOW	(16 * ECN_PACKET)
#define TINY_WINDOW	(ECN_PACKET / 16)

/* A rate grows by a factor of e in these times. */
#define RAMP_GAPS	24
#define RAMP_NS		(4 * NSEC_PER_MSEC)
#define GROWTH_NS	(320 * NSEC_PER_MSEC)
/* After this long with no cut it grows twice as fast, and then ever faster. */
#define CLEAN_MS	40
#define CUT_GAP_NS	(1 * NSEC_PER_MSEC)
#define STREAK_NS	(10 * NSEC_PER_MSEC)
#define MIN_PAUSE_NS	(16 * NSEC_PER_USEC)
/* Where losses are the only signal, a rate grows by e in this many packets, and in this time. */
#define BLIND_PACKETS	1024
#define BLIND_NS	(1 * NSEC_PER_SEC)
/* When more packets than this were sent in vain, news of the loss came very late. */
#define RUNAWAY		256
/* With no more than this, it came before a queue could form. */
#define FLUKE		12

static u32 add_capped(u32 a, u32 b)
{
	return min(a + b, 1U << 24);
}

static void note_cut(struct ecn_auto *au)
{
	au->ever_cut = true;
	au->ramp = false;
}

static void note_loss(struct ecn_auto *au)
{
	au->mean_run = au->mean_run ? (3 * au->mean_run + au->run) / 4 + 1 : 2 * au->run + 1;
	au->stalls = au->run ? 0 : min(au->stalls + 1, MAX_STALLS);
	au->run = 0;
	au->count = 0;
}

/* Each further loss with nothing delivered doubles the cut. */
static u32 halvings(const struct ecn_auto *au)
{
	return au->stalls ? au->stalls - 1 : 0;
}

/* Returns how many of the event's packets earn growth. */
static u32 unmarked(struct ecn_auto *au, const struct ecn_event *ev)
{
	u32 marked = min_t(u32, au->owed, ev->packets);

	au->owed -= marked;
	au->run = add_capped(au->run, ev->packets);
	if (marked == ev->packets || ev->now - au->notified_at < COALESCE_NS)
		return 0;
	au->streak = 0;
	if (!ev->limited)
		return 0;
	au->count = add_capped(au->count, ev->packets - marked);
	return ev->packets - marked;
}

static u32 window_grown(struct ecn_auto *au, u32 window, u32 packets)
{
	u32 whole = window / ECN_PACKET + 1;
	u32 step;

	packets = min(packets, whole);
	if (au->ramp)
		return window + packets * min(window, ECN_PACKET);

	/* About a packet a round trip, and less when the window is itself a few packets. */
	step = ECN_PACKET * ECN_PACKET / (window + SMALL_WINDOW);
	/* Go-back-N wastes a window with each loss, so approach a full buffer slowly. */
	if (au->dropping)
		step = window < TINY_WINDOW ? window / 8 : step / 2 + 1;
	/* Many clean round trips mean that the path has room. */
	step *= 1 + au->count / (32 * (whole + 4));
	return window + packets * min3(step, window, ECN_PACKET);
}

/* Up to half a packet */
static u32 mark_cost(u32 window)
{
	return window * (ECN_PACKET / 2) / (window + SMALL_WINDOW / 2);
}

/*
 * A buffer that drops and does not mark picks its victims by chance, and so seldom
 * that shares stay uneven. In its upper half, take up to one packet in 8 as marked.
 * That is too few to starve the flow beside others that go by loss alone.
 */
static u32 window_after_delay(const struct ecn_auto *au, u32 window, const struct ecn_event *ev)
{
	u32 half = (au->full_rtt - ev->min_rtt) / 2, over;
	u64 cost;

	if (!au->dropping || au->full_rtt <= ev->min_rtt + ev->min_rtt / 2 + 1 ||
	    ev->rtt <= ev->min_rtt + half)
		return window;
	over = min(ev->rtt - ev->min_rtt - half, half);
	cost = div_u64((u64)mark_cost(window) * min(ev->packets, 256U) * over, half) / 8;
	return window - min_t(u64, cost, window / 4);
}

static u32 window_after_mark(struct ecn_auto *au, u32 window, const struct ecn_event *ev)
{
	u32 others = max(ev->packets, 1U) - 1;

	au->notified_at = ev->now;
	au->count = 0;
	au->owed += au->owed < MAX_OWED;
	au->streak += au->streak < MAX_STREAK;
	au->dropping = false;
	if (au->ramp)
		return window / 2;
	/* The packet left under a far wider window. A cut for each such would starve the flow. */
	if (others > MAX_SHRINK * window / ECN_PACKET)
		return window;
	/* In a streak, each CNP may stand for many marks. */
	return window - mark_cost(window) - window * (au->streak - 1) / (16 * MAX_STREAK);
}

/*
 * A loss with no queue is a bad link, and a smaller window would not help.
 * So give up only the packets that were queueing, and at most half.
 */
static u32 window_after_loss(struct ecn_auto *au, u32 window, const struct ecn_event *ev)
{
	u32 path;

	au->full_rtt = ev->rtt;
	au->dropping = true;
	/* A first window that vanishes has met a crowd, and the QP has few retries to learn its size. */
	if (!ev->min_rtt)
		return ev->silent ? ECN_MIN_WINDOW : min(window / 2, ECN_PACKET);
	if (au->mean_run <= SHORT_RUN)
		return window / (window <= ECN_PACKET ? 4 : 2) >> halvings(au);

	path = div_u64((u64)window * ev->min_rtt, max(ev->rtt, ev->min_rtt));
	au->dropping = path < window - window / 16;
	/* One that joined a standing queue takes most of it for the path, and must give way too. */
	if (au->dropping && window < CROWDED_WINDOW)
		return window / 2;
	window = clamp(path + path / 4, window / 2, window);

	/* What is sent beyond the next loss is thrown away. */
	return min_t(u64, window, (u64)au->mean_run * 2 * ECN_PACKET);
}

static void window_law(struct ecn_cc *cc, const struct ecn_event *ev)
{
	struct ecn_auto *au = &cc->au;
	u32 window = cc->window;

	/* A cut must bite on what is in flight, which can be far less than the window. */
	if (ev->type == ECN_NOTIFIED || ev->type == ECN_LOST)
		window = min_t(u64, window, (u64)ev->packets * 2 * ECN_PACKET + FIRST_WINDOW);

	switch (ev->type) {
	case ECN_ACKED:
		window = window_grown(au, window, unmarked(au, ev));
		window = window_after_delay(au, window, ev);
		break;
	case ECN_NOTIFIED:
		window = window_after_mark(au, window, ev);
		note_cut(au);
		break;
	case ECN_LOST:
		note_loss(au);
		window = window_after_loss(au, window, ev);
		note_cut(au);
		break;
	case ECN_RESUMED:
		if (au->ever_cut) {
			window = min(window, FIRST_WINDOW);
			au->ramp = true;
		}
		break;
	default:
		break;
	}
	cc->window = clamp(window, ECN_MIN_WINDOW, ECN_MAX_WINDOW);
}

static u32 first_rate(u32 len)
{
	return max(len, 1024U) * 8 * USEC_PER_MSEC / FIRST_GAP_US;
}

/*
 * Growth goes by the clock. If it went by packets sent, then in a storm, when
 * most are dropped and so bring no CNP, the fastest flows would grow the most.
 */
static u64 rate_grown(const struct ecn_auto *au, const struct ecn_event *ev, u32 gap)
{
	u32 clean_ms = min_t(u64, div_u64(ev->now - au->notified_at, NSEC_PER_MSEC), 16 * CLEAN_MS);
	u32 fold = RAMP_GAPS * gap + RAMP_NS;

	if (au->dropping && clean_ms < 16 * CLEAN_MS && !au->ramp)
		fold = div64_u64((u64)BLIND_PACKETS * gap * (BLIND_NS >> 10),
				 ((u64)BLIND_PACKETS * gap + BLIND_NS) >> 10) + 1;
	else if (!au->ramp)
		fold = max_t(u32, div_u64((u64)GROWTH_NS * CLEAN_MS * CLEAN_MS,
					  CLEAN_MS * CLEAN_MS + clean_ms * clean_ms), 8 * gap + RAMP_NS);
	return au->base + 1 + div_u64((u64)au->base * gap * ev->packets, fold);
}

static u32 rate_after_mark(struct ecn_auto *au, u64 now, u32 gap)
{
	u64 since = now - au->notified_at;
	bool draining;

	au->owed += au->owed < MAX_OWED;
	au->count = add_capped(au->count, 1);
	au->dropping = false;
	if (since < CUT_GAP_NS)
		return au->base;

	/* If CNPs come as fast as packets leave, the queue is shrinking already. */
	draining = (u64)au->count * gap >= since;
	au->count = 0;
	au->notified_at = now;
	au->streak = since < STREAK_NS ? min(au->streak + 1, MAX_STREAK) : 0;
	if (au->ramp)
		return au->base - au->base / 4;
	return draining ? au->base : au->base - (u64)au->base * (16 + au->streak) / 256;
}

/*
 * With no ACKs there is no delay to go by, only how much of what was sent arrived
 * before the loss. A bad link wastes a round trip at long intervals, and costs little.
 */
static u32 rate_after_loss(struct ecn_auto *au, const struct ecn_event *ev)
{
	u32 wasted = min(ev->packets, au->run), arrived = au->run - wasted, useful;
	u64 took = ev->now - au->run_at + 1;
	u64 mean = div64_u64((u64)arrived * ev->len * 8 * USEC_PER_SEC, took);
	u64 rate = au->base;

	au->run = arrived;
	note_loss(au);
	au->run_at = ev->now;
	au->notified_at = ev->now;
	au->dropping = true;
	/* In these two cases the rate has run far ahead of the path, and says nothing about it. */
	if (au->ramp && took < BLIND_NS)
		return min(div_u64(rate * arrived, arrived + wasted + 1), 2 * mean);
	if (wasted > RUNAWAY)
		return min(rate / 2, mean + first_rate(ev->len) / 4);

	arrived = (arrived + au->mean_run) / 2;
	useful = div_u64(256ULL * arrived, arrived + wasted + 1);
	return rate * min(176 + useful * 5 / 16, 32 + 2 * useful) / 256 >> halvings(au);
}

/*
 * A ramp goes on after one such loss, as a rate that is cut so early takes seconds to recover.
 * It may be no loss at all: rxe's timer runs on in an idle QP, and can fire just after a request.
 */
static bool is_fluke(const struct ecn_auto *au, const struct ecn_event *ev)
{
	return au->ramp && !au->excused && ev->packets <= FLUKE;
}

static void rate_law(struct ecn_cc *cc, const struct ecn_event *ev)
{
	struct ecn_auto *au = &cc->au;
	u32 gap = clamp_t(u64, ecn_gap(ev->len, au->base), 1, 100 * NSEC_PER_MSEC);
	u64 rate = au->base;
	u32 pauses = 0;

	switch (ev->type) {
	case ECN_SENT:
		/* A cut finds the flow's share; skipping a turn for each CNP drains the queue. */
		pauses = au->owed * (1 + MIN_PAUSE_NS / gap);
		if (ev->limited && !au->owed)
			rate = rate_grown(au, ev, gap);
		au->owed = 0;
		au->run = add_capped(au->run, ev->packets);
		break;
	case ECN_NOTIFIED:
		rate = rate_after_mark(au, ev->now, gap);
		note_cut(au);
		break;
	case ECN_LOST:
		if (is_fluke(au, ev)) {
			au->excused = true;
			au->run -= min(ev->packets, au->run);
			rate /= 2;
			break;
		}
		rate = rate_after_loss(au, ev);
		note_cut(au);
		break;
	case ECN_CROWDED:
		rate = min_t(u64, rate, first_rate(ev->len) / max(ev->packets, 1U));
		au->notified_at = ev->now;
		note_cut(au);
		break;
	case ECN_RESUMED:
		au->excused = false;
		if (au->ever_cut) {
			rate = min_t(u64, rate, first_rate(ev->len));
			au->ramp = true;
			au->run = 0;
			au->run_at = ev->now;
		}
		break;
	default:
		break;
	}
	au->base = clamp_t(u64, rate, ECN_MIN_RATE, ECN_MAX_RATE);
	cc->rate = max(au->base / (1 + pauses), ECN_MIN_RATE);
}

void ecn_law_auto(struct ecn_cc *cc, const struct ecn_event *ev)
{
	if (ev->type == ECN_START) {
		cc->window = ev->acked ? FIRST_WINDOW : 0;
		cc->au.base = ev->acked ? 0 : first_rate(ev->len);
		cc->au.ramp = true;
		cc->au.run_at = ev->now;
	}
	if (cc->window)
		window_law(cc, ev);
	else
		rate_law(cc, ev);
}
