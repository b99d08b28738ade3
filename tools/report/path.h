/* SPDX-License-Identifier: MIT */
/* What is known of a kernel call once it has been analysed. A capture stores these as they are. */
#ifndef LBR_REPORT_PATH_H
#define LBR_REPORT_PATH_H

#include <hwtell/lbr.h>
#include <stdbool.h>

#define HOP_GAP		0xff	/* beside PERF_BR_* */
#define HOP_ENTERS	(1U << 0)	/* a call, or a jump into another function */
#define HOP_ADRIFT	(1U << 1)	/* after this gap, it is not known who called the code */
#define MAX_HOPS	(8UL * LBR_MAX_PATH)
#define CODE_BLOCK_SIZE	512
#define MAX_CODE_BLOCKS	32768

/* A taken branch, without any thunk that it went through; or a gap, which ends at @to. */
struct hop {
	uint64_t from, to;
	uint16_t depth;		/* of calls, at @from; of a gap, at @to */
	uint8_t type;
	uint8_t gap;		/* enum lbr_gap */
	uint32_t flags;
};

/* How far the evidence leads. */
enum finding {
	FOUND_NOTHING,
	FOUND_TEST,		/* the test that chose the value, or a function that has no other */
	FOUND_CONSTANT,		/* where it was set, but not why */
	FOUND_LOAD,		/* where it was read from memory that no recorded code wrote */
	FOUND_COMPUTED,
	FOUND_GAP,		/* where it came out of code that was not recorded */
	NR_FINDINGS
};

struct verdict {
	uint64_t address;
	uint32_t finding;
	uint32_t hops;		/* how many came before it, and it too if it is one */
	uint32_t depth;
	uint32_t not_taken;	/* it is a conditional branch that went straight on */
};

struct code_block {
	uint64_t address;	/* a multiple of CODE_BLOCK_SIZE */
	uint8_t bytes[CODE_BLOCK_SIZE + 16];	/* an instruction may end in the next block */
};

struct path {
	char *call;		/* "name(arguments)", not safe to print; NULL if there is no path */
	uint64_t start;		/* the call's first instruction, or 0 */
	struct hop *hops;	/* oldest first */
	size_t nr_hops;
	struct code_block *code;	/* of all that ran, by address; may be left out */
	size_t nr_blocks;
};

#endif
