// SPDX-License-Identifier: GPL-2.0
/* Follows the guest from block to block, and offers the ring each branch that was taken. */
#include "model.h"

#define DEBUG_VECTOR 1

struct idt_gate {
	uint16_t offset_low, selector, flags, offset_middle;
	u32 offset_high, reserved;
};

static u64 last_instruction(const struct cpu *cpu)
{
	return cpu->block_address + cpu->block.last;
}

static u64 fall_through(const struct cpu *cpu)
{
	return last_instruction(cpu) + cpu->block.last_size;
}

static bool ran_to_its_end(const struct cpu *cpu)
{
	return cpu->in_block && cpu->block_ended;
}

/* Reading RIP is slow, and the block just left nearly always tells where @next must be. */
static u64 locate(struct cpu *cpu, union block next)
{
	u64 straight = fall_through(cpu), target = straight + cpu->block.displacement;
	bool is_straight = (straight & PAGE_OFFSET_MASK) == next.page_offset;
	bool is_target = (target & PAGE_OFFSET_MASK) == next.page_offset;
	enum kind kind = cpu->block.kind;

	if (ran_to_its_end(cpu)) {
		if (kind == JCC && is_straight != is_target)
			return is_target ? target : straight;
		if ((kind == CALL || kind == JMP) && is_target)
			return target;
		if (kind == NOT_A_BRANCH && is_straight)
			return straight;
	}
	return cpu_read(cpu, RIP);
}

/* The predictor expects a conditional or indirect branch to do what it did the last time. */
static bool mispredicted(struct cpu *cpu, enum kind kind, u64 from, u64 to)
{
	u64 *slot = &cpu->last_target[from % PREDICTOR_SLOTS], expected = *slot;

	if (kind != JCC && kind != IND_CALL && kind != IND_JMP)
		return false;
	*slot = to;
	return expected != to;
}

static void leave_block(struct cpu *cpu, u64 to)
{
	struct branch branch = {
		.from = last_instruction(cpu),
		.to = to,
		.kind = cpu->block.kind,
		.from_mode = cpu->block.mode,
		.to_mode = cpu->block.kind == FAR ? mode_of(to) : cpu->block.mode,
	};

	if (branch.kind == NOT_A_BRANCH)
		return;
	branch.mispredicted = mispredicted(cpu, branch.kind, branch.from, to);
	if (branch.kind != JCC || to != fall_through(cpu))
		ring_offer(cpu, &branch);
}

void flow_enter_block(unsigned int index, void *argument)
{
	union block block = { .argument = argument };
	struct cpu *cpu = cpu_of(index);
	bool watched = cpu->watched[block.mode];
	bool woken = !watched || (cpu->in_block && cpu->block.kind == FAR);

	if (cpu->patched)
		cpu_apply_patches(index, NULL);
	if (watched || cpu->in_block) {
		u64 address = locate(cpu, block);

		if (ran_to_its_end(cpu))
			leave_block(cpu, address);
		cpu->block = block;
		cpu->block_address = address;
		cpu->block_ended = false;
		cpu->in_block = watched;
	}
	if (cpu->pmi_pending || cpu_retired_in(cpu, block.mode) >= cpu->overflow_at[block.mode])
		pmu_service(cpu);
	else if (woken)
		cpu_set_alarm(cpu);
}

/* A far branch may leave or enter a mode that is not watched, so it announces itself. */
void flow_far_branch(unsigned int index, void *argument)
{
	struct cpu *cpu = cpu_of(index);

	cpu->block.argument = argument;
	cpu->block_address = cpu_instruction_address(cpu, cpu->block.page_offset);
	cpu->in_block = true;
	cpu_set_alarm(cpu);
}

void flow_load_idt(unsigned int index, qemu_plugin_meminfo_t access, u64 address, void *unused)
{
	qemu_plugin_mem_value loaded = qemu_plugin_mem_get_value(access);

	if (loaded.type == QEMU_PLUGIN_MEM_VALUE_U64)	/* the base; the other load is the limit */
		cpu_of(index)->idt = loaded.data.u64;
}

/* QEMU does not pass on the vector, so #DB is known by its handler. */
static bool is_debug_handler(struct cpu *cpu, u64 address)
{
	struct idt_gate gate;

	if (!qemu_plugin_read_memory_vaddr(cpu->idt + DEBUG_VECTOR * sizeof(gate), cpu->buffer,
					   sizeof(gate)))
		return false;
	memcpy(&gate, cpu->buffer->data, sizeof(gate));
	return address == ((u64)gate.offset_high << 32 | (u64)gate.offset_middle << 16 |
			   gate.offset_low);
}

void flow_trap(unsigned int index, enum qemu_plugin_discon_type type, u64 from, u64 to,
	       void *unused)
{
	struct branch trap = { from, to, FAR, mode_of(from), KERNEL, false };
	struct cpu *cpu = cpu_of(index);

	if (!cpu->recording)
		return;
	/* A branch that faults itself was not taken. One whose target faults was. */
	if (ran_to_its_end(cpu) && from != last_instruction(cpu))
		leave_block(cpu, from);
	if (cpu->in_block && cpu->block.kind != FAR)
		trap.from_mode = cpu->block.mode;	/* a wild jump does not change the mode */
	cpu->in_block = false;

	if (options.debug_stops && is_debug_handler(cpu, to))
		ring_on_debug_exception(cpu);
	ring_offer(cpu, &trap);
}
