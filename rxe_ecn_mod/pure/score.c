// SPDX-License-Identifier: GPL-2.0
/* Finds out which numbered packets arrived. */
#include "score.h"

#define MAX_REORDERING	3	/* a whole round trip */

void ecn_score_init(struct ecn_score *score, u32 first)
{
	*score = (struct ecn_score){ .next = first };
	INIT_LIST_HEAD(&score->by_number);
	INIT_LIST_HEAD(&score->flying);
	INIT_LIST_HEAD(&score->lost);
}

static void take_off(struct ecn_score *score, struct ecn_sent *sent, u64 now)
{
	score->sent_at = max(now, score->sent_at + 1);
	score->flight += sent->weight;
	sent->at = score->sent_at;
	sent->lost = false;
	list_add_tail(&sent->by_time, &score->flying);
}

static void land(struct ecn_score *score, struct ecn_sent *sent)
{
	score->flight -= sent->lost ? 0 : sent->weight;
	list_del(&sent->by_time);
}

void ecn_score_send(struct ecn_score *score, struct ecn_sent *sent, u8 weight, u64 now)
{
	*sent = (struct ecn_sent){ .number = score->next++, .weight = weight };
	list_add_tail(&sent->by_number, &score->by_number);
	take_off(score, sent, now);
}

void ecn_score_repeat(struct ecn_score *score, struct ecn_sent *sent, u64 now)
{
	if (!sent->lost && (!score->probed.at || score->probed.number != sent->number))
		score->probed = (struct ecn_attempt){ sent->at, sent->number, sent->attempt };
	land(score, sent);
	sent->attempt = sent->attempt % U8_MAX + 1;
	take_off(score, sent, now);
}

/* The next packet's floor will tell the receiver not to wait for it. */
void ecn_score_cancel_first(struct ecn_score *score, struct list_head *cancelled)
{
	struct ecn_sent *sent = list_first_entry(&score->by_number, struct ecn_sent, by_number);

	land(score, sent);
	list_move(&sent->by_number, cancelled);
}

static bool is_recent(const struct ecn_score *score, u32 number)
{
	return score->next - number <= 2 * ECN_SPAN;
}

/* When the attempt that @report has just seen left, or 0 if that is forgotten */
static u64 left_at(const struct ecn_score *score, const struct ecn_sent *sent, const struct ecn_report *report)
{
	if (report->attempt == sent->attempt)
		return sent->at;
	if (score->probed.number == sent->number && score->probed.attempt == report->attempt)
		return score->probed.at;
	return 0;
}

/*
 * Moves what has arrived to @arrived, by its by_number, and returns the weight.
 * Returns -EINVAL for a report of packets that were never sent, or long ago.
 */
int ecn_score_take(struct ecn_score *score, const struct ecn_report *report, struct ecn_rtt *rtt,
		   struct list_head *arrived, u64 now)
{
	struct ecn_sent *sent, *next;
	bool reordered = false;
	int weight = 0;

	if (!is_recent(score, report->next) || !is_recent(score, report->top + 1))
		return -EINVAL;
	list_for_each_entry_safe(sent, next, &score->by_number, by_number) {
		bool latest = sent->number == report->latest;
		/* Of a repeated packet, only the report's latest says which attempt arrived. */
		u64 at = latest ? left_at(score, sent, report) : 0;

		if (ecn_number_before(report->top, sent->number))
			break;
		if (!ecn_report_has(report, sent->number))
			continue;
		if (at)
			ecn_rtt_sample(rtt, now - at - report->delay, now);
		score->delivered_at = max(score->delivered_at, sent->attempt ? at : sent->at);
		reordered |= latest && (!at || sent->lost);
		weight += sent->weight;
		land(score, sent);
		list_move(&sent->by_number, arrived);
	}
	score->reordering += reordered && score->reordering < MAX_REORDERING;
	return weight;
}

/* Adds the weight of new losses that left after @since to @lost. Returns when to look again. */
u64 ecn_score_find_losses(struct ecn_score *score, const struct ecn_rtt *rtt, u64 since, u32 *lost,
			  u64 now)
{
	u64 wait = rtt->last + (score->reordering + 1ULL) * rtt->smooth / 4;
	struct ecn_sent *sent, *next;

	list_for_each_entry_safe(sent, next, &score->flying, by_time) {
		if (sent->at >= score->delivered_at)
			break;
		if (sent->at + wait > now)
			return sent->at + wait;
		land(score, sent);
		sent->lost = true;
		*lost += sent->at > since ? sent->weight : 0;
		/* An ACK needs no room in the window, so it must not wait behind what does. */
		list_add_tail(&sent->by_time, sent->weight ? &score->lost : score->lost.next);
	}
	return U64_MAX;
}
