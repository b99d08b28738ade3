/* SPDX-License-Identifier: MIT */
#ifndef LBR_TABLE_H
#define LBR_TABLE_H

#include <stdio.h>

#include "report/event.h"

/* @narrow: targets have no source lines. */
void table_of_branches(FILE *out, const struct event *event, const struct lbr_record *record,
		       bool narrow);
void table_of_frames(FILE *out, const struct event *event, const struct backtrace *backtrace);

#endif
