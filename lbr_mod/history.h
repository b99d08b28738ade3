/* SPDX-License-Identifier: GPL-2.0 */
/* A thread's branches, and who gets to record them. Pure, like format.h. */
#ifndef LBR_HISTORY_H
#define LBR_HISTORY_H

#include <linux/minmax.h>

#include "format.h"

/* Of two sessions that want different filters on one thread, the higher rank gets its way. */
enum lbr_rank {
	LBR_RANK_UNPRIVILEGED,
	LBR_RANK_RECORDER,	/* the whole machine, for its crashes or its oopses */
	LBR_RANK_PRIVILEGED,
};

/* How the ring is to be set. One word, so that it can be read without a lock. */
union lbr_mode {
	struct {
		u32 select;	/* @filter as the hardware takes it */
		u16 filter;	/* 0 if nothing is to be recorded */
		u8 depth;
		u8 rank:6;
		u8 info:1;	/* more than the addresses is wanted */
		u8 keep:1;	/* the branches are to outlast a context switch */
	};
	u64 word;
};

static_assert((LBR_FILTER_LEVELS | LBR_FILTER_KINDS) <= U16_MAX);

static __always_inline union lbr_mode lbr_mode_combine(union lbr_mode a, union lbr_mode b)
{
	if (!a.filter || !b.filter)
		return a.filter ? a : b;
	if (a.filter != b.filter)
		return a.rank >= b.rank ? a : b;
	a.depth = max(a.depth, b.depth);
	a.rank = a.rank > b.rank ? a.rank : b.rank;
	a.info |= b.info;
	a.keep |= b.keep;
	return a;
}

/* A session, as far as sharing the hardware goes. */
struct lbr_claim {
	union lbr_mode mode;
	enum lbr_scope scope;
	enum lbr_trigger trigger;
};

bool lbr_claim_admits(const struct lbr_claim *holder, const struct lbr_claim *newcomer);

/* Why a reading of the ring ended. */
enum lbr_end {
	LBR_END_FULL,
	LBR_END_MARKER,		/* at the point where we began to record */
	LBR_END_EMPTY,		/* before that: something has cleared the ring */
};

struct lbr_reading {
	u32 nr;
	enum lbr_end end;
};

/* The gap behind @reading, given the one behind the marker. */
static __always_inline enum lbr_gap lbr_reading_gap(struct lbr_reading reading, enum lbr_gap marker)
{
	if (reading.end == LBR_END_FULL)
		return LBR_GAP_NONE;
	return reading.end == LBR_END_MARKER ? marker : LBR_GAP_RESET;
}

/* Consecutive branches of one thread under one filter, newest first. */
struct lbr_history {
	u32 switches;		/* the thread's count of them, at which the next branch follows on */
	u16 filter;		/* 0 until the first recording */
	u8 nr;
	u8 gap;			/* enum lbr_gap, behind the oldest */
	struct lbr_branch branch[LBR_MAX_DEPTH];
};

static inline void lbr_history_reset(struct lbr_history *history, enum lbr_gap gap)
{
	history->nr = 0;
	history->gap = gap;
}

static inline struct lbr_branch *lbr_record_branches(struct lbr_record *record)
{
	return (struct lbr_branch *)(record + 1);
}

static inline u32 lbr_record_size(u32 nr)
{
	return sizeof(struct lbr_record) + nr * sizeof(struct lbr_branch);
}

void lbr_history_push(struct lbr_history *history, const struct lbr_branch *newer,
		      struct lbr_reading reading, u32 depth);
void lbr_history_export(const struct lbr_history *history, union lbr_mode mode,
			struct lbr_record *record);

/* How a capture was entered, which tells where its own branches begin. */
enum lbr_way_in {
	LBR_BY_PROBE,		/* by a call, jump or int3 put at the address */
	LBR_BY_TRAP,		/* by an exception at the address, which is worth showing */
	LBR_BY_RETURN,		/* by a return to the address, likewise */
};

void lbr_record_trim(struct lbr_record *record, enum lbr_way_in entry, u64 address, bool complete);

#endif
