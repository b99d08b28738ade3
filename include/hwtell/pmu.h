/* SPDX-License-Identifier: MIT */
/*
 * A thread's own arm64 counters, read with no system call. See hwtell_pmu_open(3).
 *
 *	struct hwtell_pmu *pmu;
 *	uint64_t count[2];
 *
 *	if (hwtell_pmu_open(&pmu, "cycles,instructions", 0) == 0)
 *		hwtell_pmu_read(pmu, count, 2);
 *
 * Calls return a negative errno on failure. The inline ones allocate nothing, are safe in
 * a signal handler, and give -ESRCH to any thread or child but the one that opened.
 */
#ifndef HWTELL_PMU_H
#define HWTELL_PMU_H

#include <errno.h>
#include <stddef.h>
#include <stdint.h>
#include <hwtell/pmu_abi.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What happened between hwtell_pmu_begin() and hwtell_pmu_end(). */
#define HWTELL_PMU_PREEMPTED	0x1	/* the thread was off the CPU for a while */
#define HWTELL_PMU_MOVED	0x2	/* it ran on another core type */

#define HWTELL_PMU_MAX_RUNS	1000000

struct hwtell_pmu {
	struct hwtell_pmu_page page;
};

struct hwtell_pmu_span {
	uint64_t count[HWTELL_PMU_MAX_EVENTS];	/* in the order of the events */
	uint64_t switches;			/* times the thread was switched in */
	uint64_t moves;				/* changes of core type */
	uint32_t core_type;			/* on which the counts were taken */
	uint32_t nr_events;
};

struct hwtell_pmu_stats {
	uint64_t min, median, p99;	/* of one call, less the overhead */
	uint64_t overhead;		/* of measuring an empty function */
};

struct hwtell_pmu_result {
	struct hwtell_pmu_stats event[HWTELL_PMU_MAX_EVENTS];
	uint32_t nr_events;
	uint32_t core_type;
	uint32_t kept, dropped;		/* runs; one on another core type is dropped */
};

/*
 * Starts counting for the calling thread. @events is a comma list of names or numbers, each
 * with an optional :u (the default), :k or :uk. @flags is 0 or HWTELL_PMU_ALL_CORES.
 */
int hwtell_pmu_open(struct hwtell_pmu **pmu, const char *events, unsigned int flags);

/* By the thread that opened, or by any other once that one has ended. */
int hwtell_pmu_close(struct hwtell_pmu *pmu);

/* Calls @fn @runs times, at most HWTELL_PMU_MAX_RUNS, and sums up what one call costs. */
int hwtell_pmu_bench(const struct hwtell_pmu *pmu, void (*fn)(void *arg), void *arg,
		     unsigned int runs, struct hwtell_pmu_result *result);

/* Lets this thread, and the threads and children that it starts, read PMCCNTR_EL0. */
int hwtell_pmu_start_raw(unsigned int modes);

/**
 * hwtell_pmu_start_thread() - make "mrs pmccntr_el0" give each thread's own cycles
 * @modes: HWTELL_PMU_USER, with or without HWTELL_PMU_KERNEL
 * @flags: 0 to keep each thread on one core type, or HWTELL_PMU_ALL_CORES
 *
 * It covers every thread that the process has or starts, and its children.
 *
 * Return: 0, or a negative errno as from hwtell_pmu_open().
 */
int hwtell_pmu_start_thread(unsigned int modes, unsigned int flags);

/**
 * hwtell_pmu_region_begin() - begin a named region, for "hwtell pmu profile"
 * @name: regions with the same first 256 bytes are one. It need not outlast the call
 *
 * Regions nest, within the calling thread. Outside the profiler this does nothing.
 */
void hwtell_pmu_region_begin(const char *name);

/**
 * hwtell_pmu_region_end() - end the calling thread's innermost region
 */
void hwtell_pmu_region_end(void);

int hwtell_pmu_get_info(struct hwtell_pmu_info *info);

