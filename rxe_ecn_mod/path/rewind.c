// SPDX-License-Identifier: GPL-2.0
/* Follows a lane's PSNs as rxe goes back and repeats. See rxe/retry.h. */
#include "queue.h"
#include "rewind.h"

#define HARMLESS	16			/* packets in flight that congest nothing if repeated */
#define MAX_LAG		256			/* PSNs by which rxe can trail the last ACK */
#define MIN_POLL_NS	NSEC_PER_MSEC		/* rxe's timer is no finer */

static void note_timeout(struct ecn_lane *lane, u64 now)
{
	struct ecn_path *path = lane->flow->path;
	bool guess = !path->rtt.smooth, in_doubt = guess && (path->in_doubt || !path->window.size);

	/* A first sample may have spanned a timeout. */
	if (path->rtt.samples > 1 && path->rtt.least > lane->retry.timeout)
		ecn_port_witness(path->port, RXE_ECN_STATUS_SHORT_TIMEOUT, &path->key.peer);
	if (in_doubt && path->flight <= HARMLESS && !path->clear && !lane->unacked)
		return;
	/* Unless an ACK is overdue, it was our own pacing or a long path that ran the timer out. */
	if (lane->flight && now - lane->heard_at > ecn_path_answer_time(path)) {
		ecn_lane_lose(lane, lane->flight, now);
		path->in_doubt = in_doubt;
	} else if (path->clear || (lane->unacked && !lane->numbered)) {
		ecn_lane_lose(lane, 0, now);
	}
}

/* Will what the lane has sent arrive, or did it, too late for rxe's timer to know? */
static bool is_delivering(const struct ecn_lane *lane, u64 now)
{
	const struct ecn_path *path = lane->flow->path;

	return ecn_score_awaits(&path->score, lane->awaited) ||
	       (lane->retry.count <= RXE_USUAL_RETRIES / 2 && now - lane->sent_at < 3ULL * path->rtt.smooth);
}

/*
 * Are the lane's packets only late, so that ballast should stop rxe? That needs a peer with the
 * module, as deliver.c can delay only tagged answers, or one that has not answered yet and may
 * have it. A silence as long as the QP's retries ends the wait, so a dead peer still ends the QP.
 */
static bool is_waiting(const struct ecn_lane *lane, u64 now)
{
	const struct ecn_path *path = lane->flow->path;
	u64 since = path->answered_at ? 0 : path->round_at;

	if (ecn_path_is_numbered(path))
		since = max(path->heard_at, path->answered_at);
	if (lane->unacked || !lane->retry.count || lane->retry.refused || lane->flow->ending ||
	    rxe_retry_must_pass(&lane->retry) || now - since > rxe_retry_budget(&lane->retry))
		return false;
	return !list_empty(&lane->turn) || (lane->numbered && ecn_score_awaits(&path->score, lane->awaited));
}

/* Lets rxe go on, unless it would only use up its retries. */
void ecn_lane_trim_ballast(struct ecn_lane *lane, u64 now)
{
	if (skb_queue_empty(&lane->ballast))
		return;
	if (is_waiting(lane, now))
		ecn_arm(&lane->timer, now + max_t(u32, lane->retry.timeout / 4, MIN_POLL_NS));
	else
		ecn_lane_drop_ballast(lane);
}

/* Takes a packet that ecn_lane_admit() has refused. */
void ecn_lane_discard(struct ecn_lane *lane, struct sk_buff *skb, u64 now)
{
	ecn_count(lane->flow->port, held_stale);
	__skb_queue_tail(&lane->ballast, skb);
	ecn_lane_trim_ballast(lane, now);
}

