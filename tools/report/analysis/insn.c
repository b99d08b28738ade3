// SPDX-License-Identifier: MIT
/* The little that reports need to know about an x86 instruction. */
#include <capstone/capstone.h>
#include <hwtell/lbr.h>
#include <string.h>

#include "report/analysis/insn.h"
#include "report/escape.h"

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

/* NO_REGISTER for what is not a general register, or the low end of one. */
static int register_number(unsigned int reg)
{
	static const x86_reg names[][4] = {
		{ X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL },
		{ X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL },
		{ X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL },
		{ X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL },
		{ X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL },
		{ X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL },
		{ X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL },
		{ X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL },
		{ X86_REG_R8, X86_REG_R8D, X86_REG_R8W, X86_REG_R8B },
	};

	for (size_t width = 0; width < ARRAY_SIZE(*names); width++) {
		if (reg - names[LBR_REG_R8][width] <= LBR_REG_R15 - LBR_REG_R8)
			return LBR_REG_R8 + (int)(reg - names[LBR_REG_R8][width]);
		for (int i = 0; i < LBR_REG_R8; i++)
			if (reg == names[i][width])
				return i;
	}
	return NO_REGISTER;
}

static uint32_t register_bit(unsigned int reg)
{
	static const x86_reg second_bytes[] = { X86_REG_AH, X86_REG_DH, X86_REG_CH, X86_REG_BH };

	for (size_t i = 0; i < ARRAY_SIZE(second_bytes); i++)
		if (reg == second_bytes[i])
			return 1U << i;
	return register_number(reg) == NO_REGISTER ? 0 : 1U << register_number(reg);
}

static struct operand describe_operand(const cs_insn *decoded, int which)
{
	const cs_x86_op *from = &decoded->detail->x86.operands[which];
	struct operand operand = { OPERAND_OTHER, from->size, NO_REGISTER, NO_REGISTER };

	if (which >= decoded->detail->x86.op_count)
		return operand;
	if (from->type == X86_OP_REG && register_number(from->reg) != NO_REGISTER) {
		operand.kind = OPERAND_REGISTER;
		operand.reg = (int8_t)register_number(from->reg);
	} else if (from->type == X86_OP_IMM) {
		operand.kind = OPERAND_NUMBER;
		operand.number = from->imm;
	} else if (from->type == X86_OP_MEM) {
		operand.kind = OPERAND_MEMORY;
		operand.reg = (int8_t)register_number(from->mem.base);
		operand.index = (int8_t)register_number(from->mem.index);
		operand.scale = from->mem.scale;
		operand.number = from->mem.disp;
		if (from->mem.base == X86_REG_RIP)
			operand.number += (int64_t)(decoded->address + decoded->size);
		if (from->mem.segment != X86_REG_GS && from->mem.segment != X86_REG_FS)
			return operand;
		if (operand.reg != NO_REGISTER)
			operand.kind = OPERAND_OTHER;
		operand.reg = PER_CPU_BASE;
	}
	return operand;
}

/* From what follows "j", "set" or "cmov" in the mnemonic. */
static enum condition condition_named(const char *suffix)
{
	static const char *const names[] = {
		[IF_EQUAL] = "e", "ne", "s", "ns", "b", "ae", "a", "be", "l", "ge", "g", "le",
	};

	for (size_t i = IF_EQUAL; i < ARRAY_SIZE(names); i++)
		if (!strcmp(suffix, names[i]))
			return i;
	return IF_OTHER;
}

static enum operation operation_of(unsigned int id)
{
	static const uint8_t operations[X86_INS_ENDING] = {
		[X86_INS_MOV] = OP_MOVE, [X86_INS_MOVABS] = OP_MOVE, [X86_INS_MOVZX] = OP_MOVE,
		[X86_INS_MOVSX] = OP_MOVE_SIGNED, [X86_INS_MOVSXD] = OP_MOVE_SIGNED,
		[X86_INS_LEA] = OP_ADDRESS, [X86_INS_ADD] = OP_ADD, [X86_INS_SUB] = OP_SUB,
		[X86_INS_AND] = OP_AND, [X86_INS_OR] = OP_OR, [X86_INS_XOR] = OP_XOR,
		[X86_INS_SHL] = OP_SHL, [X86_INS_SHR] = OP_SHR, [X86_INS_SAR] = OP_SAR,
		[X86_INS_NEG] = OP_NEGATE, [X86_INS_CMP] = OP_COMPARE, [X86_INS_TEST] = OP_TEST,
		[X86_INS_PUSH] = OP_PUSH, [X86_INS_PUSHFQ] = OP_PUSH,
		[X86_INS_POP] = OP_POP, [X86_INS_POPFQ] = OP_POP,
		[X86_INS_NOP] = OP_NONE, [X86_INS_ENDBR64] = OP_NONE,
		[X86_INS_UD2] = OP_TRAP, [X86_INS_INT3] = OP_TRAP,
	};

