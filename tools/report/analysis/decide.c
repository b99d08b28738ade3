// SPDX-License-Identifier: MIT
/*
 * Finds the test that made a kernel function return its value. The replay tells which instruction
 * set that value, and so in which frame to look. Compilers put it after the deciding test, or
 * before a row of tests, and clean-up code adds tests of its own:
 *
 *	    test ...			    mov $-EINVAL, %ebx
 *	    jne fail	<- decides	    test ...
 *	    ...				    jne out
 *	fail:				    test ...
 *	    test ...			    jne out	<- taken, so it decides
 *	    je 1f	<- cleans up	    ...
 *	    call fput			out:
 *	1:  mov $-EINVAL, %eax		    mov %ebx, %eax
 *
 * The deciding test is the frame's last whose other way could have led to another result. An
 * instruction that faults is a test too.
 */
#include <stdlib.h>

#include "report/analysis/machine.h"
#include "report/escape.h"

#define MAX_TESTS	64	/* how far back in the frame to look */
#define MAX_RELOADS	8

/* A test, or a gap in which there may have been some, with the machine as it was before. */
struct test {
	const struct node *node;
	struct sketch before;
	bool after_work;	/* the frame has called something since it set the value */
	bool of_error;		/* it may only be passing on a callee's error */
	uint32_t error_origin;
};

struct inquiry {
	const struct flow *flow;
	struct world world;
	int64_t value;
	uint32_t origin, frame;
	struct test tests[MAX_TESTS];	/* a ring */
	size_t nr_tests;
	bool settled;		/* the frame has tested the value itself, so it had chosen by then */
	bool worked;
	bool entered;		/* the frame was seen from its start */
	struct cell sink;	/* where the frame left the value, if not in the result register */
};

enum outcome { SAME = 1, OTHER_ERROR = 2, NO_ERROR = 4 };

static bool is_the_value(const struct inquiry *inquiry, struct value value)
{
	return value_is(value, inquiry->value) && value.origin == inquiry->origin;
}

static void find_sink(struct inquiry *inquiry, const struct machine *machine)
{
	inquiry->sink.size = 0;
	if (is_the_value(inquiry, machine->registers[LBR_REG_AX]))
		return;
	for (const struct cell *cell = machine->cells; cell < machine->cells + machine->nr_cells; cell++)
		if (machine_cell_has_error(machine, cell) && is_the_value(inquiry, cell->value))
			inquiry->sink = *cell;
}

static bool is_test(const struct node *node)
{
	return node->kind == NODE_INSN && node->insn->type == PERF_BR_COND;
}

/*
 * Whether a test of an error may be how the compiler passes that very error on. It sets it again if
 * it has compared it with this one, or knows that the callee has no other result but 0.
 */
static bool may_pass_on(const struct inquiry *inquiry, const struct machine *machine,
			const struct node *test)
{
	const typeof(machine->flags) *flags = &machine->flags;
	enum condition condition = test->insn->condition;

	if (!value_is(flags->left, inquiry->value) ||
	    (condition != IF_EQUAL && condition != IF_NOT_EQUAL))
		return false;
	return flags->operation == OP_COMPARE ? value_is(flags->right, inquiry->value) :
	       inquiry->flow->nodes[flags->left.origin].level == test->level + 1;
}

static void watch_frame(const struct machine *machine, const struct node *node, void *data)
{
	struct inquiry *inquiry = data;
	const struct value *tested;
	struct test *test;

	if (node->kind == NODE_BACK && node[-1].frame == inquiry->frame && node[-1].kind == NODE_INSN)
		find_sink(inquiry, machine);
	if (node->frame != inquiry->frame || inquiry->settled)
		return;
	if (node->kind == NODE_ADRIFT)
		inquiry->entered = false;
	inquiry->worked |= node->kind == NODE_BACK && machine->node > inquiry->origin;
	tested = node->kind == NODE_INSN ? machine_tested_error(machine) : NULL;
	inquiry->settled = tested && is_the_value(inquiry, *tested);
	if (inquiry->settled || (node->kind != NODE_SKIP && node->kind != NODE_FAULT && !is_test(node)))
		return;
	test = &inquiry->tests[inquiry->nr_tests++ % MAX_TESTS];
	test->node = node;
	test->after_work = inquiry->worked;
	test->of_error = tested && may_pass_on(inquiry, machine, node);
	test->error_origin = tested ? tested->origin : 0;
	sketch_from(&test->before, machine);
}

