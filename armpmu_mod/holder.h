/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ARMPMU_HOLDER_H
#define ARMPMU_HOLDER_H

#include <linux/list.h>
#include <hwtell/pmu_abi.h>

struct armpmu_holder {
	struct list_head link;
	struct pid *process;	/* NULL unless it has been added */
	u32 kind;
	u32 counters;		/* its owner may zero this at any time, to be left out */
};

/* These may sleep. */
void armpmu_holder_add(struct armpmu_holder *holder, u32 kind, unsigned long counters);
void armpmu_holder_remove(struct armpmu_holder *holder);
unsigned int armpmu_holder_list(struct hwtell_pmu_holder *list, unsigned int room);

#endif
