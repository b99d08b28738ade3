// SPDX-License-Identifier: MIT
/*
 * Between two steps the CPU took only direct calls and jumps. So the code is walked from each step
 * to the next, keeping a stack of frames as the CPU did. Where the code does not lead to the next
 * step, that is a gap too. After a gap, the function that the next step is in tells which frame
 * has gone on.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "report/analysis/flow.h"
#include "report/util.h"

#define MAX_RUN		8192	/* instructions between two steps */
#define MAX_LOOP	128
#define MAX_NODES	(64UL * LBR_MAX_PATH)

struct frame {
	uint32_t id;
	uint32_t function;
	uint64_t resume;	/* while it is not the innermost: where it was last known to go on */
	bool called;		/* by the frame below, rather than adrift */
};

struct walker {
	struct flow *flow;
	struct frame stack[MAX_LEVELS];
	int level;
	uint32_t frames;
	uint64_t at;		/* the next instruction, or the last known one during a gap */
	bool lost;
	enum lbr_gap gap;
	uint32_t step;		/* that is being taken, or NO_STEP */
	/* A branch that is on its way through thunks, and what kind it has turned out to be. */
	const struct insn *detoured;
	unsigned int detour_type;
};

static const struct insn *insn_at(const struct walker *walker, uint64_t address)
{
	return walker->flow->code(address);
}

static struct frame *top(struct walker *walker)
{
	return &walker->stack[walker->level];
}

static struct node *add_node(struct walker *walker, enum node_kind kind, const struct insn *insn)
{
	struct flow *flow = walker->flow;

	flow->nodes = array_grow(flow->nodes, flow->nr_nodes, sizeof(*flow->nodes));
	flow->nodes[flow->nr_nodes] = (struct node){
		insn, 0, top(walker)->id, flow->nr_hops, walker->level, kind,
	};
	return &flow->nodes[flow->nr_nodes++];
}

static struct hop *add_hop(struct walker *walker, uint64_t from, uint64_t to, unsigned int type)
{
	struct flow *flow = walker->flow;

	flow->hops = array_grow(flow->hops, flow->nr_hops, sizeof(*flow->hops));
	flow->steps = array_grow(flow->steps, flow->nr_hops, sizeof(*flow->steps));
	flow->steps[flow->nr_hops] = type == HOP_GAP ? NO_STEP : walker->step;
	flow->hops[flow->nr_hops] = (struct hop){ from, to, walker->level, type };
	return &flow->hops[flow->nr_hops++];
}

/* Only frames adrift can pile up this high, and then the innermost is given up. */
static void push(struct walker *walker, uint64_t resume, const struct insn *first, bool called)
{
	if (walker->level < MAX_LEVELS - 1) {
		top(walker)->resume = resume;
		walker->level++;
	} else {
		called = false;
	}
	*top(walker) = (struct frame){ ++walker->frames, first->function, .called = called };
	add_node(walker, called ? NODE_CALL : NODE_ADRIFT, first);
}

static struct node *pop(struct walker *walker)
{
	walker->level--;
	walker->at = top(walker)->resume;
	return add_node(walker, NODE_BACK, insn_at(walker, walker->at));
}

/* The innermost frame that is in the function of @insn, or -1. */
static int level_of(const struct walker *walker, const struct insn *insn)
{
	int level = walker->level;

	while (level >= 0 && (!insn->function || walker->stack[level].function != insn->function))
		level--;
	return level;
}

/* The code goes on at @address after steps that are missing. @returned: by a frame adrift. */
static void rejoin(struct walker *walker, uint64_t address, bool returned)
{
	const struct insn *insn = insn_at(walker, address);
	int level;

	if (returned)
		pop(walker)->has_result = true;
	level = level_of(walker, insn);
	if (level < 0) {
		push(walker, walker->at, insn, false);
	} else {
		while (walker->level > level) {
			add_node(walker, NODE_SKIP, insn_at(walker, walker->at));
			pop(walker);
		}
		add_node(walker, NODE_SKIP, insn_at(walker, walker->at))->until = address;
	}
	walker->flow->nodes[walker->flow->nr_nodes - 1].has_result = returned;
	walker->at = address;
}

static void end_gap(struct walker *walker, uint64_t address)
{
	struct hop *hop;

	rejoin(walker, address, false);
	hop = add_hop(walker, 0, address, HOP_GAP);
	hop->gap = walker->gap;
	hop->flags = top(walker)->called ? 0 : HOP_ADRIFT;
	walker->lost = false;
}

static void lose(struct walker *walker, enum lbr_gap gap)
{
	if (walker->detoured)
		walker->at = walker->detoured->address;
	walker->detoured = NULL;
	if (!walker->lost)
		walker->gap = gap;
	walker->lost = true;
}

