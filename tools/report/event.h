/* SPDX-License-Identifier: MIT */
/*
 * An event is a record from the module with all that it takes to decode it later: what was mapped
 * at each of its addresses. It is built from the running machine or read from a capture, and the
 * printers cannot tell which.
 */
#ifndef LBR_EVENT_H
#define LBR_EVENT_H

#include "report/analysis/insn.h"
#include "report/path.h"
#include "report/symbols/place.h"
#include "report/util.h"

#define MAX_FRAMES 16

struct event {
	struct lbr_record *record;
	struct mapping **mappings;
	size_t count;
	bool sorted;		/* @mappings, by address */
	struct verdict verdict;	/* of a return: why it has its value */
	struct path path;
};

/* The branches that the program took, newest first: without those spent on the capture. */
static inline const struct perf_branch_entry *history_of(const struct lbr_record *record)
{
	return hwtell_lbr_branches(record) + record->skip;
}

static inline int history_length(const struct lbr_record *record)
{
	return record->nr > record->skip ? record->nr - record->skip : 0;
}

static inline bool is_kernel_address(uint64_t address)
{
	return address >> 63;
}

static inline const struct lbr_signal *signal_of(const struct lbr_record *record)
{
	return hwtell_lbr_section(record, LBR_SECTION_SIGNAL, NULL);
}

static inline const struct lbr_call *call_of(const struct lbr_record *record)
{
	return hwtell_lbr_section(record, LBR_SECTION_CALL, NULL);
}

/* Of a crash, a system call or a sleeping thread; otherwise NULL. */
static inline const __u64 *registers_of(const struct lbr_record *record)
{
	const struct lbr_regs *sleeper = hwtell_lbr_section(record, LBR_SECTION_REGS, NULL);
	const struct lbr_signal *signal = signal_of(record);

	if (signal)
		return signal->regs;
	return sleeper ? sleeper->regs : NULL;
}

static inline size_t stack_size(const struct lbr_stack *stack)
{
	return stack->section.size - sizeof(*stack);
}

/* event.c */
void event_init(struct event *event, const struct lbr_record *record);
void event_add_mapping(struct event *event, struct mapping *mapping);
/* After the last was added. A path has thousands, which are then found quickly. */
void event_sort_mappings(struct event *event);
const struct mapping *event_mapping(const struct event *event, uint64_t address);
struct place *event_place(const struct event *event, uint64_t address);
/* An instruction of a program, from its file. */
bool event_insn(const struct event *event, uint64_t address, struct insn *insn);
void event_free(struct event *event);

/* unwind.c. Each frame's address lies within its instruction: for a caller, the call. */
struct backtrace {
	int count;
	uint64_t frames[MAX_FRAMES];
};

bool stack_read(const struct lbr_record *record, uint64_t address, size_t size, uint64_t *word);
void unwind(const struct event *event, const struct lbr_record *record, bool just_called,
	    struct backtrace *backtrace);

/* path.c. The verdict's address, and then the calls that led there, innermost first. */
void path_chain(const struct event *event, struct backtrace *chain);
/* The code that made the call: for a system call, the first outside the C library. */
uint64_t path_caller(const struct event *event);
const struct code_block *path_code(const struct path *path, uint64_t address);

/* cause.c */
struct cause {
	const char *kind;	/* one word, for programs */
	char text[160];
	bool located;
	uint64_t address;	/* of the guilty instruction */
	struct backtrace backtrace;
};

/* @record is a crash or a fault. */
void cause_find(const struct event *event, const struct lbr_record *record, struct cause *cause);

#endif
