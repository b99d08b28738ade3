/* SPDX-License-Identifier: MIT */
/* A profile, added up over its threads and processes. */
#ifndef HWTELL_PMU_STACKS_H
#define HWTELL_PMU_STACKS_H

#include <stdbool.h>
#include <stdio.h>

#include "lib/pmu_profile/record.h"

/* A function, a region, or all that is outside both. */
struct place {
	enum profile_kind kind;
	uint32_t text;
	uint64_t address;
	char *name, *file;	/* safe to print; a region has no file */
	uint64_t calls;
	uint64_t own[HWTELL_PMU_MAX_EVENTS];
	uint64_t total[HWTELL_PMU_MAX_EVENTS];	/* a recursive call counts once */
	unsigned int nr_open;			/* during a walk */
};

struct stack {
	struct stack *parent, *child, *sibling;
	struct place *place;
	uint64_t counts[];	/* own, and then total, for each event */
};

struct summary {
	unsigned int nr_events;
	const char *events[HWTELL_PMU_MAX_EVENTS];
	double cost[HWTELL_PMU_MAX_EVENTS];	/* of one call, which has been taken off */
	struct stack *root;			/* has no place */
	struct place **places;			/* by their own count of the first event */
	size_t nr_places, nr_stacks;
	uint64_t calls;
	bool complete;
};

/* stacks.c. The summary's events must be set. It lasts as long as the process. */
void stacks_add_up(struct summary *summary, const struct profile *profile);
typedef void stack_fn(const struct stack *stack, void *context);
void stacks_walk(const struct summary *summary, stack_fn *down, stack_fn *up, void *context);

/* symbols.c. Returns a name to free, which is safe to print. */
char *symbol_name(const char *path, uint64_t address);

/* print.c */
void profile_print_table(FILE *out, const struct summary *summary);
void profile_print_json(FILE *out, const struct summary *summary);
void profile_print_folded(FILE *out, const struct summary *summary);

#endif
