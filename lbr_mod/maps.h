/* SPDX-License-Identifier: GPL-2.0 */
/* The mappings that a crash refers to, kept after their address space has gone. */
#ifndef LBR_MAPS_H
#define LBR_MAPS_H

#include <linux/list.h>
#include <linux/mm_types.h>

struct lbr_maps {
	struct list_head list;
	u32 nr;
	bool incomplete;	/* one is missing for another reason than the limit */
};

/* Under @mm's read lock. */
void lbr_maps_add(struct lbr_maps *maps, struct mm_struct *mm, unsigned long address,
		  bool only_code);
void *lbr_maps_put(void *at, const struct lbr_maps *maps, char *scratch, size_t room);
void lbr_maps_free(struct lbr_maps *maps);

#endif
