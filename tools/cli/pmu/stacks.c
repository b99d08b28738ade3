// SPDX-License-Identifier: MIT
/*
 * Adds up the threads' trees, and takes off the hooks' cost. The program could write anything
 * to the memory, so every index is checked.
 */

#include <math.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cli.h"
#include "report/util.h"
#include "stacks.h"

#define ORDER(a, b)	(((a) > (b)) - ((a) < (b)))

struct adding {
	struct summary *summary;
	const struct profile *profile;
	void *places, *stacks;		/* tsearch() trees */
};

static int compare_places(const void *left, const void *right)
{
	const struct place *a = left, *b = right;

	return ORDER(a->address, b->address) ?: ORDER(a->text, b->text) ?: ORDER(a->kind, b->kind);
}

static int compare_stacks(const void *left, const void *right)
{
	const struct stack *a = left, *b = right;

	return ORDER((uintptr_t)a->parent, (uintptr_t)b->parent) ?:
	       ORDER((uintptr_t)a->place, (uintptr_t)b->place);
}

static int costliest_first(const void *left, const void *right)
{
	const struct place *a = *(struct place *const *)left, *b = *(struct place *const *)right;

	return ORDER(b->own[0], a->own[0]) ?: strcmp(a->name, b->name);
}

static void name_place(struct place *place, const struct profile *profile)
{
	size_t word = place->text + sizeof(struct profile_text) / sizeof(*profile->texts);
	char *text = must(place->text && word < PROFILE_TEXT_WORDS ?
			  strndup((const char *)&profile->texts[word], (PROFILE_TEXT_WORDS - word) * 8) :
			  strdup(""));

	if (place->kind == PROFILE_FUNCTION) {
		place->name = symbol_name(text, place->address);
		place->file = text_escape(text);
	} else {
		place->name = text_escape(place->kind == PROFILE_ROOT ? "[elsewhere]" :
					  *text ? text : "[unnamed]");
	}
	free(text);
}

static struct place *place_of(struct adding *adding, const struct profile_node *node)
{
	struct place key = { node->kind, node->text, node->address }, **found, *place;
	struct summary *summary = adding->summary;

	found = must(tsearch(&key, &adding->places, compare_places));
	if (*found != &key)
		return *found;
	place = must(malloc(sizeof(*place)));
	*place = key;
	*found = place;
	name_place(place, adding->profile);
	summary->places = array_grow(summary->places, summary->nr_places, sizeof(place));
	summary->places[summary->nr_places++] = place;
	return place;
}

static struct stack *new_stack(const struct summary *summary)
{
	return must(calloc(1, sizeof(struct stack) + 2 * summary->nr_events * sizeof(uint64_t)));
}

static struct stack *stack_of(struct adding *adding, struct stack *parent, struct place *place)
{
	struct stack key = { .parent = parent, .place = place }, **found, *stack;

	found = must(tsearch(&key, &adding->stacks, compare_stacks));
	if (*found != &key)
		return *found;
	stack = new_stack(adding->summary);
	*stack = (struct stack) { parent, NULL, parent->child, place };
	parent->child = stack;
	*found = stack;
	adding->summary->nr_stacks++;
	return stack;
}

static void add_node(struct adding *adding, struct stack *stack, const struct profile_node *node)
{
	stack->place->calls += node->calls;
	adding->summary->calls += node->calls;
	for (unsigned int i = 0; i < adding->summary->nr_events; i++) {
		/* A call has two hooks. Cycles vary, so the cost can exceed a short function's count. */
		uint64_t cost = llround(adding->summary->cost[i] / 2 * (double)node->spans);

		stack->counts[i] += node->own[i] - MIN(cost, node->own[i]);
	}
}

/* Depth first, and with no recursion: a stack can be as deep as the program's. */
void stacks_walk(const struct summary *summary, stack_fn *down, stack_fn *up, void *context)
{
	const struct stack *stack = summary->root->child;

	while (stack) {
		down(stack, context);
		if (stack->child) {
			stack = stack->child;
			continue;
		}
		for (; stack->parent; stack = stack->parent) {
			up(stack, context);
			if (stack->sibling)
				break;
		}
		stack = stack->sibling;
	}
}

static void open_place(const struct stack *stack, void *summary)
{
	stack->place->nr_open++;
}

static void close_place(const struct stack *stack, void *summary)
{
	unsigned int n = ((struct summary *)summary)->nr_events;
	bool outermost = !--stack->place->nr_open;

	for (unsigned int i = 0; i < n; i++) {
		uint64_t total = stack->counts[i] + stack->counts[n + i];

		stack->parent->counts[n + i] += total;
		stack->place->own[i] += stack->counts[i];
		stack->place->total[i] += outermost ? total : 0;
	}
}

void stacks_add_up(struct summary *summary, const struct profile *profile)
{
	uint32_t last = MIN(profile->nr_nodes, PROFILE_MAX_NODES - 1);
	struct stack **stacks = must(calloc(last + 1, sizeof(*stacks)));
	struct adding adding = { summary, profile };

	summary->root = new_stack(summary);
	for (unsigned int i = 0; i < summary->nr_events; i++)
		summary->cost[i] = 2.0 * (double)MAX(profile->cost[i], 0) / PROFILE_COST_HOOKS;

	for (uint32_t index = 1; index <= last; index++) {
		const struct profile_node node = profile->nodes[index];
		struct stack *stack;

		if (node.kind == PROFILE_ROOT || node.kind == PROFILE_SIDE_ROOT)
			stacks[index] = summary->root;
		if (node.kind == PROFILE_ROOT) {
			stack = stack_of(&adding, summary->root, place_of(&adding, &node));
			add_node(&adding, stack, &node);
		} else if ((node.kind == PROFILE_FUNCTION || node.kind == PROFILE_REGION) &&
			   node.parent < index && stacks[node.parent]) {
			stacks[index] = stack_of(&adding, stacks[node.parent], place_of(&adding, &node));
			add_node(&adding, stacks[index], &node);
		}
	}
	free(stacks);
	stacks_walk(summary, open_place, close_place, summary);
	if (summary->nr_places)
		qsort(summary->places, summary->nr_places, sizeof(*summary->places), costliest_first);
}
