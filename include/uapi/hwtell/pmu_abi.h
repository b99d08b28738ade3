/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR MIT) */
/*
 * The ABI of /dev/armpmu. Programs normally use <hwtell/pmu.h> instead.
 *
 * Reserved fields and unknown flags must be zero, and are refused otherwise.
 */
#ifndef _UAPI_HWTELL_PMU_ABI_H
#define _UAPI_HWTELL_PMU_ABI_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define HWTELL_PMU_DEVICE		"/dev/armpmu"
#define HWTELL_PMU_MAX_EVENTS		8
#define HWTELL_PMU_MAX_CORE_TYPES	4
#define HWTELL_PMU_MAX_CPUS		4096
#define HWTELL_PMU_MAX_HOLDERS		65536

/* Two events that the architecture numbers. */
#define HWTELL_PMU_INST_RETIRED		0x08
#define HWTELL_PMU_CPU_CYCLES		0x11

/* Where an event counts: one or both. */
#define HWTELL_PMU_USER			0x1
#define HWTELL_PMU_KERNEL		0x2

struct hwtell_pmu_event {
	__u16 number;
	__u16 modes;
	__u32 reserved;
};

/* Keep one total across core types, instead of one for each. */
#define HWTELL_PMU_ALL_CORES		0x1

/**
 * struct hwtell_pmu_request - start a reader for the calling thread
 * @owner: what tells this thread from the others that share its memory, normally
 *	TPIDR_EL0: even, not zero, and below 2^48
 * @flags: HWTELL_PMU_ALL_CORES, or 0
 * @nr_events: 1 to HWTELL_PMU_MAX_EVENTS
 * @fit: set with ENOSPC: how many events there is room for
 * @unsupported: set with EOPNOTSUPP: the index of an event that the CPU lacks
 * @swapped: 0, or n if the caller has exchanged its event n - 1 with its last, to put cycles last
 * @reserved: zero
 * @events: what to count
 */
struct hwtell_pmu_request {
	__u64 owner;
	__u32 flags;
	__u32 nr_events;
	__u32 fit;
	__u32 unsupported;
	__u32 swapped;
	__u32 reserved[9];
	struct hwtell_pmu_event events[HWTELL_PMU_MAX_EVENTS];
};

/* Answer the thread's accesses to the PMU's controls, from registers of its own. */
#define HWTELL_PMU_RAW_CONTROLS		0x1
/* That too, and each thread of the process reads its own count instead of the CPU's. */
#define HWTELL_PMU_RAW_THREAD		0x2

/**
 * struct hwtell_pmu_raw_request - open PMCCNTR_EL0 to this thread and its descendants
 * @modes: HWTELL_PMU_USER, with or without HWTELL_PMU_KERNEL
 * @flags: HWTELL_PMU_RAW_CONTROLS, HWTELL_PMU_RAW_THREAD, or 0
 * @reserved: zero
 */
struct hwtell_pmu_raw_request {
	__u32 modes;
	__u32 flags;
	__u32 reserved[6];
};

/**
 * struct hwtell_pmu_core_type - one kind of CPU
 * @name: the stock PMU's directory in /sys/bus/event_source/devices
 * @version: ID_AA64DFR0_EL1.PMUVer
 * @nr_counters: event counters, not counting the cycle counter
 * @counter_bits: their width, 32 or 64
 * @reserved: zero
 */
struct hwtell_pmu_core_type {
	char name[48];
	__u32 version;
	__u32 nr_counters;
	__u32 counter_bits;
	__u32 reserved;
};

/**
 * struct hwtell_pmu_info - the machine's counters, and who has them
 * @nr_core_types: valid entries of @core_types
 * @borrowed: event counters that the module holds now
 * @cycles_borrowed: 1 if it holds the cycle counter
 * @fit: events that a new reader could count on event counters
 * @nr_threads: readers and raw threads
 * @reserved: zero
 * @core_types: in the order of their first CPU
 */
struct hwtell_pmu_info {
	__u32 nr_core_types;
	__u32 borrowed;
	__u32 cycles_borrowed;
	__u32 fit;
	__u32 nr_threads;
	__u32 reserved[11];
	struct hwtell_pmu_core_type core_types[HWTELL_PMU_MAX_CORE_TYPES];
};

/**
 * struct hwtell_pmu_cpus - the CPUs of one core type
 * @core_type: set by the caller: an index of hwtell_pmu_info.core_types
 * @capacity: the scheduler's measure of their speed, 1024 for the fastest in the machine
 * @mask: CPU n is bit n % 64 of mask[n / 64]
 */
struct hwtell_pmu_cpus {
	__u32 core_type;
	__u32 capacity;
	__u64 mask[HWTELL_PMU_MAX_CPUS / 64];
};

/* What an event is found by. */
#define HWTELL_PMU_BY_NAME		0	/* as in the stock PMU's events directory */
#define HWTELL_PMU_BY_INDEX		1	/* key: from 0, until ENOENT */
#define HWTELL_PMU_BY_HARDWARE		2	/* key: a config of PERF_TYPE_HARDWARE */
#define HWTELL_PMU_BY_CACHE		3	/* key: a config of PERF_TYPE_HW_CACHE */

/**
 * struct hwtell_pmu_name - find an event's number
 * @name: set by the caller for HWTELL_PMU_BY_NAME, and filled in for HWTELL_PMU_BY_INDEX
 * @by: set by the caller
 * @key: likewise
 * @number: the event. For perf's events, the stock driver's choice on the caller's core type
 * @core_types: bit n is set if core type n has this event under that number
 * @other_types: and if it has not
 */
