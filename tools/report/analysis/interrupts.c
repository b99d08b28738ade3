// SPDX-License-Identifier: MIT
/*
 * An interrupt leaves the thread's registers as they were, so all from its entry to its IRET can
 * be dropped. So can a page fault, unless its handler went on at another address.
 */
#include "report/analysis/flow.h"

static bool is_entry(code_reader *code, const struct lbr_step *step)
{
	enum role role = step->type == LBR_STEP_BRANCH ? code(step->to)->role : ROLE_PLAIN;

	return role == ROLE_INTERRUPT || role == ROLE_EXCEPTION;
}

static bool is_exit(code_reader *code, const struct lbr_step *step, uint64_t interrupted)
{
	const struct insn *insn = step->type == LBR_STEP_BRANCH ? code(step->from) : NULL;

	return insn && (insn->size ? insn->type == PERF_BR_ERET : step->to == interrupted);
}

/* The step that ends the interrupt which begins at @first, or NULL if that was lost. */
static struct lbr_step *find_exit(code_reader *code, struct lbr_step *first, struct lbr_step *end)
{
	bool may_move = code(first->to)->role == ROLE_EXCEPTION;
	const uint32_t function = code(first->from)->function;
	int nested = 0;

	for (struct lbr_step *step = first + 1; step < end; step++) {
		if (is_entry(code, step)) {
			if (step->from == first->from)
				return NULL;
			nested++;
		} else if (is_exit(code, step, first->from)) {
			/* A nested one may have lost its entry or its exit in a gap. */
			if (step->to == first->from ||
			    (may_move && (!nested || code(step->to)->function == function)))
				return step;
			nested -= nested > 0;
		}
	}
	return NULL;
}

void interrupts_remove(code_reader *code, struct lbr_step *steps, size_t count)
{
	for (struct lbr_step *step = steps; step < steps + count; step++) {
		struct lbr_step *last;

		if (!is_entry(code, step))
			continue;
		last = find_exit(code, step, steps + count);
		if (!last) {
			*step = (struct lbr_step){ .type = LBR_STEP_GAP, .gap = LBR_GAP_INTERRUPT };
			continue;
		}
		last->type = last->to == step->from ? STEP_DROPPED : STEP_TRAP;
		last->from = step->from;
		for (; step < last; step++)
			step->type = STEP_DROPPED;
	}
}
