// SPDX-License-Identifier: GPL-2.0
/* The branch ring: when it records, what it filters out, and how each CPU lays out a record. */
#include "model.h"

/* LBR_SELECT, Intel's and AMD's: a set bit suppresses. */
#define SELECT_MODE(mode)	BIT((mode) == KERNEL ? 0 : 1)
#define SELECT_KIND(kind)	BIT((kind) + 1)
#define SELECT_CALL_STACK	BIT(9)

/* IA32_LBR_CTL: a set bit records. */
#define ARCH_CTL_MODE(mode)	BIT((mode) == KERNEL ? 1 : 2)
#define ARCH_CTL_CALL_STACK	BIT(3)

#define MISPREDICTED		BIT(63)		/* in INFO, or in FROM where there is none */
#define FROM_TSX_FLAGS		(BIT(62) | BIT(61))
#define TO_CYCLES_SHIFT		48
#define INFO_CYCLES_VALID	BIT(60)
#define INFO_TYPE_SHIFT		56
#define MAX_CYCLES		0xffff
#define AMD_TO_VALID		BIT(63)
#define AMD_TO_SPECULATIVE	BIT(62)
#define AMD_TO_ADDRESS		(BIT(61) - 1)

#define DIRECT_CALL_SIZE	5
#define MWAIT_CSTATE(hint)	((((hint) >> 4) + 1) & 0xf)
#define WRONG_PATH_DISTANCE	0x40
#define DROP_PERIOD		3

static const struct {
	uint8_t control_bit, type;
} arch_kinds[] = {
	[JCC] = { 16, 0 }, [JMP] = { 17, 2 }, [IND_JMP] = { 18, 1 }, [CALL] = { 19, 4 },
	[IND_CALL] = { 20, 3 }, [RET] = { 21, 5 }, [FAR] = { 22, 8 },
};

/* Age 0 is the newest. Only legacy LBR shows the guest where its top of stack is. */
struct record *ring_entry(struct cpu *cpu, unsigned int age)
{
	return &cpu->ring[cpu->tos >= age ? cpu->tos - age : cpu->tos + cpu->depth - age];
}

void ring_clear(struct cpu *cpu)
{
	memset(cpu->ring, 0, sizeof(cpu->ring));
	cpu->tos = 0;
}

static bool is_enabled(const struct cpu *cpu)
{
	if (options.family == LEGACY)
		return cpu->debugctl & DEBUGCTL_LBR;
	return cpu->control & (options.family == ARCH ? ARCH_CTL_ENABLE : AMD_CFG_ENABLE);
}

static bool wants_mode(const struct cpu *cpu, enum mode mode)
{
	if (has_fault(cpu, FAULT_NO_FILTER))
		return true;
	if (options.family == ARCH)
		return cpu->control & ARCH_CTL_MODE(mode);
	return !(cpu->select & SELECT_MODE(mode));
}

static bool wants_kind(const struct cpu *cpu, enum kind kind)
{
	if (has_fault(cpu, FAULT_NO_FILTER))
		return true;
	if (options.family == ARCH)
		return cpu->control & BIT(arch_kinds[kind].control_bit);
	return !(cpu->select & SELECT_KIND(kind));
}

static bool is_call_stack(const struct cpu *cpu)
{
	if (options.family == ARCH)
		return cpu->control & ARCH_CTL_CALL_STACK;
	return cpu->select & SELECT_CALL_STACK;
}

/* To be called after any change to the registers that control the ring. */
void ring_update(struct cpu *cpu)
{
	bool on = is_enabled(cpu) && !(cpu->global_status & STATUS_LBR_FROZEN);

	if (on && !cpu->recording)
		cpu->last_record_time = cpu_retired(cpu);
	if (has_fault(cpu, FAULT_NO_FREEZE))
		on |= cpu->recording;
	cpu->recording = on && !has_fault(cpu, FAULT_DEAD);
	for (int mode = 0; mode < MODES; mode++)
		cpu->watched[mode] = cpu->recording && wants_mode(cpu, mode);
	cpu->in_block = cpu->in_block && cpu->watched[cpu->block.mode];
	cpu_set_alarm(cpu);
}

static struct record encode_legacy(const struct branch *branch, u64 cycles)
{
	u64 from = sign_extend(branch->from, 48), to = sign_extend(branch->to, 48);
	u64 flag = branch->mispredicted ? MISPREDICTED : 0;
	u64 flagged = (from & ~MISPREDICTED) | flag;

	switch (options.format) {
	case FORMAT_FLAGS:
		return (struct record){ flagged, to, 0 };
	case FORMAT_FLAGS_TSX:
		return (struct record){ flagged & ~FROM_TSX_FLAGS, to, 0 };
	case FORMAT_TIME:
		to &= BIT(TO_CYCLES_SHIFT) - 1;
		return (struct record){ flagged, to | cycles << TO_CYCLES_SHIFT, 0 };
	default:
		return (struct record){ from, to, flag | cycles };
	}
}

