// SPDX-License-Identifier: GPL-2.0
/*
 * The ring is read and marked at each function's entry, so a reading holds what came since:
 *
 *	marker, the hook's way back ... -> function+5, the function's own branches ...
 *
 * All up to that return is dropped. An interrupt, or another tracer, can enter more functions
 * before the hook has returned, and those are dropped too.
 */
#include <linux/bitops.h>
#include <linux/string.h>
#include <asm/text-patching.h>

#include "path.h"

/* One step is kept free for the gap that says where steps were given up. */
#define MAX_PAGES		((LBR_MAX_PATH - LBR_FIRST_STEPS - 1) / LBR_PAGE_STEPS)
#define MAX_FUNCTION_SIZE	0x8000

static void *take_page(struct lbr_pool *pool)
{
	unsigned long index;

	for_each_clear_bit(index, pool->used, pool->size)
		if (!test_and_set_bit_lock(index, pool->used))
			return pool->pages + index * LBR_PAGE_BYTES;
	return NULL;
}

static void give_page(struct lbr_pool *pool, void *page)
{
	clear_bit_unlock((page - pool->pages) / LBR_PAGE_BYTES, pool->used);
}

/* NULL if the pool is empty. */
struct lbr_path *lbr_path_alloc(struct lbr_pool *pool)
{
	struct lbr_path *path = take_page(pool);

	if (!path)
		return NULL;
	memset(path, 0, offsetof(struct lbr_path, first));
	path->pool = pool;
	path->at = path->first;
	path->end = path->first + LBR_FIRST_STEPS;
	return path;
}

void lbr_path_free(struct lbr_path *path)
{
	for (struct lbr_page *page = path->oldest, *next; page; page = next) {
		next = page->next;
		give_page(path->pool, page);
	}
	give_page(path->pool, path);
}

static const struct lbr_step given_up = { .type = LBR_STEP_GAP, .gap = LBR_GAP_LIMIT };

static noinline void make_room(struct lbr_path *path)
{
	struct lbr_page *page = path->pages < MAX_PAGES ? take_page(path->pool) : NULL;

	if (page) {
		path->pages++;
	} else if (path->oldest) {
		page = path->oldest;
		path->oldest = page->next;
		path->cut = true;
	} else {
		path->at = path->first + LBR_FIRST_STEPS / 2;
		*path->at++ = given_up;
		return;
	}
	page->next = NULL;
	if (path->oldest)
		path->newest->next = page;
	else
		path->oldest = page;
	path->newest = page;
	path->at = page->step;
	path->end = page->step + LBR_PAGE_STEPS;
}

static __always_inline void add(struct lbr_path *path, struct lbr_step step)
{
	if (unlikely(path->at == path->end))
		make_room(path);
	*path->at++ = step;
	path->closed = step.type == LBR_STEP_GAP;
}

/* Of several in a row, the first says why. */
void lbr_path_add_gap(struct lbr_path *path, enum lbr_gap gap)
{
	if (!path->closed)
		add(path, (struct lbr_step){ .type = LBR_STEP_GAP, .gap = gap });
}

/* How many of the branches are newer than the hook's return; -1 if that is not among them. */
static __always_inline int after_hook(struct lbr_path *path, const struct lbr_branch *branch,
				      int nr, bool whole)
{
	bool decoy = path->decoy;

	path->decoy = false;
	while (nr--) {
		if (branch[nr].to != path->resume)
			continue;
		/* If the return has been overwritten, this is a loop at the top of the function. */
		if (unlikely(!whole) && branch[nr].from - path->resume < MAX_FUNCTION_SIZE)
			return -1;
		if (likely(!decoy))
			break;
		decoy = false;
	}
	return nr;
}

/*
 * Adds @nr branches, given newest first. @gap is what lies behind them: LBR_GAP_TRACER
 * for our own marker, and so for no gap at all.
 */
void lbr_path_add_reading(struct lbr_path *path, const struct lbr_branch *branch, u32 nr,
			  enum lbr_gap gap)
{
	path->away = false;
	if (likely(path->resume)) {
		/* The ring is read just before a switch, so nothing is lost there. */
		bool whole = gap == LBR_GAP_TRACER || gap == LBR_GAP_SWITCH;
		int own = after_hook(path, branch, nr, whole);

		if (likely(own >= 0)) {
			nr = own;
			gap = LBR_GAP_TRACER;
		} else if (whole) {
			return;
		}
		path->resume = 0;
	}
	if (unlikely(gap != LBR_GAP_TRACER))
		lbr_path_add_gap(path, gap);
	while (nr--)
		add(path, (struct lbr_step){ branch[nr].from, branch[nr].to, LBR_STEP_BRANCH });
}

/* After the reading that leads up to it. @ip is the function's call to ftrace. */
void lbr_path_add_entry(struct lbr_path *path, unsigned long ip, unsigned long parent,
			unsigned long stack)
{
	unsigned long resume = ip + CALL_INSN_SIZE;

	if (unlikely(path->resume)) {
		/* Called from inside the hook, or told to us by a second hook on the function. */
		if (stack < path->stack || (stack == path->stack && resume == path->resume)) {
			path->decoy = stack < path->stack && resume == path->resume;
			return;
		}
		/* The hook never came back: a live patch or a BPF trampoline took over. */
		lbr_path_add_gap(path, LBR_GAP_TRACER);
	}
	add(path, (struct lbr_step){ parent, ip, LBR_STEP_ENTRY });
	path->resume = resume;
	path->stack = stack;
}

void lbr_path_add_interrupt(struct lbr_path *path)
{
	path->away = true;
	if (!path->resume)
		lbr_path_add_gap(path, LBR_GAP_INTERRUPT);
}

/* Calls @visit for each run of steps, oldest first, until that fails. */
int lbr_path_for_each(const struct lbr_path *path,
		      int (*visit)(const struct lbr_step *steps, u32 nr, void *data), void *data)
{
	int err = visit(path->first, path->oldest ? LBR_FIRST_STEPS : path->at - path->first, data);

	if (!err && path->cut)
		err = visit(&given_up, 1, data);
	for (const struct lbr_page *page = path->oldest; page && !err; page = page->next)
		err = visit(page->step, page->next ? LBR_PAGE_STEPS : path->at - page->step, data);
	return err;
}

u32 lbr_path_length(const struct lbr_path *path)
{
	return LBR_FIRST_STEPS + path->cut + path->pages * LBR_PAGE_STEPS - (path->end - path->at);
}
