/* SPDX-License-Identifier: GPL-2.0 */
/* Extends the paths of calls in progress, at each function entry and context switch. */
#ifndef LBR_TRACKER_H
#define LBR_TRACKER_H

#include <linux/percpu.h>

#include "path.h"

/* All but direct calls and jumps, which the code gives back. */
#define LBR_PATH_FILTER	(PERF_SAMPLE_BRANCH_KERNEL | PERF_SAMPLE_BRANCH_COND |		\
			 PERF_SAMPLE_BRANCH_ANY_RETURN | PERF_SAMPLE_BRANCH_IND_CALL |	\
			 PERF_SAMPLE_BRANCH_IND_JUMP)

/* The calls that this CPU's thread is inside, innermost first. Under lbr_cpu_enter(). */
DECLARE_PER_CPU(struct hlist_head, lbr_open_paths);

/* Under the roster's lock. */
int lbr_tracker_get(void);
void lbr_tracker_put(struct lbr_pool *pool);

/* Inside a capture and lbr_cpu_enter(). @control is the capture's. */
void lbr_tracker_begin(struct lbr_path *path, u64 control);
struct lbr_path *lbr_tracker_end(struct lbr_pool *pool, u64 control);

#endif
