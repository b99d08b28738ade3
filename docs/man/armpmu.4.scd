armpmu(4)

# NAME

armpmu - arm64 performance counters for user-mode reads

# SYNOPSIS

```
#include <hwtell/pmu_abi.h>

fd = open("/dev/armpmu", O_RDONLY | O_CLOEXEC);
```

# DESCRIPTION

The device of armpmu_mod. Programs normally use *hwtell_pmu_open*(3) instead. The
header describes each structure. Reserved fields and unknown flags must be zero.

Whoever can open the device may count user-mode cycles, as a reader's only event
or in raw mode. Everything else needs CAP_PERFMON at the time of the ioctl, or
see *events_gid* below.

# IOCTLS

*HWTELL_PMU_GET_INFO*
	Fills a _struct hwtell_pmu_info_: the core types, and the counters that are
	free and borrowed.

*HWTELL_PMU_START*
	Takes a _struct hwtell_pmu_request_, and starts a reader for the calling
	thread. The thread may then read the counter registers. The reader ends when
	its page is unmapped, the file is released, or the thread exits or executes a
	program.

*HWTELL_PMU_START_RAW*
	Takes a _struct hwtell_pmu_raw_request_, and opens PMCCNTR_EL0 to the calling
	thread and to the threads and children that it starts. That lasts until exit
	or a privileged exec, whether or not the file stays open.

	With *HWTELL_PMU_RAW_CONTROLS*, accesses to the control registers are served as
	in *hwtell-pmu*(1). *HWTELL_PMU_RAW_THREAD* does that too, covers the process's
	other threads, and gives each its own count. It leaves affinities alone.

*HWTELL_PMU_GET_CPUS*
	Takes a _struct hwtell_pmu_cpus_ that names a core type, and fills in its CPUs.

*HWTELL_PMU_FIND_EVENT*
	Takes a _struct hwtell_pmu_name_, and finds an event by its name, its place in the
	driver's list, or perf's number for it. *ENOENT* if there is none.

*HWTELL_PMU_GET_HOLDERS*
	Takes a _struct hwtell_pmu_holders_, and lists each reader, raw grant and perf
	event with its process and counters.

*HWTELL_PMU_RESTART_IF_KVM*
	Returns 0, or 1 in a KVM guest, where it also restarts the caller's counters.
	If a read then raises SIGILL, the host is one of Linux 5.17 to 6.3, and reads
	can do so at any time. The library makes this test in a child.

/sys/class/misc/armpmu/core_types/_N_ lists the CPUs of core type _N_.

# MAPPING

The reader's thread may map one page at offset 0, once, for reading. It holds a
_struct hwtell_pmu_page_, and cannot be moved. It reads as zeroes in a forked child
and after the reader has ended. The core type on which it is mapped is the
reader's home. To read the first n events:

. Load _offset_ and _tag_ of _counter_[n - 1] with one LDP.
. Unless _tag_ >> 16 is the request's _owner_, touch no register.
. Add each PMEVCNTR<i>\_EL0, as a signed 32-bit number, to _counter_[i]._offset_.
. If the tag has changed, start again.

# ERRORS

*EINVAL*
	A field is out of range or a reserved one is set. From *mmap*(2): no reader has
	started, or the size or offset is wrong.

*EPERM*
	The request needs CAP_PERFMON. From *mmap*(2): the caller is not the reader's
	thread, or the page has been mapped before.

*EACCES*
	The mapping would be writable or executable.

*EEXIST*
	The thread or the file already has a reader.

*EOPNOTSUPP*
	The CPU lacks the event at index _unsupported_. In raw mode with a flag: the
	kernel's force_sig_fault() cannot be probed.

*ENOSPC*
	Only _fit_ events fit. In raw mode: a pinned perf event holds the cycle counter
	and cannot move, or with HWTELL_PMU_KERNEL no event counter is free.

*EUSERS*
	The user already has _max_readers_ readers.

*EBUSY*
	A pinned perf event took a counter at the same moment.

*ENODEV*
	An online CPU is of a core type that was offline when the module loaded.

*EFAULT*, *ENOMEM*, *ENOTTY*
	A bad pointer, no memory, or an unknown ioctl.

# PARAMETERS

*events_gid*
	A group whose members may count any event in user mode, with a reader or with a
	task's perf event. The default, -1, is none. A thread that has an event counter
	can read all of them, and so see what others count on its CPU.

*max_readers*
	How many readers one user may have, 16384 unless changed. A reader counts
	until its file is released, and its page is charged to the caller's cgroup.
	All IDs in a user namespace count as the user who made it.

# PERF PMU

/sys/bus/event_source/devices/armpmu has the terms _event_ (config bits 0 to 15) and
_cores_ (config1 bits 0 to 3), a mask of the core types to count on. Without _cores_,
an event counts on the one core type that its CPU or its task's affinity allows.
*perf_event_open*(2) fails with *EACCES* without CAP_PERFMON or *events_gid*; *ENOSPC* if no counter
is free; *EINVAL* if the core type is ambiguous or unknown; and *EOPNOTSUPP* for
sampling, _exclude_host_, _exclude_idle_, or an event that the CPU lacks.

# SEE ALSO

*hwtell-pmu*(1), *hwtell_pmu_open*(3), *perf_event_open*(2)
