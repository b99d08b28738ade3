/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR MIT) */
/*
 * The interface of /dev/lbr. See lbr(4).
 *
 * Each open file is one session, which ends when the file is closed:
 *
 *	open -> LBR_IOC_START -> LBR_IOC_ATTACH ... -> LBR_IOC_SNAPSHOT, poll, read
 *
 * Structures only ever grow at their end. The ioctl number carries the size
 * that the caller knows; input fields that the module does not know, reserved
 * ones included, must be zero. Process and thread IDs are those of the PID
 * namespace that started the session, and 0 for a task outside it.
 *
 * "Privileged" means CAP_PERFMON or CAP_SYS_ADMIN at LBR_IOC_START, and no
 * confidentiality lockdown.
 */
#ifndef _UAPI_HWTELL_LBR_ABI_H
#define _UAPI_HWTELL_LBR_ABI_H

#include <linux/ioctl.h>
#include <linux/perf_event.h>
#include <linux/types.h>

#define LBR_DEVICE		"/dev/lbr"
#define LBR_ABI_VERSION		1

#define LBR_MAX_DEPTH		32	/* branches in a record */
#define LBR_MAX_SYMBOL		256	/* bytes of a kernel symbol, with its NUL */
#define LBR_MAX_RECORD		65536	/* bytes of a record: a buffer this big always does */
#define LBR_MAX_PATH_RECORD	(4 << 20)	/* the same with LBR_START_PATH */
#define LBR_MAX_PATH		131072	/* steps of a path; past it the newest are kept */
#define LBR_MAX_ARGS		6
#define LBR_MAX_STRING		256	/* bytes of an argument's text, with its NUL */
#define LBR_MAX_STACK		4096	/* bytes of stack in a crash record */
#define LBR_MAX_MAPS		128	/* mappings in a crash record */
#define LBR_MAX_CRASHES		64	/* unread crash records of a session */
#define LBR_MAX_BUFFER		16384	/* unread trigger records of a session on one CPU */
#define LBR_DEFAULT_BUFFER	256
#define LBR_PATH_BUFFER_UNIT	65536	/* bytes for paths, for each one of @buffer */
#define LBR_MAX_SESSIONS	1024	/* of one user; the privileged ones count together */
#define LBR_MAX_FOLLOWERS	4	/* sessions on one thread; the last must be privileged */

/*
 * A filter is a set of perf's PERF_SAMPLE_BRANCH_* bits. With no level it means
 * USER, or KERNEL in a session with a trigger; with no kind it means ANY, but
 * for oopses at a depth below LBR_MAX_DEPTH, all but direct calls and jumps.
 * Without KERNEL, entries to and exits from the kernel are left out.
 */
#define LBR_FILTER_LEVELS	(PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_KERNEL)
#define LBR_FILTER_KINDS	(PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_ANY_CALL |		\
				 PERF_SAMPLE_BRANCH_ANY_RETURN | PERF_SAMPLE_BRANCH_IND_CALL |	\
				 PERF_SAMPLE_BRANCH_IND_JUMP | PERF_SAMPLE_BRANCH_COND |	\
				 PERF_SAMPLE_BRANCH_CALL)

enum lbr_hardware {
	LBR_HW_INTEL_LEGACY = 1,
	LBR_HW_INTEL_ARCH = 2,
	LBR_HW_AMD_V2 = 3,
};

/* Which fields of struct perf_branch_entry the hardware fills in. The others are zero. */
#define LBR_HAS_MISPREDICT	(1U << 0)
#define LBR_HAS_CYCLES		(1U << 1)
#define LBR_HAS_TYPE		(1U << 2)
#define LBR_HAS_TSX		(1U << 3)
/* @from may be the instruction before the branch, when the CPU fused the two. */
#define LBR_HAS_FUSED_FROM	(1U << 4)

