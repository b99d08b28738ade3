// SPDX-License-Identifier: MIT
/* An event's mappings, and what they make of an address. */
#include <stdlib.h>
#include <string.h>

#include "report/escape.h"
#include "report/event.h"

void event_init(struct event *event, const struct lbr_record *record)
{
	*event = (struct event){ .record = must(malloc(record->size)) };
	memcpy(event->record, record, record->size);
}

void event_add_mapping(struct event *event, struct mapping *mapping)
{
	event->mappings = array_grow(event->mappings, event->count, sizeof(struct mapping *));
	event->mappings[event->count++] = mapping;
	event->sorted = false;
}

static int by_start(const void *left, const void *right)
{
	const struct mapping *a = *(struct mapping *const *)left, *b = *(struct mapping *const *)right;

	return (a->start > b->start) - (a->start < b->start);
}

void event_sort_mappings(struct event *event)
{
	if (!event->path.call || !event->count)
		return;
	qsort(event->mappings, event->count, sizeof(struct mapping *), by_start);
	event->sorted = true;
}

static int by_range(const void *key, const void *element)
{
	const struct mapping *mapping = *(struct mapping *const *)element;
	uint64_t address = *(const uint64_t *)key;

	return (address >= mapping->end) - (address < mapping->start);
}

void event_free(struct event *event)
{
	free(event->mappings);
	free(event->record);
	free(event->path.call);
	free(event->path.hops);
	free(event->path.code);
}

const struct mapping *event_mapping(const struct event *event, uint64_t address)
{
	if (event->sorted) {
		struct mapping **found = bsearch(&address, event->mappings, event->count,
						 sizeof(struct mapping *), by_range);

		return found ? *found : NULL;
	}
	for (size_t i = 0; i < event->count; i++)
		if (event->mappings[i]->start <= address && address < event->mappings[i]->end)
			return event->mappings[i];
	return NULL;
}

/* Only a crash lists every mapping that its addresses are in. */
struct place *event_place(const struct event *event, uint64_t address)
{
	const struct mapping *mapping = event_mapping(event, address);

	return place_find(mapping, address, !mapping && event->record->type == LBR_RECORD_CRASH);
}

bool event_insn(const struct event *event, uint64_t address, struct insn *insn)
{
	const struct mapping *mapping = event_mapping(event, address);
	uint8_t code[MAX_INSN_SIZE];
	size_t size;

	/* The kernel rewrites its code as it boots, so its file would mislead. */
	if (!mapping || !mapping->image || mapping_is_kernel(mapping))
		return false;
	size = image_read(mapping->image, address + mapping->shift, code, sizeof(code));
	return insn_decode(code, size, address, mapping->image->is_32bit, insn);
}
