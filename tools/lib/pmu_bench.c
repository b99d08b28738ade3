// SPDX-License-Identifier: MIT
/* What one call of a function costs: minimum, median and 99th percentile of each event. */

#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>

#include "pmu_internal.h"

#define OVERHEAD_RUNS 200

/* Where the benchmark began. */
struct home {
	int cpu;
	bool pinned;
	cpu_set_t affinity;	/* from before that */
};

struct samples {
	uint64_t *count;	/* one row of @room for each event */
	unsigned int room, kept;
	struct home home;
};

static void nothing(void *arg)
{
	(void)arg;
}

/* Not inlined or specialised, so that the empty function is measured by the same code. */
static __attribute__((noinline)) int measure(const struct hwtell_pmu *pmu,
					     void (*volatile fn)(void *), void *arg,
					     struct hwtell_pmu_span *span)
{
	int err = hwtell_pmu_begin(pmu, span);

	if (err)
		return err;
	fn(arg);
	return hwtell_pmu_end(pmu, span);
}

static uint64_t *row(const struct samples *samples, unsigned int event)
{
	return samples->count + (size_t)event * samples->room;
}

/*
 * The runs that sleep are the ones that change core type, so dropping all of those would bend
 * the result. After the first, the thread stays where it began.
 */
static void go_home(struct home *home)
{
	cpu_set_t one;

	if (!home->pinned)
		home->pinned = !sched_getaffinity(0, sizeof(home->affinity), &home->affinity);
	CPU_ZERO(&one);
	CPU_SET(home->cpu, &one);
	if (home->pinned)
		sched_setaffinity(0, sizeof(one), &one);
}

/* Leaves the runs in @samples. The thread's counts are exact however often it left the CPU. */
static int collect(const struct hwtell_pmu *pmu, void (*fn)(void *), void *arg, unsigned int runs,
		   const struct hwtell_pmu_result *result, struct samples *samples)
{
	bool any_core_type = pmu->page.flags & HWTELL_PMU_ALL_CORES;
	struct hwtell_pmu_span span;

	samples->kept = 0;
	while (runs--) {
		int status = measure(pmu, fn, arg, &span);

		/* EOPNOTSUPP: the thread has strayed to a core type that lacks an event. */
		if (status < 0 && status != -EOPNOTSUPP)
			return status;
		if (!any_core_type &&
		    (status < 0 || status & HWTELL_PMU_MOVED || span.core_type != result->core_type)) {
			go_home(&samples->home);
			continue;
		}
		for (unsigned int i = 0; i < result->nr_events; i++)
			row(samples, i)[samples->kept] = span.count[i];
		samples->kept++;
	}
	return samples->kept ? 0 : -EAGAIN;
}

/* The count that sorting would put at @place, found a byte at a time from the top. */
static uint64_t count_at(const uint64_t *count, unsigned int nr, unsigned int place)
{
	uint64_t bits = 1, found = 0;

	for (unsigned int i = 0; i < nr; i++)
		bits |= count[i];
	for (int shift = (63 - __builtin_clzll(bits)) & ~7; shift >= 0; shift -= 8) {
		unsigned int nr_with[256] = { 0 };
		uint64_t byte;

		for (unsigned int i = 0; i < nr; i++) {
			byte = (count[i] ^ found) >> shift;
			if (byte < 256)
				nr_with[byte]++;
		}
		for (byte = 0; place >= nr_with[byte]; byte++)
			place -= nr_with[byte];
		found |= byte << shift;
	}
	return found;
}

/* By nearest rank, so that it is a count which some run had. */
static uint64_t percentile(const struct samples *samples, unsigned int event,
			   unsigned int percent, uint64_t overhead)
{
	unsigned int rank = (samples->kept * percent + 99) / 100;
	uint64_t count = count_at(row(samples, event), samples->kept, rank ? rank - 1 : 0);

	return count > overhead ? count - overhead : 0;
}

static int run(const struct hwtell_pmu *pmu, void (*fn)(void *), void *arg, unsigned int runs,
	       struct hwtell_pmu_result *result, struct samples *samples)
{
	int err = collect(pmu, nothing, NULL, OVERHEAD_RUNS, result, samples);

	if (err)
		return err;
	for (unsigned int i = 0; i < result->nr_events; i++)
		result->event[i].overhead = percentile(samples, i, 0, 0);

	err = collect(pmu, fn, arg, runs, result, samples);
	result->kept = samples->kept;
	result->dropped = runs - samples->kept;
	for (unsigned int i = 0; !err && i < result->nr_events; i++) {
		struct hwtell_pmu_stats *stats = &result->event[i];

		stats->min = percentile(samples, i, 0, stats->overhead);
		stats->median = percentile(samples, i, 50, stats->overhead);
		stats->p99 = percentile(samples, i, 99, stats->overhead);
	}
	return err;
}

int hwtell_pmu_bench(const struct hwtell_pmu *pmu, void (*fn)(void *arg), void *arg,
		     unsigned int runs, struct hwtell_pmu_result *result)
{
	struct samples samples = { .room = runs > OVERHEAD_RUNS ? runs : OVERHEAD_RUNS };
	struct hwtell_pmu_span span;
	int err;

	hwtell_pmu_forget_failure();
	if (!pmu || !fn || !result)
		return -EINVAL;
	if (!runs || runs > HWTELL_PMU_MAX_RUNS)
		return hwtell_pmu_fail(-EINVAL, "%u runs: the number must be from 1 to %d", runs,
				       HWTELL_PMU_MAX_RUNS);
	do {
		err = hwtell_pmu_begin(pmu, &span);
		samples.home.cpu = sched_getcpu();
		if (!err)
			err = hwtell_pmu_end(pmu, &span);
		if (err < 0)
			return err;
	} while (err & HWTELL_PMU_MOVED);
	*result = (struct hwtell_pmu_result) {
		.nr_events = span.nr_events,
		.core_type = span.core_type,
	};

	samples.count = calloc((size_t)samples.room * span.nr_events, sizeof(*samples.count));
	if (!samples.count)
		return -ENOMEM;
	err = run(pmu, fn, arg, runs, result, &samples);
	if (samples.home.pinned)
		sched_setaffinity(0, sizeof(samples.home.affinity), &samples.home.affinity);
	free(samples.count);
	return err;
}
