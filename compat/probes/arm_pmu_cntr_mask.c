// SPDX-License-Identifier: GPL-2.0
#include <linux/perf/arm_pmu.h>

size_t probe = offsetof(struct arm_pmu, cntr_mask);
