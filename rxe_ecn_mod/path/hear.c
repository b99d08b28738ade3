// SPDX-License-Identifier: GPL-2.0
/* Feeds the laws: with reports from a peer with the module, and ACKs, NAKs and CNPs from any. */
#include "../trace.h"
#include "emit.h"
#include "hear.h"
#include "queue.h"

#define TEST_ANSWER_NS	(1 * NSEC_PER_SEC)

static void note_answer(struct ecn_path *path, u64 now)
{
	path->heard_at = now;
	path->answered_at = now;
	path->probes = 0;
}

static void end_round(struct ecn_path *path, u64 now)
{
	if (ecn_window_end_round(&path->window, &path->rtt))
		path->cut_at = now;
	if (path->window.competing)
		ecn_port_witness(path->port, RXE_ECN_STATUS_STARVED, &path->key.peer);
	path->round_at = now;
	path->blind = false;
}

/* With no @report, the peer's module has gone. */
void ecn_hear_report(struct ecn_path *path, const struct ecn_report *report)
{
	LIST_HEAD(arrived);
	int acked = -EINVAL;
	u64 now;

	spin_lock_bh(&path->lock);
	now = ktime_get_ns();
	ecn_path_set_peer(path, report);
	if (report)
		acked = ecn_score_take(&path->score, report, &path->rtt, &arrived, now);
	if (!list_empty(&arrived)) {
		/* An outage's losses must not cut the window. If the probe was marked, it was congestion. */
		if (path->probes > 1 && path->notified_at < path->sent_at)
			path->cut_at = now;
		/* A path that reorders needs its tags, though nothing congests it. */
		if (report->next != report->top + 1 && !path->window.size)
			path->signal_at = now;
		note_answer(path, now);
		path->window.acked += acked;
		if (path->window.acked && path->score.delivered_at >= path->round_at) {
			ecn_path_find_losses(path, now);
			end_round(path, now);
		}
	}
	if (!path->dead)
		ecn_path_run(path, now);
	spin_unlock_bh(&path->lock);
	ecn_free_copies(&arrived);
}

/*
 * The ACK of a repeated packet may answer its first copy, and seem too quick. After a NAK
 * only reordering can cause that, so the sample counts unless it is under half the least RTT.
 */
static bool is_true_rtt(const struct ecn_lane *lane, u64 ns)
{
	const struct ecn_rtt *rtt = &lane->flow->path->rtt;

	if (!lane->repeating || !rtt->samples)
		return true;
	return lane->retry.refused && (!ecn_rtt_is_known(rtt) || ns >= rtt->least / 2);
}

/* The peer has every request before @end. */
static void take_ack(struct ecn_lane *lane, u32 end, u64 now)
{
	struct ecn_path *path = lane->flow->path;
	s32 packets = ecn_psn_diff(end, lane->una);

	if (packets <= 0)
		return;
	WRITE_ONCE(lane->una, end);
	lane->heard_at = now;
	ecn_lane_drop_ballast(lane);
	lane->retry.count = 0;
	/* It covers more than was repeated, so the first copies arrived, on a path that is only long. */
	if (path->in_doubt && lane->repeating && ecn_psn_after(end, lane->sent))
		path->window = (struct ecn_window){};
	if (lane->flight) {
		/* A READ request is one packet, and many PSNs. */
		packets = ecn_psn_after(lane->sent, end) ? min_t(u32, packets, lane->flight) : lane->flight;
		ecn_lane_land(lane, packets);
		path->window.acked += packets;
		path->run += packets;
	}
	if (!ecn_score_first(&path->score))
		note_answer(path, now);
	if (lane->timed_at && ecn_psn_after(end, lane->timed_psn)) {
		lane->repeating &= ecn_psn_after(lane->repeat_end, lane->timed_psn);
		if (is_true_rtt(lane, now - lane->timed_at))
			ecn_rtt_sample(&path->rtt, now - lane->timed_at, now);
		if (lane->timed_at >= path->round_at && path->window.acked)
			end_round(path, now);
		lane->timed_at = 0;
	}
}

/* rxe will go back to @psn, which it cannot do while we hold its packets. */
static void take_nak(struct ecn_lane *lane, u32 psn, bool lost, u64 now)
{
	struct ecn_path *path = lane->flow->path;
	bool queued = path->rtt.last > path->rtt.least + path->rtt.least / 4;

	take_ack(lane, psn, now);
	/* rxe will ignore this one, so only what we hold can bring the missing packet. */
	if (lost && lane->retry.deaf && !skb_queue_empty(&lane->held))
		return;
	/* All that followed the loss is in vain, and in a full buffer that is at others' cost. */
	if (lost) {
		ecn_lane_lose(lane, queued || path->run < lane->flight / 4 ? lane->flight : 1, now);
		path->run = 0;
	}
	ecn_lane_land(lane, lane->flight);
	lane->timed_at = 0;
	lane->rewind_due = true;
	ecn_lane_purge(lane);
}

