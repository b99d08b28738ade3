hwtell_pmu_read(3)

# NAME

hwtell_pmu_read, hwtell_pmu_read_ordered, hwtell_pmu_read_cycles, hwtell_pmu_read_core_type, hwtell_pmu_begin, hwtell_pmu_end, hwtell_pmu_read_thread - read a thread's counters with no system call

# SYNOPSIS

```
#include <hwtell/pmu.h>

int hwtell_pmu_read(const struct hwtell_pmu *pmu, uint64_t *count,
                    unsigned int n);
int hwtell_pmu_read_ordered(const struct hwtell_pmu *pmu,
                    uint64_t *count, unsigned int n);
int hwtell_pmu_read_cycles(const struct hwtell_pmu *pmu,
                    uint64_t *count);
int hwtell_pmu_read_core_type(const struct hwtell_pmu *pmu,
                    unsigned int core_type, uint64_t *count,
                    unsigned int n);
int hwtell_pmu_begin(const struct hwtell_pmu *pmu,
                    struct hwtell_pmu_span *span);
int hwtell_pmu_end(const struct hwtell_pmu *pmu,
                    struct hwtell_pmu_span *span);
uint64_t hwtell_pmu_read_thread(void);
```

# DESCRIPTION

These are inline functions, for C and C++. They allocate nothing, and are safe in
a signal handler and in a hook of *-finstrument-functions*. libhwtell also exports
them under the same names, for other languages.

*hwtell_pmu_read*() stores the thread's counts of the first _n_ events of the
handle, on the core type where it was opened. It is quickest when _n_ is a
constant. The CPU may take the counts a little before or after the surrounding
instructions; *hwtell_pmu_read_ordered*() prevents that with two ISBs.

*hwtell_pmu_read_cycles*() is a quicker read of a handle for *cycles* alone.

*hwtell_pmu_read_core_type*() gives the counts on one core type, numbered from 0
in the order of *hwtell pmu info*, wherever the thread runs now.

*hwtell_pmu_begin*() and *hwtell_pmu_end*() make an ordered measurement on the core
type where it begins. Afterwards _span_ has each event's difference in _count_, the
times that the thread was switched in and changed core type in _switches_ and
_moves_, and _core_type_ and _nr_events_.

*hwtell_pmu_read_thread*() needs no handle, and returns the thread's cycles in one
instruction. Before *hwtell_pmu_start_thread*(3) it raises SIGILL.

With *HWTELL_PMU_ALL_CORES*, every count is the sum over all core types.

# RETURN VALUE

0 if all is well. The first three return *HWTELL_PMU_MOVED* while the thread is on
another core type than that of the open; the counts are valid, and stand still.
*hwtell_pmu_end*() returns *HWTELL_PMU_PREEMPTED* if the thread left the CPU, with
*HWTELL_PMU_MOVED* if it changed core type. Errors are negative:

*-ESRCH*
	The caller is another thread than the one that opened, or a forked child. That
	includes a fiber or coroutine that has moved to another thread.

*-EINVAL*
	_n_ is 0, or more than the handle has.

*-EOPNOTSUPP*
	The core type does not exist, or lacks one of the events.

# SEE ALSO

*hwtell_pmu_open*(3), *hwtell_pmu_bench*(3)
