/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A simulated incast that drives the module's own lanes and laws:
 *
 *   rxe -> lane -> card --\
 *   rxe -> lane -> card ---+-> buffer -> bottleneck -> receiver
 *           ^                                             |
 *           +------------ ACKs, NAKs and CNPs ------------+
 *
 * The senders behave as rxe does: at most 65 packets in the host and 128
 * unacknowledged, an ACK every 66, go-back-N, a 67 ms timeout and six retries.
 */
#ifndef SIM_H
#define SIM_H

#include <stdlib.h>

#include "sim_pure.h"
#include "../../rxe_ecn_mod/lane.c"
#include "../../rxe_ecn_mod/law_auto.c"
#include "../../rxe_ecn_mod/law_dcqcn.c"

#define SIM_MESSAGE	64
#define SIM_HOST_LIMIT	64
#define SIM_UNACKED	128
#define SIM_TIMEOUT_NS	(4096ULL << 14)
#define SIM_RETRIES	6
#define SIM_HEADERS	58
#define SIM_PSN_BASE	0xffff00	/* so that every run wraps */

struct sim_config {
	double mbps;
	int flows;
	int dcqcn_flows;	/* the last so many use dcqcn, the others auto */
	bool unacked;		/* UC or READ responses, in place of RC WRITE */
	bool stock;		/* no lanes at all */
	int mtu;
	int buffer_kb;
	int mark_kb;		/* marks rise from none here to all at three times it; 0 for none */
	double rtt_us;
	double loss;
	double cnp_gap_us;
	double warm_ms, run_ms;
	double stagger_ms;	/* between the starts of two flows */
};

struct sim_result {
	double use;		/* goodput as a part of what the link can carry */
	double jain;
	double drop_pct;
	double queue_kb;	/* mean, as packets find it */
	double dcqcn_share;
	long early_drops;	/* while warming up */
	int dead;
};

enum sim_what { SIM_START, SIM_PACE, SIM_LEFT, SIM_SWITCH, SIM_ARRIVE, SIM_ACK, SIM_NAK, SIM_CNP,
		SIM_TIMEOUT };

struct sim_event {
	u64 at, order;
	enum sim_what what;
	int flow;
	u32 seq;
	bool asks, marked;
};

struct sim_flow {
	struct ecn_lane lane;
	ecn_law *law;
	u32 next, una;		/* rxe's, counted from 0 */
	u32 head, held;		/* the held packets are consecutive */
	u32 in_card, expected;
	int retries;
	u64 card_free, pace_at, timeout_at, cnp_at;
	bool nak_sent, retrying, timer_set, dead;
	long delivered;
};

struct sim {
	struct sim_config cfg;
	struct ecn_knobs knobs;
	struct sim_flow *flows;
	struct sim_event *heap;
	size_t events, room;
	u64 now, order, link_free, packet_ns, warm;
	long packets, drops, early_drops;
	double queue_sum;
	unsigned short seed[3];
};

static bool sim_before(const struct sim_event *a, const struct sim_event *b)
{
	return a->at != b->at ? a->at < b->at : a->order < b->order;
}

static void sim_post(struct sim *s, u64 at, enum sim_what what, struct sim_event ev)
{
	size_t i = s->events++;

	if (s->events > s->room) {
		s->room = 2 * s->events;
		s->heap = reallocarray(s->heap, s->room, sizeof(ev));
		if (!s->heap)
			abort();
	}
	ev.at = at;
	ev.what = what;
	ev.order = s->order++;
	for (; i && sim_before(&ev, &s->heap[(i - 1) / 2]); i = (i - 1) / 2)
		s->heap[i] = s->heap[(i - 1) / 2];
	s->heap[i] = ev;
}

static struct sim_event sim_take(struct sim *s)
{
	struct sim_event first = s->heap[0], last = s->heap[--s->events];
	size_t i = 0, child;

	while ((child = 2 * i + 1) < s->events) {
		child += child + 1 < s->events && sim_before(&s->heap[child + 1], &s->heap[child]);
		if (!sim_before(&s->heap[child], &last))
			break;
		s->heap[i] = s->heap[child];
		i = child;
	}
	s->heap[i] = last;
	return first;
}

static struct ecn_packet sim_packet(const struct sim *s, u32 seq)
{
	return (struct ecn_packet){
		.psn = (SIM_PSN_BASE + seq) & ECN_PSN_MASK,
		.span = 1,
		.len = s->cfg.mtu + SIM_HEADERS,
		.acked = !s->cfg.unacked,
		.asks = !s->cfg.unacked && seq % SIM_MESSAGE == SIM_MESSAGE - 1,
	};
}

