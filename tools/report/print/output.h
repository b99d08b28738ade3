/* SPDX-License-Identifier: MIT */
#ifndef LBR_OUTPUT_H
#define LBR_OUTPUT_H

#include <stdio.h>

#include "report/event.h"

enum format { FORMAT_TEXT, FORMAT_JSON, FORMAT_BRSTACK };

/* Where events go. */
struct output {
	FILE *stream;
	enum format format;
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

void print_text(struct output *output, const struct event *event);
void print_json(struct output *output, const struct event *event);
void print_brstack(struct output *output, const struct event *event);

#endif