struct lbr_info {
	__u32 abi_version;
	__u32 hardware;		/* enum lbr_hardware */
	__u32 format;		/* Intel: IA32_PERF_CAPABILITIES[5:0] */
	__u32 depth;		/* branches that a record can hold on this machine */
	__u32 features;		/* LBR_HAS_* */
	__u32 filters;		/* the PERF_SAMPLE_BRANCH_* bits that work here */
};

enum lbr_scope {
	LBR_SCOPE_ATTACHED = 0,	/* the threads named by LBR_IOC_ATTACH */
	LBR_SCOPE_MACHINE = 1,	/* every thread; privileged */
};

/* Every trigger is privileged. */
enum lbr_trigger {
	LBR_TRIGGER_NONE = 0,
	/* An LBR_RECORD_FUNCTION each time a thread in scope reaches @symbol + @offset. */
	LBR_TRIGGER_FUNCTION = 1,
	/* An LBR_RECORD_RETURN each time @symbol returns a value in @ret_min..@ret_max. */
	LBR_TRIGGER_RETURN = 2,
	/* An oops or panic prints its branches in the kernel log. Needs LBR_SCOPE_MACHINE. */
	LBR_TRIGGER_OOPS = 3,
};

/* An LBR_RECORD_CRASH for each fatal, core-dumping signal. Not together with a trigger. */
#define LBR_START_CRASHES	(1U << 0)
/* Only @from and @to of each branch are wanted, which saves a third of the register reads. */
#define LBR_START_NO_INFO	(1U << 1)
/* The function returns an int: compare and report the low 32 bits, sign-extended. */
#define LBR_START_RET_INT	(1U << 2)
/* Use a kprobe even at offset 0, where ftrace is the default and loses fewer branches. */
#define LBR_START_KPROBE	(1U << 3)
/*
 * With LBR_TRIGGER_RETURN: a record holds the call's whole path, in LBR_SECTION_PATH, and no
 * branches of its own. @filter and @depth must be 0. Paths in progress and unread ones share
 * @buffer * LBR_PATH_BUFFER_UNIT bytes; a call that begins when those are used up counts as lost.
 * While such a session exists, every task pays for a hook at each kernel function.
 */
#define LBR_START_PATH		(1U << 4)
/*
 * With LBR_START_PATH: @symbol is a system call's entry point, or empty for every system call.
 * The path ends as the system call does, and the record says who made it.
 */
#define LBR_START_SYSCALL	(1U << 5)

struct lbr_config {
	__u32 scope;		/* enum lbr_scope */
	__u32 trigger;		/* enum lbr_trigger */
	__u32 flags;		/* LBR_START_* */
	__u32 filter;
	__u32 depth;		/* at most LBR_MAX_DEPTH; 0, or more than there is, means all */
	__u32 buffer;		/* trigger records per CPU, rounded up to 2^n; 0 for the default */
	__u64 offset;
	__s64 ret_min;
	__s64 ret_max;
	char symbol[LBR_MAX_SYMBOL];	/* "function" or "module:function" */
};

#define LBR_ATTACH_THREADS	(1U << 0)	/* all threads of the process, now and later */
#define LBR_ATTACH_CHILDREN	(1U << 1)	/* processes forked from now on, and all theirs */

/*
 * An unprivileged session loses a thread that executes a set-ID or unreadable
 * program, or becomes undumpable, unless it is of the process that started it.
 * A request that fails may have attached some of a process's threads.
 */
struct lbr_attach {
	__s32 tid;		/* 0 for the caller */
	/*
	 * An open /proc/TID/mem, which proves the right to trace it. May be -1
	 * for the caller's own process, and in a privileged session.
	 */
	__s32 mem_fd;
	__u32 flags;		/* LBR_ATTACH_* */
	__u32 reserved;
};

/* Asks for one LBR_RECORD_SNAPSHOT of an attached thread, running or not. */
struct lbr_snapshot {
	__u64 record;		/* address of a struct lbr_record, with room for the branches */
	__u32 size;		/* of that room; branches that do not fit are left out */
	__s32 tid;		/* 0 for the caller */
};

