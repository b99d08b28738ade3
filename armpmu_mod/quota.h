/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ARMPMU_QUOTA_H
#define ARMPMU_QUOTA_H

#include <linux/uidgid.h>

/* Both may sleep. */
int armpmu_quota_charge(kuid_t *user);
void armpmu_quota_uncharge(kuid_t user);

#endif