/* An end of the branch that lies in a mode that is filtered out reads as all ones. */
static struct record encode_arch(const struct cpu *cpu, const struct branch *branch, u64 cycles)
{
	return (struct record){
		cpu->watched[branch->from_mode] ? sign_extend(branch->from, 57) : UINT64_MAX,
		cpu->watched[branch->to_mode] ? sign_extend(branch->to, 57) : UINT64_MAX,
		(branch->mispredicted ? MISPREDICTED : 0) | INFO_CYCLES_VALID |
		(u64)arch_kinds[branch->kind].type << INFO_TYPE_SHIFT | cycles,
	};
}

static struct record encode_amd(u64 from, u64 to, bool mispredicted, u64 state)
{
	return (struct record){
		(sign_extend(from, 58) & ~MISPREDICTED) | (mispredicted ? MISPREDICTED : 0),
		(sign_extend(to, 58) & AMD_TO_ADDRESS) | state, 0,
	};
}

static void push(struct cpu *cpu, struct record record)
{
	cpu->tos = cpu->tos + 1 < cpu->depth ? cpu->tos + 1 : 0;
	cpu->ring[cpu->tos] = record;
}

static void pop(struct cpu *cpu)
{
	cpu->ring[cpu->tos] = (struct record){ 0 };
	cpu->tos = (cpu->tos ? cpu->tos : cpu->depth) - 1;
}

static void store(struct cpu *cpu, const struct branch *branch)
{
	u64 now = cpu_retired(cpu), cycles = MIN(now - cpu->last_record_time, MAX_CYCLES);

	cpu->last_record_time = now;
	if (options.family == LEGACY) {
		push(cpu, encode_legacy(branch, cycles));
	} else if (options.family == ARCH) {
		push(cpu, encode_arch(cpu, branch, cycles));
	} else {
		if (options.wrong_path && branch->mispredicted)
			push(cpu, encode_amd(branch->from, branch->to + WRONG_PATH_DISTANCE, false,
					     AMD_TO_SPECULATIVE));
		push(cpu, encode_amd(branch->from, branch->to, branch->mispredicted, AMD_TO_VALID));
	}
}

static void store_faultily(struct cpu *cpu, struct branch branch)
{
	if (has_fault(cpu, FAULT_DROP) && ++cpu->offered % DROP_PERIOD == 0)
		return;
	if (has_fault(cpu, FAULT_SKEW))
		branch.to++;
	if (has_fault(cpu, FAULT_SWAP)) {
		u64 from = branch.from;

		branch.from = branch.to;
		branch.to = from;
	}
	store(cpu, &branch);
}

void ring_offer(struct cpu *cpu, const struct branch *branch)
{
	/* Architectural LBR looks at the mode of both ends, the others at the target's alone. */
	if (!cpu->watched[branch->to_mode] &&
	    !(options.family == ARCH && cpu->watched[branch->from_mode]))
		return;
	if (!wants_kind(cpu, branch->kind))
		return;
	if (is_call_stack(cpu)) {
		if (branch->kind == RET) {
			pop(cpu);
			return;
		}
		/* A call to the next instruction only fetches its address, and never returns. */
		if (branch->kind == CALL && branch->to == branch->from + DIRECT_CALL_SIZE)
			return;
	}
	if (options.fault)
		store_faultily(cpu, *branch);
	else
		store(cpu, branch);
}

/*
 * A KVM host takes the ring back from a vCPU that it deschedules with the ring stopped. The
 * guest's next start gets it afresh, with no records and a filter of zero.
 */
void ring_on_start(struct cpu *cpu)
{
	if (!options.kvm_release || ++cpu->starts % options.kvm_release)
		return;
	ring_clear(cpu);
	cpu->select = 0;
}

/* Before version 4 of Intel's PMU, the freeze clears the enable bit and not a status bit. */
void ring_on_pmi(struct cpu *cpu)
{
	if (!(cpu->debugctl & DEBUGCTL_FREEZE_ON_PMI))
		return;
	if (options.family == LEGACY && options.perfmon < 4)
		cpu->debugctl &= ~DEBUGCTL_LBR;
	else
		cpu->global_status |= STATUS_LBR_FROZEN;
	ring_update(cpu);
}

/* #DB keeps the records for the debugger: it is not recorded, and recording stays off. */
void ring_on_debug_exception(struct cpu *cpu)
{
	cpu->debugctl &= ~DEBUGCTL_LBR;
	cpu->control &= options.family == AMD ? ~AMD_CFG_ENABLE : ~ARCH_CTL_ENABLE;
	ring_update(cpu);
}

/* Guests idle with HLT, which is C1. The option makes it stand for a deeper state. */
void ring_on_hlt(unsigned int index, void *unused)
{
	if (options.deep_idle)
		ring_clear(cpu_of(index));
}

/* States deeper than C1 lose the records and the top of stack, and keep the controls. */
void ring_on_mwait(unsigned int index, void *unused)
{
	struct cpu *cpu = cpu_of(index);

	if (options.deep_idle || MWAIT_CSTATE(cpu_read(cpu, RAX)) > 1)
		ring_clear(cpu);
}