static void take_return(struct walker *walker, uint64_t to)
{
	if (top(walker)->called && top(walker)[-1].resume == to)
		pop(walker);
	else
		rejoin(walker, to, walker->level > 0);
}

/* @branch has got to @to, which is in no thunk. */
static void arrive(struct walker *walker, const struct insn *branch, unsigned int type, uint64_t to)
{
	const struct insn *target = insn_at(walker, to);
	struct hop *hop = add_hop(walker, branch->address, to, type);

	if (type == PERF_BR_CALL || type == PERF_BR_IND_CALL) {
		hop->flags = HOP_ENTERS;
		push(walker, insn_next(branch), target, true);
	} else if (type == PERF_BR_RET) {
		take_return(walker, to);
	} else if (target->function != top(walker)->function) {
		hop->flags = HOP_ENTERS;
		top(walker)->function = target->function;
		top(walker)->id = ++walker->frames;
	}
	walker->detoured = NULL;
	walker->at = to;
}

/* Runs one instruction, after which the CPU is at @to. */
static void execute(struct walker *walker, const struct insn *insn, uint64_t to, bool taken)
{
	if (!walker->detoured) {
		add_node(walker, NODE_INSN, insn)->taken = taken;
		if (taken) {
			walker->detoured = insn;
			walker->detour_type = insn_type_by_thunk(insn->type, insn_at(walker, to)->role);
		}
	}
	walker->at = to;
	if (walker->detoured && !insn_in_thunk(insn_at(walker, to)))
		arrive(walker, walker->detoured, walker->detour_type, to);
}

/* Where the CPU goes from @insn without making a step; 0 if it cannot. */
static uint64_t unrecorded_successor(const struct insn *insn)
{
	if (insn->type == PERF_BR_CALL || insn->type == PERF_BR_UNCOND)
		return insn->target;
	if (!insn->size || insn->operation == OP_TRAP)
		return 0;
	return insn->type == PERF_BR_UNKNOWN || insn->type == PERF_BR_COND ? insn_next(insn) : 0;
}

/* Which of two addresses the code leads to first; 0 for neither. */
static uint64_t first_reached(const struct walker *walker, uint64_t one, uint64_t other)
{
	uint64_t at = walker->at;

	for (int run = 0; at && run < MAX_RUN; run++) {
		if (at == one || at == other)
			return at;
		at = unrecorded_successor(insn_at(walker, at));
	}
	return 0;
}

static void run_to(struct walker *walker, uint64_t end)
{
	walker->step = NO_STEP;
	while (walker->at != end) {
		const struct insn *insn = insn_at(walker, walker->at);

		execute(walker, insn, unrecorded_successor(insn),
			insn->type == PERF_BR_CALL || insn->type == PERF_BR_UNCOND);
	}
}

/* A loop that closes with a direct jump makes no step until @exit is taken. */
static void allow_for_unseen_turns(struct walker *walker, const struct insn *exit)
{
	uint64_t at = insn_next(exit);
	uint32_t written = 0;

	for (int run = 0; at && run < MAX_LOOP; run++) {
		const struct insn *insn = insn_at(walker, at);

		if (insn == exit)
			add_node(walker, NODE_SPOIL, exit)->until = written;
		if (insn == exit || insn->type == PERF_BR_CALL)
			return;
		written |= insn->written;
		at = unrecorded_successor(insn);
	}
}

/* The instruction that made @step. Some CPUs give the one before a conditional branch. */
static const struct insn *maker_of(const struct walker *walker, const struct lbr_step *step)
{
	const struct insn *insn = insn_at(walker, step->from);

	if (step->type == STEP_TRAP)
		return insn;
	if (insn->size && insn->type == PERF_BR_UNKNOWN)
		insn = insn_at(walker, insn_next(insn));
	if (insn->target)
		return insn->target == step->to ? insn : NULL;
	return insn->type == PERF_BR_UNKNOWN || insn->address != step->from ? NULL : insn;
}

static void take_branch(struct walker *walker, const struct insn *insn, const struct lbr_step *step)
{
	if (step->type == STEP_TRAP) {
		/* A warning goes on as if nothing had happened. */
		if (insn->operation != OP_TRAP)
			add_node(walker, NODE_FAULT, insn)->until = step->to;
		add_hop(walker, insn->address, step->to, PERF_BR_IRQ);
		top(walker)->function = insn_at(walker, step->to)->function;
		walker->detoured = NULL;
		walker->at = step->to;
		return;
	}
	if (insn->type == PERF_BR_COND && !walker->detoured)
		allow_for_unseen_turns(walker, insn);
	execute(walker, insn, step->to, true);
}

