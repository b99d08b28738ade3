// SPDX-License-Identifier: GPL-2.0
/* Decodes each block as QEMU translates it, and attaches the model to it. */
#include "model.h"

#define RESET_VECTOR	0xfffffff0
#define MAX_INSN_SIZE	15

/* Opcodes that follow 0x0f */
enum {
	GROUP7 = 0x01, SYSCALL = 0x05, SYSRET = 0x07, WRMSR = 0x30, RDMSR = 0x32, RDPMC = 0x33,
	SYSENTER = 0x34, SYSEXIT = 0x35, JCC_NEAR = 0x80, CPUID = 0xa2,
};

struct insn {
	struct qemu_plugin_insn *handle;
	u64 address;
	size_t size;
	uint8_t bytes[MAX_INSN_SIZE + 3];	/* padded, so that op[2] is always there */
	const uint8_t *op;			/* past the prefixes */
};

static bool is_prefix(uint8_t byte)
{
	switch (byte) {
	case 0x26: case 0x2e: case 0x36: case 0x3e: case 0x40 ... 0x4f: case 0x64 ... 0x67:
	case 0xf2: case 0xf3:
		return true;
	default:
		return false;
	}
}

static void decode(struct insn *insn, struct qemu_plugin_tb *tb, size_t i)
{
	*insn = (struct insn){ .handle = qemu_plugin_tb_get_insn(tb, i) };
	insn->address = qemu_plugin_insn_vaddr(insn->handle);
	insn->size = qemu_plugin_insn_data(insn->handle, insn->bytes, MAX_INSN_SIZE);
	for (insn->op = insn->bytes; is_prefix(*insn->op);)
		insn->op++;
}

static bool is_0f(const struct insn *insn, uint8_t opcode)
{
	return insn->op[0] == 0x0f && insn->op[1] == opcode;
}

static unsigned int modrm_reg(uint8_t modrm)
{
	return modrm >> 3 & 7;
}

static bool is_lidt(const struct insn *insn)
{
	return is_0f(insn, GROUP7) && insn->op[2] < 0xc0 && modrm_reg(insn->op[2]) == 3;
}

static bool is_mwait(const struct insn *insn)
{
	return is_0f(insn, GROUP7) && insn->op[2] == 0xc9;
}

static bool is_hlt(const struct insn *insn)
{
	return insn->op[0] == 0xf4;
}

static bool is_string_op(const struct insn *insn)
{
	return IN_RANGE(insn->op[0], 0xa4, 4) || IN_RANGE(insn->op[0], 0xaa, 6);
}

static enum kind kind_of(const struct insn *insn)
{
	static const enum kind group5[8] = { [2] = IND_CALL, [3] = FAR, [4] = IND_JMP, [5] = FAR };

	switch (insn->op[0]) {
	case 0x70 ... 0x7f: case 0xe0 ... 0xe3:
		return JCC;
	case 0xe8:
		return CALL;
	case 0xe9: case 0xeb:
		return JMP;
	case 0xc2: case 0xc3:
		return RET;
	case 0xca: case 0xcb: case 0xcf:
		return FAR;
	case 0xff:
		return group5[modrm_reg(insn->op[1])];
	case 0x0f:
		if (IN_RANGE(insn->op[1], JCC_NEAR, 16))
			return JCC;
		if (is_0f(insn, SYSCALL) || is_0f(insn, SYSRET) || is_0f(insn, SYSENTER) ||
		    is_0f(insn, SYSEXIT))
			return FAR;
		return NOT_A_BRANCH;
	default:
		return NOT_A_BRANCH;
	}
}

/* Of a direct branch, whose last bytes it is. */
static int32_t displacement_of(const struct insn *insn)
{
	const uint8_t *end = insn->bytes + insn->size;
	int32_t displacement;

	if (end - insn->op <= (ptrdiff_t)sizeof(displacement))
		return (int8_t)end[-1];
	memcpy(&displacement, end - sizeof(displacement), sizeof(displacement));
	return displacement;
}

/* QEMU ends a block at every branch, so only its last instruction can be one. */
static union block describe(u64 start, const struct insn *last)
{
	return (union block){
		.page_offset = start & PAGE_OFFSET_MASK,
		.last = last->address - start,
		.last_size = last->size,
		.kind = kind_of(last),
		.mode = mode_of(start),
		.displacement = last->size ? displacement_of(last) : 0,
	};
}

