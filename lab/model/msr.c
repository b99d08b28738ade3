// SPDX-License-Identifier: GPL-2.0
/* RDMSR and WRMSR: which registers each kind of hardware has, and what a write may put in them. */
#include "model.h"

enum {
	MSR_PMC0		= 0xc1,
	MSR_PERFEVTSEL0		= 0x186,
	MSR_LBR_SELECT		= 0x1c8,
	MSR_LBR_TOS		= 0x1c9,
	MSR_DEBUGCTL		= 0x1d9,
	MSR_FIXED_CTR0		= 0x309,
	MSR_PERF_CAPABILITIES	= 0x345,
	MSR_FIXED_CTR_CTRL	= 0x38d,
	MSR_GLOBAL_STATUS	= 0x38e,
	MSR_GLOBAL_CTRL		= 0x38f,
	MSR_GLOBAL_STATUS_RESET	= 0x390,
	MSR_LBR_FROM		= 0x680,
	MSR_LBR_TO		= 0x6c0,
	MSR_X2APIC		= 0x800,
	MSR_LBR_INFO		= 0xdc0,
	MSR_ARCH_LBR_INFO	= 0x1200,
	MSR_ARCH_LBR_CTL	= 0x14ce,
	MSR_ARCH_LBR_DEPTH	= 0x14cf,
	MSR_ARCH_LBR_FROM	= 0x1500,
	MSR_ARCH_LBR_TO		= 0x1600,
};

#define MSR_AMD_LBR_SELECT	0xc000010e
#define MSR_AMD_DBG_EXTN_CFG	0xc000010f
#define MSR_AMD_GLOBAL_STATUS	0xc0000300
#define MSR_AMD_GLOBAL_CTRL	0xc0000301
#define MSR_AMD_GLOBAL_CLEAR	0xc0000302
#define MSR_AMD_PERF_CTL0	0xc0010200	/* alternating with the counters */
#define MSR_AMD_LBR_FROM	0xc0010300	/* alternating with TO */

#define SELECT_FILTERS		0x1ff
#define SELECT_WITH_CALL_STACK	0x3ff
#define ARCH_CTL_BITS		0x7f000f

enum role {
	UNKNOWN,
	/* The ring's registers */
	RING_CONTROL, RING_DEPTH, RING_FROM, RING_TO, RING_DATA,
	/* The PMU's */
	PMU_CONTROL, PMU_COUNTER, PMU_COUNTER_32, PMU_STATUS_CLEAR, READ_ONLY, CAPABILITIES,
};

struct msr {
	enum role role;
	u64 *value;
	u64 reserved;	/* setting one of these bits raises #GP */
};

static struct msr msr_at(enum role role, u64 *value)
{
	return (struct msr){ role, value, 0 };
}

static struct msr find_legacy_lbr(struct cpu *cpu, u32 n)
{
	bool has_info = options.format == FORMAT_INFO || options.format == FORMAT_INFO_NO_TSX;
	u64 select = options.format == FORMAT_FLAGS ? SELECT_FILTERS : SELECT_WITH_CALL_STACK;

	if (n == MSR_LBR_SELECT)
		return (struct msr){ RING_CONTROL, &cpu->select, ~select };
	if (n == MSR_LBR_TOS)
		return (struct msr){ RING_DATA, &cpu->tos, ~(cpu->depth - 1) };
	if (IN_RANGE(n, MSR_LBR_FROM, cpu->depth))
		return msr_at(RING_FROM, &cpu->ring[n - MSR_LBR_FROM].from);
	if (IN_RANGE(n, MSR_LBR_TO, cpu->depth))
		return msr_at(RING_TO, &cpu->ring[n - MSR_LBR_TO].to);
	if (IN_RANGE(n, MSR_LBR_INFO, cpu->depth) && has_info)
		return msr_at(RING_DATA, &cpu->ring[n - MSR_LBR_INFO].info);
	return msr_at(UNKNOWN, NULL);
}

