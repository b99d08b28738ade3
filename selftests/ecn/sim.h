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
 * unacknowledged, an ACK for each message, go-back-N, and six retries, with a
 * timeout of 16 ticks of 4 ms. In a READ it is the receiver that asks and retries.
 */
#ifndef SIM_H
#define SIM_H

#include <stdlib.h>

#include "sim_pure.h"
#include "../../rxe_ecn_mod/lane.c"
#include "../../rxe_ecn_mod/law_auto.c"
#include "../../rxe_ecn_mod/law_dcqcn.c"
#include "../../rxe_ecn_mod/reads.c"

#define SIM_MESSAGE	64
#define SIM_HOST_LIMIT	64
#define SIM_HOST_RESUME	16
#define SIM_EGRESS	200
#define SIM_UNACKED	128
#define SIM_TICK_NS	(4 * NSEC_PER_MSEC)
#define SIM_TICKS	16
#define SIM_RETRIES	6
#define SIM_HEADERS	58
#define SIM_PSN_BASE	0xffff00	/* so that every run wraps */

struct sim_config {
	double mbps;
	int flows;
	int hosts;		/* whose cards the flows share; by default one each */
	int message, depth;	/* packets in a message, and messages posted; by default many */
	int seed;
	int dcqcn_flows;	/* the last so many use dcqcn, the others auto */
	bool unacked;		/* UC, in place of RC WRITE */
	bool read;
	bool bare;		/* the receiver lacks the module */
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
	int most_retries;	/* that any flow used */
};

enum sim_what { SIM_START, SIM_PACE, SIM_LEFT, SIM_SWITCH, SIM_ARRIVE, SIM_ACK, SIM_NAK, SIM_CNP,
		SIM_TIMEOUT, SIM_REQUEST };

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
	u32 requested, granted;	/* the end of the last READ, at the receiver and the sender */
	struct ecn_reads reads;
	int retries;
	u64 pace_at, timeout_at, cnp_at;
	bool nak_sent, retrying, timer_set, blocked, dead;
	long delivered;
};

struct sim_host {
	u64 card_free;
	struct ecn_crowd crowd;
};

struct sim {
	struct sim_config cfg;
	struct ecn_knobs knobs;
	struct sim_flow *flows;
	struct sim_host *hosts;
	struct sim_event *heap;
	size_t events, room;
	u64 now, order, link_free, packet_ns, warm;
	long packets, drops, early_drops;
	int most_retries;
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
		.asks = !s->cfg.unacked && (seq + 1) % s->cfg.message == 0,
	};
}

static void sim_transmit(struct sim *s, int i, u32 seq, bool asks)
{
	struct sim_event ev = { .flow = i, .seq = seq, .asks = asks };
	u64 *card_free = &s->hosts[i % s->cfg.hosts].card_free;

	*card_free = max(*card_free, s->now) + s->packet_ns;
	s->flows[i].in_card++;
	sim_post(s, *card_free, SIM_LEFT, ev);
	/* The jitter keeps equal flows from locking into one phase. */
	sim_post(s, *card_free + (u64)(erand48(s->seed) * (double)s->packet_ns), SIM_SWITCH, ev);
}

