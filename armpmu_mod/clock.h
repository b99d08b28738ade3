/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ARMPMU_CLOCK_H
#define ARMPMU_CLOCK_H

#include <linux/types.h>

enum armpmu_view { ARMPMU_VIEW_USER, ARMPMU_VIEW_ALL, ARMPMU_NR_VIEWS };

/* The two counts that raw threads can see in one CPU's cycle counter. */
struct armpmu_clock {
	u64 total[ARMPMU_NR_VIEWS];
	u64 cycles, kernel_cycles;	/* the readings that the totals include */
	enum armpmu_view view;		/* that raw threads last saw */
};

void armpmu_clock_advance(struct armpmu_clock *clock, enum armpmu_view filter, u64 cycles,
			  u64 kernel_cycles);

#endif
