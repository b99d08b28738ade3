/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ARMPMU_RIGHTS_H
#define ARMPMU_RIGHTS_H

#include <linux/types.h>

bool armpmu_may_count(bool user_only);

#endif