static void sim_transmit(struct sim *s, int i, u32 seq, bool asks)
{
	struct sim_event ev = { .flow = i, .seq = seq, .asks = asks };
	struct sim_flow *f = &s->flows[i];

	f->card_free = max(f->card_free, s->now) + s->packet_ns;
	f->in_card++;
	sim_post(s, f->card_free, SIM_LEFT, ev);
	/* The jitter keeps equal flows from locking into one phase. */
	sim_post(s, f->card_free + (u64)(erand48(s->seed) * (double)s->packet_ns), SIM_SWITCH, ev);
}

static void sim_drain(struct sim *s, int i, bool waited)
{
	struct sim_flow *f = &s->flows[i];

	for (; f->held; f->held--, f->head++) {
		struct ecn_packet pkt = sim_packet(s, f->head);
		u64 due = ecn_lane_due(&f->lane, &pkt);

		if (f->held > 1 && ecn_lane_is_redundant(&f->lane, &pkt))
			continue;
		if (due > s->now) {
			if (f->pace_at <= s->now || due < f->pace_at) {
				f->pace_at = due;
				sim_post(s, due, SIM_PACE, (struct sim_event){ .flow = i });
			}
			return;
		}
		sim_transmit(s, i, f->head, ecn_lane_send(&f->lane, &pkt, waited, s->now) | pkt.asks);
	}
	ecn_lane_close(&f->lane, s->now);
}

static void sim_produce(struct sim *s, int i)
{
	struct sim_flow *f = &s->flows[i];

	while (f->held + f->in_card <= SIM_HOST_LIMIT &&
	       (s->cfg.unacked || f->next <= f->una + SIM_UNACKED)) {
		u32 seq = f->next++;
		struct ecn_packet pkt = sim_packet(s, seq);

		if (s->cfg.stock || (!pkt.asks && ecn_lane_pass(&f->lane, pkt.psn))) {
			sim_transmit(s, i, seq, pkt.asks);
			continue;
		}
		ecn_lane_open(&f->lane, s->now);
		if (ecn_lane_offer(&f->lane, f->law, &pkt, s->now) != ECN_IN_ORDER)
			f->held = 0;
		if (!f->held++)
			f->head = seq;
		sim_drain(s, i, f->held > 1);
	}
	if (!s->cfg.unacked && !f->timer_set) {
		f->timer_set = true;
		sim_post(s, f->timeout_at, SIM_TIMEOUT, (struct sim_event){ .flow = i });
	}
}

static void sim_switch(struct sim *s, struct sim_event ev)
{
	double kb = (double)(max(s->link_free, s->now) - s->now) * s->cfg.mbps / 8e3 / 1024;
	bool drop = kb >= s->cfg.buffer_kb;

	if (s->now >= s->warm) {
		s->packets++;
		s->drops += drop;
		s->queue_sum += kb;
	} else {
		s->early_drops += drop;
	}
	if (drop || erand48(s->seed) < s->cfg.loss)
		return;
	ev.marked = s->cfg.mark_kb && erand48(s->seed) < (kb / s->cfg.mark_kb - 1) / 2;
	s->link_free = max(s->link_free, s->now) + s->packet_ns;
	sim_post(s, s->link_free, SIM_ARRIVE, ev);
}

static void sim_receive(struct sim *s, struct sim_event ev)
{
	u64 back = s->now + (u64)(s->cfg.rtt_us * 1e3);
	struct sim_flow *f = &s->flows[ev.flow];

	if (ev.marked && (double)(s->now - f->cnp_at) >= s->cfg.cnp_gap_us * 1e3) {
		f->cnp_at = s->now;
		sim_post(s, back, SIM_CNP, ev);
	}
	if (s->cfg.unacked || ev.seq == f->expected) {
		f->expected++;
		f->nak_sent = false;
		f->delivered += s->now >= s->warm;
		if (ev.asks)
			sim_post(s, back, SIM_ACK, ev);
	} else if (ev.seq < f->expected) {
		ev.seq = f->expected - 1;
		sim_post(s, back, SIM_ACK, ev);
	} else if (!f->nak_sent) {
		f->nak_sent = true;
		ev.seq = f->expected;
		sim_post(s, back, SIM_NAK, ev);
	}
}

