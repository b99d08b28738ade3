/* SPDX-License-Identifier: MIT */
/* What only the running machine can tell about a record. */
#ifndef LBR_LIVE_H
#define LBR_LIVE_H

#include "report/event.h"

/* live.c. @probed is the symbol of the session's trigger. */
void event_from_machine(struct event *event, const struct lbr_record *record, uint32_t features,
			const char *probed);

/* process.c */
void process_add_mappings(struct event *event);
/* Of a snapshot with registers: up to @room bytes, a multiple of 8. False if it cannot be read. */
bool process_copy_stack(const struct lbr_record *record, struct lbr_stack *stack, size_t room);
/* For when there are records that are newer than what was last read of a process. */
void process_forget(void);

/* kallsyms.c. Reads the symbols if a module has come or gone, and says whether it did. */
bool kallsyms_update(void);
/* The function at @address, or NULL. */
const struct symbol *kallsyms_find(uint64_t address);
uint64_t kallsyms_stext(void);

/* kernel.c */
void kernel_add_mappings(struct event *event, const struct lbr_record *record);
struct image *kernel_open_image(const struct mapping *mapping, const char *root);

/* trim.c. If the history now begins at the function's start, returns that address; otherwise 0. */
uint64_t trim_own_probe(struct event *event, const char *probed);
void trim_branches(struct lbr_record *record, int first, int end);

/* tracers.c */
bool trim_other_tracers(struct event *event);

/* The least that a filter must record for the way between its records to follow from the code. */
#define TESTS_AND_RETURNS (PERF_SAMPLE_BRANCH_COND | PERF_SAMPLE_BRANCH_ANY_RETURN)

/* decide.c. @start, unless 0, is where the code ran from to the oldest branch. */
uint64_t deciding_branch(const struct lbr_record *record, uint64_t start);

#endif
