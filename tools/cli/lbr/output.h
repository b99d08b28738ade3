/* SPDX-License-Identifier: MIT */
#ifndef LBR_OUTPUT_H
#define LBR_OUTPUT_H

#include <stdio.h>

#include "event.h"

enum format { FORMAT_TEXT, FORMAT_JSON, FORMAT_BRSTACK };

/* Where events go. */
struct output {
	FILE *stream;
	enum format format;
	const char *capture_path;
	FILE *capture;
	uint32_t features;	/* LBR_HAS_*, of the hardware that recorded */
	unsigned long events;
	bool hinted;		/* about missing debug information */
};

/* output.c. These return false after printing why. */
bool output_open(struct output *output, const struct lbr_info *info);
bool output_event(struct output *output, const struct event *event);
bool output_close(struct output *output);

/* names.c. Text is safe to print, and the caller frees what is not const. */
char *format_text(const char *format, ...) __attribute__((format(printf, 1, 2)));
char *place_symbol(struct place place, uint64_t *offset);
char *place_object(struct place place);
const char *branch_name(const struct perf_branch_entry *branch);
const char *signal_name(int signal);
const char *error_name(int64_t value);

void print_text(struct output *output, const struct event *event);
void print_json(struct output *output, const struct event *event);
void print_brstack(struct output *output, const struct event *event);

/* capture.c */
struct capture_reader {
	FILE *file;
	const char *path;
	struct lbr_info info;
};

void capture_write_header(FILE *file, const struct lbr_info *info);
void capture_write_event(FILE *file, const struct event *event);
bool capture_open(struct capture_reader *reader, const char *path);
/* 1, 0 at the end, or -1 after printing why. The event's mappings have no images yet. */
int capture_read_event(struct capture_reader *reader, struct event *event);

#endif
