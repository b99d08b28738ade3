/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ARMPMU_NAMES_H
#define ARMPMU_NAMES_H

#include <hwtell/pmu_abi.h>

int armpmu_find_event(struct hwtell_pmu_name *event);

#endif
