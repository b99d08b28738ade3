// SPDX-License-Identifier: GPL-2.0
/* CPUID: announces the modelled hardware, and answers the two leaves of guest.h. */
#include "model.h"
#include "guest.h"

#define LEAF_FEATURES		1
#define   ECX_PDCM		BIT(15)		/* IA32_PERF_CAPABILITIES exists */
#define LEAF_MORE_FEATURES	7
#define   EDX_ARCH_LBR		BIT(19)
#define LEAF_PERFMON		0xa
#define   COUNTER_BITS		48
#define   ARCH_EVENTS		7
#define LEAF_ARCH_LBR		0x1c
#define   EAX_DEEP_IDLE_CLEARS	BIT(30)
#define   EBX_ALL_FILTERS	7		/* by mode, by kind, and the call stack */
#define   ECX_ALL_FIELDS	7		/* mispredict, cycles and kind */
#define LEAF_AMD_FEATURES	0x80000001
#define   ECX_CORE_COUNTERS	BIT(23)
#define LEAF_AMD_MORE_FEATURES	0x80000008
#define   EBX_BRS		BIT(31)
#define LEAF_AMD_PERFMON	0x80000022
#define   EAX_PERFMON_V2	BIT(0)
#define   EAX_LBR_V2		BIT(1)
#define   EAX_FREEZE_ON_PMI	BIT(2)

static void answer(struct cpu *cpu, u32 eax, u32 ebx, u32 ecx, u32 edx)
{
	cpu_patch(cpu, RAX, 0, eax);
	cpu_patch(cpu, RBX, 0, ebx);
	cpu_patch(cpu, RCX, 0, ecx);
	cpu_patch(cpu, RDX, 0, edx);
}

static void announce(struct cpu *cpu, enum reg reg, u64 feature)
{
	cpu_patch(cpu, reg, UINT64_MAX, feature);
}

static void answer_intel(struct cpu *cpu, u32 leaf)
{
	if (leaf == LEAF_FEATURES)
		announce(cpu, RCX, ECX_PDCM);
	if (leaf == LEAF_PERFMON)
		answer(cpu, ARCH_EVENTS << 24 | COUNTER_BITS << 16 | INTEL_COUNTERS << 8 |
		       options.perfmon, 0, 0, COUNTER_BITS << 5 | FIXED_COUNTERS);
	if (options.family != ARCH)
		return;
	if (leaf == LEAF_MORE_FEATURES && !(u32)cpu_read(cpu, RCX))
		announce(cpu, RDX, EDX_ARCH_LBR);
	if (leaf == LEAF_ARCH_LBR)	/* bit n of EAX: the depth may be 8 * (n + 1) */
		answer(cpu, EAX_DEEP_IDLE_CLEARS | (BIT(options.depth / 8) - 1), EBX_ALL_FILTERS,
		       ECX_ALL_FIELDS, 0);
}

static void answer_amd(struct cpu *cpu, u32 leaf)
{
	if (leaf == LEAF_AMD_FEATURES)
		announce(cpu, RCX, ECX_CORE_COUNTERS);
	if (leaf == LEAF_AMD_MORE_FEATURES && options.brs)
		announce(cpu, RBX, EBX_BRS);
	if (leaf == LEAF_AMD_PERFMON && options.brs)
		answer(cpu, EAX_PERFMON_V2, AMD_COUNTERS, 0, 0);
	else if (leaf == LEAF_AMD_PERFMON)
		answer(cpu, EAX_PERFMON_V2 | EAX_LBR_V2 |
		       (options.no_freeze_bit ? 0 : EAX_FREEZE_ON_PMI),
		       options.depth << 4 | AMD_COUNTERS, 0, 0);
}

static bool set_option(struct cpu *cpu)
{
	char text[MODEL_OPTION_SIZE + 1] = { 0 };

	if (!qemu_plugin_read_memory_vaddr(cpu_read(cpu, RBX), cpu->buffer, MODEL_OPTION_SIZE))
		return false;
	memcpy(text, cpu->buffer->data, MODEL_OPTION_SIZE);
	return options_parse(text, true);
}

void cpuid_execute(unsigned int index, void *unused)
{
	struct cpu *cpu = cpu_of(index);
	u32 leaf = cpu_read(cpu, RAX);

	if (leaf == MODEL_LEAF_METER)
		answer(cpu, cpu_retired(cpu), cpu->msr_reads, cpu->msr_writes, MODEL_SIGNATURE);
	else if (leaf == MODEL_LEAF_OPTION)
		answer(cpu, set_option(cpu), 0, 0, MODEL_SIGNATURE);
	else if (options.family == AMD)
		answer_amd(cpu, leaf);
	else
		answer_intel(cpu, leaf);
}
