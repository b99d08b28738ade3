lbr(4)

# NAME

lbr - the CPU's last taken branches, for any thread, crash, kernel function or oops

# SYNOPSIS

```
#include <hwtell/lbr_abi.h>

int lbr = open("/dev/lbr", O_RDONLY | O_CLOEXEC);
```

# DESCRIPTION

The module lbr_mod drives Intel's LBR (Sandy Bridge and later), Intel's Arch LBR and AMD's LbrExtV2.
Each open file of /dev/lbr is one session, which ends when the file is closed. *hwtell_lbr*(3) wraps
the calls, and the header describes every field.

A session is _privileged_ if its starter has CAP_PERFMON or CAP_SYS_ADMIN, and the kernel is not in
confidentiality lockdown. The kernel's branches, every trigger and the whole machine need that.
A privileged session sees the registers of any thread, and the top of its stack if it crashes or
makes a system call whose path is recorded.

Process and thread IDs are those of the starter's PID namespace.

# IOCTLS

An ioctl's number carries the size of its structure, and structures grow only at their end. Input
that the module does not know must be zero, and output that it does not know is zeroed.

*LBR_IOC_INFO* (struct lbr_info)
	The kind of hardware, its depth, its filters and the fields of a branch that it fills in.

*LBR_IOC_START* (struct lbr_config)
	Sets the session's scope, filter and trigger, once. _filter_ takes perf's PERF_SAMPLE_BRANCH_\*
	bits USER, KERNEL, ANY, ANY_CALL, ANY_RETURN, CALL, IND_CALL, IND_JUMP and COND. The scope is the
	attached threads or the machine; the machine needs a trigger or LBR_START_CRASHES.

*LBR_IOC_ATTACH* (struct lbr_attach)
	Follows a thread; with LBR_ATTACH_THREADS, all of its process; with LBR_ATTACH_CHILDREN, the
	processes that it forks from now on. For another process, an unprivileged session passes an open
	/proc/PID/mem as proof that it may trace it. It loses a thread that executes a set-ID or
	unreadable program, or is undumpable when it forks, crashes or is looked at. A call that fails
	may have attached some of a process's threads.

*LBR_IOC_SNAPSHOT* (struct lbr_snapshot)
	One record of an attached thread. A thread that is running gets one interrupt. A thread that has
	not run since it was attached has no branches, but its record says where it is. If the thread
	is not on a CPU and there is room for LBR_MAX_DEPTH branches and a struct lbr_regs, the record
	ends with that section: its user registers.

*LBR_IOC_STATUS* (struct lbr_status)
	Counts of lost records and of threads, the session behind the last EBUSY, and in _obstacle_,
	\-ENOLINK while the trigger cannot fire because kprobes have been switched off.

# TRIGGERS

As in tracefs, a trigger must be in a function that ftrace can trace, or in its _.cold_ part. A record
holds whatever ran, the code of other tracers included. A live patch leaves the entry and the return
of a function to be seen, but a trigger at an offset in it never fires.

Every session needs ftrace. It cannot be switched off until a second after the last has ended.

*LBR_TRIGGER_FUNCTION*
	A record each time a thread in scope reaches _symbol_ + _offset_. At offset 0 this uses ftrace,
	and covers every function of that name. Elsewhere it uses a kprobe; one that the kernel cannot
	turn into a jump spends the whole ring on itself unless the filter is narrower than ANY.

*LBR_TRIGGER_RETURN*
	A record each time _symbol_ returns a value from _ret_min_ to _ret_max_. About 1,024 calls can be
	under way at once, and more count as lost. After a short function, the record also shows the
	kprobe at its entry.

*LBR_TRIGGER_OOPS*
	A kernel page fault, #GP, BUG or panic prints its branches in the kernel log. The module's
	parameter *oops* does the same with no process: *modprobe lbr_mod oops=1*, or write Y or N to
	/sys/module/lbr_mod/parameters/oops, which takes user 0 and privilege.

	The way from a trap to the module takes 13 to 23 branches. So at a depth below 32, the default
	filter is COND, ANY_RETURN, IND_CALL and IND_JUMP, which leaves out only direct calls and jumps.

# RECORDS

*read*(2) returns whole records, oldest first, and *poll*(2) tells when there is one. Both show the
end of the file once the last attached thread has gone. A crash can be read by the time *wait*(2)
reports it.

A record is a struct lbr_record, then _nr_ struct perf_branch_entry, newest first, then sections.
The first _skip_ branches were spent on reaching the capture. The others are consecutive, and end
at the event; _gap_ says why they go no further back.

