libhwtell(3)

# NAME

libhwtell - last branches, and counters with no system call

# SYNOPSIS

```
#include <hwtell/lbr.h>
#include <hwtell/pmu.h>
#include <hwtell/version.h>

const char *hwtell_version(void);
```

Build with *pkg-config --cflags --libs hwtell*.

# DESCRIPTION

The library needs only libc, and its headers compile as C and C++. A call that
fails returns a negative errno value; *hwtell_lbr_strerror*() and
*hwtell_pmu_strerror*() give its cause and remedy in words. The library loads
no module.

*hwtell_version*() returns the version of the library that the program runs
with, such as "0.3.0".

# SEE ALSO

*hwtell_lbr*(3), *hwtell_pmu_open*(3), *hwtell*(1)
