/* SPDX-License-Identifier: MIT */
#ifndef LBR_OUTPUT_H
#define LBR_OUTPUT_H

#include <stdio.h>

#include "report/event.h"

enum format { FORMAT_TEXT, FORMAT_JSON, FORMAT_BRSTACK };

/* Of a call that has a path */
enum detail { DETAIL_BRIEF, DETAIL_PATH, DETAIL_INSNS };

/* The reasons for which system calls have failed so far. */
struct repeats {
	void *tree;		/* for tsearch() */
	struct reason **reasons;	/* in the order of their first time */
	size_t count;
	unsigned long total;	/* of events that were counted and not printed */
};

/* Where events go. */
struct output {
	FILE *stream;
	enum format format;
	enum detail detail;
	struct repeats repeats;
	const char *capture_path;
	FILE *capture;
	unsigned long events;
	bool failed;		/* to write */
	bool abandoned;		/* the stream, which nothing was reading when we had to stop */
	bool colour;
	bool hinted;		/* about missing debug information */
};

/* output.c. These return false after printing why. @info is needed only for a capture. */
bool output_open(struct output *output, const struct lbr_info *info);
bool output_event(struct output *output, const struct event *event);
/* Events are held back only until this, or until there are many. */
bool output_flush(struct output *output);
bool output_close(struct output *output);

/* names.c */
const char *type_name(const struct lbr_record *record);
const char *branch_name(const struct perf_branch_entry *branch);
const char *signal_name(int signal);
const char *error_name(int64_t value);
/* "-EINVAL" or a number, to free. */
char *value_text(int64_t value);

/* repeats.c. Returns whether an event like this one has been printed. */
bool repeats_note(struct repeats *repeats, const struct event *event);
/* Prints the counts, and forgets them. */
void repeats_finish(struct repeats *repeats, FILE *out);

void print_path(const struct output *output, const struct event *event);
void print_text(struct output *output, const struct event *event);
void print_json(struct output *output, const struct event *event);
void print_brstack(struct output *output, const struct event *event);

#endif