static void call_before(const struct insn *insn, qemu_plugin_vcpu_udata_cb_t callback)
{
	qemu_plugin_register_vcpu_insn_exec_cb(insn->handle, callback, QEMU_PLUGIN_CB_RW_REGS, NULL);
}

static void attach_instruction(const struct insn *insn, enum mode mode)
{
	if (is_0f(insn, CPUID))
		call_before(insn, cpuid_execute);
	else if (is_0f(insn, RDPMC))
		qemu_plugin_register_vcpu_insn_exec_cb(insn->handle, pmu_rdpmc,
						       QEMU_PLUGIN_CB_RW_REGS_PC,
						       GSIZE_TO_POINTER(insn->address &
									PAGE_OFFSET_MASK));
	else if (mode == USER)
		return;		/* the rest are privileged, and QEMU raises the #GP */
	else if (is_0f(insn, RDMSR))
		call_before(insn, msr_read);
	else if (is_0f(insn, WRMSR))
		call_before(insn, msr_write);
	else if (is_hlt(insn))
		call_before(insn, ring_on_hlt);
	else if (is_mwait(insn))
		call_before(insn, ring_on_mwait);
	else if (is_lidt(insn))
		qemu_plugin_register_vcpu_mem_cb(insn->handle, flow_load_idt,
						 QEMU_PLUGIN_CB_NO_REGS, QEMU_PLUGIN_MEM_R, NULL);
}

static void attach_last(const struct insn *last, enum mode mode)
{
	union block alone = describe(last->address, last);

	alone.mode = mode;
	qemu_plugin_register_vcpu_insn_exec_inline_per_vcpu(last->handle,
							    QEMU_PLUGIN_INLINE_STORE_U64,
							    CPU_FIELD(block_ended), 1);
	if (alone.kind == FAR)
		qemu_plugin_register_vcpu_insn_exec_cond_cb(last->handle, flow_far_branch,
							    QEMU_PLUGIN_CB_R_REGS,
							    QEMU_PLUGIN_COND_NE,
							    CPU_FIELD(recording), 0, alone.argument);
}

/*
 * Attaches instructions from @first on, up to one whose result the model supplies, and counts them
 * with one addition. Returns the index of the next.
 */
static size_t attach_run(struct qemu_plugin_tb *tb, size_t first, enum mode mode,
			 qemu_plugin_u64 clock)
{
	struct qemu_plugin_insn *head = qemu_plugin_tb_get_insn(tb, first);
	size_t next = first, count = 0;
	struct insn insn;

	if (first)
		qemu_plugin_register_vcpu_insn_exec_cond_cb(head, cpu_apply_patches,
							    QEMU_PLUGIN_CB_RW_REGS,
							    QEMU_PLUGIN_COND_NE,
							    CPU_FIELD(patched), 0, NULL);
	do {
		decode(&insn, tb, next);
		/* QEMU starts a block at a string instruction for each repetition. */
		count += next || !is_string_op(&insn);
		attach_instruction(&insn, mode);
	} while (++next < qemu_plugin_tb_n_insns(tb) &&
		 !is_0f(&insn, CPUID) && !is_0f(&insn, RDMSR) && !is_0f(&insn, RDPMC));

	qemu_plugin_register_vcpu_insn_exec_inline_per_vcpu(head, QEMU_PLUGIN_INLINE_ADD_U64, clock,
							    count);
	return next;
}

void translate_block(struct qemu_plugin_tb *tb, void *unused)
{
	size_t count = qemu_plugin_tb_n_insns(tb);
	u64 start = qemu_plugin_tb_vaddr(tb);
	enum mode mode = mode_of(start);
	qemu_plugin_u64 clock = mode == USER ? CPU_FIELD(clock[USER]) : CPU_FIELD(clock[KERNEL]);
	struct insn last;

	if (start == RESET_VECTOR)
		qemu_plugin_register_vcpu_tb_exec_cb(tb, cpu_reset_all, QEMU_PLUGIN_CB_NO_REGS,
						     NULL);
	decode(&last, tb, count - 1);
	qemu_plugin_register_vcpu_tb_exec_cond_cb(tb, flow_enter_block, QEMU_PLUGIN_CB_RW_REGS,
						  QEMU_PLUGIN_COND_GE, clock, CLOCK_ALARM,
						  describe(start, &last).argument);
	for (size_t i = 0; i < count;)
		i = attach_run(tb, i, mode, clock);
	attach_last(&last, mode);
}
