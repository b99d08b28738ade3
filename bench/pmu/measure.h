/* SPDX-License-Identifier: GPL-2.0 */
/* What the benchmark programs share: the events, and how a measurement is announced. */
#ifndef PMU_MEASURE_H
#define PMU_MEASURE_H

#include "../../selftests/pmu/common.h"
#include "kmod/marks.h"

/* Prints the name of the plugin's next lines. */
#define MEASURE(name, n, statement) do {	\
	printf("tally %s.%d\n", name, n);	\
	fflush(stdout);				\
	MEASURE_LOOP(statement);		\
} while (0)

/* The same four events both ways. A case with one takes the first. */
static inline const char *event_list(int n)
{
	return n == 1 ? "instructions" : "instructions,instructions:uk,cycles,cycles:uk";
}

static inline struct perf_event_attr event_attr(int type, int i)
{
	struct perf_event_attr attr =
		user_event(type, i < 2 ? HWTELL_PMU_INST_RETIRED : HWTELL_PMU_CPU_CYCLES);

	attr.exclude_kernel = !(i & 1);
	return attr;
}

#endif
