/* SPDX-License-Identifier: MIT */
#ifndef LBR_INSN_H
#define LBR_INSN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_INSN_SIZE 15

struct insn {
	uint64_t address;
	unsigned int size;
	unsigned int type;	/* PERF_BR_*; PERF_BR_UNKNOWN if it is no branch */
	uint64_t target;	/* of a direct branch, or 0 */
	/* General registers go by enum lbr_reg. */
	uint32_t written;	/* a bit for each */
	enum { MOVES_NOTHING, MOVES_CONSTANT, MOVES_REGISTER, MOVES_IF } moves;
	int destination, source;
	int64_t constant;
};

/* insn.c */
bool insn_decode(const void *code, size_t size, uint64_t address, bool is_32bit, struct insn *insn);

/* kcore.c. An instruction of the running kernel, as it was within the last second. */
bool kcore_insn(uint64_t address, struct insn *insn);
void kcore_forget(uint64_t address);

#endif