/* rxe has gone back to @psn, so what is held is stale. Most of what left may be on its way. */
static void go_back(struct ecn_lane *lane, u32 psn, u64 now)
{
	struct ecn_path *path = lane->flow->path;

	rxe_retry_count(&lane->retry, psn);
	if (lane->retry.count == 1)
		lane->awaited = lane->last_number;
	if (lane->retry.count >= RXE_USUAL_RETRIES && !lane->unacked && path->answered_at < lane->sent_at &&
	    now - path->answered_at > lane->retry.patience)
		ecn_port_witness(path->port, RXE_ECN_STATUS_UNREACHABLE, &path->key.peer);
	if (!lane->rewind_due)
		note_timeout(lane, now);

	lane->skipping = lane->numbered && !lane->rewind_due && !ecn_psn_after(lane->numbered_from, psn) &&
			 is_delivering(lane, now);
	lane->numbered = lane->skipping;
	if (!lane->skipping)
		ecn_cancel_copies(lane);
	if (!lane->repeating || ecn_psn_after(lane->next, lane->repeat_end))
		lane->repeat_end = lane->next;
	lane->repeating = true;
	if (ecn_psn_diff(lane->una, psn) > MAX_LAG) {
		/* The QP was reset, or is repeating a long READ. */
		WRITE_ONCE(lane->una, psn);
		lane->repeating = false;
	}
	/* If the round trip is over the timeout, a doubtful sample is the only kind there is. */
	if (path->rtt.smooth)
		lane->timed_at = 0;
	lane->retry.refused = lane->rewind_due;
	lane->rewind_due = false;
	lane->retry.deaf = true;
	/* So that rxe soon heeds NAKs again, the first repeat asks for an ACK. */
	lane->asked_at = 0;
	ecn_lane_land(lane, lane->flight);
	ecn_lane_shelve(lane);
	ecn_lane_trim_ballast(lane, now);
	ecn_path_watch(path, now);
}

/*
 * If a request's last ACK comes while rxe is making it again, rxe neither completes it nor
 * retries, and waits for ever for the ACK of the repeat. So the last packet must bring one.
 */
static bool needs_another_ack(const struct ecn_lane *lane)
{
	return !lane->unacked && lane->next == lane->sent && !ecn_psn_after(lane->sent, lane->una);
}

/* Follows the lane's PSNs. Returns false for a packet that the peer will get anyway. */
bool ecn_lane_admit(struct ecn_lane *lane, const struct roce_hdr *hdr, u64 now)
{
	u32 psn = roce_psn(hdr);

	ecn_lane_sync(lane);
	if (!lane->started)
		WRITE_ONCE(lane->una, psn);
	else if (ecn_psn_after(lane->next, psn))
		go_back(lane, psn, now);
	lane->started = true;
	lane->unacked = !roce_is_rc_request(hdr->opcode);
	WRITE_ONCE(lane->next, ecn_psn_add(psn, 1));
	if (hdr->opcode == ROCE_READ_REQUEST)
		ecn_reads_request(&lane->flow->reads, psn);
	if (lane->read_run > ECN_EGRESS_PACKETS)
		ecn_path_watch(lane->flow->path, now);
	if (ecn_psn_diff(psn, lane->retry.psn) > MAX_LAG)
		lane->retry.count = 0;

	lane->skipping &= ecn_psn_after(lane->sent, psn) && !needs_another_ack(lane);
	return !lane->skipping;
}

/* Packets that no ACK has answered must not keep the window shut, nor rxe from going back. */
void ecn_lane_expire_flight(struct ecn_lane *lane, u64 now)
{
	bool linked = READ_ONCE(lane->flow->qpn);
	/* Until the flow is linked its timeout is a guess, and only rxe's repeat tells of the first. */
	u32 wait = linked || lane->retry.count ? rxe_retry_deadline(&lane->retry) : RXE_FORGET_NS;

	ecn_lane_sync(lane);
	if (!lane->flight)
		return;
	if (now < lane->heard_at + wait) {
		ecn_arm(&lane->timer, lane->heard_at + wait);
		return;
	}
	if (linked)
		note_timeout(lane, now);
	ecn_lane_land(lane, lane->flight);
	if ((!linked || wait < RXE_FORGET_NS) && skb_queue_len(&lane->held) >= RXE_BLOCKED) {
		lane->rewind_due = true;
		ecn_lane_purge(lane);
	}
}
