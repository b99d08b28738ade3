// SPDX-License-Identifier: MIT
/*
 * No register's contents were recorded, so most values are unknown. Two pointers are taken to be
 * equal only if they come from the same unknown, and a store through another is taken to miss.
 * That can leave a stale value, which the caller finds out by comparing with the real result.
 */
#include <sys/param.h>

#include "report/analysis/machine.h"

#define WORD			8
#define MAX_CHOICE_DEPTH	3

static uint64_t cut_to(uint64_t number, unsigned int size)
{
	return size && size < WORD ? number & ((1ULL << size * 8) - 1) : number;
}

static int64_t extend(uint64_t number, unsigned int size)
{
	unsigned int spare = size && size < WORD ? (WORD - size) * 8 : 0;

	return (int64_t)(number << spare) >> spare;
}

struct value machine_unknown(struct machine *machine)
{
	return (struct value){ 0, BASE_PER_CPU + ++machine->world->bases, machine->node };
}

static struct value constant(const struct machine *machine, uint64_t number)
{
	return (struct value){ number, BASE_CONSTANT, machine->node };
}

void machine_spoil(struct machine *machine, uint32_t registers)
{
	for (registers &= (1U << LBR_REG_IP) - 1; registers; registers &= registers - 1)
		machine->registers[__builtin_ctz(registers)] = machine_unknown(machine);
	machine->flags.operation = OP_OTHER;
}

static struct value choose(struct machine *machine, struct value a, struct value b, uint32_t node)
{
	struct world *world = machine->world;
	const struct choice *in_a = value_choice(world, a), *in_b = value_choice(world, b);
	uint32_t depth = 1 + MAX(in_a ? in_a->depth : 0, in_b ? in_b->depth : 0);

	if (depth > MAX_CHOICE_DEPTH || (a.base && b.base && !in_a && !in_b))
		return machine_unknown(machine);
	world->choices = array_grow(world->choices, world->nr_choices, sizeof(*world->choices));
	world->choices[world->nr_choices] = (struct choice){ { a, b }, node, depth };
	return (struct value){ 0, BASE_CHOICE | world->nr_choices++, node };
}

static uint64_t calculate(enum operation operation, uint64_t left, uint64_t right, unsigned int size)
{
	switch (operation) {
	case OP_ADD:
		return left + right;
	case OP_SUB:
		return left - right;
	case OP_AND:
		return left & right;
	case OP_OR:
		return left | right;
	case OP_XOR:
		return left ^ right;
	case OP_SHL:
		return left << (right & 63);
	case OP_SHR:
		return cut_to(left, size) >> (right & 63);
	case OP_SAR:
		return extend(left, size) >> (right & 63);
	case OP_NEGATE:
		return -left;
	case OP_MOVE_SIGNED:
		return extend(left, right);
	default:
		return cut_to(left, right);
	}
}

/* @value combined with the constant @right. For a move, that is the size of its source. */
static struct value apply(struct machine *machine, enum operation operation, struct value value,
			  uint64_t right, unsigned int size)
{
	const struct choice *found = value_choice(machine->world, value);
	bool is_move = operation == OP_MOVE || operation == OP_MOVE_SIGNED;
	uint64_t ones = cut_to(UINT64_MAX, size), result;

	if (is_move && right >= WORD)
		return value;
	if ((operation == OP_AND && !right) || (operation == OP_OR && (right & ones) == ones))
		return constant(machine, right & ones);
	if (found) {
		struct choice choice = *found;

		for (int i = 0; i < 2; i++)
			choice.arms[i] = apply(machine, operation, choice.arms[i], right, size);
		return choose(machine, choice.arms[0], choice.arms[1], choice.node);
	}
	if (value.base && is_move)
		return value;
	if (value.base && operation != OP_ADD && operation != OP_SUB) {
		struct value masked = machine_unknown(machine);

		if (operation == OP_AND || operation == OP_OR)
			masked.fixed = value.fixed | ((operation == OP_AND ? ~right : right) & ones);
		return masked;
	}
	result = calculate(operation, value.number, right, size);
	if (value.base)
		return (struct value){ result, value.base, machine->node };
	/* Writing a byte or two leaves the rest of a register alone. */
	result = cut_to(result, size) | (size < sizeof(uint32_t) && !is_move ? value.number & ~ones : 0);
	if (is_move || (value_matters(machine->world, value) && value_is(value, (int64_t)result)))
		return (struct value){ result, BASE_CONSTANT, value.origin };
	return constant(machine, result);
}

