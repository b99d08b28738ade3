/* SPDX-License-Identifier: MIT */
/* Runs instructions on what little is known of the registers, and keeps where each value is from. */
#ifndef LBR_MACHINE_H
#define LBR_MACHINE_H

#include "report/analysis/flow.h"
#include "report/util.h"

#define BASE_CONSTANT	0
#define BASE_STACK	1
#define BASE_PER_CPU	2
#define BASE_CHOICE	(1U << 31)	/* with the index of a struct choice */
#define FEW_CELLS	32

/* @number more than something unknown, of which there is one for each @base. */
struct value {
	uint64_t number;
	uint32_t base;
	uint32_t origin;	/* the node that made it; moves leave this alone */
	uint32_t fixed;		/* low bits of an unknown that the code has itself set or cleared */
};

/* One of two values, as an instruction without a branch picks it. */
struct choice {
	struct value arms[2];
	uint32_t node;
	uint32_t depth;		/* of choices within its arms */
};

struct cell {
	uint64_t offset;
	uint32_t base;
	uint32_t size;		/* 0 if it is empty */
	struct value value;
};

/* What all machines of one analysis share. */
struct world {
	code_reader *code;
	int64_t sought;		/* a value that is followed as errors are, even if it is none */
	uint32_t bases;
	struct choice *choices;
	size_t nr_choices;
};

struct machine {
	struct world *world;
	uint32_t node;		/* that is running */
	struct value registers[LBR_REG_IP];
	/* What the flags were last set from: OP_COMPARE, OP_TEST, or OP_OTHER if unknown */
	struct { enum operation operation; uint8_t size; struct value left, right; } flags;
	struct cell *cells;	/* a cache: what is not there is unknown */
	size_t nr_cells;	/* a power of two */
};

/* A machine that is cheap to copy: of the memory it knows only errors. */
struct sketch {
	struct machine machine;
	struct cell cells[FEW_CELLS];
};

/* An int's upper half is anything. */
static inline bool value_is_error(struct value value)
{
	return value.base == BASE_CONSTANT && (uint32_t)value.number >= (uint32_t)-MAX_ERRNO;
}

static inline bool value_is(struct value value, int64_t number)
{
	return value.base == BASE_CONSTANT && (uint32_t)value.number == (uint32_t)number;
}

static inline bool value_matters(const struct world *world, struct value value)
{
	return value_is_error(value) || value_is(value, world->sought);
}

static inline const struct choice *value_choice(const struct world *world, struct value value)
{
	return value.base & BASE_CHOICE ? &world->choices[value.base & ~BASE_CHOICE] : NULL;
}

/* machine.c */
struct value machine_unknown(struct machine *machine);
void machine_spoil(struct machine *machine, uint32_t registers);
void machine_execute(struct machine *machine, const struct insn *insn);
/* The error that the flags were set from, or NULL. */
const struct value *machine_tested_error(const struct machine *machine);
/* 1 or 0; or -1 unless the flags were set from an error and a constant. */
int machine_holds(const struct machine *machine, enum condition condition);
/* Whether the flags were set from such bits alone, so that the test was no open question. */
bool machine_tested_fixed_bits(const struct machine *machine);
struct cell *machine_cell(const struct machine *machine, uint32_t base, uint64_t offset);
/* Whether @cell holds an error, and is not a slot that the stack has given up. */
bool machine_cell_has_error(const struct machine *machine, const struct cell *cell);

/* explore.c */
void sketch_from(struct sketch *sketch, const struct machine *machine);

/* Told of each way out. @returns: it is a return or a tail call, rather than the goal. */
typedef void arrival(struct machine *machine, bool returns, void *data);

/* Tries every way from @start to the end of its function. False if there are too many. */
bool explore(const struct sketch *sketch, uint64_t start, uint64_t goal, arrival *arrive, void *data);

/* replay.c. Runs the flow, calling @visit before each node, and returns register @reg at the end. */
typedef void visitor(const struct machine *machine, const struct node *node, void *data);

struct value replay(struct world *world, const struct flow *flow, enum lbr_reg reg, visitor *visit,
		    void *data);

#endif
