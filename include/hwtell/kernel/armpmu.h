/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Per-CPU counts for other kernel modules, from armpmu_mod.
 *
 *	err = armpmu_counter_get(&counter, HWTELL_PMU_INST_RETIRED, HWTELL_PMU_KERNEL);
 *	...
 *	preempt_disable();
 *	before = armpmu_counter_read(&counter);
 *	work();
 *	spent = armpmu_counter_read(&counter) - before;
 *	preempt_enable();
 *	...
 *	armpmu_counter_put(&counter);
 */
#ifndef HWTELL_KERNEL_ARMPMU_H
#define HWTELL_KERNEL_ARMPMU_H

#include <linux/percpu.h>
#include <asm/sysreg.h>
#include <hwtell/pmu_abi.h>

/**
 * struct armpmu_window - one counter of one CPU, widened to 64 bits
 * @offset: the count is offset + (s32)(register & mask)
 * @mask: all ones while the counter runs, zero while the register means nothing
 * @type: what it counts
 *
 * Written by its own CPU, with interrupts and NMIs masked.
 */
struct armpmu_window {
	u64 offset;
	u32 mask;
	u32 type;
};

struct armpmu_counter {
	struct armpmu_window __percpu *window;
	unsigned int index;
};

/* The counter's number is part of the instruction, so each has its own case. */
#define ARMPMU_WITH_COUNTER(index, op) do {	\
	switch (index) {			\
	case 0:					\
		op(0);				\
		break;				\
	case 1:					\
		op(1);				\
		break;				\
	case 2:					\
		op(2);				\
		break;				\
	case 3:					\
		op(3);				\
		break;				\
	case 4:					\
		op(4);				\
		break;				\
	case 5:					\
		op(5);				\
		break;				\
	case 6:					\
		op(6);				\
		break;				\
	case 7:					\
		op(7);				\
		break;				\
	}					\
} while (0)

#define ARMPMU_READ_COUNT(n)	(value = read_sysreg(pmevcntr##n##_el0))

static __always_inline u32 armpmu_read_register(unsigned int index)
{
	u32 value = 0;

	ARMPMU_WITH_COUNTER(index, ARMPMU_READ_COUNT);
	return value;
}

/* For callers that have interrupts masked, so that the window cannot move. */
static __always_inline u64 armpmu_window_count(const struct armpmu_window *window,
					       unsigned int index)
{
	return window->offset + (s32)(armpmu_read_register(index) & window->mask);
}

/**
 * armpmu_counter_read() - this CPU's count, which never goes backwards
 * @counter: from armpmu_counter_get()
 *
 * Context: any in which the caller cannot change CPU, NMI included. Takes no lock.
 * Return: a count whose start is arbitrary. Subtract two from the same CPU.
 */
static __always_inline u64 armpmu_counter_read(const struct armpmu_counter *counter)
{
	const struct armpmu_window *window = this_cpu_ptr(counter->window);
	u64 offset;
	s32 value;

	do {
		offset = READ_ONCE(window->offset);
		value = armpmu_read_register(counter->index) & READ_ONCE(window->mask);
	} while (unlikely(READ_ONCE(window->offset) != offset));
	return offset + value;
}

/**
 * armpmu_counter_get() - start counting an event on every CPU
 * @counter: filled in
 * @number: the event
 * @modes: HWTELL_PMU_USER, HWTELL_PMU_KERNEL or both
 *
 * Context: may sleep, and takes the CPU hotplug lock.
 * Return: 0, -EINVAL, -EOPNOTSUPP if a core type lacks the event, -ENOSPC, -EBUSY or -ENOMEM.
 */
int armpmu_counter_get(struct armpmu_counter *counter, u16 number, unsigned int modes);

/* Gives the counter back, in such a context. No read may be under way, or follow. */
void armpmu_counter_put(struct armpmu_counter *counter);

#endif