/* A thunk does not tell whose branch it is making, so after a gap only its target counts. */
static void take_after_gap(struct walker *walker, const struct insn *insn, const struct lbr_step *step)
{
	if (insn && !insn_in_thunk(insn) && insn->type != PERF_BR_ERET) {
		end_gap(walker, insn->address);
		take_branch(walker, insn, step);
	} else if (!insn_in_thunk(insn_at(walker, step->to))) {
		end_gap(walker, step->to);
	}
}

/* An entry after a gap still tells where it was called from. */
static void enter_after_gap(struct walker *walker, const struct lbr_step *entry)
{
	end_gap(walker, entry->from);
	add_hop(walker, entry->from - CALL_SIZE, entry->to, PERF_BR_CALL)->flags = HOP_ENTERS;
	push(walker, entry->from, insn_at(walker, entry->to), true);
	walker->at = entry->to;
}

static void take_entry(struct walker *walker, const struct lbr_step *entry)
{
	if (!walker->lost && !first_reached(walker, entry->to, entry->to))
		lose(walker, LBR_GAP_TRACER);
	walker->step = NO_STEP;
	if (walker->lost)
		enter_after_gap(walker, entry);
	run_to(walker, entry->to);
	/* Past the hook, or a loop that began there would seem to be a second entry. */
	walker->at += CALL_SIZE;
}

/* Returns false if the code first gets to @entry: the steps up to it are another tracer's. */
static bool take_step(struct walker *walker, const struct lbr_step *step, uint32_t index,
		      uint64_t entry)
{
	const struct insn *insn = maker_of(walker, step);

	if (!walker->lost) {
		uint64_t reached = first_reached(walker, insn ? insn->address : 0, entry);

		if (reached && reached == entry)
			return false;
		if (reached && insn)
			run_to(walker, reached);
		else
			lose(walker, LBR_GAP_TRACER);
	}
	walker->step = index;
	if (walker->lost)
		take_after_gap(walker, insn, step);
	else
		take_branch(walker, insn, step);
	return true;
}

/* Without the code, only entries and the returns to their callers are known for what they are. */
static void take_blindly(struct walker *walker, const struct lbr_step *step)
{
	int level = walker->level;

	if (walker->lost)
		add_hop(walker, 0, step->from, HOP_GAP)->gap = walker->gap;
	walker->lost = false;
	if (step->type == LBR_STEP_ENTRY) {
		bool tail = level && top(walker)[-1].resume == step->from;

		add_hop(walker, step->from - CALL_SIZE, step->to,
			tail ? PERF_BR_UNCOND : PERF_BR_CALL)->flags = HOP_ENTERS;
		if (!tail)
			push(walker, step->from, insn_at(walker, step->to), true);
		return;
	}
	while (level && walker->stack[level - 1].resume != step->to)
		level--;
	add_hop(walker, step->from, step->to, level ? PERF_BR_RET : PERF_BR_UNKNOWN);
	if (level)
		walker->level = level - 1;
}

static void walk(struct walker *walker, const struct lbr_step *steps, size_t count, bool blind)
{
	const struct flow *flow = walker->flow;
	size_t entry = 0;

	for (size_t i = 0; i < count; i++) {
		/* Code that has been overwritten since could make each step a long run. */
		if (flow->nr_nodes > MAX_NODES || flow->nr_hops > MAX_HOPS - MAX_RUN - 2) {
			lose(walker, LBR_GAP_LIMIT);
			end_gap(walker, steps[count - 1].to);
			return;
		}
		for (entry = MAX(entry, i); entry < count && steps[entry].type != LBR_STEP_ENTRY;)
			entry++;
		if (steps[i].type == STEP_DROPPED)
			continue;
		if (steps[i].type == LBR_STEP_GAP)
			lose(walker, steps[i].gap);
		else if (blind)
			take_blindly(walker, &steps[i]);
		else if (i == entry)
			take_entry(walker, &steps[i]);
		else if (!take_step(walker, &steps[i], i, entry < count ? steps[entry].to : 0))
			i = entry - 1;
	}
}

/* The outermost frame is the one that the last step returns to. */
void flow_build(struct flow *flow, code_reader *code, struct lbr_step *steps, size_t count,
		uint64_t start)
{
	struct walker walker = { flow, .lost = true, .step = NO_STEP };
	uint64_t end = count ? steps[count - 1].to : 0;
	size_t first;
	bool blind;

	*flow = (struct flow){ code };
	interrupts_remove(code, steps, count);
	walker.at = end;
	if (count && steps->type == LBR_STEP_ENTRY)
		start = steps->to;
	if (start) {
		walker.lost = false;
		push(&walker, end, code(start), true);
		walker.at = start;
	}
	walker.stack[0].function = code(end)->function;
	blind = !code(end)->size;
	first = blind && count && steps->type == LBR_STEP_ENTRY;
	walk(&walker, steps + first, count - first, blind);
}

void flow_free(struct flow *flow)
{
	free(flow->nodes);
	free(flow->hops);
	free(flow->steps);
}