static unsigned int outcomes_of(const struct inquiry *inquiry, struct value value)
{
	const struct choice *choice = value_choice(&inquiry->world, value);

	if (choice)
		return outcomes_of(inquiry, choice->arms[0]) | outcomes_of(inquiry, choice->arms[1]);
	if (value_is(value, inquiry->value))
		return SAME;
	return value_is_error(value) ? OTHER_ERROR : NO_ERROR;
}

struct tally {
	const struct inquiry *inquiry;
	const struct machine *at_test;
	unsigned int outcomes;
};

/* As in "if (err) return err", where the int that is passed on is most likely an error. */
static bool is_what_was_tested(const struct machine *at_test, struct value value)
{
	const typeof(at_test->flags) *flags = &at_test->flags;

	return value.base && flags->operation == OP_TEST && flags->size == sizeof(int) &&
	       flags->left.origin == value.origin && flags->right.origin == value.origin;
}

static void count_outcome(struct machine *machine, bool returns, void *data)
{
	struct tally *tally = data;
	const struct cell *sink = &tally->inquiry->sink;
	const struct cell *cell = machine_cell(machine, sink->base, sink->offset);

	if (!sink->size && is_what_was_tested(tally->at_test, machine->registers[LBR_REG_AX]))
		tally->outcomes |= OTHER_ERROR;
	else if (!sink->size)
		tally->outcomes |= outcomes_of(tally->inquiry, machine->registers[LBR_REG_AX]);
	else if (cell->size && cell->base == sink->base && cell->offset == sink->offset)
		tally->outcomes |= outcomes_of(tally->inquiry, cell->value);
	else
		tally->outcomes |= NO_ERROR;
}

/* What the frame could return from @start on. -1 if that is too much to find out. */
static int outcomes_from(const struct inquiry *inquiry, const struct test *test, uint64_t start)
{
	struct tally tally = { inquiry, &test->before.machine };
	const struct insn *first = inquiry->world.code(start);

	/* A conditional tail call */
	if (is_test(test->node) && first->function != test->node->insn->function &&
	    first->role != ROLE_RETURN_THUNK)
		return first->role == ROLE_NO_RETURN ? 0 : NO_ERROR;
	if (!explore(&test->before, start, 0, count_outcome, &tally) && !(tally.outcomes & NO_ERROR))
		return -1;
	return (int)tally.outcomes;
}

static bool sets_constant(const struct node *node)
{
	const struct insn *insn = node->insn;

	if (node->kind != NODE_INSN)
		return node->kind == NODE_SKIP;
	return insn->second.kind == OPERAND_NUMBER &&
	       (insn->operation == OP_MOVE || (insn->operation == OP_AND && !insn->second.number) ||
		(insn->operation == OP_OR && (int32_t)insn->second.number == -1));
}

/* Of bits or a constant that the frame itself had set: its other way was closed before. */
static bool was_foregone(const struct inquiry *inquiry, const struct test *test)
{
	const struct machine *machine = &test->before.machine;
	const struct node *origin = &inquiry->flow->nodes[machine->flags.left.origin];

	/* A callee may hand back one of its arguments as its answer. */
	if (machine->flags.operation == OP_OTHER || machine->flags.right.base ||
	    (!machine->flags.left.base && machine->flags.left.origin == machine->registers[LBR_REG_AX].origin))
		return false;
	return machine_tested_fixed_bits(machine) ||
	       (!machine->flags.left.base && origin->frame == inquiry->frame && sets_constant(origin));
}

enum bearing { IRRELEVANT, DECIDES, UNCLEAR };

static enum bearing bearing_of(const struct inquiry *inquiry, const struct test *test)
{
	const struct insn *insn = test->node->insn;
	bool fault = test->node->kind == NODE_FAULT, taken = fault || test->node->taken;
	uint64_t ways[] = { insn_next(insn), fault ? test->node->until : insn->target };
	int real, other;

	if (test->node->kind == NODE_SKIP)
		return outcomes_from(inquiry, test, insn->address) == SAME ? IRRELEVANT : UNCLEAR;
	other = outcomes_from(inquiry, test, ways[!taken]);
	if (other == SAME || !other)
		return IRRELEVANT;
	if (!fault && was_foregone(inquiry, test))
		return UNCLEAR;
	/* Clean-up that could have failed in its own way looks just like a choice between errors. */
	if (test->after_work && !(other & NO_ERROR))
		return UNCLEAR;
	/* It decides only if the failure was certain from then on. */
	real = outcomes_from(inquiry, test, ways[taken]);
	if (other < 0 || real < 0 || real & NO_ERROR || !(real & SAME))
		return UNCLEAR;
	return other & ~real ? DECIDES : UNCLEAR;
}

