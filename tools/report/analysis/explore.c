// SPDX-License-Identifier: MIT
/*
 * What a function could do from some point on: it follows both ways at each test, except at those
 * of an error that it holds. Two ways that reach one address with the same errors in the same
 * places are taken for one, so the work grows only with the function's size.
 */
#include <stdlib.h>
#include <string.h>

#include "report/analysis/machine.h"
#include "report/escape.h"

#define MAX_INSNS	60000
#define SEEN_SLOTS	8192	/* a power of two */
#define MAX_SEEN	(SEEN_SLOTS / 2)

struct way {
	struct sketch sketch;
	uint64_t at;
};

struct search {
	uint64_t goal;
	arrival *arrive;
	void *data;
	struct way *ways;	/* still to try */
	size_t nr_ways, room;
	uint64_t *seen;
	size_t nr_seen, insns;
};

static void sketch_copy(struct sketch *to, const struct sketch *from)
{
	*to = *from;
	to->machine.cells = to->cells;
}

/* Other constants are forgotten: they are those of the way that was really taken. */
void sketch_from(struct sketch *sketch, const struct machine *machine)
{
	struct machine *copy = &sketch->machine;

	*sketch = (struct sketch){ *machine };
	copy->cells = sketch->cells;
	copy->nr_cells = FEW_CELLS;
	for (int reg = 0; reg < LBR_REG_IP; reg++)
		if (!copy->registers[reg].base && !value_matters(machine->world, copy->registers[reg]))
			copy->registers[reg].base = machine_unknown(copy).base;
	for (const struct cell *cell = machine->cells; cell < machine->cells + machine->nr_cells; cell++)
		if (machine_cell_has_error(machine, cell)) {
			struct cell *slot = machine_cell(copy, cell->base, cell->offset);

			if (!slot->size || slot->value.origin < cell->value.origin)
				*slot = *cell;
		}
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 29;
}

static uint64_t mix_errors(uint64_t hash, const struct world *world, struct value value, uint64_t place)
{
	const struct choice *choice = value_choice(world, value);

	if (choice)
		return mix_errors(mix_errors(hash, world, choice->arms[0], ~place), world,
				  choice->arms[1], ~place);
	return value_matters(world, value) ? mix(mix(hash, place), value.number << 32 | value.origin) : hash;
}

/* Notes that the search has been here, and says whether that is new. */
static bool is_new(struct search *search, const struct way *way)
{
	const struct machine *machine = &way->sketch.machine;
	uint64_t hash = mix(0, way->at);
	size_t slot;

	for (int reg = 0; reg < LBR_REG_IP; reg++)
		hash = mix_errors(hash, machine->world, machine->registers[reg], reg);
	for (int i = 0; i < FEW_CELLS; i++)
		if (machine_cell_has_error(machine, &machine->cells[i]))
			hash = mix_errors(hash, machine->world, machine->cells[i].value, LBR_REG_IP + i);
	if (machine_tested_error(machine))
		hash = mix(hash, machine->flags.right.number + 1);
	hash |= 1ULL << 63;
	for (slot = hash % SEEN_SLOTS; search->seen[slot]; slot = (slot + 1) % SEEN_SLOTS)
		if (search->seen[slot] == hash)
			return false;
	search->seen[slot] = hash;
	search->nr_seen++;
	return true;
}

/* Returns whether the way goes on, at @to. */
static bool jump(struct search *search, struct way *way, const struct insn *insn, uint64_t to)
{
	struct machine *machine = &way->sketch.machine;
	const struct insn *target = machine->world->code(to);

	way->at = to;
	if (to && target->function == insn->function)
		return is_new(search, way);
	if (target->role == ROLE_NO_RETURN)
		return false;
	if (target->role != ROLE_RETURN_THUNK)
		machine_spoil(machine, 1U << LBR_REG_AX);
	search->arrive(machine, true, search->data);
	return false;
}

static void try_later(struct search *search, const struct way *way, const struct insn *insn)
{
	struct way *fork;

	if (search->nr_ways == search->room)
		search->ways = array_grow(search->ways, search->room++, sizeof(*search->ways));
	fork = &search->ways[search->nr_ways];
	sketch_copy(&fork->sketch, &way->sketch);
	search->nr_ways += jump(search, fork, insn, insn->target);
}

/*
 * Compiled code reads no other register that a call may change, unless it knows that this one
 * does not. So only the result is spoiled.
 */
static bool call(struct machine *machine, const struct insn *insn)
{
	enum role role = insn->target ? machine->world->code(insn->target)->role : ROLE_PLAIN;

	machine_spoil(machine, role == ROLE_KEEPS_REGISTERS ? 0 : 1U << LBR_REG_AX);
	return role != ROLE_NO_RETURN;
}

/* Runs one instruction, and returns whether the way goes on. */
static bool advance(struct search *search, struct way *way, const struct insn *insn)
{
	struct machine *machine = &way->sketch.machine;
	int holds;

	way->at = insn_next(insn);
	switch (insn->type) {
	case PERF_BR_UNKNOWN:
		machine_execute(machine, insn);
		return insn->operation != OP_TRAP;
	case PERF_BR_CALL:
	case PERF_BR_IND_CALL:
		return call(machine, insn);
	case PERF_BR_COND:
		holds = machine_holds(machine, insn->condition);
		if (holds > 0)
			return jump(search, way, insn, insn->target);
		if (holds < 0)
			try_later(search, way, insn);
		return is_new(search, way);
	case PERF_BR_RET:
		search->arrive(machine, true, search->data);
		return false;
	default:
		return jump(search, way, insn, insn->target);
	}
}

static bool follow(struct search *search, struct way *way)
{
	code_reader *code = way->sketch.machine.world->code;
	const uint32_t function = code(way->at)->function;
	const struct insn *insn;

	do {
		insn = code(way->at);
		/* Past a call that does not return. */
		if (insn->function != function)
			return true;
		if (!insn->size || ++search->insns > MAX_INSNS || search->nr_seen > MAX_SEEN)
			return false;
		if (way->at == search->goal)
			search->arrive(&way->sketch.machine, false, search->data);
	} while (advance(search, way, insn));
	return true;
}

bool explore(const struct sketch *sketch, uint64_t start, uint64_t goal, arrival *arrive, void *data)
{
	struct search search = { goal, arrive, data, .seen = must(calloc(SEEN_SLOTS, sizeof(uint64_t))) };
	struct way way = { .at = start };
	bool whole;

	sketch_copy(&way.sketch, sketch);
	if (sketch->machine.world->code(start)->role == ROLE_RETURN_THUNK) {
		arrive(&way.sketch.machine, true, data);
		whole = true;
	} else {
		while ((whole = follow(&search, &way)) && search.nr_ways--) {
			sketch_copy(&way.sketch, &search.ways[search.nr_ways].sketch);
			way.at = search.ways[search.nr_ways].at;
		}
	}
	free(search.ways);
	free(search.seen);
	return whole;
}
