// SPDX-License-Identifier: MIT
/* What the printers ask of a call's path. */
#include <stdlib.h>

#include "report/event.h"

static bool is_call(const struct hop *hop)
{
	return hop->type == PERF_BR_CALL || hop->type == PERF_BR_IND_CALL;
}

/* A function that has jumped to another is no longer on the stack, but is part of the answer. */
void path_chain(const struct event *event, struct backtrace *chain)
{
	int64_t depth = event->verdict.depth;

	chain->count = 0;
	if (!event->verdict.finding)
		return;
	chain->frames[chain->count++] = event->verdict.address;
	for (size_t i = event->verdict.hops; i-- && chain->count < MAX_FRAMES;) {
		const struct hop *hop = &event->path.hops[i];

		if (hop->flags & HOP_ADRIFT && hop->depth <= depth)
			return;
		if (!(hop->flags & HOP_ENTERS) || hop->depth + is_call(hop) > depth)
			continue;
		chain->frames[chain->count++] = hop->from;
		depth = hop->depth;
	}
}

uint64_t path_caller(const struct event *event)
{
	struct backtrace stack;

	if (!registers_of(event->record))
		return event->record->ip;
	unwind(event, event->record, false, &stack);
	for (int i = 0; i < stack.count; i++)
		if (!event_mapping(event, stack.frames[i])->is_runtime)
			return stack.frames[i];
	return event->record->ip;
}

static int by_address(const void *key, const void *element)
{
	uint64_t address = *(const uint64_t *)key, start = ((const struct code_block *)element)->address;

	return (address > start) - (address < start);
}

const struct code_block *path_code(const struct path *path, uint64_t address)
{
	address -= address % CODE_BLOCK_SIZE;
	if (!path->nr_blocks)
		return NULL;
	return bsearch(&address, path->code, path->nr_blocks, sizeof(*path->code), by_address);
}
