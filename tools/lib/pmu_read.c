// SPDX-License-Identifier: MIT
/* The header's inline reads as functions, for languages that bind by symbol. */

#define HWTELL_PMU_STATIC_ extern
#include <hwtell/pmu.h>
