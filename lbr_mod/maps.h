/* SPDX-License-Identifier: GPL-2.0 */
/* A thread's stack and the mappings that it refers to, kept after their address space has gone. */
#ifndef LBR_MAPS_H
#define LBR_MAPS_H

#include <linux/list.h>
#include <linux/mm_types.h>

struct lbr_maps {
	struct list_head list;
	u32 nr;
	gfp_t gfp;
	bool incomplete;	/* one is missing for another reason than the limit */
};

/* The top of a user stack. */
struct lbr_user_stack {
	u64 start;
	u32 size;
	u32 word_size;		/* 4 in a 32-bit program */
	void *data;		/* for kfree() */
};

void lbr_user_stack_copy(struct lbr_user_stack *stack, gfp_t gfp);
void *lbr_user_stack_put(void *at, const struct lbr_user_stack *stack);

static inline void lbr_maps_init(struct lbr_maps *maps, gfp_t gfp)
{
	INIT_LIST_HEAD(&maps->list);
	maps->gfp = gfp;
}

/* These two are called under @mm's read lock. */
void lbr_maps_add(struct lbr_maps *maps, struct mm_struct *mm, unsigned long address,
		  bool only_code);
void lbr_maps_add_callers(struct lbr_maps *maps, struct mm_struct *mm,
			  const struct lbr_user_stack *stack);

void *lbr_maps_put(void *at, const struct lbr_maps *maps, char *scratch, size_t room);
void lbr_maps_free(struct lbr_maps *maps);

#endif
