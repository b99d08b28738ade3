/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ARMPMU_DEV_H
#define ARMPMU_DEV_H

int armpmu_dev_init(void);
void armpmu_dev_exit(void);

#endif