/* Has rxe ever sent @psn? While it repeats, lane->next is behind what it has sent. */
static bool was_made(const struct ecn_lane *lane, u32 psn)
{
	return !ecn_psn_after(psn, READ_ONCE(lane->next)) ||
	       (lane->repeating && ecn_psn_after(lane->repeat_end, psn));
}

/* Returns false if the flow did not send the PSN. */
static bool take_answer(struct ecn_flow *flow, const struct ecn_signal *sig, u64 now)
{
	struct ecn_lane *lane = &flow->lanes[ECN_REQUESTS];

	if (!lane->started || ecn_psn_diff(sig->psn, lane->una) < -1 ||
	    (sig->answer != ECN_ANSWER_DATA && !was_made(lane, sig->psn)))
		return false;
	ecn_lane_sync(lane);
	flow->path->answered_at = now;
	if (sig->answer <= ECN_ANSWER_DATA) {
		lane->retry.deaf &= ecn_psn_after(lane->una, sig->psn);
		take_ack(lane, ecn_psn_add(sig->psn, 1), now);
	} else {
		take_nak(lane, sig->psn, sig->answer == ECN_ANSWER_LOST, now);
	}
	return true;
}

/*
 * A CNP names a QP and not a lane, so it is for the lane that has lately sent more. One
 * that sends a few commands beside much READ data could never earn back so many cuts.
 */
static void take_notification(struct ecn_flow *flow, const struct ecn_signal *sig, u64 now)
{
	struct ecn_lane *lane = &flow->lanes[flow->lean > 0 || !flow->lanes[ECN_REQUESTS].started];
	struct ecn_path *path = flow->path;

	flow->cnps++;
	if (sig->cnp)
		ecn_count(flow->port, rp_cnp_handled);
	else
		ecn_count(flow->port, rp_becn_handled);
	trace_rxe_ecn_cnp_received(flow);

	path->tests_left = 0;
	if (path->tests_out && now - path->test_at < TEST_ANSWER_NS) {
		path->tests_out--;
		ecn_port_witness(flow->port, RXE_ECN_STATUS_NO_MARKS, NULL);
		return;
	}
	path->notified_at = now;
	ecn_port_witness(flow->port, RXE_ECN_STATUS_WORKING, NULL);
	if (!lane->started)
		return;
	if (ecn_lane_has_rate(lane))
		ecn_lane_update_rate(lane, 0, true, now);
	else
		path->window.marked++;
	ecn_path_signal(path, now);
	ecn_lane_trace(lane);
}

/* Returns whether the mark is to get a CNP. */
static bool take_mark(struct ecn_flow *flow, const struct ecn_signal *sig, u64 now)
{
	struct ecn_port *port = flow->port;
	u64 gap = (u64)READ_ONCE(port->knobs.min_time_between_cnps) * NSEC_PER_USEC;

	flow->marks++;
	trace_rxe_ecn_mark(flow);
	if (!sig->test)
		ecn_port_witness(port, RXE_ECN_STATUS_WORKING, NULL);
	if (sig->tagged_len && ecn_mark_is_excused(&port->rivals, &flow->path->marked, sig->tagged_len)) {
		ecn_count(port, np_marks_excused);
		return false;
	}
	if (now - flow->cnp_sent_at < gap) {
		ecn_count(port, np_cnp_coalesced);
		return false;
	}
	flow->cnp_sent_at = now;
	flow->cnps_sent++;
	return true;
}

/* Returns false if the signal answers a PSN that the flow did not send. */
bool ecn_hear_signal(struct ecn_flow *flow, const struct ecn_signal *sig)
{
	struct ecn_path *path = flow->path;
	bool fits = true, reply = false;
	u64 now;

	spin_lock_bh(&path->lock);
	now = ktime_get_ns();
	if (!flow->dead) {
		ecn_path_set_peer(path, sig->module);
		if (sig->marked)
			reply = take_mark(flow, sig, now);
		if (sig->cnp || sig->becn)
			take_notification(flow, sig, now);
		if (sig->answer)
			fits = take_answer(flow, sig, now);
		ecn_path_run(path, now);
	}
	spin_unlock_bh(&path->lock);

	if (sig->unreliable && sig->module && ecn_flow_may_greet(flow)) {
		WRITE_ONCE(flow->greeted, jiffies);
		ecn_emit_report(path, &(struct ecn_report){});
	}
	if (reply && ecn_emit_cnp(flow, sig)) {
		ecn_count(flow->port, np_cnp_sent);
		trace_rxe_ecn_cnp_sent(flow);
	} else if (reply) {
		ecn_count(flow->port, np_cnp_failed);
	}
	return fits;
}
