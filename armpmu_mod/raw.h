/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ARMPMU_RAW_H
#define ARMPMU_RAW_H

struct task_struct;

int armpmu_raw_start(unsigned int modes);
void armpmu_raw_inherit(struct task_struct *child);

#endif
