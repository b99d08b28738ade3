/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ARMPMU_BORROW_H
#define ARMPMU_BORROW_H

#include <linux/types.h>

/* Callers hold CPU hotplug off, and exclude one another. */
int armpmu_borrow(unsigned long counters);
unsigned long armpmu_borrowed(void);
void armpmu_borrow_set_kernel_counter(unsigned long counters);
void armpmu_borrow_add_users(unsigned int counter, u32 type, int users);
void armpmu_borrow_unhook_if_unused(void);

#endif
