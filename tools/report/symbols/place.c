// SPDX-License-Identifier: MIT
/* The tables of mappings and places, and the words for a place. */
#include <inttypes.h>
#include <json-c/json.h>
#include <libiberty/hashtab.h>
#include <stdlib.h>
#include <string.h>

#include "report/escape.h"
#include "report/symbols/place.h"
#include "report/util.h"

/* What an entry takes besides its strings: for a place, mostly its source and its JSON. */
#define ENTRY_BYTES 1024

static htab_t mappings, places;
static size_t memory;
static unsigned long era = 1;

static hashval_t hash_words(uint64_t a, uint64_t b)
{
	const uint64_t golden = 0x9e3779b97f4a7c15;

	return (a * golden + b) * golden >> 32;
}

static hashval_t hash_mapping(const void *entry)
{
	const struct mapping *mapping = entry;

	return iterative_hash(mapping->id.bytes, mapping->id.size,
			      hash_words(mapping->start, mapping->end + mapping->offset));
}

static int is_same_mapping(const void *left, const void *right)
{
	const struct mapping *a = left, *b = right;

	return a->start == b->start && a->end == b->end && a->offset == b->offset &&
	       a->flags == b->flags && build_id_equal(&a->id, &b->id) && !strcmp(a->path, b->path) &&
	       !strcmp(a->module, b->module) && !strcmp(a->symbol, b->symbol);
}

static void free_mapping(void *entry)
{
	struct mapping *mapping = entry;

	free(mapping->object);
	free(mapping);
}

static bool is_runtime(const char *path)
{
	static const char *const prefixes[] = {
		"libc.so", "libc-2", "libpthread", "ld-linux", "ld-musl", "libstdc++.", "libc++.",
		"libc++abi.", "libgcc_s.", "[vdso]",
	};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (!strncmp(basename(path), prefixes[i], strlen(prefixes[i])))
			return true;
	return false;
}

/* The strings follow the structure. */
static struct mapping *copy_mapping(const struct mapping *key)
{
	size_t size = strlen(key->path) + 1 + strlen(key->module) + 1 + strlen(key->symbol) + 1;
	struct mapping *mapping = must(malloc(sizeof(*mapping) + size));
	const char **strings[] = { &mapping->path, &mapping->module, &mapping->symbol };
	char *end = (char *)(mapping + 1);

	*mapping = *key;
	for (size_t i = 0; i < ARRAY_SIZE(strings); i++) {
		char *copy = end;

		end = stpcpy(copy, *strings[i]) + 1;
		*strings[i] = copy;
	}
	if (mapping_is_kernel(key) || *key->path)
		mapping->object = text_escape(mapping_is_kernel(key) ? key->module : key->path);
	mapping->is_runtime = is_runtime(key->path);
	memory += ENTRY_BYTES + size + strlen(mapping->object ?: "");
	return mapping;
}

struct mapping *mapping_find(const struct mapping *key)
{
	void **slot;

	if (!mappings)
		mappings = htab_create(0, hash_mapping, is_same_mapping, free_mapping);
	slot = htab_find_slot(mappings, key, INSERT);
	if (!*slot)
		*slot = copy_mapping(key);
	return *slot;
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
	mapping->sought = true;
	if (!image)
		return;
	if (mapping_is_kernel(mapping) ? kernel_shift(mapping, image) :
	    image_shift(image, mapping->start, mapping->end, mapping->offset, &mapping->shift))
		mapping->image = image;
}

static char *describe_address(const struct place *place)
{
	const struct mapping *mapping = place->mapping;

	if (place->symbol && !place->offset)
		return format_text("%s", place->symbol);
	if (place->symbol)
		return format_text("%s+0x%" PRIx64, place->symbol, place->offset);
	if (mapping_is_code(mapping) && mapping->object)
		return format_text("%s+0x%" PRIx64, basename(mapping->object),
				   place->address - mapping->start + mapping->offset);
	if (mapping)
		return format_text("0x%" PRIx64 " (%s)", place->address,
				   mapping_is_code(mapping) ? "anonymous code" : "not code");
	if (place->address == UINT64_MAX)
		return format_text("(filtered out)");
	return format_text("0x%" PRIx64 "%s", place->address, place->unmapped ? " (unmapped)" : "");
}

static char *describe_line(const struct place *place)
{
	const struct source *source = place->source;
	const struct source_frame *inner = source->frames, *outer;
	const char *object = place->mapping ? place->mapping->object : NULL;

	if (source->count == 1)
		return format_text("%s:%d", source_file_name(inner), inner->line);
	if (source->count) {
		outer = &source->frames[source->count - 1];
		return format_text("%s:%d > %s %s:%d", source_file_name(outer), outer->line,
				   inner->function, source_file_name(inner), inner->line);
	}
	if (object && place->symbol && strcmp(object, KERNEL_NAME) != 0)
		return format_text("[%s]", basename(object));
	return NULL;
}

static void decode(struct place *place)
{
	static const struct source nothing;
	const struct mapping *mapping = place->mapping;

	place->source = &nothing;
	if (mapping && mapping->image)
		place->source = source_find(mapping->image, place->address + mapping->shift);
	if (mapping_is_kernel(mapping)) {
		place->symbol = text_escape(mapping->symbol);
		place->offset = place->address - mapping->start;
	} else if (place->source->symbol) {
		place->symbol = must(strdup(place->source->symbol));
		place->offset = place->source->offset;
	}
	place->name = describe_address(place);
	place->line = describe_line(place);
	/* Its name and object are each kept about three times over. */
	memory += ENTRY_BYTES + 3 * strlen(place->name) +
		  3 * (mapping && mapping->object ? strlen(mapping->object) : 0);
}

static hashval_t hash_place(const void *entry)
{
	const struct place *place = entry;

	return hash_words((uintptr_t)place->mapping, place->address);
}

static int is_same_place(const void *left, const void *right)
{
	const struct place *a = left, *b = right;

	return a->address == b->address && a->mapping == b->mapping && a->unmapped == b->unmapped;
}

static void free_place(void *entry)
{
	struct place *place = entry;

	json_object_put(place->json);
	free(place->symbol);
	free(place->name);
	free(place->line);
	free(place);
}

struct place *place_find(const struct mapping *mapping, uint64_t address, bool unmapped)
{
	struct place key = { address, mapping, unmapped };
	void **slot;

	if (!places)
		places = htab_create(0, hash_place, is_same_place, free_place);
	slot = htab_find_slot(places, &key, INSERT);
	if (!*slot) {
		decode(&key);
		*slot = memcpy(must(malloc(sizeof(key))), &key, sizeof(key));
	}
	return *slot;
}

size_t place_memory(void)
{
	return memory;
}

void place_forget_all(void)
{
	if (places)
		htab_empty(places);
	if (mappings)
		htab_empty(mappings);
	image_forget_sources();
	memory = 0;
	era++;
}

unsigned long place_era(void)
{
	return era;
}
