/* SPDX-License-Identifier: MIT */
/*
 * An event is a record from the module with all that it takes to decode it later: what was mapped
 * at each of its addresses. It is built from the running machine or read from a capture, and the
 * printers cannot tell which.
 */
#ifndef LBR_EVENT_H
#define LBR_EVENT_H

#include <hwtell/lbr.h>

#include "image.h"

/* Beside LBR_MAP_* */
#define MAPPING_KERNEL	(1U << 31)
#define KERNEL_NAME	"kernel"
#define MAX_FRAMES	16

/* A mapping of a process, or one function of the kernel. No string is NULL, or safe to print. */
struct mapping {
	uint64_t start, end;
	uint64_t offset;	/* in the file; for the kernel proper, from _stext */
	uint32_t flags;
	struct build_id id;
	char *path;
	char *module;		/* kernel only: a module's name, or KERNEL_NAME */
	char *symbol;		/* kernel only */
	struct image *image;	/* NULL if the right file is not at hand */
	uint64_t shift;		/* from an address here to the image's */
};

struct event {
	struct lbr_record *record;
	struct mapping *mappings;
	size_t count;
	uint64_t decided;	/* of a return: the branch that chose the value, or 0 */
};

/* An address, decoded. It lasts as long as its event. */
struct place {
	uint64_t address;
	const struct mapping *mapping;	/* NULL if there was none, or it is not known */
	const struct source *source;	/* never NULL, but may be empty */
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

/* event.c */
void event_init(struct event *event, const struct lbr_record *record);
/* Copies the strings of @mapping; a NULL one becomes empty. */
struct mapping *event_add_mapping(struct event *event, const struct mapping *mapping);
const struct mapping *event_mapping(const struct event *event, uint64_t address);
struct place event_place(const struct event *event, uint64_t address);
size_t event_read_code(const struct event *event, uint64_t address, void *buffer, size_t size);
void event_free(struct event *event);
void mapping_use_image(struct mapping *mapping, struct image *image);
bool place_is_code(struct place place);
bool place_is_runtime(struct place place);

/* live.c. @probed is the symbol of the session's trigger. */
void event_from_machine(struct event *event, const struct lbr_record *record, uint32_t features,
			const char *probed);

/* kernel.c */
void kernel_load_symbols(void);
void kernel_add_mapping(struct event *event, uint64_t address);
struct image *kernel_open_image(const struct mapping *mapping, const char *root);
size_t kernel_read_code(uint64_t address, void *buffer, size_t size);

/* insn.c */
#define MAX_INSN_SIZE 15

struct insn {
	uint64_t address;
	unsigned int size;
	unsigned int type;	/* PERF_BR_*; PERF_BR_UNKNOWN if it is no branch */
	uint64_t target;	/* of a direct branch, or 0 */
	/* General registers go by enum lbr_reg. */
	uint32_t written;	/* a bit for each */
	enum { MOVES_NOTHING, MOVES_CONSTANT, MOVES_REGISTER, MOVES_IF } moves;
	int destination, source;
	int64_t constant;
};

bool insn_decode(const void *code, size_t size, uint64_t address, bool is_32bit, struct insn *insn);
bool insn_at(const struct event *event, uint64_t address, struct insn *insn);

/* trim.c */
void trim_return_probe(struct event *event, const char *probed);

/* decide.c */
uint64_t deciding_branch(const struct lbr_record *record);

/* unwind.c. Each frame's address lies within its instruction: for a caller, the call. */
struct backtrace {
	int count;
	uint64_t frames[MAX_FRAMES];
};

bool stack_read(const struct lbr_record *record, uint64_t address, uint64_t *word);
void unwind(const struct event *event, const struct lbr_record *record, bool just_called,
	    struct backtrace *backtrace);

/* cause.c */
struct cause {
	const char *kind;	/* one word, for programs */
	char text[160];
	bool located;
	uint64_t address;	/* of the guilty instruction */
	struct backtrace backtrace;
};

void cause_find(const struct event *event, const struct lbr_record *record, struct cause *cause);

#endif
