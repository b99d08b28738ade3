// SPDX-License-Identifier: MIT
/* The capture file, as docs/lbr.md specifies it. What is read from one is not trusted. */
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "report/capture/capture.h"
#include "report/escape.h"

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

/* @strings, with their NULs, follow @data. */
static void write_chunk(FILE *file, enum chunk_type type, const void *data, size_t size,
			const char *const *strings, size_t count)
{
	static const char zeroes[CHUNK_ALIGN];
	struct chunk_header header = { type, size };
	size_t padding;

	for (size_t i = 0; i < count; i++)
		header.size += strlen(strings[i]) + 1;
	padding = -header.size % CHUNK_ALIGN;
	header.size += padding;
	fwrite(&header, sizeof(header), 1, file);
	fwrite_unlocked(data, 1, size, file);
	for (size_t i = 0; i < count; i++)
		fwrite_unlocked(strings[i], 1, strlen(strings[i]) + 1, file);
	fwrite_unlocked(zeroes, 1, padding, file);
}

static void write_mapping(FILE *file, const struct mapping *mapping)
{
	const char *const strings[] = { mapping->path, mapping->module, mapping->symbol };
	struct mapping_chunk chunk = { mapping->start, mapping->end, mapping->offset, mapping->flags,
				       mapping->id.size };

	memcpy(chunk.id, mapping->id.bytes, mapping->id.size);
	write_chunk(file, CHUNK_MAPPING, &chunk, sizeof(chunk), strings, ARRAY_SIZE(strings));
}

void capture_write_event(FILE *file, const struct event *event)
{
	write_chunk(file, CHUNK_RECORD, event->record, event->record->size, NULL, 0);
	for (size_t i = 0; i < event->count; i++)
		write_mapping(file, event->mappings[i]);
	if (event->decided)
		write_chunk(file, CHUNK_DECIDED, &event->decided, sizeof(event->decided), NULL, 0);
	write_chunk(file, CHUNK_END, "", 0, NULL, 0);
}

#define complain(reader, ...) snprintf((reader)->fault, sizeof((reader)->fault), __VA_ARGS__)

static bool read_bytes(struct capture_reader *reader, void *buffer, size_t size)
{
	size_t got = fread_unlocked(buffer, 1, size, reader->file);

	reader->position += got;
	if (got == size)
		return true;
	if (ferror(reader->file))
		complain(reader, "cannot be read: %m");
	else
		complain(reader, "is cut short at byte %" PRIu64 "; the rest cannot be shown",
			 reader->position);
	return false;
}

bool capture_read_header(struct capture_reader *reader)
{
	struct file_header header = {};
	bool whole = read_bytes(reader, &header, sizeof(header));

	if (ferror(reader->file))
		return false;
	if (memcmp(header.magic, CAPTURE_MAGIC, sizeof(header.magic)) != 0)
		complain(reader, "is not a capture; make one with -o");
	else if (whole && header.version != CAPTURE_VERSION)
		complain(reader, "has format version %u and this hwtell reads version %d; use the hwtell that wrote it",
			 header.version, CAPTURE_VERSION);
	return !*reader->fault;
}

static bool parse_mapping(struct event *event, struct mapping_chunk *chunk, size_t size)
{
	struct mapping mapping;
	const char **strings[] = { &mapping.path, &mapping.module, &mapping.symbol };
	char *next = chunk->strings, *end = (char *)chunk + size;

	if (size < sizeof(*chunk) || chunk->id_size > BUILD_ID_MAX)
		return false;
	mapping = (struct mapping){ chunk->start, chunk->end, chunk->offset, chunk->flags,
				    { chunk->id_size } };
	memcpy(mapping.id.bytes, chunk->id, chunk->id_size);
	for (size_t i = 0; i < ARRAY_SIZE(strings); i++) {
		size_t length = strnlen(next, end - next);

		if (next + length == end)
			return false;
		/* No file has a longer path, and an event must not take a gigabyte. */
		if (length > PATH_MAX)
			next[PATH_MAX] = '\0';
		*strings[i] = next;
		next += length + 1;
	}
	event_add_mapping(event, mapping_find(&mapping));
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
		return event->record && event->count < MAX_MAPPINGS &&
		       parse_mapping(event, data, header.size);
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

static bool read_chunk(struct capture_reader *reader, struct event *event, bool *last)
{
	static uint64_t data[MAX_CHUNK / sizeof(uint64_t)];
	uint64_t start = reader->position;
	struct chunk_header header;

	if (!read_bytes(reader, &header, sizeof(header))) {
		/* Between two events is where a capture may end. */
		if (reader->position == start && !event->record && feof(reader->file))
			*reader->fault = '\0';
		return false;
	}
	*last = header.type == CHUNK_END;
	if (header.size <= MAX_CHUNK && header.size % CHUNK_ALIGN == 0) {
		if (!read_bytes(reader, data, header.size))
			return false;
		if (parse_chunk(event, header, data))
			return true;
	}
	complain(reader, "is damaged, or past a limit, at byte %" PRIu64 "; the rest cannot be shown",
		 start);
	return false;
}

bool capture_read_event(struct capture_reader *reader, struct event *event)
{
	bool last = false;

	*event = (struct event){};
	while (read_chunk(reader, event, &last))
		if (last)
			return true;
	event_free(event);
	return false;
}
