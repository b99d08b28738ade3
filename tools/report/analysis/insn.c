// SPDX-License-Identifier: MIT
/* The little that reports need to know about an x86 instruction. */
#include <capstone/capstone.h>
#include <hwtell/lbr.h>

#include "report/analysis/insn.h"

static unsigned int branch_type(csh handle, const cs_insn *insn, bool direct)
{
	switch (insn->id) {
	case X86_INS_CALL:
		return direct ? PERF_BR_CALL : PERF_BR_IND_CALL;
	case X86_INS_JMP:
		return direct ? PERF_BR_UNCOND : PERF_BR_IND;
	case X86_INS_RET:
		return PERF_BR_RET;
	case X86_INS_SYSCALL:
	case X86_INS_SYSENTER:
		return PERF_BR_SYSCALL;
	case X86_INS_SYSRET:
	case X86_INS_SYSEXIT:
		return PERF_BR_SYSRET;
	case X86_INS_LOOP:
	case X86_INS_LOOPE:
	case X86_INS_LOOPNE:
		return PERF_BR_COND;
	default:
		if (cs_insn_group(handle, insn, CS_GRP_IRET))
			return PERF_BR_ERET;
		if (cs_insn_group(handle, insn, CS_GRP_JUMP))
			return direct ? PERF_BR_COND : PERF_BR_IND;
		return PERF_BR_UNKNOWN;
	}
}

/* -1 for what is not a general register of 32 or 64 bits. */
static int register_number(unsigned int reg)
{
	static const x86_reg names[][2] = {
		{ X86_REG_RAX, X86_REG_EAX }, { X86_REG_RDX, X86_REG_EDX },
		{ X86_REG_RCX, X86_REG_ECX }, { X86_REG_RBX, X86_REG_EBX },
		{ X86_REG_RSI, X86_REG_ESI }, { X86_REG_RDI, X86_REG_EDI },
		{ X86_REG_RBP, X86_REG_EBP }, { X86_REG_RSP, X86_REG_ESP },
	};

	if (reg >= X86_REG_R8 && reg <= X86_REG_R15)
		return LBR_REG_R8 + (int)(reg - X86_REG_R8);
	if (reg >= X86_REG_R8D && reg <= X86_REG_R15D)
		return LBR_REG_R8 + (int)(reg - X86_REG_R8D);
	for (int i = 0; i < LBR_REG_R8; i++)
		if (reg == names[i][0] || reg == names[i][1])
			return i;
	return -1;
}

static int register_of(const cs_x86_op *operand)
{
	return operand->type == X86_OP_REG ? register_number(operand->reg) : -1;
}

static void describe_move(csh handle, const cs_insn *decoded, struct insn *insn)
{
	const cs_x86_op *operands = decoded->detail->x86.operands;

	if (decoded->id == X86_INS_CDQE) {
		insn->moves = MOVES_REGISTER;
		insn->destination = LBR_REG_AX;
		insn->source = LBR_REG_AX;
	}
	if (decoded->detail->x86.op_count != 2 || register_of(&operands[0]) < 0)
		return;
	insn->destination = register_of(&operands[0]);
	insn->source = register_of(&operands[1]);
	if (decoded->id == X86_INS_MOV && operands[1].type == X86_OP_IMM) {
		insn->moves = MOVES_CONSTANT;
		insn->constant = operands[1].imm;
	} else if (decoded->id == X86_INS_XOR && insn->source == insn->destination) {
		insn->moves = MOVES_CONSTANT;
	} else if (insn->source >= 0 && cs_insn_group(handle, decoded, X86_GRP_CMOV)) {
		insn->moves = MOVES_IF;
	} else if (insn->source >= 0 &&
		   (decoded->id == X86_INS_MOV || decoded->id == X86_INS_MOVSXD)) {
		insn->moves = MOVES_REGISTER;
	}
}

static void describe(csh handle, const cs_insn *decoded, struct insn *insn)
{
	const cs_x86 *x86 = &decoded->detail->x86;
	bool direct = x86->op_count == 1 && x86->operands[0].type == X86_OP_IMM;
	uint8_t reads, writes = 0;
	cs_regs read, written;

	*insn = (struct insn){ decoded->address, decoded->size,
			       branch_type(handle, decoded, direct) };
	if (insn->type == PERF_BR_CALL || insn->type == PERF_BR_UNCOND || insn->type == PERF_BR_COND)
		insn->target = x86->operands[0].imm;
	/* Some releases of Capstone say that TEST writes its first operand. */
	if (decoded->id != X86_INS_TEST)
		cs_regs_access(handle, decoded, read, &reads, written, &writes);
	while (writes--)
		if (register_number(written[writes]) >= 0)
			insn->written |= 1U << register_number(written[writes]);
	describe_move(handle, decoded, insn);
}

bool insn_decode(const void *code, size_t size, uint64_t address, bool is_32bit, struct insn *insn)
{
	static struct { csh handle; cs_insn *insn; } decoders[2];
	typeof(*decoders) *decoder = &decoders[is_32bit];
	const uint8_t *bytes = code;

	if (!decoder->insn) {
		if (cs_open(CS_ARCH_X86, is_32bit ? CS_MODE_32 : CS_MODE_64, &decoder->handle))
			return false;
		cs_option(decoder->handle, CS_OPT_DETAIL, CS_OPT_ON);
		decoder->insn = cs_malloc(decoder->handle);
	}
	if (!decoder->insn || !cs_disasm_iter(decoder->handle, &bytes, &size, &address, decoder->insn))
		return false;
	describe(decoder->handle, decoder->insn, insn);
	return true;
}