/* A session that stands in the way of another. */
struct lbr_holder {
	__s32 pid;		/* that started it; 0 for the module's "oops" parameter */
	__u32 scope;
	__u32 trigger;
	__u32 filter;		/* 0 if there is no holder */
	char comm[16];
};

struct lbr_status {
	__u64 lost;		/* records dropped so far: no room, or a trigger inside a trigger */
	__u32 threads;		/* attached and alive */
	__u32 revoked;		/* threads dropped because they may no longer be seen */
	__u32 missed;		/* new threads that could not be followed for want of memory */
	__u32 filter;		/* with the defaults filled in; 0 before LBR_IOC_START */
	struct lbr_holder holder;	/* of this file's last EBUSY */
	__s32 obstacle;		/* 0, or why the trigger cannot fire now: -ENOLINK */
	__u32 reserved;
};

enum lbr_record_type {
	LBR_RECORD_SNAPSHOT = 1,	/* @ip: where the thread is in user space, 0 if not known */
	LBR_RECORD_CRASH = 2,		/* @ip: where the signal struck; @value: the signal */
	LBR_RECORD_FAULT = 3,		/* the same, inside LBR_SECTION_FAULT only */
	LBR_RECORD_FUNCTION = 4,	/* @ip: the probed address */
	LBR_RECORD_RETURN = 5,		/* @ip: where it returns to; @value: what it returned */
};

/*
 * The branches of a record are always consecutive and end at its event: what
 * came before a gap is dropped. This says why they reach no further back.
 */
enum lbr_gap {
	LBR_GAP_NONE = 0,	/* the ring or the record is full */
	LBR_GAP_START = 1,	/* the thread, or its recording, began here */
	LBR_GAP_EXEC = 2,	/* the program began here */
	LBR_GAP_SWITCH = 3,	/* a context switch, across which this session keeps nothing */
	LBR_GAP_PERF = 4,	/* perf had the hardware; with no branches, it still has */
	LBR_GAP_DISPLACED = 5,	/* a session with another filter had it, or still has */
	LBR_GAP_VCPU = 6,	/* the thread ran a virtual machine */
	LBR_GAP_RESET = 7,	/* the hardware was stopped or cleared: sleep, a debug trap, perf */
	LBR_GAP_TRACER = 8,	/* a tracer or probe ran here */
	LBR_GAP_INTERRUPT = 9,	/* in a path only: an interrupt, whose functions are left out */
	LBR_GAP_LIMIT = 10,	/* in a path only: older steps made way for newer ones */
};

/* The filter hides where the capture began, so its branches may come first in spite of @skip. */
#define LBR_RECORD_UNTRIMMED	(1U << 0)
/* The thread was on a CPU when another one took this snapshot. */
#define LBR_RECORD_RUNNING	(1U << 1)

/*
 * read() returns whole records, oldest first. It fails with EMSGSIZE if the
 * first does not fit, and returns 0, as poll() gives POLLHUP, once all is read
 * and the last attached thread has gone. A crash can be read by the time wait()
 * reports it. Skip records and sections of unknown type.
 *
 * The header is followed by @nr struct perf_branch_entry, newest first, and then
 * by sections up to @size. Every size is a multiple of 8.
 */
struct lbr_record {
	__u32 size;		/* of everything, in bytes */
	__u16 type;		/* enum lbr_record_type */
	__u16 flags;		/* LBR_RECORD_UNTRIMMED, LBR_RECORD_RUNNING */
	__u8 nr;
	__u8 skip;		/* how many of the newest branches were spent on the capture */
	__u8 gap;		/* enum lbr_gap */
	__u8 reserved;
	__u32 filter;
	__s32 pid;
	__s32 tid;
	__u32 cpu;
	__u32 lost;		/* records dropped since the previous one from this source */
	__u64 time;		/* CLOCK_MONOTONIC, in nanoseconds */
	__u64 ip;
	__s64 value;
	char comm[16];		/* of the thread; ends in NUL, and is otherwise any bytes */
};

