/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ARMPMU_POOL_H
#define ARMPMU_POOL_H

#include "cpu.h"

/* These may sleep. */
void armpmu_pool_init(void);
void armpmu_pool_exit(void);
const struct armpmu_set *armpmu_pool_get_set(const u32 *types, unsigned int nr, bool cycles_only,
					     u32 *fit);
int armpmu_pool_get_shared(u32 type);
void armpmu_pool_put_shared(unsigned int counter);
int armpmu_pool_get_clock(void);
void armpmu_pool_put_clock(void);
void armpmu_pool_trim(void);
void armpmu_pool_info(struct hwtell_pmu_info *info);

/* These do not. A set's counters go back at the first armpmu_pool_trim() after its last put. */
void armpmu_pool_put_set(const struct armpmu_set *set);
void armpmu_pool_hold_shared(unsigned int counter);

#endif