	return id < ARRAY_SIZE(operations) ? operations[id] : OP_OTHER;
}

static void give_number(struct insn *insn, enum operation operation, int64_t number)
{
	insn->operation = operation;
	insn->second = (struct operand){ OPERAND_NUMBER, insn->first.size, .number = number };
}

/* Those that are another operation in disguise. */
static void describe_idiom(const cs_insn *decoded, struct insn *insn)
{
	bool same = insn->first.kind == OPERAND_REGISTER && insn->second.kind == OPERAND_REGISTER &&
		    insn->first.reg == insn->second.reg;

	if (decoded->id == X86_INS_CDQE) {
		insn->operation = OP_MOVE_SIGNED;
		insn->first = (struct operand){ OPERAND_REGISTER, sizeof(int64_t), LBR_REG_AX };
		insn->second = (struct operand){ OPERAND_REGISTER, sizeof(int32_t), LBR_REG_AX };
	} else if (decoded->id == X86_INS_XOR && same) {
		give_number(insn, OP_AND, 0);
	} else if (decoded->id == X86_INS_NOT) {
		give_number(insn, OP_XOR, -1);
	} else if (decoded->id == X86_INS_INC || decoded->id == X86_INS_DEC) {
		give_number(insn, OP_ADD, decoded->id == X86_INS_INC ? 1 : -1);
	} else if (decoded->id == X86_INS_SBB && same) {
		give_number(insn, OP_SET, -1);
		insn->condition = IF_BELOW;
	} else if (!strncmp(decoded->mnemonic, "set", strlen("set"))) {
		give_number(insn, OP_SET, 1);
		insn->condition = condition_named(decoded->mnemonic + strlen("set"));
	} else if (!strncmp(decoded->mnemonic, "cmov", strlen("cmov"))) {
		insn->operation = OP_SELECT;
		insn->condition = condition_named(decoded->mnemonic + strlen("cmov"));
	}
}

static void describe(csh handle, const cs_insn *decoded, struct insn *insn)
{
	const cs_x86 *x86 = &decoded->detail->x86;
	bool direct = x86->op_count == 1 && x86->operands[0].type == X86_OP_IMM;
	uint8_t reads, writes = 0;
	cs_regs read, written;

	*insn = (struct insn){
		.address = decoded->address, .size = decoded->size,
		.type = branch_type(handle, decoded, direct), .operation = operation_of(decoded->id),
		.first = describe_operand(decoded, 0), .second = describe_operand(decoded, 1),
	};
	if (insn->type == PERF_BR_CALL || insn->type == PERF_BR_UNCOND || insn->type == PERF_BR_COND)
		insn->target = x86->operands[0].imm;
	if (insn->type != PERF_BR_UNKNOWN) {
		insn->operation = OP_NONE;
		insn->condition = condition_named(decoded->mnemonic + strlen("j"));
		return;
	}
	describe_idiom(decoded, insn);
	/* Some releases of Capstone say that TEST writes its first operand. */
	if (decoded->id != X86_INS_TEST)
		cs_regs_access(handle, decoded, read, &reads, written, &writes);
	while (writes--)
		insn->written |= register_bit(written[writes]);
	/* And that CMPXCHG leaves the accumulator alone. */
	if (decoded->id == X86_INS_CMPXCHG)
		insn->written |= 1U << LBR_REG_AX;
}

static const cs_insn *disassemble(const void *code, size_t size, uint64_t address, bool is_32bit,
				  csh *handle)
{
	static struct { csh handle; cs_insn *insn; } decoders[2];
	typeof(*decoders) *decoder = &decoders[is_32bit];
	const uint8_t *bytes = code;

	if (!decoder->insn) {
		if (cs_open(CS_ARCH_X86, is_32bit ? CS_MODE_32 : CS_MODE_64, &decoder->handle))
			return NULL;
		cs_option(decoder->handle, CS_OPT_DETAIL, CS_OPT_ON);
		decoder->insn = cs_malloc(decoder->handle);
	}
	*handle = decoder->handle;
	if (!decoder->insn || !cs_disasm_iter(*handle, &bytes, &size, &address, decoder->insn))
		return NULL;
	return decoder->insn;
}

bool insn_decode(const void *code, size_t size, uint64_t address, bool is_32bit, struct insn *insn)
{
	csh handle;
	const cs_insn *decoded = disassemble(code, size, address, is_32bit, &handle);

	if (decoded)
		describe(handle, decoded, insn);
	return decoded;
}

size_t insn_format(const void *code, size_t size, uint64_t address, char text[INSN_TEXT_SIZE])
{
	csh handle;
	const cs_insn *decoded = disassemble(code, size, address, false, &handle);

	if (!decoded)
		return 0;
	snprintf(text, INSN_TEXT_SIZE, "%s%s%s", decoded->mnemonic, *decoded->op_str ? " " : "",
		 decoded->op_str);
	return decoded->size;
}
