// SPDX-License-Identifier: MIT
/*
 * Finds the test that made a kernel function return its value.
 *
 * Between two records the CPU took no conditional branch and no return, so the history and the code
 * give every instruction, even where the filter leaves out direct calls and jumps.
 * This follows the value from the instruction that loads it, through the registers, to the return.
 * Compilers put that load after the deciding test, or before a row of tests that jump to the exit:
 *
 *	    test ...			    mov $-EINVAL, %eax
 *	    jne fail	<- decides	    test ...
 *	    ...				    jne out
 *	fail:				    test ...
 *	    mov $-EINVAL, %eax		    jne out	<- taken, so it decides
 */
#include "report/capture/live.h"

#define MAX_RUN		1024	/* instructions between two records */
#define MAX_CALLS	32
#define CALLEE_SAVED	(1U << LBR_REG_BX | 1U << LBR_REG_BP | 0xfU << LBR_REG_R12)

/* For each register that holds the value, the test that put it there; otherwise 0. */
struct origins {
	uint64_t of[LBR_REG_IP];
};

struct call {
	uint64_t returns_to;
	struct origins before;
};

struct replay {
	int32_t value;
	struct origins now;
	struct call *calls;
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
	for (uint32_t left = insn->written; left; left &= left - 1)
		replay->now.of[__builtin_ctz(left)] = 0;
	replay->loaded &= ~insn->written;
	if (!origin)
		return;
	replay->now.of[insn->destination] = origin;
	if (insn->moves == MOVES_CONSTANT && !replay->returned)
		replay->loaded |= 1U << insn->destination;
}

static void take_test(struct replay *replay, uint64_t address)
{
	note_test(replay, address);
	for (uint32_t left = replay->loaded; left; left &= left - 1)
		replay->now.of[__builtin_ctz(left)] = address;
}

/* Thunks call without returning there, so the call that this ends need not be the last. */
static void take_return(struct replay *replay, uint64_t to)
{
	int depth = replay->depth;

	while (depth && replay->calls[depth - 1].returns_to != to)
		depth--;
	if (depth) {
		replay->depth = --depth;
		for (int reg = 0; reg < LBR_REG_IP; reg++)
			if (CALLEE_SAVED & 1U << reg)
				replay->now.of[reg] = replay->calls[depth].before.of[reg];
	}
	replay->returned = replay->now.of[LBR_REG_AX];
	replay->tests_since_return = 0;
}

static void take(struct replay *replay, const struct insn *branch, uint64_t to)
{
	if (branch->type == PERF_BR_COND)
		take_test(replay, branch->address);
	else if (branch->type == PERF_BR_RET)
		take_return(replay, to);
	else if ((branch->type == PERF_BR_CALL || branch->type == PERF_BR_IND_CALL) &&
		 replay->depth < MAX_CALLS)
		replay->calls[replay->depth++] =
			(struct call){ branch->address + branch->size, replay->now };
	replay->loaded = 0;
}

/* False if the code does not show the way from @at to @end. */
static bool run(struct replay *replay, uint64_t at, uint64_t end)
{
	struct insn insn;

	for (int steps = 0; at != end; steps++) {
		if (steps == MAX_RUN || !kcore_insn(at, &insn))
			return false;
		if (insn.type == PERF_BR_UNKNOWN || insn.type == PERF_BR_COND) {
			execute(replay, &insn);
			at += insn.size;
			continue;
		}
		if (insn.type == PERF_BR_RET)
			return false;
		take(replay, &insn, insn.target);
		if (!insn.target)
			return false;
		at = insn.target;
	}
	return true;
}

/* Unseen instructions may have done anything. */
static void lose_track(struct replay *replay)
{
	*replay = (struct replay){ replay->value, .calls = replay->calls, .depth = replay->depth };
}

static bool shows_the_way(uint32_t filter)
{
	return filter & PERF_SAMPLE_BRANCH_ANY || (filter & TESTS_AND_RETURNS) == TESTS_AND_RETURNS;
}

/* 0 if the value is not a constant, went through memory, or was loaded before the history begins. */
uint64_t deciding_branch(const struct lbr_record *record, uint64_t start)
{
	struct call calls[MAX_CALLS];
	struct replay replay = { (int32_t)record->value, .calls = calls };

	if (!shows_the_way(record->filter))
		return 0;
	for (int age = history_length(record) - 1; age >= 0; age--) {
		const struct perf_branch_entry *branch = &history_of(record)[age];
		struct insn insn;

		if (!start || !run(&replay, start, branch->from))
			lose_track(&replay);
		/* An interrupt comes before the instruction that it is recorded at. */
		if (branch->type != PERF_BR_IRQ && kcore_insn(branch->from, &insn))
			take(&replay, &insn, branch->to);
		start = branch->to;
	}
	return replay.now.of[LBR_REG_AX];
}