struct cell *machine_cell(const struct machine *machine, uint32_t base, uint64_t offset)
{
	return &machine->cells[(base * 37ULL + offset / sizeof(uint32_t)) & (machine->nr_cells - 1)];
}

bool machine_cell_has_error(const struct machine *machine, const struct cell *cell)
{
	struct value top = machine->registers[LBR_REG_SP];

	return cell->size && value_matters(machine->world, cell->value) &&
	       (cell->base != BASE_STACK || top.base != BASE_STACK ||
		(int64_t)(cell->offset - top.number) >= 0);
}

/* The sum of base, index and displacement. False if that is not one unknown and a constant. */
static bool address_of(const struct machine *machine, const struct operand *operand,
		       struct value *address)
{
	*address = (struct value){ 0, operand->reg == PER_CPU_BASE ? BASE_PER_CPU : BASE_CONSTANT };
	if (operand->reg >= 0)
		*address = machine->registers[operand->reg];
	address->number += operand->number;
	if (operand->index >= 0) {
		if (machine->registers[operand->index].base)
			return false;
		address->number += machine->registers[operand->index].number * operand->scale;
	}
	return operand->kind == OPERAND_MEMORY && !(address->base & BASE_CHOICE);
}

static bool is_at(const struct cell *cell, uint32_t base, uint64_t offset)
{
	return cell->size && cell->base == base && cell->offset == offset;
}

/* An error gives up its place only to another, or to a write at its own address. */
static void remember(struct machine *machine, struct value address, unsigned int size,
		     struct value value)
{
	struct cell *cell = machine_cell(machine, address.base, address.number);

	if (is_at(cell, address.base, address.number) || value_matters(machine->world, value) ||
	    !machine_cell_has_error(machine, cell))
		*cell = (struct cell){ address.number, address.base, size, value };
}

static void store(struct machine *machine, struct value address, unsigned int size,
		  struct value value)
{
	for (int64_t by = -(int64_t)sizeof(uint32_t); by < (int64_t)size; by += sizeof(uint32_t)) {
		struct cell *cell = machine_cell(machine, address.base, address.number + by);

		if (is_at(cell, address.base, address.number + by) && by + cell->size > 0)
			cell->size = 0;
	}
	remember(machine, address, size, value);
}

static struct value load(struct machine *machine, struct value address, unsigned int size)
{
	const struct cell *cell = machine_cell(machine, address.base, address.number);
	struct value value;

	if (is_at(cell, address.base, address.number) && size <= cell->size)
		return cell->value;
	value = machine_unknown(machine);
	/* So that a pointer is the same one when it is read again. */
	if (size == WORD)
		remember(machine, address, size, value);
	return value;
}

static struct value get(struct machine *machine, const struct operand *operand)
{
	struct value address;

	if (operand->kind == OPERAND_REGISTER)
		return machine->registers[operand->reg];
	if (operand->kind == OPERAND_NUMBER)
		return constant(machine, operand->number);
	return address_of(machine, operand, &address) ? load(machine, address, operand->size) :
							machine_unknown(machine);
}

static void put(struct machine *machine, const struct insn *insn, struct value value)
{
	struct value address;

	if (insn->first.kind == OPERAND_REGISTER)
		machine->registers[insn->first.reg] = value;
	else if (insn->first.kind == OPERAND_OTHER)
		machine_spoil(machine, insn->written & ~(1U << LBR_REG_SP));
	else if (address_of(machine, &insn->first, &address))
		store(machine, address, insn->first.size, value);
}

const struct value *machine_tested_error(const struct machine *machine)
{
	const typeof(machine->flags) *flags = &machine->flags;

	/* IS_ERR() compares an unknown pointer with an error, which is no test of that error. */
	if (flags->operation == OP_OTHER || flags->size < sizeof(uint32_t) || flags->right.base)
		return NULL;
	return value_matters(machine->world, flags->left) ? &flags->left : NULL;
}

