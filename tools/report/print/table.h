/* SPDX-License-Identifier: MIT */
#ifndef LBR_TABLE_H
#define LBR_TABLE_H

#include <stdio.h>

#include "report/event.h"

void table_of_branches(FILE *out, const struct event *event, const struct lbr_record *record);
void table_of_frames(FILE *out, const struct event *event, const struct backtrace *backtrace);

#endif
