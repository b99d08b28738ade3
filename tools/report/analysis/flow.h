/* SPDX-License-Identifier: MIT */
/* All that ran, rebuilt from the recorded steps and the code between them. */
#ifndef LBR_FLOW_H
#define LBR_FLOW_H

#include <hwtell/lbr.h>

#include "report/analysis/insn.h"
#include "report/path.h"

#define MAX_LEVELS	256
#define NO_STEP		UINT32_MAX

/*
 * One instruction, or a change of frame. A frame is one run of one function. Across a gap the
 * nodes say what must have happened. If g() and h() have returned unseen, and f() goes on:
 *
 *	SKIP to h's end, BACK, SKIP to g's end, BACK, SKIP within f to where it is seen again
 */
enum node_kind {
	NODE_INSN,
	NODE_CALL,		/* a frame begins, one level deeper */
	NODE_ADRIFT,		/* the same, for code after a gap whose caller is not known */
	NODE_BACK,		/* the frame one level deeper has ended */
	NODE_SKIP,		/* unseen code ran from @insn to @until, or if that is 0 to the return */
	NODE_SPOIL,		/* unseen turns of a loop may have written the registers in @until */
	NODE_FAULT,		/* @insn faulted, and the handler went on at @until */
};

struct node {
	const struct insn *insn;
	uint64_t until;
	uint32_t frame;
	uint32_t hop;		/* how many came before */
	uint8_t level;
	uint8_t kind;
	bool taken;		/* of a conditional branch */
	bool has_result;	/* a real return set it: from this BACK on, until this SKIP */
};

struct flow {
	code_reader *code;
	struct node *nodes;
	size_t nr_nodes;
	struct hop *hops;
	size_t nr_hops;
	uint32_t *steps;	/* for each hop, the step that ended it, or NO_STEP */
};

/* flow.c. The code ran from @start to the first step, unless that is 0. Changes @steps. */
void flow_build(struct flow *flow, code_reader *code, struct lbr_step *steps, size_t count,
		uint64_t start);
void flow_free(struct flow *flow);

/* interrupts.c. Turns the steps of interrupts into STEP_DROPPED, and a fixed-up fault into STEP_TRAP. */
#define STEP_DROPPED	0x100
#define STEP_TRAP	0x101

void interrupts_remove(code_reader *code, struct lbr_step *steps, size_t count);

/* decide.c. Why the flow ends with @value in the result register. */
struct verdict decide(const struct flow *flow, int64_t value);

#endif
