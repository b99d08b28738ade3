// SPDX-License-Identifier: GPL-2.0
/*
 * A CPU has one cycle counter with one filter, but some raw threads want user-mode cycles
 * and others all cycles, each with no pause while another thread runs. So an event counter
 * counts the kernel's cycles beside it, and whichever count is not in the register follows from
 *
 *	all = user + kernel
 */

#include <linux/minmax.h>

#include "clock.h"

/* Adds what has been counted since the last call, all the while under @filter. */
void armpmu_clock_advance(struct armpmu_clock *clock, enum armpmu_view filter, u64 cycles,
			  u64 kernel_cycles)
{
	u64 counted = cycles - clock->cycles, kernel = kernel_cycles - clock->kernel_cycles;

	clock->cycles = cycles;
	clock->kernel_cycles = kernel_cycles;
	clock->total[ARMPMU_VIEW_ALL] += filter == ARMPMU_VIEW_USER ? counted + kernel : counted;
	/* A thread may have seen the register under its own reader's filter, and must not see less. */
	if (filter == ARMPMU_VIEW_USER || clock->view == ARMPMU_VIEW_USER)
		clock->total[ARMPMU_VIEW_USER] += counted;
	else
		clock->total[ARMPMU_VIEW_USER] += counted - min(counted, kernel);
}
