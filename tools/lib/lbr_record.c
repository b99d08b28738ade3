// SPDX-License-Identifier: MIT
/* Checks records, which may come from a file, and finds things in them. */
#include <stdbool.h>
#include <string.h>

#include <hwtell/lbr.h>

#define ALIGNMENT 8

static const char *end_of(const struct lbr_record *record)
{
	return (const char *)record + record->size;
}

static const char *first_section(const struct lbr_record *record)
{
	return (const char *)(hwtell_lbr_branches(record) + record->nr);
}

static bool ends_in_nul(const char *text, size_t size)
{
	return memchr(text, '\0', size);
}

static bool header_is_sound(const struct lbr_record *record, size_t room)
{
	return room >= sizeof(*record) && record->size <= room && record->size % ALIGNMENT == 0 &&
	       record->size <= (record->type == LBR_RECORD_RETURN ? LBR_MAX_PATH_RECORD : LBR_MAX_RECORD) &&
	       record->nr <= LBR_MAX_DEPTH && record->skip <= record->nr &&
	       record->size >= sizeof(*record) + record->nr * sizeof(struct perf_branch_entry) &&
	       ends_in_nul(record->comm, sizeof(record->comm));
}

static bool strings_are_sound(const struct lbr_strings *strings)
{
	if (strings->section.size < sizeof(*strings))
		return false;
	for (int i = 0; i < LBR_MAX_ARGS; i++)
		if (!ends_in_nul(strings->text[i], sizeof(strings->text[i])))
			return false;
	return true;
}

/* All but what is inside a fault. */
static bool section_is_sound(const struct lbr_section *section, size_t room)
{
	const struct lbr_signal *signal = (const void *)section;
	const struct lbr_map *map = (const void *)section;

	if (section->size < sizeof(*section) || section->size > room || section->size % ALIGNMENT)
		return false;
	switch (section->type) {
	case LBR_SECTION_SIGNAL:
		return section->size >= sizeof(*signal) &&
		       ends_in_nul(signal->process, sizeof(signal->process));
	case LBR_SECTION_STACK:
		return section->size >= sizeof(struct lbr_stack);
	case LBR_SECTION_REGS:
		return section->size >= sizeof(struct lbr_regs);
	case LBR_SECTION_CALL:
		return section->size >= sizeof(struct lbr_call);
	case LBR_SECTION_STRINGS:
		return strings_are_sound((const void *)section);
	case LBR_SECTION_PATH:
		return (section->size - sizeof(struct lbr_steps)) % sizeof(struct lbr_step) == 0;
	case LBR_SECTION_MAP:
		return section->size > sizeof(*map) && map->start < map->end &&
		       ends_in_nul(map->path, section->size - sizeof(*map));
	default:
		return true;
	}
}

static bool is_sound(const struct lbr_record *record, size_t room)
{
	const struct lbr_section *section;

	if (!header_is_sound(record, room))
		return false;
	for (const char *at = first_section(record); at < end_of(record); at += section->size) {
		section = (const void *)at;
		if (!section_is_sound(section, end_of(record) - at))
			return false;
	}
	return (record->type != LBR_RECORD_CRASH && record->type != LBR_RECORD_FAULT) ||
	       hwtell_lbr_section(record, LBR_SECTION_SIGNAL, NULL);
}

/* A fault holds no fault of its own. */
static bool faults_are_sound(const struct lbr_record *record)
{
	const struct lbr_section *section = NULL;

	while ((section = hwtell_lbr_section(record, LBR_SECTION_FAULT, section))) {
		const struct lbr_record *fault = (const void *)(section + 1);

		if (!is_sound(fault, section->size - sizeof(*section)) ||
		    fault->type != LBR_RECORD_FAULT || hwtell_lbr_fault(fault))
			return false;
	}
	return true;
}

const struct lbr_record *hwtell_lbr_next(const void *buffer, size_t size,
					 const struct lbr_record *previous)
{
	const char *at = previous ? end_of(previous) : buffer;
	const struct lbr_record *record = (const void *)at;
	size_t done = at - (const char *)buffer;

	if (done >= size || (uintptr_t)at % ALIGNMENT)
		return NULL;
	return is_sound(record, size - done) && faults_are_sound(record) ? record : NULL;
}

const void *hwtell_lbr_section(const struct lbr_record *record, uint32_t type,
			       const void *previous)
{
	const struct lbr_section *section = previous;
	const char *at = section ? (const char *)section + section->size : first_section(record);

	for (; at < end_of(record); at += section->size) {
		section = (const void *)at;
		if (section->type == type)
			return section;
	}
	return NULL;
}

const struct lbr_record *hwtell_lbr_fault(const struct lbr_record *crash)
{
	const struct lbr_section *section = hwtell_lbr_section(crash, LBR_SECTION_FAULT, NULL);

	return section ? (const void *)(section + 1) : NULL;
}

size_t hwtell_lbr_path(const struct lbr_record *record, const struct lbr_step **steps)
{
	const struct lbr_steps *path = hwtell_lbr_section(record, LBR_SECTION_PATH, NULL);

	*steps = path ? path->step : NULL;
	return path ? (path->section.size - sizeof(*path)) / sizeof(**steps) : 0;
}

const struct lbr_map *hwtell_lbr_map(const struct lbr_record *crash, uint64_t address)
{
	const struct lbr_map *map = NULL;

	while ((map = hwtell_lbr_section(crash, LBR_SECTION_MAP, map)))
		if (address >= map->start && address < map->end)
			break;
	return map;
}
