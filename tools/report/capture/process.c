// SPDX-License-Identifier: MIT
/* A process on the running machine: its mappings, their files and its stacks. */
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "report/capture/live.h"
#include "report/escape.h"

/* A line of /proc/PID/maps. */
struct region {
	uint64_t start, end;
	const char *rest;	/* " r-xp OFFSET MAJOR:MINOR INODE PATH" */
	struct mapping *mapping;
	unsigned long era;	/* in which @mapping was found */
};

void process_forget(struct process_maps *maps)
{
	free(maps->text);
	free(maps->regions);
	*maps = (struct process_maps){};
}

static bool is_code(const struct region *region)
{
	return region && strnlen(region->rest, 4) == 4 && region->rest[3] == 'x';
}

static void read_maps(struct process_maps *maps, const struct lbr_record *record)
{
	char path[32], *rest, *line;

	if (maps->text && maps->pid == record->pid && (maps->count || maps->tid == record->tid))
		return;
	process_forget(maps);
	/* By thread, since a process whose main thread has exited shows none. */
	snprintf(path, sizeof(path), "/proc/%d/maps", record->tid);
	maps->pid = record->pid;
	maps->tid = record->tid;
	maps->text = read_text(path);
	for (rest = maps->text; (line = strsep(&rest, "\n"));) {
		struct region region = { strtoull(line, &line, 16) };

		if (*line != '-' || is_kernel_address(region.start))
			continue;
		region.end = strtoull(line + 1, &line, 16);
		region.rest = line;
		maps->regions = array_grow(maps->regions, maps->count, sizeof(region));
		maps->regions[maps->count++] = region;
		if (is_code(&region)) {
			maps->code_start = maps->code_start ?: region.start;
			maps->code_end = region.end;
		}
	}
}

static int by_address(const void *key, const void *element)
{
	const struct region *region = element;
	uint64_t address = *(const uint64_t *)key;

	return (address >= region->end) - (address < region->start);
}

static struct region *find_region(const struct process_maps *maps, uint64_t address)
{
	if (!maps->count)
		return NULL;
	return bsearch(&address, maps->regions, maps->count, sizeof(*maps->regions), by_address);
}

static struct region *find_code(const struct process_maps *maps, uint64_t address)
{
	struct region *region;

	if (address < maps->code_start || address >= maps->code_end)
		return NULL;
	region = find_region(maps, address);
	return is_code(region) ? region : NULL;
}

/* Overlay file systems put a number of their own in an inode number's top bits. */
static struct image *open_if_inode(const char *path, const char *name, uint64_t inode)
{
	struct image *image = image_open(path, name);

	return image && (uint32_t)image->stat.st_ino == (uint32_t)inode ? image : NULL;
}

/* The path may by now name another file, or mean something else in the process's container. */
static struct image *open_mapped_file(const struct mapping *mapping, pid_t pid, uint64_t inode)
{
	char path[PATH_MAX + 64];
	struct image *image;

	if (!strcmp(mapping->path, "[vdso]"))
		return mapping->start > UINT32_MAX ? image_open_vdso() : NULL;
	if (mapping->path[0] != '/')
		return NULL;
	image = open_if_inode(mapping->path, mapping->path, inode);
	if (image)
		return image;
	snprintf(path, sizeof(path), "/proc/%d/root%s", pid, mapping->path);
	image = open_if_inode(path, mapping->path, inode);
	if (image)
		return image;
	snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	image = open_if_inode(path, mapping->path, inode);
	if (image)
		return image;
	snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid,
		 mapping->start, mapping->end);
	return open_if_inode(path, mapping->path, inode);
}

/* The file is looked at each time, since it may have been rebuilt in place. */
static struct mapping *mapping_of(const struct recording *recording, const struct lbr_map *map,
				  const char *path, pid_t pid)
{
	struct mapping key = { map->start, map->end, map->offset, map->flags & ~MAPPING_KERNEL,
			       .path = path, .module = "", .symbol = "" };
	struct image *image = NULL;
	struct mapping *mapping;

	if (mapping_is_code(&key) && !recording->without_files)
		image = open_mapped_file(&key, pid, map->inode);
	if (image)
		key.id = image->id;
	mapping = mapping_find(&key);
	mapping_use_image(mapping, image);
	return mapping;
}

static struct mapping *mapping_of_region(const struct recording *recording, struct region *region)
{
	struct lbr_map map = { .start = region->start, .end = region->end, .flags = LBR_MAP_EXEC };
	int length = 0;

	if (region->era == place_era())
		return region->mapping;
	if (sscanf(region->rest, "%*s %llx %*s %llu %n", &map.offset, &map.inode, &length) != 2)
		return NULL;
	region->era = place_era();
	region->mapping = mapping_of(recording, &map, region->rest + length, recording->maps.pid);
	return region->mapping;
}

static void add_code_at(struct recording *recording, struct event *event, uint64_t address)
{
	struct process_maps *maps = &recording->maps;
	struct mapping *mapping;
	struct region *region;

	if (!address || is_kernel_address(address) || event->count >= LBR_MAX_MAPS ||
	    event_mapping(event, address))
		return;
	read_maps(maps, event->record);
	region = find_code(maps, address);
	mapping = region ? mapping_of_region(recording, region) : NULL;
	if (mapping)
		event_add_mapping(event, mapping);
}

static size_t word_size(const struct lbr_stack *stack)
{
	return stack->start > UINT32_MAX ? sizeof(uint64_t) : sizeof(uint32_t);
}

static uint64_t word_at(const struct lbr_stack *stack, size_t at)
{
	const void *word = stack->data + at;

	return word_size(stack) == sizeof(uint64_t) ? *(const uint64_t *)word : *(const uint32_t *)word;
}

void process_add_mappings(struct recording *recording, struct event *event)
{
	const struct lbr_record *record = event->record;
	const struct lbr_stack *stack = hwtell_lbr_section(record, LBR_SECTION_STACK, NULL);
	const struct lbr_map *map = NULL;

	while ((map = hwtell_lbr_section(record, LBR_SECTION_MAP, map)))
		event_add_mapping(event, mapping_of(recording, map, map->path, record->pid));
	/* The module has listed all that matter. */
	if (record->type == LBR_RECORD_CRASH || event->count)
		return;
	add_code_at(recording, event, record->ip);
	for (int i = 0; i < history_length(record); i++) {
		add_code_at(recording, event, history_of(record)[i].from);
		add_code_at(recording, event, history_of(record)[i].to);
	}
	for (size_t at = 0; stack && at < stack_size(stack); at += word_size(stack))
		add_code_at(recording, event, word_at(stack, at));
}

bool process_copy_stack(struct process_maps *maps, const struct lbr_record *record,
			struct lbr_stack *stack, size_t room)
{
	const struct region *region;
	char path[32];
	ssize_t size;
	int fd;

	read_maps(maps, record);
	stack->start = registers_of(record)[LBR_REG_SP] & -sizeof(uint64_t);
	region = find_region(maps, stack->start);
	snprintf(path, sizeof(path), "/proc/%d/mem", record->tid);
	fd = region ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	if (fd < 0)
		return false;
	size = pread(fd, stack->data, MIN(room, region->end - stack->start), (off_t)stack->start);
	close(fd);
	/* What lies past the last return address is of no use, and may be private. */
	while (size > 0 && !find_code(maps, word_at(stack, size - word_size(stack))))
		size -= (ssize_t)word_size(stack);
	if (size <= 0)
		return false;
	stack->section = (struct lbr_section){
		LBR_SECTION_STACK, sizeof(*stack) + roundup(size, sizeof(uint64_t)),
	};
	return true;
}