static void sim_retry(struct sim_flow *f)
{
	f->dead = f->retries++ == SIM_RETRIES;
	f->retrying = true;
	f->next = f->una;
}

static void sim_timeout(struct sim *s, struct sim_flow *f)
{
	f->timer_set = false;
	if (s->now < f->timeout_at)
		return;
	f->timeout_at = s->now + SIM_TIMEOUT_NS;
	if (f->next > f->una)
		sim_retry(f);
}

static void sim_answer(struct sim *s, struct sim_flow *f, const struct sim_event *ev)
{
	u32 psn = sim_packet(s, ev->seq).psn;
	bool known = ecn_lane_expects(&f->lane, psn);

	f->timeout_at = s->now + SIM_TIMEOUT_NS;
	if (ev->what == SIM_ACK) {
		if (known)
			ecn_lane_ack(&f->lane, psn, s->now);
		f->una = max(f->una, min(ev->seq + 1, f->next));
		f->retries = 0;
		f->retrying = false;
		return;
	}
	if (known) {
		ecn_lane_nak(&f->lane, psn, true, s->now);
		f->held = 0;
	}
	f->una = max(f->una, min(ev->seq, f->next));
	if (!f->retrying)
		sim_retry(f);
}

static void sim_sender(struct sim *s, const struct sim_event *ev)
{
	struct sim_flow *f = &s->flows[ev->flow];

	if (f->dead)
		return;
	if (ev->what == SIM_START) {
		f->timeout_at = s->now + SIM_TIMEOUT_NS;
	} else if (ev->what == SIM_LEFT) {
		f->in_card--;
	} else if (ev->what == SIM_TIMEOUT) {
		sim_timeout(s, f);
	} else {
		ecn_lane_open(&f->lane, s->now);
		if (ev->what == SIM_CNP)
			ecn_lane_notify(&f->lane, s->now);
		else if (ev->what != SIM_PACE)
			sim_answer(s, f, ev);
		sim_drain(s, ev->flow, true);
	}
	sim_produce(s, ev->flow);
}

static struct sim_result sim_report(const struct sim *s)
{
	struct sim_result r = { .early_drops = s->early_drops };
	double sum = 0, squares = 0;

	for (int i = 0; i < s->cfg.flows; i++) {
		double got = (double)s->flows[i].delivered;

		sum += got;
		squares += got * got;
		r.dead += s->flows[i].dead;
		r.dcqcn_share += s->flows[i].law == ecn_law_dcqcn ? got : 0;
	}
	r.use = sum * (double)s->packet_ns / (s->cfg.run_ms * 1e6);
	r.jain = sum * sum / s->cfg.flows / squares;
	r.drop_pct = 100.0 * (double)s->drops / (double)s->packets;
	r.queue_kb = s->queue_sum / (double)s->packets;
	r.dcqcn_share /= sum;
	return r;
}

static struct sim_result sim_run(struct sim_config cfg)
{
	struct sim s = {
		.cfg = cfg,
		.knobs = ECN_KNOBS(ECN_KNOB_PRESET),
		.flows = calloc(cfg.flows, sizeof(*s.flows)),
		.packet_ns = (u64)((cfg.mtu + SIM_HEADERS) * 8e3 / cfg.mbps),
		.warm = NSEC_PER_SEC + (u64)(cfg.warm_ms * 1e6),
		.seed = { 1, 2, 3 },
	};
	struct sim_result result;

	if (!s.flows)
		abort();
	s.knobs.line_rate = (u32)cfg.mbps;
	for (int i = 0; i < cfg.flows; i++) {
		ecn_lane_init(&s.flows[i].lane, &s.knobs);
		s.flows[i].law = i < cfg.flows - cfg.dcqcn_flows ? ecn_law_auto : ecn_law_dcqcn;
		sim_post(&s, NSEC_PER_SEC + (u64)(i * cfg.stagger_ms * 1e6), SIM_START,
			 (struct sim_event){ .flow = i });
	}
	while (s.events && s.now < s.warm + (u64)(cfg.run_ms * 1e6)) {
		struct sim_event ev = sim_take(&s);

		s.now = ev.at;
		if (ev.what == SIM_SWITCH)
			sim_switch(&s, ev);
		else if (ev.what == SIM_ARRIVE)
			sim_receive(&s, ev);
		else
			sim_sender(&s, &ev);
	}
	result = sim_report(&s);
	free(s.flows);
	free(s.heap);
	return result;
}

#endif
