/* SPDX-License-Identifier: MIT */
#ifndef PMU_PROFILE_METER_H
#define PMU_PROFILE_METER_H

#include <stdbool.h>
#include <hwtell/pmu.h>

#include "tree.h"

#pragma GCC visibility push(hidden)

/* A hook, and signal handlers within hooks. */
#define METER_LEVELS	4

enum meter_step { METER_ENTER, METER_LEAVE, METER_BEGIN, METER_END, METER_JUMP, METER_FLUSH };

/* The flags guard against the thread's own signal handlers. */
struct meter_level {
	struct profile_node *root, *open;
	volatile bool busy;		/* a hook is at work here */
	volatile bool interrupted;	/* another has run above it */
	volatile uint32_t turns;	/* changes whenever @last does */
	uint64_t unrecorded;		/* calls that are open, and for which there was no room */
	uint64_t last[HWTELL_PMU_MAX_EVENTS];
};

/* One thread's counters and trees. A later thread takes the trees over. */
struct meter {
	struct hwtell_pmu *pmu;
	struct meter_level levels[METER_LEVELS];
};

/* Charges the open node with the counts since the last step, and takes this one. */
extern void (*meter_step)(struct meter *meter, enum meter_step step, const void *what,
			  uint64_t stack);

void meter_init(void);
int meter_start(struct meter *meter);
void meter_flush_paused(struct meter *meter);

#pragma GCC visibility pop

#endif
