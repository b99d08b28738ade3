// SPDX-License-Identifier: MIT
/* The capture file, as docs/lbr.md specifies it. What is read from one is not trusted. */
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "report/capture/capture.h"
#include "report/escape.h"

#define CAPTURE_MAGIC	"HWTELLBR"
#define CAPTURE_VERSION	2
#define CHUNK_ALIGN	8
#define MAX_CHUNK	(1 << 20)
#define MAX_MAPPINGS	1024
#define MAX_PATH_MAPPINGS 65536
#define MAX_PATH_STRINGS (16 << 20)	/* bytes in all those mappings */

struct file_header {
	char magic[8];
	uint32_t version;
	uint32_t hardware, depth, features;
};

/* An event is its RECORD, any others, and END. Readers skip the types that they do not know. */
enum chunk_type {
	CHUNK_RECORD = 1, CHUNK_MAPPING, CHUNK_DECIDED, CHUNK_END,
	/* Since version 2 */
	CHUNK_CALL, CHUNK_HOPS, CHUNK_CODE, CHUNK_VERDICT,
};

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

/* In as many chunks as that takes. */
static void write_array(FILE *file, enum chunk_type type, const void *array, size_t count, size_t size)
{
	for (size_t done = 0, part; done < count; done += part) {
		part = MIN(count - done, MAX_CHUNK / size);
		write_chunk(file, type, (const char *)array + done * size, part * size, NULL, 0);
	}
}

static void write_path(FILE *file, const struct path *path)
{
	const char *call = path->call;

	write_chunk(file, CHUNK_CALL, &path->start, sizeof(path->start), &call, 1);
	write_array(file, CHUNK_HOPS, path->hops, path->nr_hops, sizeof(*path->hops));
	write_array(file, CHUNK_CODE, path->code, path->nr_blocks, sizeof(*path->code));
}

void capture_write_event(FILE *file, const struct event *event)
{
	write_chunk(file, CHUNK_RECORD, event->record, event->record->size, NULL, 0);
	if (event->path.call)
		write_path(file, &event->path);
	for (size_t i = 0; i < event->count; i++)
		write_mapping(file, event->mappings[i]);
	if (event->verdict.finding)
		write_chunk(file, CHUNK_VERDICT, &event->verdict, sizeof(event->verdict), NULL, 0);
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
	else if (whole && (!header.version || header.version > CAPTURE_VERSION))
		complain(reader, "has format version %u and this hwtell reads up to version %d; use the hwtell that wrote it",
			 header.version, CAPTURE_VERSION);
	return !*reader->fault;
}

static bool parse_mapping(struct capture_reader *reader, struct event *event,
			  struct mapping_chunk *chunk, size_t size)
{
	struct mapping mapping;
	const char **strings[] = { &mapping.path, &mapping.module, &mapping.symbol };
	char *next = chunk->strings, *end = (char *)chunk + size;

	if (event->count >= (event->path.call ? MAX_PATH_MAPPINGS : MAX_MAPPINGS) ||
	    reader->strings > MAX_PATH_STRINGS || size < sizeof(*chunk) || chunk->id_size > BUILD_ID_MAX)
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
		reader->strings += MIN(length, PATH_MAX);
		next += length + 1;
	}
	event_add_mapping(event, mapping_find(&mapping));
	return true;
}

static bool parse_call(struct event *event, const char *data, size_t size)
{
	struct path *path = &event->path;

	if (!event->record || path->call || size <= sizeof(path->start) || data[size - 1])
		return false;
	memcpy(&path->start, data, sizeof(path->start));
	path->call = must(strdup(data + sizeof(path->start)));
	return true;
}

/* Returns the longer array, or NULL past @most elements. */
static void *append(void *array, size_t *count, size_t most, size_t element, const void *data,
		    size_t size)
{
	if (!size || size % element || *count + size / element > most)
		return NULL;
	array = must(reallocarray(array, *count + size / element, element));
	memcpy((char *)array + *count * element, data, size);
	*count += size / element;
	return array;
}

static bool parse_array(struct path *path, struct chunk_header header, const void *data)
{
	void *longer;

	if (header.type == CHUNK_HOPS) {
		longer = append(path->hops, &path->nr_hops, MAX_HOPS, sizeof(*path->hops), data,
				header.size);
		path->hops = longer ?: path->hops;
	} else {
		longer = append(path->code, &path->nr_blocks, MAX_CODE_BLOCKS, sizeof(*path->code), data,
				header.size);
		path->code = longer ?: path->code;
	}
	return longer;
}

static bool parse_chunk(struct capture_reader *reader, struct event *event,
			struct chunk_header header, void *data)
{
	switch (header.type) {
	case CHUNK_RECORD:
		if (event->record || !hwtell_lbr_next(data, header.size, NULL))
			return false;
		event_init(event, data);
		return true;
	case CHUNK_MAPPING:
		return event->record && parse_mapping(reader, event, data, header.size);
	case CHUNK_DECIDED:
		if (header.size < sizeof(event->verdict.address))
			return false;
		event->verdict = (struct verdict){ *(uint64_t *)data, FOUND_TEST };
		return true;
	case CHUNK_CALL:
		return parse_call(event, data, header.size);
	case CHUNK_HOPS:
	case CHUNK_CODE:
		return event->path.call && parse_array(&event->path, header, data);
	case CHUNK_VERDICT:
		if (header.size < sizeof(event->verdict))
			return false;
		event->verdict = *(struct verdict *)data;
		return event->verdict.finding < NR_FINDINGS;
	case CHUNK_END:
		event_sort_mappings(event);
		return event->record &&
		       (!event->path.call || event->verdict.hops <= event->path.nr_hops);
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
		if (parse_chunk(reader, event, header, data))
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
	reader->strings = 0;
	while (read_chunk(reader, event, &last))
		if (last)
			return true;
	event_free(event);
	return false;
}
