/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ARMPMU_PERF_H
#define ARMPMU_PERF_H

int armpmu_perf_init(void);
void armpmu_perf_exit(void);

#endif