static void sim_drain(struct sim *s, int i, bool waited)
{
	struct sim_flow *f = &s->flows[i];

	for (; f->held; f->held--, f->head++) {
		struct ecn_packet pkt = sim_packet(s, f->head);
		u64 due = ecn_lane_due(&f->lane, &pkt), stale = ecn_lane_stale_at(&f->lane, f->held);

		if (f->held > 1 && ecn_lane_is_redundant(&f->lane, &pkt))
			continue;
		/* Roughly what egress.c does */
		if (s->cfg.read && (f->in_card < SIM_EGRESS / 2 || f->in_card > SIM_EGRESS))
			f->lane.host_bound = f->in_card > SIM_EGRESS;
		if (s->cfg.read && f->in_card > SIM_EGRESS)
			due = max(due, s->now + 16 * s->packet_ns);
		if (due > s->now && stale && stale <= s->now) {
			f->held = 0;
			break;
		}
		if (due > s->now) {
			due = min(due, stale ?: due);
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

static void sim_put_off_timeout(const struct sim *s, struct sim_flow *f)
{
	f->timeout_at = (s->now / SIM_TICK_NS + SIM_TICKS + 1) * SIM_TICK_NS;
}

static void sim_start_timer(struct sim *s, int i)
{
	struct sim_flow *f = &s->flows[i];

	if (!f->timer_set)
		sim_post(s, f->timeout_at, SIM_TIMEOUT, (struct sim_event){ .flow = i });
	f->timer_set = true;
}

/* The end of the last message that is posted once all before @done have arrived */
static u32 sim_posted(const struct sim *s, u32 done)
{
	return (done / s->cfg.message + s->cfg.depth) * s->cfg.message;
}

static bool sim_may_produce(const struct sim *s, struct sim_flow *f)
{
	if (s->cfg.read)
		return f->next < f->granted;
	f->blocked = f->held + f->in_card > (f->blocked ? SIM_HOST_RESUME - 1 : SIM_HOST_LIMIT);
	return !f->dead && !f->blocked &&
	       (s->cfg.unacked || (f->next <= f->una + SIM_UNACKED && f->next < sim_posted(s, f->una)));
}

static void sim_produce(struct sim *s, int i)
{
	struct sim_flow *f = &s->flows[i];

	while (sim_may_produce(s, f)) {
		u32 seq = f->next++;
		struct ecn_packet pkt = sim_packet(s, seq);

		if (s->cfg.stock || ecn_lane_pass(&f->lane, pkt.psn, pkt.asks)) {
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
	if (!s->cfg.unacked)
		sim_start_timer(s, i);
}

/* The receiver asks for as many READs as rxe would. */
static void sim_request(struct sim *s, int i)
{
	struct sim_flow *f = &s->flows[i];

	while (f->requested <= f->expected + SIM_UNACKED && f->requested < sim_posted(s, f->expected)) {
		ecn_reads_request(&f->reads, sim_packet(s, f->requested).psn);
		sim_post(s, s->now + (u64)(s->cfg.rtt_us * 1e3), SIM_REQUEST,
			 (struct sim_event){ .flow = i, .seq = f->requested });
		f->requested += s->cfg.message - f->requested % s->cfg.message;
	}
	sim_start_timer(s, i);
}

static void sim_retry(struct sim *s, int i)
{
	struct sim_flow *f = &s->flows[i];

	f->dead = f->retries++ == SIM_RETRIES;
	s->most_retries = max(s->most_retries, f->retries);
	f->retrying = true;
	if (s->cfg.read) {
		f->requested = f->expected;
		sim_request(s, i);
	} else {
		f->next = f->una;
	}
}

static void sim_timeout(struct sim *s, int i)
{
	struct sim_flow *f = &s->flows[i];

	f->timer_set = false;
	if (s->now >= f->timeout_at) {
		sim_put_off_timeout(s, f);
		if (s->cfg.read || f->next > f->una)
			sim_retry(s, i);
	}
	sim_start_timer(s, i);
}

static void sim_receive_read(struct sim *s, const struct sim_event *ev)
{
	struct sim_flow *f = &s->flows[ev->flow];
	u32 missing = f->reads.next, size = s->cfg.message;
	enum ecn_read_verdict verdict = ECN_READ_PASS;
	struct ecn_read_data data = {
		.psn = sim_packet(s, ev->seq).psn,
		.first = ev->seq % size == 0,
		.last = ev->seq % size == size - 1,
	};

	if (!s->cfg.bare && !s->cfg.stock && !ecn_reads_follow(&f->reads, &data))
		verdict = ecn_reads_judge(&f->reads, &data, &missing, s->now);
	if (verdict == ECN_READ_DROP || f->dead)
		return;
	sim_put_off_timeout(s, f);
	if (verdict == ECN_READ_PASS && ev->seq == f->expected) {
		f->expected++;
		f->delivered += s->now >= s->warm;
		f->retries = 0;
		f->retrying = false;
		sim_request(s, ev->flow);
	} else if (!f->retrying && (verdict == ECN_READ_NAK || ev->seq / size > f->expected / size)) {
		sim_retry(s, ev->flow);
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

	if (ev.marked && !s->cfg.bare && (double)(s->now - f->cnp_at) >= s->cfg.cnp_gap_us * 1e3) {
		f->cnp_at = s->now;
		sim_post(s, back, SIM_CNP, ev);
	}
	if (s->cfg.read) {
		sim_receive_read(s, &ev);
	} else if (s->cfg.unacked || ev.seq == f->expected) {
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

static void sim_tell_lane(struct sim *s, struct sim_flow *f, const struct sim_event *ev)
{
	u32 psn = sim_packet(s, ev->seq).psn;

	if (ev->what != SIM_PACE)
		ecn_lane_set_timeout(&f->lane, 14, SIM_RETRIES);
	ecn_lane_open(&f->lane, s->now);
	if (ev->what == SIM_CNP) {
		ecn_lane_notify(&f->lane, s->now);
	} else if (ev->what == SIM_ACK && ecn_lane_expects(&f->lane, psn)) {
		ecn_lane_ack(&f->lane, psn, s->now);
	} else if (ev->what == SIM_NAK && ecn_lane_expects(&f->lane, psn)) {
		ecn_lane_nak(&f->lane, psn, true, s->now);
		f->held = 0;
	}
	sim_drain(s, ev->flow, true);
}

static void sim_answer(struct sim *s, struct sim_flow *f, const struct sim_event *ev)
{
	sim_put_off_timeout(s, f);
	if (ev->what == SIM_NAK) {
		f->una = max(f->una, min(ev->seq, f->next));
		if (!f->retrying && f->next > f->una)
			sim_retry(s, ev->flow);
	} else if (ev->seq >= f->una && f->next > f->una) {
		f->una = min(ev->seq + 1, f->next);
		f->retries = 0;
		f->retrying = false;
	}
}

static void sim_sender(struct sim *s, const struct sim_event *ev)
{
	struct sim_flow *f = &s->flows[ev->flow];

	if (f->dead)
		return;
	if (ev->what == SIM_START) {
		sim_put_off_timeout(s, f);
		if (s->cfg.read)
			sim_request(s, ev->flow);
	} else if (ev->what == SIM_LEFT) {
		f->in_card--;
	} else if (ev->what == SIM_TIMEOUT) {
		sim_timeout(s, ev->flow);
	} else if (ev->what == SIM_REQUEST) {
		f->next = ev->seq;
		f->granted = (ev->seq / s->cfg.message + 1) * s->cfg.message;
	} else {
		if (ev->what != SIM_ACK || !ecn_lane_hear(&f->lane, sim_packet(s, ev->seq).psn))
			sim_tell_lane(s, f, ev);
		if (ev->what == SIM_ACK || ev->what == SIM_NAK)
			sim_answer(s, f, ev);
	}
	sim_produce(s, ev->flow);
}

static struct sim_result sim_report(const struct sim *s)
{
	struct sim_result r = { .early_drops = s->early_drops, .most_retries = s->most_retries };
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
		.hosts = calloc(cfg.flows, sizeof(*s.hosts)),
		.packet_ns = (u64)((cfg.mtu + SIM_HEADERS) * 8e3 / cfg.mbps),
		.warm = NSEC_PER_SEC + (u64)(cfg.warm_ms * 1e6),
		.seed = { 1, 2, 3 + cfg.seed },
	};
	struct sim_result result;

	if (!s.flows || !s.hosts)
		abort();
	s.cfg.unacked |= cfg.read;
	s.cfg.hosts = cfg.hosts ?: cfg.flows;
	s.cfg.message = cfg.message ?: SIM_MESSAGE;
	s.cfg.depth = cfg.depth ?: SIM_UNACKED;
	s.knobs.line_rate = (u32)cfg.mbps;
	for (int i = 0; i < cfg.flows; i++) {
		ecn_lane_init(&s.flows[i].lane, &s.knobs, &s.hosts[i % s.cfg.hosts].crowd);
		s.flows[i].lane.random = nrand48(s.seed);
		s.flows[i].reads.patience = (SIM_TICKS + 2) * SIM_TICK_NS;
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
	free(s.hosts);
	free(s.heap);
	return result;
}

#endif
