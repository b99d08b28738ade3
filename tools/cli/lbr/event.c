// SPDX-License-Identifier: MIT
/* An event's mappings, and what they make of an address. */
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "event.h"

void event_init(struct event *event, const struct lbr_record *record)
{
	*event = (struct event){ .record = must(malloc(record->size)) };
	memcpy(event->record, record, record->size);
}

struct mapping *event_add_mapping(struct event *event, const struct mapping *mapping)
{
	struct mapping *added;

	event->mappings = array_grow(event->mappings, event->count, sizeof(*mapping));
	added = &event->mappings[event->count++];
	*added = *mapping;
	added->path = must(strdup(mapping->path ?: ""));
	added->module = must(strdup(mapping->module ?: ""));
	added->symbol = must(strdup(mapping->symbol ?: ""));
	return added;
}

void event_free(struct event *event)
{
	for (size_t i = 0; i < event->count; i++) {
		free(event->mappings[i].path);
		free(event->mappings[i].module);
		free(event->mappings[i].symbol);
	}
	free(event->mappings);
	free(event->record);
}

const struct mapping *event_mapping(const struct event *event, uint64_t address)
{
	for (size_t i = 0; i < event->count; i++)
		if (event->mappings[i].start <= address && address < event->mappings[i].end)
			return &event->mappings[i];
	return NULL;
}

/* Kernel code is found from a symbol, so it does not matter where that boot had put it. */
static bool kernel_shift(struct mapping *mapping, struct image *image)
{
	const struct symtab *symbols = source_symbols(image);
	const struct symbol *function;

	if (!strcmp(mapping->module, KERNEL_NAME)) {
		mapping->shift = image->stext + mapping->offset - mapping->start;
		return image->stext;
	}
	function = symtab_find_name(symbols, mapping->symbol);
	if (function)
		mapping->shift = function->start - mapping->start;
	return function;
}

void mapping_use_image(struct mapping *mapping, struct image *image)
{
	if (!image)
		return;
	if (mapping->flags & MAPPING_KERNEL ? kernel_shift(mapping, image) :
	    image_shift(image, mapping->start, mapping->end, mapping->offset, &mapping->shift))
		mapping->image = image;
}

struct place event_place(const struct event *event, uint64_t address)
{
	static const struct source nothing;
	const struct mapping *mapping = event_mapping(event, address);
	struct place place = { address, mapping, &nothing };

	if (mapping && mapping->image)
		place.source = source_find(mapping->image, address + mapping->shift);
	return place;
}

size_t event_read_code(const struct event *event, uint64_t address, void *buffer, size_t size)
{
	const struct mapping *mapping = event_mapping(event, address);

	if (!mapping)
		return 0;
	/* The kernel rewrites its code as it boots, so its file would mislead. */
	if (mapping->flags & MAPPING_KERNEL)
		return kernel_read_code(address, buffer, size);
	return mapping->image ? image_read(mapping->image, address + mapping->shift, buffer, size) : 0;
}

bool place_is_code(struct place place)
{
	return place.mapping && place.mapping->flags & LBR_MAP_EXEC;
}

/* In the libraries that every program has, and that are seldom at fault. */
bool place_is_runtime(struct place place)
{
	static const char *const prefixes[] = {
		"libc.so", "libc-2", "libpthread", "ld-linux", "ld-musl", "libstdc++.", "libc++.",
		"libc++abi.", "libgcc_s.", "[vdso]",
	};

	for (size_t i = 0; place.mapping && i < ARRAY_SIZE(prefixes); i++)
		if (!strncmp(basename(place.mapping->path), prefixes[i], strlen(prefixes[i])))
			return true;
	return false;
}
