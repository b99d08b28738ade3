// SPDX-License-Identifier: MIT
/* Named regions. They do something only where "hwtell pmu profile" has preloaded its library. */

#include "pmu_internal.h"

#pragma weak hwtell_pmu_mark_

bool hwtell_pmu_is_profiled(void)
{
	return hwtell_pmu_mark_;
}

void hwtell_pmu_region_begin(const char *name)
{
	if (hwtell_pmu_mark_)
		hwtell_pmu_mark_(name ?: "", (uintptr_t)__builtin_dwarf_cfa());
}

void hwtell_pmu_region_end(void)
{
	if (hwtell_pmu_mark_)
		hwtell_pmu_mark_(NULL, 0);
}