static struct msr find_arch_lbr(struct cpu *cpu, u32 n)
{
	if (n == MSR_ARCH_LBR_CTL)
		return (struct msr){ RING_CONTROL, &cpu->control, ~(u64)ARCH_CTL_BITS };
	if (n == MSR_ARCH_LBR_DEPTH)
		return msr_at(RING_DEPTH, &cpu->depth);
	if (IN_RANGE(n, MSR_ARCH_LBR_FROM, cpu->depth))
		return msr_at(RING_FROM, &ring_entry(cpu, n - MSR_ARCH_LBR_FROM)->from);
	if (IN_RANGE(n, MSR_ARCH_LBR_TO, cpu->depth))
		return msr_at(RING_TO, &ring_entry(cpu, n - MSR_ARCH_LBR_TO)->to);
	if (IN_RANGE(n, MSR_ARCH_LBR_INFO, cpu->depth))
		return msr_at(RING_DATA, &ring_entry(cpu, n - MSR_ARCH_LBR_INFO)->info);
	return msr_at(UNKNOWN, NULL);
}

static struct msr find_amd_lbr(struct cpu *cpu, u32 n)
{
	if (n == MSR_AMD_LBR_SELECT && !options.brs)
		return (struct msr){ RING_CONTROL, &cpu->select, ~(u64)SELECT_FILTERS };
	if (n == MSR_AMD_DBG_EXTN_CFG)
		return msr_at(RING_CONTROL, &cpu->control);
	if (IN_RANGE(n, MSR_AMD_LBR_FROM, 2 * cpu->depth)) {
		struct record *record = ring_entry(cpu, (n - MSR_AMD_LBR_FROM) / 2);

		return msr_at(RING_DATA, n & 1 ? &record->to : &record->from);
	}
	return msr_at(UNKNOWN, NULL);
}

static struct msr find_intel_pmu(struct cpu *cpu, u32 n)
{
	if (IN_RANGE(n, MSR_PERFEVTSEL0, INTEL_COUNTERS))
		return msr_at(PMU_CONTROL, &cpu->event_select[n - MSR_PERFEVTSEL0]);
	if (IN_RANGE(n, MSR_PMC0, INTEL_COUNTERS))
		return msr_at(PMU_COUNTER_32, &cpu->counter[n - MSR_PMC0]);
	if (IN_RANGE(n, MSR_FIXED_CTR0, FIXED_COUNTERS))
		return msr_at(PMU_COUNTER, &cpu->counter[FIRST_FIXED + n - MSR_FIXED_CTR0]);
	switch (n) {
	case MSR_PERF_CAPABILITIES:
		return msr_at(CAPABILITIES, NULL);
	case MSR_FIXED_CTR_CTRL:
		return msr_at(PMU_CONTROL, &cpu->fixed_control);
	case MSR_GLOBAL_CTRL:
		return msr_at(PMU_CONTROL, &cpu->global_control);
	case MSR_GLOBAL_STATUS:
		return msr_at(READ_ONLY, &cpu->global_status);
	case MSR_GLOBAL_STATUS_RESET:
		return msr_at(PMU_STATUS_CLEAR, &cpu->global_status);
	default:
		return msr_at(UNKNOWN, NULL);
	}
}

static struct msr find_amd_pmu(struct cpu *cpu, u32 n)
{
	u32 i = (n - MSR_AMD_PERF_CTL0) / 2;

	if (i < AMD_COUNTERS)
		return n & 1 ? msr_at(PMU_COUNTER, &cpu->counter[i]) :
			       msr_at(PMU_CONTROL, &cpu->event_select[i]);
	switch (n) {
	case MSR_AMD_GLOBAL_CTRL:
		return msr_at(PMU_CONTROL, &cpu->global_control);
	case MSR_AMD_GLOBAL_STATUS:
		return msr_at(READ_ONLY, &cpu->global_status);
	case MSR_AMD_GLOBAL_CLEAR:
		return msr_at(PMU_STATUS_CLEAR, &cpu->global_status);
	default:
		return msr_at(UNKNOWN, NULL);
	}
}

static struct msr find(struct cpu *cpu, u32 n)
{
	static struct msr (*const find_lbr[])(struct cpu *, u32) = {
		[LEGACY] = find_legacy_lbr, [ARCH] = find_arch_lbr, [AMD] = find_amd_lbr,
	};
	struct msr msr = find_lbr[options.family](cpu, n);

	if (msr.role)
		return has_fault(cpu, FAULT_ABSENT) ? msr_at(UNKNOWN, NULL) : msr;
	if (n == MSR_DEBUGCTL)
		return (struct msr){ RING_CONTROL, &cpu->debugctl,
				     options.no_freeze_bit ? DEBUGCTL_FREEZE_ON_PMI : 0 };
	return options.family == AMD ? find_amd_pmu(cpu, n) : find_intel_pmu(cpu, n);
}

