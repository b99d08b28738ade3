/* SPDX-License-Identifier: GPL-2.0 */
/* The path of one kernel call, joined from many readings of the ring. Pure, like history.h. */
#ifndef LBR_PATH_H
#define LBR_PATH_H

#include <linux/list.h>
#include <linux/llist.h>

#include "history.h"

#define LBR_PAGE_BYTES	4096
#define LBR_PAGE_STEPS	170
#define LBR_FIRST_STEPS	156

/* A session's memory for paths. Any context may take a page or give one back, without a lock. */
struct lbr_pool {
	void *pages;
	unsigned long *used;	/* a bit for each page */
	unsigned int size;
};

struct lbr_page {
	struct lbr_page *next;
	struct lbr_step step[LBR_PAGE_STEPS];
};

/*
 * It fills a page, and its steps go on in further ones. Once there can be no more, the oldest of
 * those is used again. So the call's very beginning stays, and tells which call it was.
 *
 *	first[] -> (a gap, if @cut) -> @oldest -> ... -> @newest, which is filled up to @at
 *
 * It belongs to whichever list it is on: a CPU's, the table of sleepers, or a session's queue.
 */
struct lbr_path {
	struct lbr_step *at, *end;
	/* While the thread is still inside the hook at a function's entry: */
	unsigned long resume;	/* where the hook will return to; otherwise 0 */
	unsigned long stack;	/* the stack pointer at that entry */
	struct task_struct *task;	/* only compared */
	union {
		struct hlist_node node;
		struct llist_node queued;
	};
	u32 context;		/* the interrupt bits of the preempt count, as the call began */
	bool away;		/* an interrupt is running */
	bool decoy;		/* code inside the hook has just entered the same function */
	bool cut;
	bool closed;		/* its last step is a gap */
	struct lbr_pool *pool;
	struct lbr_page *oldest, *newest;
	size_t pages;
	struct lbr_caller *caller;
	struct lbr_call call;
	struct lbr_record record;
	struct lbr_step first[LBR_FIRST_STEPS];
};

static_assert(sizeof(struct lbr_page) <= LBR_PAGE_BYTES && sizeof(struct lbr_path) <= LBR_PAGE_BYTES);

struct lbr_path *lbr_path_alloc(struct lbr_pool *pool);
void lbr_path_free(struct lbr_path *path);

void lbr_path_add_gap(struct lbr_path *path, enum lbr_gap gap);
void lbr_path_add_reading(struct lbr_path *path, const struct lbr_branch *branch, u32 nr,
			  enum lbr_gap gap);
void lbr_path_add_entry(struct lbr_path *path, unsigned long ip, unsigned long parent,
			unsigned long stack);
void lbr_path_add_interrupt(struct lbr_path *path);

u32 lbr_path_length(const struct lbr_path *path);
int lbr_path_for_each(const struct lbr_path *path,
		      int (*visit)(const struct lbr_step *steps, u32 nr, void *data), void *data);

#endif
