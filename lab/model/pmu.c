// SPDX-License-Identifier: GPL-2.0
/*
 * Performance counters, which perf needs before it will use the ring. Every event counts
 * instructions. They are brought up to date only when they are accessed or due to overflow.
 */
#include "model.h"

#define SELECT_MODE(mode)	BIT((mode) == KERNEL ? 17 : 16)
#define SELECT_INTERRUPT	BIT(20)
#define SELECT_ENABLE		BIT(22)
#define FIXED_MODE(mode)	BIT((mode) == KERNEL ? 0 : 1)
#define FIXED_INTERRUPT		BIT(3)
#define FIXED_FIELD_BITS	4
#define GLOBAL_FIRST_FIXED	32
#define RDPMC_FIXED		BIT(30)
#define RDPMC_SIZE		2

static u64 global_bit(int i)
{
	return BIT(i < FIRST_FIXED ? i : GLOBAL_FIRST_FIXED + i - FIRST_FIXED);
}

static u64 fixed_field(const struct cpu *cpu, int i)
{
	return cpu->fixed_control >> FIXED_FIELD_BITS * (i - FIRST_FIXED);
}

static bool counts(const struct cpu *cpu, int i, enum mode mode)
{
	if (!(cpu->global_control & global_bit(i)))
		return false;
	if (i >= FIRST_FIXED)
		return fixed_field(cpu, i) & FIXED_MODE(mode);
	return cpu->event_select[i] & SELECT_ENABLE && cpu->event_select[i] & SELECT_MODE(mode);
}

static bool interrupts(const struct cpu *cpu, int i)
{
	if (i >= FIRST_FIXED)
		return fixed_field(cpu, i) & FIXED_INTERRUPT;
	return cpu->event_select[i] & SELECT_INTERRUPT;
}

static void advance(struct cpu *cpu, int i, u64 instructions)
{
	cpu->counter[i] += instructions;
	if (cpu->counter[i] <= COUNTER_MASK)
		return;
	cpu->counter[i] &= COUNTER_MASK;
	cpu->global_status |= global_bit(i);
	cpu->pmi_pending |= interrupts(cpu, i);
}

/* How long @mode may run before the counters need another look. */
static u64 headroom(const struct cpu *cpu, enum mode mode)
{
	u64 least = COUNTER_MASK;

	for (int i = 0; i < ALL_COUNTERS; i++) {
		u64 left = COUNTER_MASK + 1 - cpu->counter[i];

		/* A counter of both modes gives each a half, so that their sum cannot pass it. */
		if (counts(cpu, i, mode))
			least = MIN(least, counts(cpu, i, !mode) ? (left + 1) / 2 : left);
	}
	return least;
}

/* To be called before a counter is read, and before and after any PMU register changes. */
void pmu_sync(struct cpu *cpu)
{
	for (int mode = 0; mode < MODES; mode++) {
		u64 now = cpu_retired_in(cpu, mode);

		for (int i = 0; i < ALL_COUNTERS; i++)
			if (counts(cpu, i, mode))
				advance(cpu, i, now - cpu->counted[mode]);
		cpu->counted[mode] = now;
	}
	for (int mode = 0; mode < MODES; mode++)
		cpu->overflow_at[mode] = cpu->counted[mode] + headroom(cpu, mode);
	cpu_set_alarm(cpu);
}

/* Only between blocks, where QEMU lets an interrupt be raised. */
void pmu_service(struct cpu *cpu)
{
	pmu_sync(cpu);
	if (!cpu->pmi_pending)
		return;
	cpu->pmi_pending = false;
	ring_on_pmi(cpu);
	cpu_send_nmi(cpu);
	cpu_set_alarm(cpu);
}

/* QEMU raises #UD for RDPMC, so the model executes it and resumes after it. */
void pmu_rdpmc(unsigned int index, void *page_offset)
{
	struct cpu *cpu = cpu_of(index);
	u32 which = cpu_read(cpu, RCX);
	u64 value;

	pmu_sync(cpu);
	if (which & RDPMC_FIXED)
		value = cpu->counter[FIRST_FIXED + (which & ~RDPMC_FIXED) % FIXED_COUNTERS];
	else
		value = cpu->counter[which % AMD_COUNTERS];
	cpu_write(cpu, RAX, (u32)value);
	cpu_write(cpu, RDX, value >> 32);
	qemu_plugin_set_pc(cpu_instruction_address(cpu, GPOINTER_TO_SIZE(page_offset)) + RDPMC_SIZE);
}
