// SPDX-License-Identifier: GPL-2.0
/* A vCPU as the model reaches it: its registers, its reset and its instruction clock. */
#include "model.h"

#define MSI_ADDRESS(apic_id)	(0xfee00000 | (apic_id) << 12)
#define MSI_DELIVER_NMI		0x400
#define LONGEST_ALARM		BIT(62)

struct qemu_plugin_scoreboard *cpus;

static void power_on(struct cpu *cpu)
{
	cpu->debugctl = 0;
	cpu->select = 0;
	cpu->control = 0;
	cpu->depth = options.depth;
	cpu->global_control = 0;
	cpu->global_status = 0;
	cpu->fixed_control = 0;
	cpu->pmi_pending = false;
	memset(cpu->event_select, 0, sizeof(cpu->event_select));
	memset(cpu->counter, 0, sizeof(cpu->counter));
	ring_clear(cpu);
	pmu_sync(cpu);
	ring_update(cpu);
}

void cpu_init(unsigned int index, void *unused)
{
	static const char *const names[REGS] = { "rax", "rbx", "rcx", "rdx", "rip" };
	GArray *registers = qemu_plugin_get_registers();
	struct cpu *cpu = cpu_of(index);

	for (guint i = 0; i < registers->len; i++) {
		const qemu_plugin_reg_descriptor *r =
			&g_array_index(registers, qemu_plugin_reg_descriptor, i);

		for (int reg = 0; reg < REGS; reg++)
			if (!strcmp(r->name, names[reg]))
				cpu->handle[reg] = r->handle;
	}
	g_array_free(registers, TRUE);
	cpu->index = index;
	cpu->buffer = g_byte_array_new();
	power_on(cpu);
}

/* The boot CPU is at the reset vector: after a reboot or suspend to RAM, all have lost power. */
void cpu_reset_all(unsigned int index, void *unused)
{
	for (int i = 0; i < qemu_plugin_num_vcpus(); i++)
		power_on(cpu_of(i));
}

u64 cpu_read(struct cpu *cpu, enum reg reg)
{
	u64 value;

	cpu->buffer->len = 0;
	if (!qemu_plugin_read_register(cpu->handle[reg], cpu->buffer))
		g_error("LBR model: cannot read a register");
	memcpy(&value, cpu->buffer->data, sizeof(value));
	return value;
}

static GByteArray *as_bytes(struct cpu *cpu, u64 value, unsigned int size)
{
	cpu->buffer->len = 0;
	return g_byte_array_append(cpu->buffer, (const guint8 *)&value, size);
}

void cpu_write(struct cpu *cpu, enum reg reg, u64 value)
{
	qemu_plugin_write_register(cpu->handle[reg], as_bytes(cpu, value, sizeof(value)));
}

/* Within a block QEMU keeps only the page of RIP up to date. */
u64 cpu_instruction_address(struct cpu *cpu, u64 page_offset)
{
	return (cpu_read(cpu, RIP) & ~PAGE_OFFSET_MASK) | page_offset;
}

/* A callback runs before its instruction, so results are put in place before the next one. */
void cpu_patch(struct cpu *cpu, enum reg reg, u64 keep, u64 set)
{
	cpu->patched |= BIT(reg);
	cpu->patch[reg].keep = keep;
	cpu->patch[reg].set = set;
	cpu_set_alarm(cpu);
}

void cpu_apply_patches(unsigned int index, void *unused)
{
	struct cpu *cpu = cpu_of(index);

	for (int reg = RAX; reg <= RDX; reg++) {
		u64 keep = cpu->patch[reg].keep;

		if (cpu->patched & BIT(reg))
			cpu_write(cpu, reg,
				  (keep ? cpu_read(cpu, reg) & keep : 0) | cpu->patch[reg].set);
	}
	cpu->patched = 0;
	cpu_set_alarm(cpu);
}

/* A plugin cannot reach the local APIC's PMI line, but it can send the NMI as a message. */
void cpu_send_nmi(struct cpu *cpu)
{
	qemu_plugin_write_memory_hwaddr(MSI_ADDRESS(cpu->index), as_bytes(cpu, MSI_DELIVER_NMI, 4));
}

/*
 * Every block adds its length to its mode's clock, and calls flow_enter_block() only once that has
 * reached CLOCK_ALARM. One comparison thus serves recording, counter overflow and pending work,
 * and code that nobody watches never leaves the translated blocks. This sets each clock as far
 * below the alarm as the model can afford to sleep.
 */
void cpu_set_alarm(struct cpu *cpu)
{
	bool urgent = cpu->patched || cpu->pmi_pending || (cpu->in_block && cpu->block.kind == FAR);

	for (int mode = 0; mode < MODES; mode++) {
		u64 now = cpu_retired_in(cpu, mode), sleep = 0;

		if (!urgent && !cpu->watched[mode] && cpu->overflow_at[mode] > now)
			sleep = MIN(cpu->overflow_at[mode] - now, LONGEST_ALARM);
		cpu->clock[mode] = CLOCK_ALARM - sleep;
		cpu->clock_base[mode] = now - cpu->clock[mode];
	}
}