/* Cause and remedy. The text lasts until this thread's next call into the library. */
const char *hwtell_pmu_strerror(int err);

/* Names that end in an underscore are not for programs to use. */
#ifdef __aarch64__
#define HWTELL_PMU_MRS_(name) __extension__({					\
	uint64_t value_;							\
	__asm__ __volatile__("mrs %0, " name : "=r" (value_));			\
	value_;									\
})
#define HWTELL_PMU_ISB_()	__extension__({ __asm__ __volatile__("isb" : : : "memory"); })
/* Not the builtin, whose value the compiler keeps across a call that changes threads. */
#define HWTELL_PMU_SELF_()	HWTELL_PMU_MRS_("tpidr_el0")
/* One instruction, so that the kernel cannot come between the two words. */
#define HWTELL_PMU_LOAD_(base, at, offset, tag) __extension__({			\
	__asm__ __volatile__("ldp %0, %1, [%2, %3]"				\
			     : "=r" (offset), "=r" (tag) : "r" (base), "i" (at));	\
})
#else
/* Elsewhere no handle opens, so these only have to compile without a warning. */
#define HWTELL_PMU_MRS_(name)	UINT64_C(0)
#define HWTELL_PMU_ISB_()	((void)0)
#define HWTELL_PMU_SELF_()	((uint64_t)(uintptr_t)&errno)
#define HWTELL_PMU_LOAD_(base, at, offset, tag) ((void)(base), (offset) = 0, (tag) = 0)
#endif

/* A hook of -finstrument-functions may read, so a read must not call one. */
#define HWTELL_PMU_INLINE_	__attribute__((always_inline, no_instrument_function))
/* The library makes this "extern", to export the same reads for other languages. */
#ifndef HWTELL_PMU_STATIC_
#define HWTELL_PMU_STATIC_	static
#endif

/* Sets to[i] = value(i) for i < n, with each i a constant. */
#define HWTELL_PMU_FILL_(to, n, value) do {					\
	if ((n) > 0)								\
		(to)[0] = value(0);						\
	if ((n) > 1)								\
		(to)[1] = value(1);						\
	if ((n) > 2)								\
		(to)[2] = value(2);						\
	if ((n) > 3)								\
		(to)[3] = value(3);						\
	if ((n) > 4)								\
		(to)[4] = value(4);						\
	if ((n) > 5)								\
		(to)[5] = value(5);						\
	if ((n) > 6)								\
		(to)[6] = value(6);						\
	if ((n) > 7)								\
		(to)[7] = value(7);						\
} while (0)

#define HWTELL_PMU_ONCE_(word)	(*(const volatile __u64 *)&(word))
#define HWTELL_PMU_EVENT_(i)	((__u64)(int32_t)HWTELL_PMU_MRS_("pmevcntr" #i "_el0"))
#define HWTELL_PMU_HERE_	UINT32_MAX

/* The general read: every event, on one core type, with the thread's history. */
static __attribute__((noinline, unused, no_instrument_function))
int hwtell_pmu_sample_(const struct hwtell_pmu *pmu, uint32_t core_type,
		       struct hwtell_pmu_span *span)
{
	const volatile struct hwtell_pmu_page *page = &pmu->page;
	uint32_t type, nr_counters, i;
	uint64_t seq;