A crash is the delivery of a core-dumping signal that has no handler. Its sections hold the signal
and registers, up to 4,096 bytes of stack, up to 128 mappings, and the earlier fault if a handler was
dealing with one.

# PATHS

With LBR_START_PATH, a return trigger records the whole of each call. _filter_ and _depth_ must be 0.
With LBR_START_SYSCALL as well, _symbol_ is a system call's entry point, or empty for every system
call, and the record also has the caller's registers, stack and mappings, and, if the starter has
CAP_SYS_PTRACE, the text that its arguments point to. While any such session exists, every task
passes an ftrace hook at each kernel function.

Such a record has no branches of its own. LBR_SECTION_CALL describes the call, and LBR_SECTION_PATH
holds its steps, oldest first:

*LBR_STEP_ENTRY*
	A function that ftrace can trace was entered at _to_, and will return to _from_.

*LBR_STEP_BRANCH*
	A taken branch. Direct calls and jumps are left out: the kernel's code gives them back.

*LBR_STEP_GAP*
	Steps are missing, and _gap_ says why: the ring overflowed (LBR_GAP_NONE), the thread was off the
	CPU, an interrupt ran, the path passed its limit, or any reason of a history.

The ways into and out of an interrupt stay in the path, as do the steps from the call's last return
to the capture. Paths in progress and unread ones share _buffer_ times 64 KiB, in pages of 4 KiB. A
path that can get no more keeps its first page and its newest steps. A call that begins when no page
is free counts as lost, whatever it returns.

# SHARING

perf always gets the hardware. While it has it, records have no branches and the gap LBR_GAP_PERF.
The module takes it back at the next context switch or snapshot, or at the first timer tick after
10 ms. A thread is not recorded while it is a KVM vCPU, or holds the LBR for its guest.

Sessions with the same filter share a thread. With different filters, a privileged session displaces
an unprivileged one, and a function or return trigger displaces a machine-wide session for crashes or
oopses; the loser's records have the gap LBR_GAP_DISPLACED. Any other newcomer gets EBUSY.

# LIMITS

[[ *What*
:< *Limit*
|  branches in a record
:  32, or 16 before Skylake and on AMD
|  sessions
:  1,024 of each user, with their user namespaces; 1,024 privileged ones in all
|  sessions on one thread
:  4, of which 3 may be unprivileged
|  unread crashes of a session
:  64
|  unread trigger records of a session, on each CPU
:  256 by default, at most 16,384
|  steps in a path
:  131,072
|  offset in a function
:  65,535

A session's buffers and unread crashes are charged to the memory cgroup that started it, and a
followed thread to that of whoever attached or forked it. A crash counts as lost if there is no
memory for it, or if its address space stays locked for 3 seconds.

# ERRORS

Loading fails with *ENODEV*, and one line in the kernel log, if there is no such hardware, if it
fails the module's check against known branches, if perf is using it on every CPU, or on a
PREEMPT_RT kernel.

*E2BIG*
	A field that this module does not know is set.

*EACCES*
	The request needs privilege.

*EADDRINUSE*
	Intel PT or BTS is in use, and excludes LBR on this CPU.

*EAGAIN*
	There is no record yet, and the file is non-blocking.

*EALREADY*
	The session has been started before.

*EBUSY*
	A session with another filter is in the way. LBR_IOC_STATUS names it.

*EFAULT*, *EINTR*, *ENOMEM*, *ENOTTY*
	As usual.

*EILSEQ*
	That place cannot be probed, or is not the start of an instruction in that function.

*EINVAL*
	An unknown flag, a structure that is too short, or fields that do not go together.

*EMSGSIZE*
	The buffer is too small for the record. LBR_MAX_RECORD bytes always do, or with paths
	LBR_MAX_PATH_RECORD.

*ENOLINK*
	The trigger needs a kprobe, and /sys/kernel/debug/kprobes/enabled is 0.

*ENOTCONN*
	The session has not been started.

*ENXIO*
	The kernel has no such function.

*EOPNOTSUPP*
	The hardware lacks the filter, or the kernel a hook that the session needs.

*EPERM*
	There is no proof of the right to trace the thread, or that right was lost.

*ERANGE*
	_depth_, _buffer_ or _offset_ is past its limit.

*ESHUTDOWN*
	kernel.ftrace_enabled is 0, or ftrace has failed.

*ESRCH*
	There is no such thread, or it is not attached.

*EUSERS*
	There are too many sessions, on the thread or of this user.

# SEE ALSO

*hwtell-lbr*(1), *hwtell_lbr*(3), *perf_event_open*(2)
