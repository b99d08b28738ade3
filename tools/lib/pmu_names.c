// SPDX-License-Identifier: MIT
/* Event names: the CPU's own, and perf's portable ones. The module knows the numbers. */

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "pmu_internal.h"

#define PERF_PREFIX	"direct_"

/* Each table is indexed by perf's number, and has the spellings that perf accepts. */
static const char *const hardware[] = {
	[PERF_COUNT_HW_CPU_CYCLES] = "cycles cpu_cycles",
	[PERF_COUNT_HW_INSTRUCTIONS] = "instructions",
	[PERF_COUNT_HW_CACHE_REFERENCES] = "cache_references",
	[PERF_COUNT_HW_CACHE_MISSES] = "cache_misses",
	[PERF_COUNT_HW_BRANCH_INSTRUCTIONS] = "branches branch_instructions",
	[PERF_COUNT_HW_BRANCH_MISSES] = "branch_misses",
	[PERF_COUNT_HW_BUS_CYCLES] = "bus_cycles",
	[PERF_COUNT_HW_STALLED_CYCLES_FRONTEND] = "stalled_cycles_frontend idle_cycles_frontend",
	[PERF_COUNT_HW_STALLED_CYCLES_BACKEND] = "stalled_cycles_backend idle_cycles_backend",
	[PERF_COUNT_HW_REF_CPU_CYCLES] = "ref_cycles",
	NULL
};

static const char *const caches[] = {
	[PERF_COUNT_HW_CACHE_L1D] = "l1_dcache l1_data l1_d l1d",
	[PERF_COUNT_HW_CACHE_L1I] = "l1_icache l1_instruction l1_i l1i",
	[PERF_COUNT_HW_CACHE_LL] = "llc l2",
	[PERF_COUNT_HW_CACHE_DTLB] = "dtlb d_tlb data_tlb",
	[PERF_COUNT_HW_CACHE_ITLB] = "itlb i_tlb instruction_tlb",
	[PERF_COUNT_HW_CACHE_BPU] = "branch branches bpu btb bpc",
	[PERF_COUNT_HW_CACHE_NODE] = "node",
	NULL
};

static const char *const operations[] = {
	[PERF_COUNT_HW_CACHE_OP_READ] = "load loads read",
	[PERF_COUNT_HW_CACHE_OP_WRITE] = "store stores write",
	[PERF_COUNT_HW_CACHE_OP_PREFETCH] = "prefetch prefetches speculative_read speculative_load",
	NULL
};

static const char *const results[] = {
	[PERF_COUNT_HW_CACHE_RESULT_ACCESS] = "refs reference ops access",
	[PERF_COUNT_HW_CACHE_RESULT_MISS] = "misses miss",
	NULL
};

/* If *@text starts with a spelling in @table, steps past it and returns its index; or else -1. */
static int take(const char **text, const char *const *table)
{
	for (int i = 0; table[i]; i++) {
		for (const char *word = table[i]; *word; word += strspn(word, " ")) {
			size_t length = strcspn(word, " ");

			if (!strncmp(*text, word, length) && strchr("_", (*text)[length])) {
				*text += length + ((*text)[length] && (*text)[length + 1]);
				return i;
			}
			word += length;
		}
	}
	return -1;
}

static bool is_hardware(const char *name, struct hwtell_pmu_name *event)
{
	int config = take(&name, hardware);

	*event = (struct hwtell_pmu_name) { .by = HWTELL_PMU_BY_HARDWARE, .key = config };
	return config >= 0 && !*name;
}

/* The operation and the result may come in either order, and default to loads and accesses. */
static bool is_cache(const char *name, struct hwtell_pmu_name *event)
{
	int cache = take(&name, caches), operation = take(&name, operations);
	int result = take(&name, results);

	if (operation < 0)
		operation = take(&name, operations);
	*event = (struct hwtell_pmu_name) {
		.by = HWTELL_PMU_BY_CACHE,
		.key = cache | (operation > 0 ? operation << 8 : 0) | (result > 0 ? result << 16 : 0),
	};
	return cache >= 0 && !*name;
}

static long portable_event(int fd, const char *name, struct hwtell_pmu_name *event,
			   unsigned int flags)
{
	int err = hwtell_pmu_call(fd, HWTELL_PMU_FIND_EVENT, event);

	if (err == -ENOENT)
		return hwtell_pmu_fail(err,
				       "'%s' is one of perf's events, but this CPU cannot count it: see 'hwtell pmu info' for those it can",
				       name);
	if (!err && flags & HWTELL_PMU_ALL_CORES && event->other_types)
		return hwtell_pmu_fail(-EOPNOTSUPP,
				       "'%s' is not the same event on every core type: count on one type",
				       name);
	return err ?: (long)event->number;
}

long hwtell_pmu_named_event(int fd, const char *name, unsigned int flags)
{
	struct hwtell_pmu_name event;
	int err;

	/* The commonest requests need no system call. */
	if (!strcmp(name, "cycles"))
		return HWTELL_PMU_CPU_CYCLES;
	if (!strcmp(name, "instructions"))
		return HWTELL_PMU_INST_RETIRED;
	if (!strncmp(name, PERF_PREFIX, strlen(PERF_PREFIX)))
		name += strlen(PERF_PREFIX);
	if (is_hardware(name, &event) || is_cache(name, &event))
		return portable_event(fd, name, &event, flags);

	event = (struct hwtell_pmu_name) { .by = HWTELL_PMU_BY_NAME };
	snprintf(event.name, sizeof(event.name), "%s", name);
	err = hwtell_pmu_call(fd, HWTELL_PMU_FIND_EVENT, &event);
	if (err == -ENOENT || (!err && !event.core_types))
		return hwtell_pmu_fail(-ENOENT,
				       "this CPU has no event named '%s': see 'hwtell pmu info', or give a number such as r11",
				       name);
	return err ?: (long)event.number;
}