struct hwtell_pmu_name {
	char name[48];
	__u32 by;
	__u32 key;
	__u32 number;
	__u16 core_types;
	__u16 other_types;
};

#define HWTELL_PMU_HOLDS_HANDLE		0
#define HWTELL_PMU_HOLDS_RAW		1
#define HWTELL_PMU_HOLDS_PERF		2	/* an event of the armpmu PMU */

/**
 * struct hwtell_pmu_holder - one reader, raw grant or perf event
 * @pid: the process that opened it, or 0 if that is outside the caller's PID namespace
 * @kind: HWTELL_PMU_HOLDS_HANDLE, HWTELL_PMU_HOLDS_RAW or HWTELL_PMU_HOLDS_PERF
 * @counters: bit n for event counter n, and bit HWTELL_PMU_MAX_EVENTS for the cycle counter
 * @exited: 1 if that process is gone, and its descendants hold the counters
 */
struct hwtell_pmu_holder {
	__s32 pid;
	__u32 kind;
	__u32 counters;
	__u32 exited;
};

/**
 * struct hwtell_pmu_holders - list who holds counters
 * @list: set by the caller: the address of an array of struct hwtell_pmu_holder
 * @room: likewise: its length, at most HWTELL_PMU_MAX_HOLDERS
 * @nr: how many holders there are, which may be more than were stored
 */
struct hwtell_pmu_holders {
	__u64 list;
	__u32 room;
	__u32 nr;
};

/*
 * A tag, and the page's owner field:
 *
 *	 63                      17    16   15        0
 *	+--------------------------+------+------------+
 *	| request.owner >> 1       | AWAY | seq, or 0  |
 *	+--------------------------+------+------------+
 *
 * AWAY is set while the thread runs on another core type than its home.
 */
#define HWTELL_PMU_OWNER_SHIFT		16
#define HWTELL_PMU_OWNER_AWAY		0x10000ULL

/**
 * struct hwtell_pmu_slot - a window on one running counter
 * @offset: add the register to this to get the thread's count
 * @tag: zero if the slot is not in use; changes whenever any offset does
 */
struct hwtell_pmu_slot {
	__u64 offset;
	__u64 tag;
};

/**
 * struct hwtell_pmu_page - what mmap() of a reader gives
 * @counter: event n is counter[n].offset + (__s32)PMEVCNTR<n>_EL0, for n < @nr_counters
 * @cycles: if @nr_events > @nr_counters, the last event is cycles.offset + PMCCNTR_EL0
 * @seq: grows whenever anything here changes
 * @owner: zero once the reader has ended
 * @refreshes: steps of @seq that were not context switches
 * @moves: changes of core type
 * @nr_events: as requested
 * @nr_counters: events that are on event counters
 * @flags: as requested
 * @core_type: where the thread runs now
 * @home_type: where it ran when the page was mapped
 * @usable_types: bit n is set if core type n has all the events
 * @swapped: as requested. Unless it is zero, no tag names the owner, and a read must
 *	exchange the two counts back
 * @reserved: zero
 * @parked: without HWTELL_PMU_ALL_CORES, the slots count on @core_type alone, and the
 *	totals of the other core types wait here
 *
 * Only the thread that started the reader may touch the registers, and only after it has
 * found itself in a tag or in @owner. A forked child sees a page of zeroes. The kernel
 * writes on the thread's own CPU, between two of its instructions, so a read needs no
 * barrier: it is good if the tag, or @seq, is the same before and after.
 */
struct hwtell_pmu_page {
	struct hwtell_pmu_slot counter[HWTELL_PMU_MAX_EVENTS];
	struct hwtell_pmu_slot cycles;
	__u64 seq;
	__u64 owner;
	__u64 refreshes;
	__u64 moves;
	__u32 nr_events;
	__u32 nr_counters;
	__u32 flags;
	__u32 core_type;
	__u32 home_type;
	__u32 usable_types;
	__u32 swapped;
	__u32 reserved[13];
	__u64 parked[HWTELL_PMU_MAX_CORE_TYPES][HWTELL_PMU_MAX_EVENTS];
};

#define HWTELL_PMU_IOC_MAGIC		0xBF
#define HWTELL_PMU_GET_INFO		_IOR(HWTELL_PMU_IOC_MAGIC, 0x40, struct hwtell_pmu_info)
#define HWTELL_PMU_START		_IOWR(HWTELL_PMU_IOC_MAGIC, 0x41, struct hwtell_pmu_request)
#define HWTELL_PMU_START_RAW \
	_IOW(HWTELL_PMU_IOC_MAGIC, 0x42, struct hwtell_pmu_raw_request)

/*
 * Returns 0, or 1 in a KVM guest. There it also restarts the counters of a caller that has
 * access to them. A KVM host of Linux 5.17 to 6.3 then makes user-mode reads raise SIGILL, as
 * it can at any other time, and the guest's kernel sees no sign of that.
 */
#define HWTELL_PMU_RESTART_IF_KVM	_IO(HWTELL_PMU_IOC_MAGIC, 0x43)
#define HWTELL_PMU_GET_CPUS		_IOWR(HWTELL_PMU_IOC_MAGIC, 0x44, struct hwtell_pmu_cpus)
#define HWTELL_PMU_FIND_EVENT		_IOWR(HWTELL_PMU_IOC_MAGIC, 0x45, struct hwtell_pmu_name)
#define HWTELL_PMU_GET_HOLDERS		_IOWR(HWTELL_PMU_IOC_MAGIC, 0x46, struct hwtell_pmu_holders)

#endif
