/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ARMPMU_CPU_H
#define ARMPMU_CPU_H

#include <linux/irq_work.h>
#include <hwtell/kernel/armpmu.h>

#include "clock.h"
#include "plan.h"

/* PMUSERENR_EL0 */
#define ARMPMU_EL0_ALL		BIT(0)	/* EN: only KVM sets it, while a vCPU is loaded */
#define ARMPMU_EL0_CYCLES	BIT(2)	/* CR */
#define ARMPMU_EL0_EVENTS	BIT(3)	/* ER */

#define ARMPMU_ENABLE_CYCLES	BIT(31)	/* in PMCNTENSET_EL0 */

/* The events of a reader or a raw thread. Constant, and shared by all who chose the same. */
struct armpmu_set {
	u64 id;			/* never reused, and never zero */
	unsigned long counters;
	u32 type[ARMPMU_NR_SLOTS];
};

/*
 * A thread's view of the counters. Changed on the thread's CPU with interrupts masked.
 * While the thread is switched out, the page's offsets hold its counts.
 */
struct armpmu_reader {
	u64 key;		/* of its set on its last core type */
	struct hwtell_pmu_page *page;
	const struct armpmu_set *set;
	u16 nr_lanes;
	u16 access;		/* the bits of PMUSERENR_EL0 that it needs */
	u32 detour;		/* in every tag: keeps the quick reads from a swapped list */
};

/* What a raw thread finds in the cycle counter: see raw.c. */
enum { ARMPMU_RAW_CPU, ARMPMU_RAW_OWN, ARMPMU_RAW_SHUT };

#define ARMPMU_ASLEEP_POWER	BIT(0)
#define ARMPMU_ASLEEP_OFFLINE	BIT(1)

/* Changed by its own CPU with interrupts masked, or by anyone while it is offline. */
struct armpmu_cpu {
	u64 key;				/* of the set that the lanes count, or 0 */
	struct armpmu_reader *reader;		/* the current task's, or NULL */
	struct armpmu_reader *raw;		/* likewise, with no page */
	struct armpmu_shadow *shadow;		/* of that raw thread, or NULL */
	u32 access;				/* what they need in PMUSERENR_EL0 */
	u16 core_type;
	u8 raw_view;				/* valid with @raw */
	u8 asleep;				/* why the registers must be left alone */
	struct irq_work rewind;
	struct armpmu_window window[ARMPMU_NR_SLOTS];
	/* Who needs the counter even without a reader. perf may stop an event in an NMI. */
	atomic_t users[ARMPMU_NR_SLOTS];
	u8 wide;				/* event counters have 64 bits */
	bool has_wrapped;			/* an overflow interrupt has reached the module */
	bool counts_kernel;			/* @kernel_counter is counting kernel cycles */
	u8 kernel_counter;
	struct armpmu_clock clock;
};

DECLARE_PER_CPU_ALIGNED(struct armpmu_cpu, armpmu_cpus);

const char *armpmu_cpu_init(unsigned long (*task_needs)(void));
void armpmu_cpu_exit(void);

/* For this CPU, with interrupts masked. */
void armpmu_cpu_start(struct armpmu_cpu *cpu, unsigned int counter, u32 type);
void armpmu_cpu_stop(struct armpmu_cpu *cpu, unsigned int counter);
void armpmu_cpu_load(struct armpmu_cpu *cpu, const struct armpmu_set *set);
void armpmu_cpu_load_reader(struct armpmu_cpu *cpu, struct armpmu_reader *reader);
void armpmu_cpu_load_raw(struct armpmu_cpu *cpu, const struct armpmu_set *set, u32 reader_access);
void armpmu_cpu_show_own(struct armpmu_cpu *cpu, u64 cycles);
void armpmu_cpu_set_kernel_counter(struct armpmu_cpu *cpu, int counter);
void armpmu_cpu_forget(struct armpmu_cpu *cpu, unsigned int counter);
void armpmu_cpu_make_home(struct armpmu_cpu *cpu);
void armpmu_cpu_wrap_now(struct armpmu_cpu *cpu, unsigned int counter);
void armpmu_cpu_reduce_access(struct armpmu_cpu *cpu);
void armpmu_cpu_fall_asleep(struct armpmu_cpu *cpu, unsigned int reason);
void armpmu_cpu_wake_up(struct armpmu_cpu *cpu, unsigned int reason);