	do {
		seq = page->seq;
		if ((page->owner & ~HWTELL_PMU_OWNER_AWAY) >> HWTELL_PMU_OWNER_SHIFT !=
		    HWTELL_PMU_SELF_())
			return -ESRCH;
		type = core_type == HWTELL_PMU_HERE_ ? page->core_type : core_type;
		if (type >= HWTELL_PMU_MAX_CORE_TYPES || !(page->usable_types >> type & 1))
			return -EOPNOTSUPP;
		span->switches = seq - page->refreshes;
		span->moves = page->moves;
		span->core_type = type;
		span->nr_events = page->nr_events;

		if (type != page->core_type && !(page->flags & HWTELL_PMU_ALL_CORES)) {
			for (i = 0; i < span->nr_events; i++)
				span->count[i] = page->parked[type][i];
			continue;
		}
		nr_counters = page->nr_counters;
#define HWTELL_PMU_VALUE_(i) (HWTELL_PMU_EVENT_(i) + page->counter[i].offset)
		HWTELL_PMU_FILL_(span->count, nr_counters, HWTELL_PMU_VALUE_);
#undef HWTELL_PMU_VALUE_
		/* At most one event is left. */
		for (i = nr_counters; i < span->nr_events; i++)
			span->count[i] = HWTELL_PMU_MRS_("pmccntr_el0") + page->cycles.offset;
	} while (page->seq != seq);

	i = page->swapped;
	if (i && i < span->nr_events) {
		uint64_t cycles = span->count[span->nr_events - 1];

		span->count[span->nr_events - 1] = span->count[i - 1];
		span->count[i - 1] = cycles;
	}
	return 0;
}

/* The first @n counts, as they stand for one core type, wherever the thread runs now. */
HWTELL_PMU_STATIC_ inline HWTELL_PMU_INLINE_
int hwtell_pmu_read_core_type(const struct hwtell_pmu *pmu, unsigned int core_type,
			      uint64_t *count, unsigned int n)
{
	struct hwtell_pmu_span span;
	int err = hwtell_pmu_sample_(pmu, core_type, &span);

	if (!err && (!n || n > HWTELL_PMU_MAX_EVENTS || n > span.nr_events))
		err = -EINVAL;
#define HWTELL_PMU_VALUE_(i) (err ? 0 : span.count[i])
	HWTELL_PMU_FILL_(count, n, HWTELL_PMU_VALUE_);
#undef HWTELL_PMU_VALUE_
	return err;
}

/*
 * The quick reads return 0 if this thread does not own the slot, or was interrupted. They leave
 * the retry to the general read, which a debugger runs as one step: stepping through a loop here
 * would interrupt it every time.
 */
static inline HWTELL_PMU_INLINE_
int hwtell_pmu_try_events_(const struct hwtell_pmu_page *page, uint64_t *count, unsigned int n)
{
	const struct hwtell_pmu_slot *last = &page->counter[n - 1];
	uint64_t offset, tag;

	HWTELL_PMU_LOAD_(last, 0, offset, tag);
	if (__builtin_expect(tag >> HWTELL_PMU_OWNER_SHIFT != HWTELL_PMU_SELF_(), 0))
		return 0;
#define HWTELL_PMU_VALUE_(i) \
	(HWTELL_PMU_EVENT_(i) + ((i) == n - 1 ? offset : HWTELL_PMU_ONCE_(page->counter[i].offset)))
	HWTELL_PMU_FILL_(count, n, HWTELL_PMU_VALUE_);
#undef HWTELL_PMU_VALUE_
	return HWTELL_PMU_ONCE_(last->tag) == tag;
}

static inline HWTELL_PMU_INLINE_
int hwtell_pmu_try_cycles_(const struct hwtell_pmu_page *page, uint64_t *count)
{
	uint64_t offset, tag;

	HWTELL_PMU_LOAD_(page, offsetof(struct hwtell_pmu_page, cycles), offset, tag);
	if (__builtin_expect(tag >> HWTELL_PMU_OWNER_SHIFT != HWTELL_PMU_SELF_(), 0))
		return 0;
	*count = HWTELL_PMU_MRS_("pmccntr_el0") + offset;
	return HWTELL_PMU_ONCE_(page->cycles.tag) == tag;
}

/*
 * The thread's counts of its first @n events; quickest when @n is a constant. The CPU may
 * take them a little before or after the instructions around the call.
 *
 * Returns 0, or HWTELL_PMU_MOVED while the thread is on another core type than the one it
 * opened on: the counts are still those of that one, and stand still.
 */
