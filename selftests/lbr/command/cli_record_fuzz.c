// SPDX-License-Identifier: GPL-2.0
/* Whatever hwtell_lbr_next() accepts must be safe to use in every way that the header offers. */
#include <assert.h>
#include <hwtell/lbr.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static volatile size_t sink;

static void must_hold(const struct lbr_record *record, const void *part, size_t size)
{
	const char *start = (const char *)record;

	assert((const char *)part >= start && (const char *)part + size <= start + record->size);
}

static void use_sections(const struct lbr_record *record)
{
	static const size_t least[] = {
		[LBR_SECTION_SIGNAL] = sizeof(struct lbr_signal),
		[LBR_SECTION_FAULT] = sizeof(struct lbr_record),
		[LBR_SECTION_STACK] = sizeof(struct lbr_stack),
		[LBR_SECTION_MAP] = sizeof(struct lbr_map),
		[LBR_SECTION_REGS] = sizeof(struct lbr_regs),
	};

	for (uint32_t type = 0; type < sizeof(least) / sizeof(*least); type++) {
		const struct lbr_section *section = NULL;

		while ((section = hwtell_lbr_section(record, type, section))) {
			const struct lbr_signal *signal = (const void *)section;
			const struct lbr_map *map = (const void *)section;

			must_hold(record, section, section->size);
			assert(section->size >= least[type]);
			if (type == LBR_SECTION_SIGNAL)
				assert(strlen(signal->process) < sizeof(signal->process));
			if (type == LBR_SECTION_MAP)
				assert(sizeof(*map) + strlen(map->path) < section->size &&
				       hwtell_lbr_map(record, map->start));
		}
	}
}

static void use(const struct lbr_record *record)
{
	char filter[HWTELL_LBR_FILTER_SIZE];
	uint32_t known = record->filter & (LBR_FILTER_LEVELS | LBR_FILTER_KINDS), parsed = 0;

	assert(record->skip <= record->nr && record->nr <= LBR_MAX_DEPTH);
	must_hold(record, hwtell_lbr_branches(record), record->nr * sizeof(struct perf_branch_entry));
	assert(strlen(record->comm) < sizeof(record->comm));
	use_sections(record);

	hwtell_lbr_parse_filter(hwtell_lbr_format_filter(record->filter, filter, sizeof(filter)),
				&parsed);
	assert(parsed == known);
	hwtell_lbr_parse_filter(record->comm, &parsed);
	sink = strlen(hwtell_lbr_gap_text(record->gap)) + strlen(hwtell_lbr_hardware_name(record->cpu)) +
	       strlen(hwtell_lbr_strerror((int)record->value));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct lbr_record *record = NULL, *fault;

	while ((record = hwtell_lbr_next(data, size, record))) {
		assert((const uint8_t *)record + record->size <= data + size);
		use(record);
		fault = hwtell_lbr_fault(record);
		if (fault) {
			must_hold(record, fault, fault->size);
			use(fault);
		}
	}
	return 0;
}