/*
 * For a few instructions that touch only this module's state. Unlike local_irq_save(), it
 * masks pseudo-NMIs too, and costs three instructions.
 */
static __always_inline unsigned long armpmu_mask_all(void)
{
	unsigned long daif = read_sysreg(daif);

	asm volatile("msr daifset, #3" ::: "memory");
	return daif;
}

static __always_inline void armpmu_unmask_all(unsigned long daif)
{
	asm volatile("msr daif, %0" :: "r" (daif) : "memory");
}

/*
 * Adds to what arm_pmuv3 has opened. While KVM has a vCPU loaded the register is the
 * guest's, and hooks.c calls this again on the way back to user space. That return is
 * also what makes the write take effect.
 */
static __always_inline void armpmu_open_access(u32 access)
{
	u64 now = read_sysreg(pmuserenr_el0);

	if (likely(!(now & ARMPMU_EL0_ALL)))
		write_sysreg(now | access, pmuserenr_el0);
}

/* In this order, so that the driver's NMI handler cannot close the access for good. */
static __always_inline void armpmu_add_access(struct armpmu_cpu *cpu, u32 access)
{
	WRITE_ONCE(cpu->access, cpu->access | access);
	armpmu_open_access(access);
}

/* Whatever the next task needs, perf or this module opens when it is switched in. */
static __always_inline void armpmu_close_access(struct armpmu_cpu *cpu)
{
	WRITE_ONCE(cpu->access, 0);
	write_sysreg(0, pmuserenr_el0);
}

static __always_inline u64 armpmu_cpu_cycles(const struct armpmu_cpu *cpu)
{
	const struct armpmu_window *window = &cpu->window[ARMPMU_CYCLES];

	return likely(window->mask) ? read_sysreg(pmccntr_el0) : window->offset;
}

/*
 * Sets the running cycle counter, while no reader is on it. The CPU's own counts lose nothing:
 * the clock goes by differences, and puts one back when a raw thread next wants it.
 */
static __always_inline void armpmu_cpu_write_cycles(struct armpmu_cpu *cpu, u64 cycles)
{
	u64 now = read_sysreg(pmccntr_el0);

	if (now == cycles)
		return;
	cpu->clock.cycles += cycles - now;
	write_sysreg(cycles, pmccntr_el0);
	/* After a write, a KVM host leaves user mode uncounted until the counter is enabled again. */
	write_sysreg(ARMPMU_ENABLE_CYCLES, pmcntenset_el0);
}

/*
 * Turns the reader's counts into offsets from this CPU's registers. The loop is unrolled
 * so that each lane is a constant.
 */
static __always_inline void armpmu_reader_resume(const struct armpmu_reader *reader)
{
	struct hwtell_pmu_page *page = reader->page;
	u64 tag = page->owner | reader->detour | (u16)(++page->seq);
	unsigned int lane, nr = reader->nr_lanes;

	if (reader->access & ARMPMU_EL0_CYCLES) {
		page->cycles.offset -= read_sysreg(pmccntr_el0);
		page->cycles.tag = tag;
	}
#pragma GCC unroll 8
	for (lane = 0; lane < ARMPMU_NR_COUNTERS; lane++) {
		if (lane == nr)
			break;
		page->counter[lane].offset -= (s32)armpmu_read_register(lane);
		page->counter[lane].tag = tag;
	}
}

/* And back. */
static __always_inline void armpmu_reader_pause(const struct armpmu_reader *reader)
{
	struct hwtell_pmu_page *page = reader->page;
	unsigned int lane, nr = reader->nr_lanes;

	if (reader->access & ARMPMU_EL0_CYCLES)
		page->cycles.offset += read_sysreg(pmccntr_el0);
#pragma GCC unroll 8
	for (lane = 0; lane < ARMPMU_NR_COUNTERS; lane++) {
		if (lane == nr)
			break;
		page->counter[lane].offset += (s32)armpmu_read_register(lane);
	}
}

#endif