HWTELL_PMU_STATIC_ inline HWTELL_PMU_INLINE_
int hwtell_pmu_read(const struct hwtell_pmu *pmu, uint64_t *count, unsigned int n)
{
	const struct hwtell_pmu_page *page = &pmu->page;
	int err;

	if (__builtin_expect(n && n <= HWTELL_PMU_MAX_EVENTS &&
			     hwtell_pmu_try_events_(page, count, n), 1))
		return 0;
	if (n == 1 && !page->nr_counters && hwtell_pmu_try_cycles_(page, count))
		return 0;
	err = hwtell_pmu_read_core_type(pmu, page->home_type, count, n);
	if (!err && HWTELL_PMU_ONCE_(page->owner) & HWTELL_PMU_OWNER_AWAY)
		return HWTELL_PMU_MOVED;
	return err;
}

/* The same, taken after all earlier instructions and before all later ones. */
HWTELL_PMU_STATIC_ inline HWTELL_PMU_INLINE_
int hwtell_pmu_read_ordered(const struct hwtell_pmu *pmu, uint64_t *count, unsigned int n)
{
	int status;

	HWTELL_PMU_ISB_();
	status = hwtell_pmu_read(pmu, count, n);
	HWTELL_PMU_ISB_();
	return status;
}

/* As hwtell_pmu_read(), but quicker, for a handle that was opened for "cycles" alone. */
HWTELL_PMU_STATIC_ inline HWTELL_PMU_INLINE_
int hwtell_pmu_read_cycles(const struct hwtell_pmu *pmu, uint64_t *count)
{
	if (__builtin_expect(hwtell_pmu_try_cycles_(&pmu->page, count), 1))
		return 0;
	return hwtell_pmu_read(pmu, count, 1);
}

/* The calling thread's cycles. Without hwtell_pmu_start_thread(), it raises SIGILL. */
HWTELL_PMU_STATIC_ inline HWTELL_PMU_INLINE_
uint64_t hwtell_pmu_read_thread(void)
{
	return HWTELL_PMU_MRS_("pmccntr_el0");
}

/* Starts an ordered measurement on whichever core type the thread is on. */
HWTELL_PMU_STATIC_ inline HWTELL_PMU_INLINE_
int hwtell_pmu_begin(const struct hwtell_pmu *pmu, struct hwtell_pmu_span *span)
{
	int err;

	__builtin_memset(span, 0, sizeof(*span));
	span->core_type = HWTELL_PMU_MAX_CORE_TYPES;	/* makes the end fail if this does */
	HWTELL_PMU_ISB_();
	err = hwtell_pmu_sample_(pmu, HWTELL_PMU_HERE_, span);
	HWTELL_PMU_ISB_();
	return err;
}

/*
 * Leaves in @span what has been counted since hwtell_pmu_begin(), on the core type of that
 * moment. Returns 0 for an undisturbed span, or HWTELL_PMU_PREEMPTED and HWTELL_PMU_MOVED.
 */
HWTELL_PMU_STATIC_ inline HWTELL_PMU_INLINE_
int hwtell_pmu_end(const struct hwtell_pmu *pmu, struct hwtell_pmu_span *span)
{
	struct hwtell_pmu_span now;
	uint32_t i;
	int err;

	HWTELL_PMU_ISB_();
	err = hwtell_pmu_sample_(pmu, span->core_type, &now);
	HWTELL_PMU_ISB_();
	if (err)
		return err;
	for (i = 0; i < now.nr_events; i++)
		span->count[i] = now.count[i] - span->count[i];
	span->switches = now.switches - span->switches;
	span->moves = now.moves - span->moves;
	return (span->switches ? HWTELL_PMU_PREEMPTED : 0) | (span->moves ? HWTELL_PMU_MOVED : 0);
}

#ifdef __cplusplus
}
#endif

#endif
