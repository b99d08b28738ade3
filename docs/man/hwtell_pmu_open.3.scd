hwtell_pmu_open(3)

# NAME

hwtell_pmu_open, hwtell_pmu_close, hwtell_pmu_start_raw, hwtell_pmu_start_thread, hwtell_pmu_get_info, hwtell_pmu_strerror - start counting a thread's events on arm64

# SYNOPSIS

```
#include <hwtell/pmu.h>

int hwtell_pmu_open(struct hwtell_pmu **pmu, const char *events,
                    unsigned int flags);
int hwtell_pmu_close(struct hwtell_pmu *pmu);
int hwtell_pmu_start_raw(unsigned int modes);
int hwtell_pmu_start_thread(unsigned int modes, unsigned int flags);
int hwtell_pmu_get_info(struct hwtell_pmu_info *info);
const char *hwtell_pmu_strerror(int err);
```

Link with *-lhwtell*.

# DESCRIPTION

*hwtell_pmu_open*() starts counting for the calling thread, and stores a handle
for *hwtell_pmu_read*(3), or NULL on failure. A thread has one handle at a time.
It takes one page of memory and no file descriptor.

_events_ is a comma list of at most 8 names from *hwtell pmu info*, perf's portable
and cache names such as *cycles* and *L1-dcache-load-misses*, or numbers (*r1b*, *0x1b*, *27*). Case
and spaces around an item do not matter, and a hyphen is an underscore. An event
counts user mode, unless it ends in *:k* (the kernel) or *:uk* (both).

In a KVM guest, the first open or raw start of a process tries a read in a child,
which sends no SIGCHLD.

_flags_ is 0, or *HWTELL_PMU_ALL_CORES* to keep one total across the core types of
a big.LITTLE machine.

*hwtell_pmu_close*() ends the counting and frees the handle; NULL is allowed.
Counting also ends when the thread has run its last destructor, or executes a
program. Any thread may close the handle of one that has exited, and a forked child may close its copy.

*hwtell_pmu_start_raw*() does for the calling thread what *hwtell pmu run --raw*
does. _modes_ is *HWTELL_PMU_USER*, with or without *HWTELL_PMU_KERNEL*.

*hwtell_pmu_start_thread*() does what *run --raw --thread* does, for every thread
that the process has or starts, and for its children: *hwtell_pmu_read_thread*(), which
is one *mrs pmccntr_el0*, then gives the calling thread's own cycles. That lasts until
exit or a privileged exec. Unless _flags_ is *HWTELL_PMU_ALL_CORES*, each thread's
affinity is narrowed to the fastest core type in it.

*hwtell_pmu_get_info*() describes the machine, as in *armpmu*(4).

*hwtell_pmu_strerror*() gives the cause and remedy of an error. The first call
after a failed open, in the same thread, has the details, such as how many events
fit. The text lasts until that thread's next call into the library.

# RETURN VALUE

0, or a negative errno:

*-ENODEV*
	armpmu_mod is not loaded, a core type was offline when it loaded, or this is
	a guest of a KVM host under which reads raise SIGILL or a write stops the count.
	Also: a container lacks the device, or the program runs under valgrind.

*-EACCES*
	The caller may not open /dev/armpmu.

*-EPERM*
	Anything but user-mode cycles alone needs CAP_PERFMON, or for user-mode
	events the group in *events_gid*: see *armpmu*(4).

*-EINVAL*, *-ENOENT*
	The list or the flags are malformed, or this CPU has no event of that name.

*-EOPNOTSUPP*
	This core type, or with *HWTELL_PMU_ALL_CORES* any core type, lacks an event.
	In raw mode: the kernel has no kprobes.

*-ENOSPC*, *-EBUSY*
	Too few counters are free, or a pinned perf event took one just then.

*-EUSERS*
	The user has as many handles as *armpmu*(4) allows.

*-EEXIST*
	The thread already has a handle.

*-ESRCH*
	The handle to close belongs to another thread, which is still running.

# SEE ALSO

*hwtell_pmu_read*(3), *hwtell_pmu_bench*(3), *hwtell-pmu*(1), *armpmu*(4)
