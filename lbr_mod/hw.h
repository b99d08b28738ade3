/* SPDX-License-Identifier: GPL-2.0 */
/* The branch registers of this CPU. Interrupts must be off for all that touches them. */
#ifndef LBR_HW_H
#define LBR_HW_H

#include <asm/msr.h>

#include "history.h"

/* Set at load. A register that this hardware lacks is 0. */
struct lbr_hw {
	u32 control;		/* the register with the enable bit */
	u32 enable;		/* that bit */
	u32 select;		/* without it, the filter is in @control */
	u32 call_stack;		/* the filter's bit for perf's call-stack mode */
	u32 tos;		/* without it, slot 0 is always the newest */
	u32 from, to, info;	/* of slot 0 */
	u32 slots;
	bool freezes;		/* a PMI can freeze the ring */
	struct lbr_info about;
	struct lbr_format format;
};

extern struct lbr_hw lbr_hw;

/* Not rdmsrq() and wrmsrq(): on a paravirt kernel those are calls, and calls are branches. */
static __always_inline u64 lbr_rdmsr(u32 msr)
{
	return __rdmsr(msr);
}

/* The same without joining the halves, which saves three instructions for each branch. */
static __always_inline struct lbr_halves lbr_rdmsr_halves(u32 msr)
{
	struct lbr_halves value;

	asm volatile("1: rdmsr\n2:\n" _ASM_EXTABLE_TYPE(1b, 2b, EX_TYPE_RDMSR)
		     : "=a"(value.low), "=d"(value.high) : "c"(msr));
	return value;
}

static __always_inline void lbr_wrmsr(u32 msr, u64 value)
{
	native_wrmsr(msr, (u32)value, (u32)(value >> 32));
}

/* Stops the ring without taking a branch, and returns what lbr_hw_thaw() needs. */
static __always_inline u64 lbr_hw_freeze(void)
{
	u64 control = lbr_rdmsr(lbr_hw.control);

	lbr_wrmsr(lbr_hw.control, control & ~(u64)lbr_hw.enable);
	return control;
}

static __always_inline void lbr_hw_thaw(u64 control)
{
	lbr_wrmsr(lbr_hw.control, control);
}

/*
 * Whether a ring with this @control is recording for us, with @select. perf sets
 * FREEZE_LBRS_ON_PMI, which we never do, or else the call-stack bit of the filter.
 * Some AMD CPUs have neither, and there only perf.c's hook tells us that perf came.
 */
static __always_inline bool lbr_hw_is_ours(u64 control, u32 select)
{
	u64 debug = lbr_hw.tos ? control : lbr_rdmsr(MSR_IA32_DEBUGCTLMSR);

	if (!(control & lbr_hw.enable) || debug & DEBUGCTLMSR_FREEZE_LBRS_ON_PMI)
		return false;
	return (lbr_hw.select ? lbr_rdmsr(lbr_hw.select) : control & ~(u64)lbr_hw.enable) == select;
}

/*
 * Whether a ring that is in use may be perf's. If not, it is ours from earlier: KVM has put
 * back an old DEBUGCTL, or our hypervisor has zeroed the filter under us.
 */
static __always_inline bool lbr_hw_is_perfs(u64 control)
{
	u64 debug = lbr_hw.tos ? control : lbr_rdmsr(MSR_IA32_DEBUGCTLMSR);

	/* Where a PMI cannot freeze the ring, perf leaves no sign. */
	if (debug & DEBUGCTLMSR_FREEZE_LBRS_ON_PMI || !lbr_hw.freezes)
		return true;
	return (lbr_hw.select ? lbr_rdmsr(lbr_hw.select) : control) & lbr_hw.call_stack;
}

/* Before Skylake a PMI clears the enable bit, and perf's handler soon sets it again. */
static __always_inline bool lbr_hw_in_use(u64 control)
{
	return control & (lbr_hw.enable | (lbr_hw.tos ? DEBUGCTLMSR_FREEZE_LBRS_ON_PMI : 0));
}

/* Whether the ring must be left alone. */
static __always_inline bool lbr_hw_is_taken(u64 control)
{
	return lbr_hw_in_use(control) && lbr_hw_is_perfs(control);
}

/*
 * One slot, FROM 0 and this TO, marks where our recording began: far cheaper
 * than clearing the ring. perf takes it for empty, but we can tell the two apart.
 */
#define LBR_MARKER_TO	1

/* Puts the marker in place of a stopped ring's newest entry, and returns that slot. */
static __always_inline u32 lbr_hw_mark(void)
{
	u32 slot = lbr_hw.tos ? lbr_rdmsr(lbr_hw.tos) & (lbr_hw.slots - 1) : 0;

	lbr_wrmsr(lbr_hw.from + slot, 0);
	lbr_wrmsr(lbr_hw.to + slot, LBR_MARKER_TO);
	return slot;
}

static inline u32 lbr_hw_select(u32 filter)
{
	return lbr_filter_encode(filter, lbr_hw.about.hardware);
}

/* Whether every branch that kernel code takes is recorded under @filter. */
static inline bool lbr_hw_sees_all(u32 filter)
{
	return filter & PERF_SAMPLE_BRANCH_ANY && filter & PERF_SAMPLE_BRANCH_KERNEL;
}

/* Whether a trap in the kernel is. */
static inline bool lbr_hw_sees_traps(u32 filter)
{
	return filter & PERF_SAMPLE_BRANCH_KERNEL &&
	       filter & (PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_ANY_CALL |
			 PERF_SAMPLE_BRANCH_ANY_RETURN);
}

const char *lbr_hw_detect(void);
const char *lbr_hw_selfcheck(void);

u64 lbr_hw_prepare(u64 control, u32 select, u32 *top);
void lbr_hw_hand_back(u32 top);
void lbr_hw_wipe(void);
struct lbr_reading lbr_hw_read(struct lbr_branch *branch, union lbr_mode mode);

#endif
