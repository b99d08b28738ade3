// SPDX-License-Identifier: MIT
/* Makes an event of a fresh record, with what the running machine can still tell about it. */
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "event.h"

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
	if (mapping->flags & LBR_MAP_MAIN)
		snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	else
		snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid,
			 mapping->start, mapping->end);
	return open_if_inode(path, mapping->path, inode);
}

static void add_user_mapping(struct event *event, const struct mapping *found, uint64_t inode)
{
	struct mapping *mapping = event_add_mapping(event, found);

	if (mapping->flags & LBR_MAP_EXEC)
		mapping_use_image(mapping, open_mapped_file(mapping, event->record->pid, inode));
	if (mapping->image)
		mapping->id = mapping->image->id;
}

static void add_crash_mappings(struct event *event)
{
	const struct lbr_map *map = NULL;

	while ((map = hwtell_lbr_section(event->record, LBR_SECTION_MAP, map)))
		add_user_mapping(event, &(struct mapping){ map->start, map->end, map->offset,
							   map->flags & ~MAPPING_KERNEL,
							   .path = (char *)map->path }, map->inode);
}

static bool touches(const struct lbr_record *record, uint64_t start, uint64_t end)
{
	const struct perf_branch_entry *history = history_of(record);

	for (int i = 0; i < history_length(record); i++)
		if (history[i].from - start < end - start || history[i].to - start < end - start)
			return true;
	return record->ip - start < end - start;
}

static void add_process_mappings(struct event *event)
{
	char path[64], *line = NULL;
	size_t size = 0;
	FILE *maps;

	/* By thread, since a process whose main thread has exited shows none. */
	snprintf(path, sizeof(path), "/proc/%d/maps", event->record->tid);
	maps = fopen(path, "re");
	if (!maps)
		return;
	while (getline(&line, &size, maps) > 0) {
		struct mapping mapping = { .flags = LBR_MAP_EXEC };
		char access[5];
		uint64_t inode;
		int length;

		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n",
			   &mapping.start, &mapping.end, access, &mapping.offset, &inode,
			   &length) != 5 ||
		    !strchr(access, 'x') || !touches(event->record, mapping.start, mapping.end))
			continue;
		line[strcspn(line, "\n")] = '\0';
		mapping.path = line + length;
		add_user_mapping(event, &mapping, inode);
	}
	free(line);
	fclose(maps);
}

static void add_kernel_mapping(struct event *event, uint64_t address)
{
	/* Architectural LBR gives all ones for an end that the filter hides. */
	if (is_kernel_address(address) && address != UINT64_MAX && !event_mapping(event, address))
		kernel_add_mapping(event, address);
}

static void add_kernel_mappings(struct event *event, const struct lbr_record *record)
{
	const struct perf_branch_entry *history = history_of(record);

	if (!(record->filter & PERF_SAMPLE_BRANCH_KERNEL))
		return;
	add_kernel_mapping(event, record->ip);
	for (int i = 0; i < history_length(record); i++) {
		add_kernel_mapping(event, history[i].from);
		add_kernel_mapping(event, history[i].to);
	}
}

static bool could_lead_to(const struct insn *insn, uint64_t to)
{
	return insn->type != PERF_BR_UNKNOWN && (!insn->target || insn->target == to);
}

/* Most hardware does not say what kind a branch was. The instruction does. */
static void classify(const struct event *event, struct perf_branch_entry *branch, uint32_t features)
{
	struct insn insn, next;

	if (branch->type != PERF_BR_UNKNOWN || !insn_at(event, branch->from, &insn))
		return;
	if (features & LBR_HAS_FUSED_FROM && insn.type == PERF_BR_UNKNOWN &&
	    insn_at(event, insn.address + insn.size, &next) && next.target == branch->to)
		insn = next;
	if (could_lead_to(&insn, branch->to)) {
		branch->from = insn.address;
		branch->type = insn.type;
	} else if (is_kernel_address(branch->to)) {
		branch->type = PERF_BR_IRQ;
	}
}

static void complete(struct event *event, const struct lbr_record *record, uint32_t features)
{
	/* The event's own copy, so it may be written. */
	struct perf_branch_entry *history = (struct perf_branch_entry *)history_of(record);

	add_kernel_mappings(event, record);
	for (int i = 0; i < history_length(record); i++)
		classify(event, &history[i], features);
}

void event_from_machine(struct event *event, const struct lbr_record *record, uint32_t features,
			const char *probed)
{
	const struct lbr_record *fault;

	event_init(event, record);
	if (record->type == LBR_RECORD_CRASH)
		add_crash_mappings(event);
	else if (touches(record, 1, INT64_MAX))
		add_process_mappings(event);
	complete(event, event->record, features);
	fault = hwtell_lbr_fault(event->record);
	if (fault)
		complete(event, fault, features);
	if (record->type == LBR_RECORD_RETURN) {
		trim_return_probe(event, probed);
		event->decided = deciding_branch(event->record);
	}
}