enum lbr_section_type {
	LBR_SECTION_SIGNAL = 1,	/* struct lbr_signal; in every crash and fault */
	/*
	 * A whole LBR_RECORD_FAULT follows the section's header: an earlier
	 * fault whose handler was still running at the crash, or had returned
	 * only to fault at the same place. The crash's mappings cover it too.
	 */
	LBR_SECTION_FAULT = 2,
	LBR_SECTION_STACK = 3,	/* struct lbr_stack */
	LBR_SECTION_MAP = 4,	/* struct lbr_map, one for each mapping */
	LBR_SECTION_REGS = 5,	/* struct lbr_regs */
	LBR_SECTION_CALL = 6,	/* struct lbr_call; in every record with a path */
	LBR_SECTION_PATH = 7,	/* struct lbr_steps */
	LBR_SECTION_STRINGS = 8,	/* struct lbr_strings */
};

struct lbr_section {
	__u32 type;
	__u32 size;		/* with this header */
};

/* Registers in the order of their DWARF numbers. */
enum lbr_reg {
	LBR_REG_AX, LBR_REG_DX, LBR_REG_CX, LBR_REG_BX, LBR_REG_SI, LBR_REG_DI, LBR_REG_BP,
	LBR_REG_SP, LBR_REG_R8, LBR_REG_R9, LBR_REG_R10, LBR_REG_R11, LBR_REG_R12, LBR_REG_R13,
	LBR_REG_R14, LBR_REG_R15, LBR_REG_IP, LBR_NR_REGS
};

/*
 * The user registers of a thread that is not on a CPU. Its snapshot has them if
 * there is room for a record, LBR_MAX_DEPTH branches and this section.
 */
struct lbr_regs {
	struct lbr_section section;
	__u64 regs[LBR_NR_REGS];
};

struct lbr_signal {
	struct lbr_section section;
	__s32 signo;
	__s32 code;		/* si_code */
	__u64 addr;		/* si_addr of a fault, otherwise 0 */
	__s32 sender;		/* si_pid of a signal that a process sent, otherwise 0 */
	__u32 uid;		/* the thread's real user ID */
	__u32 trap;		/* a fault's exception vector: 13 is #GP, 14 a page fault */
	__u32 error;		/* and its error code */
	__u64 regs[LBR_NR_REGS];
	char process[16];	/* the name of the main thread */
};

/* As much of the stack as was in memory, from the stack pointer or the next page up. */
struct lbr_stack {
	struct lbr_section section;
	__u64 start;
	__u8 data[];
};

#define LBR_MAP_READ		(1U << 0)
#define LBR_MAP_WRITE		(1U << 1)
#define LBR_MAP_EXEC		(1U << 2)
#define LBR_MAP_STACK		(1U << 3)	/* grows down */
#define LBR_MAP_MAIN		(1U << 4)	/* of the program's own file */

/*
 * A crash lists, in no order, the mappings that hold its instruction pointer,
 * stack, fault address and branches, then the code that words of its stack point
 * to. Any of the former that is in none of them was unmapped.
 */
struct lbr_map {
	struct lbr_section section;
	__u64 start;
	__u64 end;
	__u64 offset;		/* in the file, in bytes */
	__u64 inode;		/* with @major and @minor, as in /proc/PID/maps */
	__u32 major;
	__u32 minor;
	__u32 flags;		/* LBR_MAP_* */
	__u32 reserved;
	char path[];		/* as the reader sees it, a name such as "[vdso]", or empty */
};

#define LBR_CALL_SYSCALL	(1U << 0)
#define LBR_CALL_32BIT		(1U << 1)	/* @number and @args follow the i386 ABI */

/**
 * struct lbr_call - the call that a path is of
 * @section: its header
 * @function: the probed function's call to ftrace; 0 in a session on every system call
 * @detour: 0, or where the function's last return went instead of to &lbr_record.ip
 * @args: those of a system call, or the six argument registers of a function
 * @number: of a system call
 * @flags: LBR_CALL_*
 *
 * A system call's &lbr_record.ip is in user space. Unless memory was short, its record also has
 * the caller's LBR_SECTION_REGS, LBR_SECTION_STRINGS and LBR_SECTION_STACK; and unless another
 * thread was changing them, an LBR_SECTION_MAP for the code that those point to.
 */
