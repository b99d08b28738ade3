/* SPDX-License-Identifier: MIT */
#ifndef LBR_CAPTURE_H
#define LBR_CAPTURE_H

#include <stdio.h>

#include "report/event.h"

struct capture_reader {
	FILE *file;
	uint64_t position;
	size_t strings;		/* bytes of them in the mappings of the event that is being read */
	char fault[128];	/* what is wrong with the file, to follow its name; or "" */
};

void capture_write_header(FILE *file, const struct lbr_info *info);
void capture_write_event(FILE *file, const struct event *event);

/* These return false at the end of the file, or at a fault. */
bool capture_read_header(struct capture_reader *reader);
/* The event's mappings may have no images yet. */
bool capture_read_event(struct capture_reader *reader, struct event *event);

#endif
