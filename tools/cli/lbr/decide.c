// SPDX-License-Identifier: MIT
/*
 * Finds the test that made a kernel function return its value.
 *
 * Between two records the CPU ran straight on, so the history and the code give every instruction.
 * This follows the value from the instruction that loads it, through the registers, to the return.
 * Compilers put that load after the deciding test, or before a row of tests that jump to the exit:
 *
 *	    test ...			    mov $-EINVAL, %eax
 *	    jne fail	<- decides	    test ...
 *	    ...				    jne out
 *	fail:				    test ...
 *	    mov $-EINVAL, %eax		    jne out	<- taken, so it decides
 */
#include <string.h>

#include "event.h"

#define MAX_RUN		4096
#define CALLEE_SAVED	(1U << LBR_REG_BX | 1U << LBR_REG_BP | 0xfU << LBR_REG_R12)

/* For each register that holds the value, the test that put it there; otherwise 0. */
struct origins {
	uint64_t of[LBR_REG_IP];
};

struct replay {
	int32_t value;
	struct origins now, callers[UINT8_MAX];
	int depth;
	uint32_t loaded;	/* the registers that got the value in this run */
	uint64_t last_test;
	/* A caller that only checks its callee's result, and loads it again, decides nothing. */
	uint64_t returned;
	int tests_since_return;
};

static void note_test(struct replay *replay, uint64_t address)
{
	replay->last_test = address;
	if (++replay->tests_since_return > 1)
		replay->returned = 0;
}

static uint64_t origin_of_result(const struct replay *replay, const struct insn *insn)
{
	const uint64_t *origin = replay->now.of;

	switch (insn->moves) {
	case MOVES_CONSTANT:
		if ((int32_t)insn->constant != replay->value)
			return 0;
		return replay->returned ?: replay->last_test ?: insn->address;
	case MOVES_REGISTER:
		return origin[insn->source];
	default:
		if (!origin[insn->source] && !origin[insn->destination])
			return 0;
		return replay->returned ?: insn->address;
	}
}

static void execute(struct replay *replay, const struct insn *insn)
{
	uint64_t origin = insn->moves ? origin_of_result(replay, insn) : 0;

	if (insn->type == PERF_BR_COND)
		note_test(replay, insn->address);
	for (int reg = 0; reg < LBR_REG_IP; reg++)
		if (insn->written & 1U << reg)
			replay->now.of[reg] = 0;
	replay->loaded &= ~insn->written;
	if (!origin)
		return;
	replay->now.of[insn->destination] = origin;
	if (insn->moves == MOVES_CONSTANT && !replay->returned)
		replay->loaded |= 1U << insn->destination;
}

static void take(struct replay *replay, const struct perf_branch_entry *branch)
{
	bool known_caller = branch->type == PERF_BR_RET && replay->depth;

	if (branch->type == PERF_BR_CALL || branch->type == PERF_BR_IND_CALL)
		replay->callers[replay->depth++] = replay->now;
	if (branch->type == PERF_BR_COND)
		note_test(replay, branch->from);
	replay->depth -= known_caller;
	for (int reg = 0; reg < LBR_REG_IP; reg++) {
		if (branch->type == PERF_BR_COND && replay->loaded & 1U << reg)
			replay->now.of[reg] = branch->from;
		if (known_caller && CALLEE_SAVED & 1U << reg)
			replay->now.of[reg] = replay->callers[replay->depth].of[reg];
	}
	if (branch->type == PERF_BR_RET) {
		replay->returned = replay->now.of[LBR_REG_AX];
		replay->tests_since_return = 0;
	}
	replay->loaded = 0;
}

static void run_straight(struct replay *replay, uint64_t start, uint64_t end)
{
	uint8_t code[MAX_RUN];
	size_t size = end - start <= MAX_RUN ? kernel_read_code(start, code, end - start) : 0;
	struct insn insn;
	size_t at = 0;

	for (; at < size && insn_decode(code + at, size - at, start + at, false, &insn);
	     at += insn.size)
		execute(replay, &insn);
	if (start + at != end)	/* unknown instructions may have done anything */
		memset(&replay->now, 0, sizeof(replay->now));
}

/* 0 if the value is not a constant, went through memory, or was loaded before the history begins. */
uint64_t deciding_branch(const struct lbr_record *record)
{
	const struct perf_branch_entry *history = history_of(record);
	struct replay replay = { (int32_t)record->value };

	/* With a filter there are unseen branches between the records. */
	if (!(record->filter & PERF_SAMPLE_BRANCH_ANY))
		return 0;
	for (int i = history_length(record) - 1; i > 0; i--) {
		take(&replay, &history[i]);
		run_straight(&replay, history[i].to, history[i - 1].from);
	}
	return replay.now.of[LBR_REG_AX];
}