struct lbr_call {
	struct lbr_section section;
	__u64 function;
	__u64 detour;
	__u64 args[LBR_MAX_ARGS];
	__s32 number;
	__u32 flags;
};

/**
 * struct lbr_strings - what a system call's arguments pointed to as it returned
 * @section: its header
 * @text: for each argument, the bytes up to a NUL; empty if it is no address of any in memory,
 *	or if the session's starter lacked CAP_SYS_PTRACE
 */
struct lbr_strings {
	struct lbr_section section;
	char text[LBR_MAX_ARGS][LBR_MAX_STRING];
};

enum lbr_step_type {
	LBR_STEP_BRANCH = 1,	/* a taken branch, of any kind but a direct call or jump */
	LBR_STEP_ENTRY = 2,	/* @to: a function's call to ftrace; @from: its return address */
	LBR_STEP_GAP = 3,	/* steps are missing; LBR_GAP_NONE means that the ring overflowed */
};

/**
 * struct lbr_step - one step of a path
 * @from: by @type
 * @to: by @type
 * @type: an &enum lbr_step_type
 * @gap: of a gap, an &enum lbr_gap
 */
struct lbr_step {
	__u64 from;
	__u64 to;
	__u32 type;
	__u32 gap;
};

/**
 * struct lbr_steps - a call's path
 * @section: its header, whose size gives the number of steps
 * @step: oldest first
 *
 * Between two steps the CPU took only direct calls and jumps, so the kernel's code gives every
 * instruction. The path runs on past the call's last return, up to the capture. It also holds
 * the ways into and out of each interrupt, on either side of an LBR_GAP_INTERRUPT.
 */
struct lbr_steps {
	struct lbr_section section;
	struct lbr_step step[];
};

/*
 * Errors, besides EFAULT and ENOMEM:
 *
 * EINVAL	unknown flag, or fields that do not go together
 * E2BIG	a field that this module does not know is set
 * ERANGE	@depth or @buffer is past its limit
 * EOPNOTSUPP	the hardware lacks the filter, or the kernel what the trigger needs
 * EACCES	the request needs privilege
 * EPERM	no proof of the right to trace the thread, or that right was lost
 * EBUSY	a session with another filter is in the way: see &lbr_status.holder
 * EADDRINUSE	Intel PT or BTS is in use, and excludes LBR on this CPU
 * EUSERS	LBR_MAX_SESSIONS or LBR_MAX_FOLLOWERS is reached
 * EALREADY	the session has been started before
 * ENOTCONN	the session has not been started
 * ESRCH	no such thread, or it is not attached
 * ENXIO	no such kernel function
 * ENOTUNIQ	from the library: several kernel functions have that name
 * EILSEQ	that place cannot be probed, or is not the start of an instruction
 * ESHUTDOWN	ftrace is switched off, or has failed
 * ENOLINK	the trigger needs kprobes, and they are switched off
 * EREMCHG	from the library: a live patch has replaced that function
 * EMSGSIZE	the buffer is too small for the record
 */
#define LBR_IOC_MAGIC		0xbd
#define LBR_IOC_INFO		_IOR(LBR_IOC_MAGIC, 0x40, struct lbr_info)
#define LBR_IOC_START		_IOW(LBR_IOC_MAGIC, 0x41, struct lbr_config)
#define LBR_IOC_ATTACH		_IOW(LBR_IOC_MAGIC, 0x42, struct lbr_attach)
#define LBR_IOC_SNAPSHOT	_IOW(LBR_IOC_MAGIC, 0x43, struct lbr_snapshot)
#define LBR_IOC_STATUS		_IOR(LBR_IOC_MAGIC, 0x44, struct lbr_status)

#endif
