/* SPDX-License-Identifier: GPL-2.0 */
/* Sharing the ring with perf. */
#ifndef LBR_PERF_H
#define LBR_PERF_H

/* Under the roster's lock. */
int lbr_perf_start(void);
void lbr_perf_stop(void);

void lbr_perf_exit(void);

#endif