static struct verdict verdict_at(const struct node *node, enum finding finding)
{
	return (struct verdict){
		node->until && node->kind == NODE_SKIP ? node->until : node->insn->address, finding,
		node->hop + (is_test(node) ? node->taken : node->kind == NODE_FAULT), node->level,
		is_test(node) && !node->taken,
	};
}

/* Returns the deciding test of the frame that set the value, or NULL and what else there is. */
static const struct test *find_test(struct inquiry *inquiry, struct verdict *verdict)
{
	const struct node *origin = &inquiry->flow->nodes[inquiry->origin];

	inquiry->frame = origin->frame;
	inquiry->nr_tests = 0;
	inquiry->settled = false;
	inquiry->worked = false;
	inquiry->entered = true;
	inquiry->sink.size = 0;
	replay(&inquiry->world, inquiry->flow, LBR_REG_AX, watch_frame, inquiry);
	*verdict = verdict_at(origin, origin->kind == NODE_INSN ? FOUND_CONSTANT : FOUND_GAP);
	for (size_t age = 1; age <= inquiry->nr_tests; age++) {
		const struct test *test = &inquiry->tests[(inquiry->nr_tests - age) % MAX_TESTS];
		enum bearing bearing = age > MAX_TESTS ? UNCLEAR : bearing_of(inquiry, test);

		if (bearing == UNCLEAR)
			return NULL;
		if (bearing == DECIDES) {
			*verdict = verdict_at(test->node, FOUND_TEST);
			return test;
		}
	}
	/* The function has no other result. */
	if (inquiry->entered && origin->kind == NODE_INSN)
		verdict->finding = FOUND_TEST;
	return NULL;
}

/* Narrows a choice down to the arm that must be the result, and notes who chose it. */
static bool resolve(const struct inquiry *inquiry, struct value *value, const struct node **chooser)
{
	const struct choice *choice;

	while ((choice = value_choice(&inquiry->world, *value))) {
		bool possible[2];

		for (int i = 0; i < 2; i++)
			possible[i] = choice->arms[i].base || value_is(choice->arms[i], inquiry->value);
		*chooser = &inquiry->flow->nodes[choice->node];
		if (possible[0] && possible[1] &&
		    (choice->arms[0].base || choice->arms[0].origin != choice->arms[1].origin))
			return false;
		*value = choice->arms[!possible[0]];
	}
	return true;
}

static enum finding unknown_from(const struct node *node)
{
	if (node->kind != NODE_INSN)
		return FOUND_GAP;
	return node->insn->second.kind == OPERAND_MEMORY && node->insn->operation != OP_ADDRESS ?
	       FOUND_LOAD : FOUND_COMPUTED;
}

static struct verdict judge(struct inquiry *inquiry)
{
	struct value value = replay(&inquiry->world, inquiry->flow, LBR_REG_AX, NULL, NULL);
	const struct node *chooser = NULL, *origin;
	struct verdict verdict = {};

	if (!resolve(inquiry, &value, &chooser))
		return verdict_at(chooser, FOUND_COMPUTED);
	origin = &inquiry->flow->nodes[value.origin];
	if (value.base)
		return verdict_at(origin, unknown_from(origin));
	/* The replay has missed something. */
	if (!value_is(value, inquiry->value))
		return verdict;
	/* A choice that only passes on a callee's error decides nothing. */
	if (chooser && (chooser->frame == origin->frame || !sets_constant(origin)))
		return verdict_at(chooser, FOUND_TEST);
	if (!sets_constant(origin))
		return verdict_at(origin, FOUND_COMPUTED);
	inquiry->origin = value.origin;
	/* Nor does a caller that checks its callee's error, and sets the same one again. */
	for (int reloads = 0; reloads < MAX_RELOADS; reloads++) {
		struct verdict of_caller = verdict;
		const struct test *test = find_test(inquiry, &verdict);

		/* All bad addresses fault in the same few helpers, so their caller says more. */
		if (reloads && test && test->node->kind == NODE_FAULT)
			return of_caller;
		if (!test || !test->of_error || !sets_constant(&inquiry->flow->nodes[test->error_origin]))
			break;
		inquiry->origin = test->error_origin;
	}
	return verdict;
}

struct verdict decide(const struct flow *flow, int64_t value)
{
	struct inquiry *inquiry;
	struct verdict verdict = {};

	if (!flow->nr_nodes || !flow->nodes->insn->size)
		return verdict;
	inquiry = must(malloc(sizeof(*inquiry)));
	inquiry->flow = flow;
	inquiry->world = (struct world){ flow->code, value };
	inquiry->value = value;
	verdict = judge(inquiry);
	free(inquiry->world.choices);
	free(inquiry);
	return verdict;
}
