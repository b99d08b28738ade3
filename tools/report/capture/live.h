/* SPDX-License-Identifier: MIT */
/* What only the running machine can tell about a record. */
#ifndef LBR_LIVE_H
#define LBR_LIVE_H

#include "report/event.h"

/* The last process asked about. Each thread adds lines, so it must not be read for each. */
struct process_maps {
	pid_t pid, tid;
	char *text;
	struct region *regions;
	size_t count;
	uint64_t code_start, code_end;	/* around all its code */
};

/* What a session's records need in order to become events, and what is kept between them. */
struct recording {
	uint32_t features;	/* LBR_HAS_* */
	const char *probed;	/* the symbol of its trigger */
	bool with_code;		/* a path is to keep its instructions */
	bool without_files;	/* no program's file is to be opened */
	uint32_t tracers_named;	/* a bit for each that has been warned of */
	struct process_maps maps;
};

/* live.c */
void event_from_machine(struct event *event, const struct lbr_record *record,
			struct recording *recording);

/* process.c */
void process_add_mappings(struct recording *recording, struct event *event);
/* Of a snapshot with registers: up to @room bytes, a multiple of 8. False if it cannot be read. */
bool process_copy_stack(struct process_maps *maps, const struct lbr_record *record,
			struct lbr_stack *stack, size_t room);
/* For when there are records that are newer than what was last read of a process. */
void process_forget(struct process_maps *maps);

/* kallsyms.c. Reads the symbols if a module has come or gone, and says whether it did. */
bool kallsyms_update(void);
/* The function at @address, or NULL. */
const struct symbol *kallsyms_find(uint64_t address);
uint64_t kallsyms_stext(void);

/* kernel.c. Before each event with kernel addresses. */
void kernel_refresh(void);
void kernel_add_mapping(struct event *event, uint64_t address);
void kernel_add_path_mappings(struct event *event);
void kernel_add_mappings(struct event *event, const struct lbr_record *record);
struct image *kernel_open_image(const struct mapping *mapping, const char *root);

/* trim.c. If the history now begins at the function's start, returns that address; otherwise 0. */
uint64_t trim_own_probe(struct event *event, const char *probed);
void trim_branches(struct lbr_record *record, int first, int end);

/* thunks.c */
void thunks_fold(struct lbr_record *record);

/* tracers.c */
bool trim_other_tracers(struct recording *recording, struct event *event);
void tracers_name_in_path(struct recording *recording, const struct event *event);

/* The least that a filter must record for the way between its records to follow from the code. */
#define TESTS_AND_RETURNS (PERF_SAMPLE_BRANCH_COND | PERF_SAMPLE_BRANCH_ANY_RETURN)

/* call.c. @start, unless 0, is where the code ran from to the oldest branch. */
void call_from_ring(struct event *event, uint64_t start);
void call_from_path(struct event *event, const struct lbr_record *record, bool with_code);

/* arguments.c. "name(arguments)", to free. @name may be NULL. */
char *arguments_describe(const struct lbr_record *record, const char *name);

#endif
