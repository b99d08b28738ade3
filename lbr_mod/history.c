// SPDX-License-Identifier: GPL-2.0
/* Joins readings of the ring into histories, and settles who may record. */
#include <linux/string.h>

#include "history.h"

static bool displaces(const struct lbr_claim *a, const struct lbr_claim *b)
{
	if (b->mode.rank == LBR_RANK_RECORDER)
		return a->trigger == LBR_TRIGGER_FUNCTION || a->trigger == LBR_TRIGGER_RETURN;
	return a->mode.rank > b->mode.rank;
}

/* Whether @newcomer may begin on a thread that @holder covers. */
bool lbr_claim_admits(const struct lbr_claim *holder, const struct lbr_claim *newcomer)
{
	if (holder->mode.filter == newcomer->mode.filter || displaces(newcomer, holder))
		return true;
	/* A machine-wide session that is displaced still has other threads, or a later turn. */
	return newcomer->scope == LBR_SCOPE_MACHINE && displaces(holder, newcomer);
}

/* Puts @newer in front. What was there stays only if the reading reached back to it. */
void lbr_history_push(struct lbr_history *history, const struct lbr_branch *newer,
		      struct lbr_reading reading, u32 depth)
{
	u32 kept;

	if (reading.end != LBR_END_MARKER)
		lbr_history_reset(history, lbr_reading_gap(reading, history->gap));
	kept = min_t(u32, history->nr, depth - reading.nr);
	if (kept < history->nr)
		history->gap = LBR_GAP_NONE;
	history->nr = reading.nr + kept;
	if (!reading.nr)
		return;
	memmove(history->branch + reading.nr, history->branch, kept * sizeof(*newer));
	memcpy(history->branch, newer, reading.nr * sizeof(*newer));
}

/*
 * Fills in what @record says about branches, and the branches after it. Testing
 * the filter is what keeps one session's kernel addresses from another.
 */
void lbr_history_export(const struct lbr_history *history, union lbr_mode mode,
			struct lbr_record *record)
{
	struct lbr_branch *branch = lbr_record_branches(record);

	if (history->filter == mode.filter) {
		record->nr = min(history->nr, mode.depth);
		record->gap = record->nr < history->nr ? LBR_GAP_NONE : history->gap;
	} else {
		record->nr = 0;
		record->gap = history->filter ? LBR_GAP_DISPLACED : history->gap;
	}
	record->filter = mode.filter;
	record->size = lbr_record_size(record->nr);
	memcpy(branch, history->branch, record->nr * sizeof(*branch));
	for (u32 i = 0; !mode.info && i < record->nr; i++)
		branch[i].flags = 0;
}

/* Sets @record->skip. @complete: the filter lets the way in through. */
void lbr_record_trim(struct lbr_record *record, enum lbr_way_in entry, u64 address, bool complete)
{
	const struct lbr_branch *branch = lbr_record_branches(record);

	for (u32 i = 0; i < record->nr; i++) {
		u64 end = entry == LBR_BY_RETURN ? branch[i].to : branch[i].from;

		/* An int3 is a trap, so some CPUs give the address after it. */
		if (end - address <= (entry == LBR_BY_PROBE)) {
			record->skip = i + (entry == LBR_BY_PROBE);
			return;
		}
	}
	if (complete)
		record->skip = record->nr;
	else
		record->flags |= LBR_RECORD_UNTRIMMED;
}
