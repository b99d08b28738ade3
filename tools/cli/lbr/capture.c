// SPDX-License-Identifier: MIT
/* The capture file, as docs/lbr.md specifies it. What is read from one is not trusted. */
#include <err.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "output.h"

#define CAPTURE_MAGIC	"HWTELLBR"
#define CAPTURE_VERSION	1
#define CHUNK_ALIGN	8
#define MAX_CHUNK	(1 << 20)
#define MAX_MAPPINGS	1024

struct file_header {
	char magic[8];
	uint32_t version;
	uint32_t hardware, depth, features;
};

/* An event is its RECORD, any others, and END. Readers skip the types that they do not know. */
enum chunk_type { CHUNK_RECORD = 1, CHUNK_MAPPING, CHUNK_DECIDED, CHUNK_END };

struct chunk_header {
	uint32_t type;
	uint32_t size;		/* of what follows, a multiple of CHUNK_ALIGN */
};

struct mapping_chunk {
	uint64_t start, end, offset;
	uint32_t flags;
	uint32_t id_size;
	uint8_t id[BUILD_ID_MAX];
	char strings[];		/* path, module and symbol, each with its NUL */
};

void capture_write_header(FILE *file, const struct lbr_info *info)
{
	struct file_header header = { .version = CAPTURE_VERSION, info->hardware, info->depth,
				      info->features };

	memcpy(header.magic, CAPTURE_MAGIC, sizeof(header.magic));
	fwrite(&header, sizeof(header), 1, file);
}

static void write_chunk(FILE *file, enum chunk_type type, const void *data, size_t size)
{
	static const char zeroes[CHUNK_ALIGN];
	size_t padding = -size % CHUNK_ALIGN;

	fwrite(&(struct chunk_header){ type, size + padding }, sizeof(struct chunk_header), 1, file);
	fwrite(data, 1, size, file);
	fwrite(zeroes, 1, padding, file);
}

static void write_mapping(FILE *file, const struct mapping *mapping)
{
	size_t size = sizeof(struct mapping_chunk) + strlen(mapping->path) + 1 +
		      strlen(mapping->module) + 1 + strlen(mapping->symbol) + 1;
	struct mapping_chunk *chunk = must(malloc(size));
	char *end;

	*chunk = (struct mapping_chunk){ mapping->start, mapping->end, mapping->offset,
					 mapping->flags, mapping->id.size };
	memcpy(chunk->id, mapping->id.bytes, mapping->id.size);
	end = stpcpy(chunk->strings, mapping->path);
	end = stpcpy(end + 1, mapping->module);
	stpcpy(end + 1, mapping->symbol);
	write_chunk(file, CHUNK_MAPPING, chunk, size);
	free(chunk);
}

void capture_write_event(FILE *file, const struct event *event)
{
	write_chunk(file, CHUNK_RECORD, event->record, event->record->size);
	for (size_t i = 0; i < event->count; i++)
		write_mapping(file, &event->mappings[i]);
	if (event->decided)
		write_chunk(file, CHUNK_DECIDED, &event->decided, sizeof(event->decided));
	write_chunk(file, CHUNK_END, "", 0);
}

bool capture_open(struct capture_reader *reader, const char *path)
{
	FILE *file = strcmp(path, "-") ? fopen(path, "re") : stdin;
	struct file_header header;

	if (!file) {
		warn("cannot read %s", path);
		return false;
	}
	if (fread(&header, sizeof(header), 1, file) != 1 ||
	    memcmp(header.magic, CAPTURE_MAGIC, sizeof(header.magic)) != 0) {
		warnx("%s is not a capture; make one with -o", path);
	} else if (header.version != CAPTURE_VERSION) {
		warnx("%s has format version %u and this hwtell reads version %d; use the hwtell that wrote it",
		      path, header.version, CAPTURE_VERSION);
	} else {
		*reader = (struct capture_reader){ file, path, {
			.hardware = header.hardware, .depth = header.depth,
			.features = header.features,
		} };
		return true;
	}
	fclose(file);
	return false;
}

static bool parse_mapping(struct event *event, struct mapping_chunk *chunk, size_t size)
{
	struct mapping mapping;
	char **strings[] = { &mapping.path, &mapping.module, &mapping.symbol };
	char *next = chunk->strings, *end = (char *)chunk + size;

	if (size < sizeof(*chunk) || chunk->id_size > BUILD_ID_MAX || event->count == MAX_MAPPINGS)
		return false;
	mapping = (struct mapping){ chunk->start, chunk->end, chunk->offset, chunk->flags,
				    { chunk->id_size } };
	memcpy(mapping.id.bytes, chunk->id, chunk->id_size);
	for (size_t i = 0; i < ARRAY_SIZE(strings); i++) {
		*strings[i] = next;
		next = memchr(next, '\0', end - next);
		if (!next++)
			return false;
	}
	event_add_mapping(event, &mapping);
	return true;
}

static bool parse_chunk(struct event *event, struct chunk_header header, void *data)
{
	switch (header.type) {
	case CHUNK_RECORD:
		if (event->record || !hwtell_lbr_next(data, header.size, NULL))
			return false;
		event_init(event, data);
		return true;
	case CHUNK_MAPPING:
		return event->record && parse_mapping(event, data, header.size);
	case CHUNK_DECIDED:
		if (header.size < sizeof(event->decided))
			return false;
		event->decided = *(uint64_t *)data;
		return true;
	case CHUNK_END:
		return event->record;
	default:
		return true;
	}
}

int capture_read_event(struct capture_reader *reader, struct event *event)
{
	static uint64_t data[MAX_CHUNK / sizeof(uint64_t)];
	struct chunk_header header;
	size_t got;

	*event = (struct event){};
	for (;;) {
		got = fread(&header, 1, sizeof(header), reader->file);
		if (got != sizeof(header) || header.size > MAX_CHUNK || header.size % CHUNK_ALIGN ||
		    fread(data, 1, header.size, reader->file) != header.size ||
		    !parse_chunk(event, header, data))
			break;
		if (header.type == CHUNK_END)
			return 1;
	}
	if (!got && !event->record && feof(reader->file))
		return 0;
	warnx("%s is %s; the rest cannot be shown", reader->path,
	      feof(reader->file) ? "cut short" : "damaged");
	event_free(event);
	return -1;
}