bool machine_tested_fixed_bits(const struct machine *machine)
{
	const typeof(machine->flags) *flags = &machine->flags;

	return flags->operation == OP_TEST && !flags->right.base && flags->left.base &&
	       !(cut_to(flags->right.number, flags->size) & ~(uint64_t)flags->left.fixed);
}

int machine_holds(const struct machine *machine, enum condition condition)
{
	const typeof(machine->flags) *flags = &machine->flags;
	int64_t left = extend(flags->left.number, flags->size);
	int64_t right = extend(flags->right.number, flags->size);

	if (!machine_tested_error(machine) || condition <= IF_NOT_OTHER)
		return -1;
	if (flags->operation == OP_TEST) {
		left &= right;
		right = 0;
	}
	const bool holds[] = {
		[IF_EQUAL] = left == right,
		[IF_NEGATIVE] = extend((uint64_t)left - right, flags->size) < 0,
		[IF_BELOW] = (uint64_t)left < (uint64_t)right,
		[IF_ABOVE] = (uint64_t)left > (uint64_t)right,
		[IF_LESS] = left < right, [IF_GREATER] = left > right,
	};

	return holds[condition & ~1U] != (condition & 1);
}

static struct value pick(struct machine *machine, const struct insn *insn, struct value otherwise)
{
	const struct value *tested = machine_tested_error(machine);
	struct value value = get(machine, &insn->second);
	int holds = machine_holds(machine, insn->condition);

	if (holds < 0)
		return choose(machine, value, otherwise, machine->node);
	if (!holds)
		value = otherwise;
	/* Putting another error in the place of one is a choice too. */
	return value_matters(machine->world, value) && value.origin != tested->origin ?
	       choose(machine, value, value, machine->node) : value;
}

static void compute(struct machine *machine, const struct insn *insn)
{
	struct value left = get(machine, &insn->first), right = constant(machine, 0), result;

	if (insn->operation != OP_NEGATE)
		right = get(machine, &insn->second);
	result = right.base ? machine_unknown(machine) :
			      apply(machine, insn->operation, left, right.number, insn->first.size);
	/* Aligning the stack leaves it the stack. */
	if (insn->first.kind == OPERAND_REGISTER && insn->first.reg == LBR_REG_SP &&
	    result.base != left.base)
		result = left;
	put(machine, insn, result);
	machine->flags.operation = OP_OTHER;
}

void machine_execute(struct machine *machine, const struct insn *insn)
{
	struct value *top = &machine->registers[LBR_REG_SP], value;

	switch (insn->operation) {
	case OP_NONE:
	case OP_TRAP:
		break;
	case OP_MOVE:
	case OP_MOVE_SIGNED:
		put(machine, insn, apply(machine, insn->operation, get(machine, &insn->second),
					 insn->second.size, insn->first.size));
		break;
	case OP_ADDRESS:
		if (insn->second.reg >= 0 && insn->second.index < 0)
			value = apply(machine, OP_ADD, machine->registers[insn->second.reg],
				      insn->second.number, insn->first.size);
		else if (address_of(machine, &insn->second, &value))
			value.origin = machine->node;
		else
			value = machine_unknown(machine);
		put(machine, insn, value);
		break;
	case OP_COMPARE:
	case OP_TEST:
		machine->flags = (typeof(machine->flags)){
			insn->operation, insn->first.size, get(machine, &insn->first),
			get(machine, &insn->second),
		};
		break;
	case OP_SELECT:
		put(machine, insn, pick(machine, insn, get(machine, &insn->first)));
		break;
	case OP_SET:
		put(machine, insn, pick(machine, insn, constant(machine, 0)));
		break;
	case OP_PUSH:
		value = get(machine, &insn->first);
		top->number -= WORD;
		store(machine, *top, WORD, value);
		break;
	case OP_POP:
		value = load(machine, *top, WORD);
		top->number += WORD;
		put(machine, insn, value);
		break;
	case OP_OTHER:
		machine_spoil(machine, insn->written & ~(1U << LBR_REG_SP));
		if (insn->first.kind == OPERAND_MEMORY)
			put(machine, insn, machine_unknown(machine));
		break;
	default:
		compute(machine, insn);
	}
}
