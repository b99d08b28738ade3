hwtell_pmu_region_begin(3)

# NAME

hwtell_pmu_region_begin, hwtell_pmu_region_end - mark a region for the profiler

# SYNOPSIS

```
#include <hwtell/pmu.h>

void hwtell_pmu_region_begin(const char *name);
void hwtell_pmu_region_end(void);
```

Link with *-lhwtell*.

# DESCRIPTION

Under *hwtell pmu profile*, what the calling thread counts between the two calls is
reported under _name_. Otherwise they do nothing, and need no module.

Regions nest, and an end belongs to the thread's innermost one. It may come in another
function than the beginning. Regions whose names agree in their first 256 bytes are
added up, over all threads. _name_ need not outlast the call.

# SEE ALSO

*hwtell-pmu*(1), *hwtell_pmu_read*(3)
