// SPDX-License-Identifier: MIT
/*
 * Runs a flow on the machine. A callee gives back the registers that it must save, whatever was
 * seen of it. Across the rest of a gap, an error stays only if every way through the code keeps it.
 */
#include <stdlib.h>
#include <string.h>

#include "report/analysis/machine.h"
#include "report/escape.h"

#define CELLS		1024
#define ALL_BUT_STACK	(~(1U << LBR_REG_SP))
#define CALLEE_SAVED	(1U << LBR_REG_BX | 1U << LBR_REG_BP | 1U << LBR_REG_SP | 0xfU << LBR_REG_R12)
/* Keeps the slots of a frame adrift apart from those of the known ones. */
#define ADRIFT_DISTANCE	(1 << 20)
/* An error that is first set in a gap is looked for only this near to the end. */
#define RECENT_NODES	20000

struct replay {
	struct machine machine;
	struct cell cells[CELLS];
	struct saved {
		struct value registers[LBR_REG_IP];
		bool called;
	} saved[MAX_LEVELS];	/* as each level began */
	struct value result;	/* of a frame adrift that has returned */
};

/* What all ways through a gap agree on. */
struct meeting {
	bool at_return;
	bool reached;
	struct sketch state;
};

static bool agree(struct value a, struct value b)
{
	return a.base == b.base && a.number == b.number && a.origin == b.origin;
}

static void meet(struct machine *machine, bool returns, void *data)
{
	struct meeting *meeting = data;
	struct machine *met = &meeting->state.machine;

	if (returns != meeting->at_return)
		return;
	if (!meeting->reached)
		sketch_from(&meeting->state, machine);
	meeting->reached = true;
	for (int reg = 0; reg < LBR_REG_IP; reg++)
		if (reg != LBR_REG_SP && !agree(met->registers[reg], machine->registers[reg]))
			machine_spoil(met, 1U << reg);
	for (int i = 0; i < FEW_CELLS; i++)
		if (!machine->cells[i].size || !agree(met->cells[i].value, machine->cells[i].value))
			met->cells[i].size = 0;
}

static bool holds_an_error(const struct sketch *sketch)
{
	for (int reg = 0; reg < LBR_REG_IP; reg++)
		if (value_matters(sketch->machine.world, sketch->machine.registers[reg]))
			return true;
	for (int i = 0; i < FEW_CELLS; i++)
		if (sketch->cells[i].size && sketch->cells[i].base == BASE_STACK)
			return true;
	return false;
}

/* Of the memory, only errors in stack slots outlast unseen code. */
static void keep_errors(struct machine *machine, const struct sketch *known)
{
	memset(machine->cells, 0, machine->nr_cells * sizeof(*machine->cells));
	machine_spoil(machine, ALL_BUT_STACK);
	if (!known)
		return;
	for (int reg = 0; reg < LBR_REG_IP; reg++)
		if (reg == LBR_REG_SP || value_matters(machine->world, known->machine.registers[reg]))
			machine->registers[reg] = known->machine.registers[reg];
	for (const struct cell *cell = known->cells; cell < known->cells + FEW_CELLS; cell++)
		if (cell->size && cell->base == BASE_STACK)
			*machine_cell(machine, cell->base, cell->offset) = *cell;
}

static void skip(struct machine *machine, const struct node *node, bool recent)
{
	struct meeting meeting = { !node->until };
	struct sketch before;
	bool known;

	sketch_from(&before, machine);
	known = (recent || holds_an_error(&before)) &&
		explore(&before, node->insn->address, node->until, meet, &meeting) && meeting.reached;
	keep_errors(machine, known ? &meeting.state : NULL);
}

static void enter(struct replay *replay, const struct node *node)
{
	struct machine *machine = &replay->machine;
	struct saved *saved = &replay->saved[node->level];
	struct sketch before;

	memcpy(saved->registers, machine->registers, sizeof(saved->registers));
	saved->called = node->kind == NODE_CALL;
	if (saved->called) {
		machine->registers[LBR_REG_SP].number -= sizeof(uint64_t);
		return;
	}
	sketch_from(&before, machine);
	machine_spoil(&before.machine, ALL_BUT_STACK);
	keep_errors(machine, &before);
	machine->registers[LBR_REG_SP].number -= ADRIFT_DISTANCE;
}

static void go_back(struct replay *replay, const struct node *node)
{
	const struct saved *saved = &replay->saved[node->level + 1];
	struct machine *machine = &replay->machine;

	if (node->has_result)
		replay->result = machine->registers[LBR_REG_AX];
	for (int reg = 0; reg < LBR_REG_IP; reg++)
		if (!saved->called || CALLEE_SAVED & 1U << reg)
			machine->registers[reg] = saved->registers[reg];
	/* A return to another place than the call's was not that call's. */
	machine_spoil(machine, node->has_result && saved->called ? ~CALLEE_SAVED : 0);
}

struct value replay(struct world *world, const struct flow *flow, enum lbr_reg reg, visitor *visit,
		    void *data)
{
	struct replay *replay = must(calloc(1, sizeof(*replay)));
	struct machine *machine = &replay->machine;
	struct value value;

	*machine = (struct machine){ world, .cells = replay->cells, .nr_cells = CELLS };
	machine_spoil(machine, ALL_BUT_STACK);
	machine->registers[LBR_REG_SP].base = BASE_STACK;
	for (const struct node *node = flow->nodes; node < flow->nodes + flow->nr_nodes; node++) {
		machine->node = node - flow->nodes;
		if (visit)
			visit(machine, node, data);
		if (node->kind == NODE_INSN)
			machine_execute(machine, node->insn);
		else if (node->kind == NODE_BACK)
			go_back(replay, node);
		else if (node->kind == NODE_SKIP)
			skip(machine, node, flow->nr_nodes - machine->node < RECENT_NODES);
		else if (node->kind == NODE_SPOIL)
			machine_spoil(machine, node->until & ALL_BUT_STACK);
		else if (node->kind == NODE_FAULT)
			machine_spoil(machine, ALL_BUT_STACK);
		else
			enter(replay, node);
		if (node->has_result && node->kind != NODE_BACK)
			machine->registers[LBR_REG_AX] = replay->result;
	}
	value = machine->registers[reg];
	free(replay);
	return value;
}
