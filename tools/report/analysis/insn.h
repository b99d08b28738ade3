/* SPDX-License-Identifier: MIT */
/* Instructions, in the few terms that the analysis needs. Only insn.c knows the architecture's. */
#ifndef LBR_INSN_H
#define LBR_INSN_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_INSN_SIZE	15
#define CALL_SIZE	5
#define INSN_TEXT_SIZE	200
#define NO_REGISTER	(-1)
#define PER_CPU_BASE	(-2)

enum operation {
	OP_OTHER,		/* spoils its first operand, the flags and @written */
	OP_NONE,		/* changes nothing but, if it is a branch, the place */
	OP_MOVE, OP_MOVE_SIGNED, OP_ADDRESS,
	OP_ADD, OP_SUB, OP_AND, OP_OR, OP_XOR, OP_SHL, OP_SHR, OP_SAR, OP_NEGATE,
	OP_COMPARE, OP_TEST,
	OP_SELECT,		/* moves if @condition holds */
	OP_SET,			/* gives the second operand if @condition holds, and otherwise 0 */
	OP_PUSH, OP_POP,
	OP_TRAP,		/* does not go on, or only by way of a handler */
};

/* Each is followed by its opposite. */
enum condition {
	IF_OTHER, IF_NOT_OTHER, IF_EQUAL, IF_NOT_EQUAL, IF_NEGATIVE, IF_NOT_NEGATIVE,
	IF_BELOW, IF_NOT_BELOW, IF_ABOVE, IF_NOT_ABOVE, IF_LESS, IF_NOT_LESS,
	IF_GREATER, IF_NOT_GREATER,
};

/* General registers go by enum lbr_reg. */
struct operand {
	enum { OPERAND_OTHER, OPERAND_REGISTER, OPERAND_NUMBER, OPERAND_MEMORY } kind;
	uint8_t size;		/* in bytes */
	int8_t reg;		/* or the base of an address */
	int8_t index;
	uint8_t scale;
	int64_t number;		/* or the displacement of an address */
};

/* What the code around an instruction is for, as far as its name tells. */
enum role {
	ROLE_PLAIN,
	/* Detours that mitigations put into a branch */
	ROLE_RETURN_THUNK, ROLE_INDIRECT_THUNK, ROLE_CALL_THUNK,
	ROLE_INTERRUPT,		/* the first code of one */
	ROLE_EXCEPTION,
	ROLE_NO_RETURN,
	ROLE_KEEPS_REGISTERS,	/* a function that is called from inline assembly */
};

struct insn {
	uint64_t address;
	uint64_t target;	/* of a direct branch, or 0 */
	unsigned int size;	/* 0 if the code cannot be read */
	unsigned int type;	/* PERF_BR_*; PERF_BR_UNKNOWN if it is no branch */
	enum operation operation;
	enum condition condition;
	uint32_t written;	/* a bit for each register */
	struct operand first, second;
	/* From the symbols, so insn_decode() leaves these 0. */
	uint32_t function;	/* the same throughout one, its cold part included; 0 if unknown */
	enum role role;
};

static inline bool insn_in_thunk(const struct insn *insn)
{
	return insn->role >= ROLE_RETURN_THUNK && insn->role <= ROLE_CALL_THUNK;
}

/* What a branch of @type into @thunk amounts to. */
static inline unsigned int insn_type_by_thunk(unsigned int type, enum role thunk)
{
	bool is_call = type == PERF_BR_CALL || type == PERF_BR_IND_CALL;

	if (thunk == ROLE_INDIRECT_THUNK)
		return is_call ? PERF_BR_IND_CALL : PERF_BR_IND;
	return thunk == ROLE_RETURN_THUNK && !is_call ? PERF_BR_RET : type;
}

static inline uint64_t insn_next(const struct insn *insn)
{
	return insn->address + insn->size;
}

/* Where the analysis gets instructions from. Never NULL, and they last for as long as it runs. */
typedef const struct insn *code_reader(uint64_t address);

/* insn.c */
bool insn_decode(const void *code, size_t size, uint64_t address, bool is_32bit, struct insn *insn);
/* Returns the size of the 64-bit instruction, or 0. */
size_t insn_format(const void *code, size_t size, uint64_t address, char text[INSN_TEXT_SIZE]);

#endif