/* QEMU reads an unknown MSR as zero. Hardware faults at another family's ring, or past its own. */
static bool belongs_to_some_ring(u32 n)
{
	return IN_RANGE(n, MSR_LBR_SELECT, 2) || IN_RANGE(n, MSR_LBR_FROM, 0x60) ||
	       IN_RANGE(n, MSR_LBR_INFO, 0x40) || IN_RANGE(n, MSR_ARCH_LBR_CTL, 2) ||
	       IN_RANGE(n, MSR_ARCH_LBR_INFO, 0x100) || IN_RANGE(n, MSR_ARCH_LBR_FROM, 0x200) ||
	       IN_RANGE(n, MSR_AMD_LBR_SELECT, 2) || IN_RANGE(n, MSR_AMD_LBR_FROM, 0x40);
}

/* A plugin cannot raise an exception. It can aim the instruction at an MSR for which QEMU does. */
static void raise_gp(struct cpu *cpu)
{
	cpu_patch(cpu, RCX, 0, cpu_read(cpu, RCX));
	cpu_write(cpu, RCX, MSR_X2APIC);
}

/* Finds the register that the instruction names. Its role is UNKNOWN if there is no more to do. */
static struct msr begin_access(struct cpu *cpu)
{
	u32 n = cpu_read(cpu, RCX);
	struct msr msr = find(cpu, n);

	if (!msr.role && belongs_to_some_ring(n))
		raise_gp(cpu);
	if (msr.role >= PMU_CONTROL)
		pmu_sync(cpu);
	return msr;
}

static bool is_stubbed_out(const struct cpu *cpu, struct msr msr)
{
	return msr.role < PMU_CONTROL && has_fault(cpu, FAULT_ZERO);
}

void msr_read(unsigned int index, void *unused)
{
	struct cpu *cpu = cpu_of(index);
	struct msr msr = begin_access(cpu);
	u64 value = 0;

	if (!msr.role)
		return;
	if (msr.role == CAPABILITIES)
		value = options.format;
	else if (msr.role != PMU_STATUS_CLEAR && !is_stubbed_out(cpu, msr))
		value = *msr.value;
	cpu->msr_reads++;
	cpu_patch(cpu, RAX, 0, (u32)value);
	cpu_patch(cpu, RDX, 0, value >> 32);
}

static bool accepts(struct msr msr, u64 value)
{
	switch (msr.role) {
	case READ_ONLY:
	case CAPABILITIES:
		return false;
	case RING_DEPTH:
		return value && value <= options.depth && value % 8 == 0;
	case RING_FROM:
		/* Without TSX, Haswell records bits 62:61 as zero yet wants the sign there. */
		return options.format != FORMAT_FLAGS_TSX ||
		       sign_extend(value, 48) << 1 == value << 1;
	default:
		return !(value & msr.reserved);
	}
}

static u64 as_stored(struct msr msr, u64 value)
{
	switch (msr.role) {
	case RING_FROM:
	case RING_TO:
		return options.family == ARCH ? sign_extend(value, 57) : value;
	case PMU_COUNTER_32:
		return sign_extend(value, 32) & COUNTER_MASK;
	case PMU_COUNTER:
		return value & COUNTER_MASK;
	case PMU_STATUS_CLEAR:
		return *msr.value & ~value;
	default:
		return value;
	}
}

void msr_write(unsigned int index, void *unused)
{
	struct cpu *cpu = cpu_of(index);
	struct msr msr = begin_access(cpu);
	u64 value;

	if (!msr.role || is_stubbed_out(cpu, msr))
		return;
	value = cpu_read(cpu, RDX) << 32 | (u32)cpu_read(cpu, RAX);
	if (!accepts(msr, value)) {
		raise_gp(cpu);
		return;
	}
	cpu->msr_writes++;
	if (msr.value == &cpu->debugctl && value & ~cpu->debugctl & DEBUGCTL_LBR)
		ring_on_start(cpu);
	*msr.value = as_stored(msr, value);
	if (msr.role == RING_DEPTH)
		ring_clear(cpu);
	if (msr.role >= PMU_CONTROL)
		pmu_sync(cpu);
	if (msr.role == RING_CONTROL || msr.role == PMU_STATUS_CLEAR)
		ring_update(cpu);
}
