// SPDX-License-Identifier: GPL-2.0
/*
 * DCQCN's reaction point, with mlx5's settings. A CNP cuts the rate by a
 * fraction alpha, which follows how often CNPs come. A timer and a byte counter
 * then bring it back: halfway to the target at each step, and the target itself
 * rises once one of them, then faster once both, have passed rpg_threshold.
 *
 * No timer runs. Each event first works out what the timers would have done.
 */
#include "dcqcn.h"

#define ALPHA_SHIFT	20
#define ALPHA_ONE	(1U << ALPHA_SHIFT)
#define KNOB_SHIFT	10	/* alpha and g are set in 1024ths */
#define KBPS_PER_MBPS	1000
#define BYTE_UNIT	64
#define MAX_TIME_STEPS	((1U << 24) - 1)
#define MAX_BYTE_STEPS	127
/* After this many steps the rate trails the target by a constant. */
#define SETTLED_STEPS	64

static u32 top_rate(const struct ecn_knobs *knobs)
{
	u64 mbps = knobs->rpg_max_rate ?: knobs->line_rate;

	return clamp_t(u64, mbps * KBPS_PER_MBPS, ECN_MIN_RATE, ECN_MAX_RATE);
}

/* alpha * g ^ periods, by squaring */
static u32 decayed(u32 alpha, u32 g, u64 periods)
{
	u64 factor = (u64)g << (30 - KNOB_SHIFT);

	for (; periods && alpha; periods >>= 1) {
		if (periods & 1)
			alpha = alpha * factor >> 30;
		factor = factor * factor >> 30;
	}
	return alpha;
}

static void update_alpha(struct ecn_dcqcn *qcn, const struct ecn_event *ev)
{
	u32 period = ev->knobs->dce_tcp_rtt * NSEC_PER_USEC;
	u64 periods = div_u64(ev->now - qcn->alpha_at, period);
	u32 g = ev->knobs->dce_tcp_g;

	if (!periods)
		return;
	qcn->alpha_at += periods * period;
	qcn->alpha = decayed(qcn->alpha, g, 1);
	if (qcn->notified)
		qcn->alpha += ALPHA_ONE - (g << (ALPHA_SHIFT - KNOB_SHIFT));
	qcn->alpha = decayed(qcn->alpha, g, periods - 1);
	qcn->notified = false;
}

static void raise_target(struct ecn_dcqcn *qcn, const struct ecn_knobs *knobs, u32 steps)
{
	bool by_time = qcn->time_steps > knobs->rpg_threshold;
	bool by_bytes = qcn->byte_steps > knobs->rpg_threshold;
	u64 mbps = 0;

	if (by_time && by_bytes)
		mbps = knobs->rpg_hai_rate;
	else if (by_time || by_bytes)
		mbps = knobs->rpg_ai_rate;
	qcn->target = min_t(u64, qcn->target + mbps * KBPS_PER_MBPS * steps, top_rate(knobs));
}

static void step_up(struct ecn_dcqcn *qcn, const struct ecn_knobs *knobs)
{
	raise_target(qcn, knobs, 1);
	qcn->rate = (qcn->rate + qcn->target + 1) / 2;
}

static void run_timer(struct ecn_dcqcn *qcn, const struct ecn_event *ev)
{
	u64 due = div_u64(ev->now - qcn->cut_at, ev->knobs->rpg_time_reset * NSEC_PER_USEC);
	u32 last = min_t(u64, due, MAX_TIME_STEPS);
	u32 done;

	for (done = 0; qcn->time_steps < last; done++) {
		u32 left = last - qcn->time_steps;

		if (done == SETTLED_STEPS && left > SETTLED_STEPS) {
			raise_target(qcn, ev->knobs, left - SETTLED_STEPS);
			qcn->time_steps = last - SETTLED_STEPS;
		}
		qcn->time_steps++;
		step_up(qcn, ev->knobs);
	}
}

static void count_bytes(struct ecn_dcqcn *qcn, const struct ecn_event *ev)
{
	u32 period = ev->knobs->rpg_byte_reset * BYTE_UNIT;
	u32 steps;

	qcn->bytes += ev->sent;
	steps = min_t(u32, qcn->bytes / period, SETTLED_STEPS);
	qcn->bytes %= period;
	while (steps--) {
		qcn->byte_steps += qcn->byte_steps < MAX_BYTE_STEPS;
		step_up(qcn, ev->knobs);
	}
}

static void start_limiter(struct ecn_dcqcn *qcn, const struct ecn_event *ev)
{
	u32 first = ev->knobs->rate_to_set_on_first_cnp * KBPS_PER_MBPS;
	u32 rate = min_not_zero(first, top_rate(ev->knobs));

	*qcn = (struct ecn_dcqcn){
		.rate = rate,
		.target = rate,
		.alpha = ev->knobs->initial_alpha_value << (ALPHA_SHIFT - KNOB_SHIFT),
		.alpha_at = ev->now,
	};
}

static void cut(struct ecn_dcqcn *qcn, const struct ecn_event *ev)
{
	const struct ecn_knobs *knobs = ev->knobs;
	u32 rate = qcn->rate;

	/* Unclamped, a burst of cuts keeps the target that the first of them set. */
	if (knobs->clamp_tgt_rate || qcn->time_steps || qcn->byte_steps)
		qcn->target = rate;
	rate -= (u64)rate * qcn->alpha >> (knobs->rpg_gd + ALPHA_SHIFT - KNOB_SHIFT);
	rate = max_t(u32, rate, div_u64((u64)qcn->rate * knobs->rpg_min_dec_fac, 100));
	qcn->rate = max(rate, knobs->rpg_min_rate * KBPS_PER_MBPS);
	qcn->target = max(qcn->target, qcn->rate);
	qcn->cut_at = ev->now;
	qcn->time_steps = 0;
	qcn->byte_steps = 0;
	qcn->bytes = 0;
}

static void notified(struct ecn_dcqcn *qcn, const struct ecn_event *ev)
{
	u64 period = (u64)ev->knobs->rate_reduce_monitor_period * NSEC_PER_USEC;
	bool first = !qcn->target;

	if (first)
		start_limiter(qcn, ev);
	update_alpha(qcn, ev);
	qcn->notified = true;
	if (first || ev->now - qcn->cut_at >= period)
		cut(qcn, ev);
}

void ecn_dcqcn_update(struct ecn_dcqcn *qcn, const struct ecn_event *ev)
{
	u32 top = top_rate(ev->knobs);

	if (qcn->target) {
		run_timer(qcn, ev);
		count_bytes(qcn, ev);
		if (qcn->rate >= top)
			qcn->target = 0;
	}
	if (ev->notified)
		notified(qcn, ev);
	qcn->rate = qcn->target ? min(qcn->rate, top) : top;
}
