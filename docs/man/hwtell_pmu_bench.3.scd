hwtell_pmu_bench(3)

# NAME

hwtell_pmu_bench - measure what one call of a function costs

# SYNOPSIS

```
#include <hwtell/pmu.h>

int hwtell_pmu_bench(const struct hwtell_pmu *pmu,
                     void (*fn)(void *arg), void *arg,
                     unsigned int runs,
                     struct hwtell_pmu_result *result);
```

Link with *-lhwtell*.

# DESCRIPTION

Calls _fn_ _runs_ times, from 1 to 1000000, and measures each call. Runs that sleep or
are preempted count like the others. A run that leaves the core type where the
benchmark began is dropped, and the thread is then pinned to its first CPU until
the call returns. With *HWTELL_PMU_ALL_CORES* no run is dropped.

For each event of the handle, _result->event_[] has the _min_, _median_ and _p99_ of
the runs that were kept. The _overhead_, which is the least count of an empty
function, has been subtracted from them. _result_ also has _kept_, _dropped_,
_core_type_ and _nr_events_.

# RETURN VALUE

0, an error of *hwtell_pmu_begin*(3), or:

*-EINVAL*
	_runs_ is out of range, or a pointer is NULL.

*-ENOMEM*
	There is no room for 8 bytes for each run and event.

*-EAGAIN*
	Every run was dropped.

# SEE ALSO

*hwtell_pmu_open*(3), *hwtell_pmu_read*(3)
