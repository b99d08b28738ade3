/* SPDX-License-Identifier: GPL-2.0 */
/* What the benchmarks in the guest share. Each prints "NAME<tab>OURS<tab>PEER" lines. */
#ifndef BENCH_LBR_BENCH_H
#define BENCH_LBR_BENCH_H

#include <err.h>
#include <hwtell/lbr.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "../../lab/model/guest.h"

#define RUNS 31

struct cost {
	double instructions, msrs;
};

static inline long checked(long result, const char *what)
{
	if (result < 0)
		err(EXIT_FAILURE, "%s", what);
	return result;
}

static inline long checked_lbr(long result, const char *what)
{
	if (result < 0)
		errx(EXIT_FAILURE, "%s: %s", what, hwtell_lbr_strerror((int)result));
	return result;
}

static inline int by_instructions(const void *a, const void *b)
{
	return (int)(((const struct cost *)a)->instructions - ((const struct cost *)b)->instructions);
}

/* The median run, which no timer interrupt has touched. */
static inline struct cost measure(void (*work)(void))
{
	struct cost costs[RUNS];

	for (int i = 0; i < RUNS; i++) {
		struct model_meter before = model_read_meter(), after;

		work();
		after = model_read_meter();
		if (after.signature != MODEL_SIGNATURE)
			errx(EXIT_FAILURE, "this runs only under the lab's LBR model");
		costs[i].instructions = after.instructions - before.instructions;
		costs[i].msrs = after.msr_reads - before.msr_reads + after.msr_writes -
				before.msr_writes;
	}
	qsort(costs, RUNS, sizeof(*costs), by_instructions);
	return costs[RUNS / 2];
}

static inline struct cost added(struct cost cost, struct cost base, int events)
{
	return (struct cost){ (cost.instructions - base.instructions) / events,
			      (cost.msrs - base.msrs) / events };
}

static inline void print_row(const char *name, double ours, double peer)
{
	printf("%s\t%.0f\t%.0f\n", name, ours, peer);
}

static inline void print_costs(const char *name, struct cost ours, struct cost peer)
{
	printf("%s.insns\t%.0f\t%.0f\n", name, ours.instructions, peer.instructions);
	printf("%s.msrs\t%.0f\t%.0f\n", name, ours.msrs, peer.msrs);
}

/* A counting event, which turns the ring on and never samples. -1 if perf lacks the filter. */
static inline int open_perf(pid_t pid, int cpu, uint64_t filter)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.size = sizeof(attr),
		.sample_type = PERF_SAMPLE_BRANCH_STACK,
		.branch_sample_type = filter,
	};

	return (int)syscall(SYS_perf_event_open, &attr, pid, cpu, -1, 0);
}

static inline int open_session(const struct lbr_config *config)
{
	int lbr = (int)checked_lbr(hwtell_lbr_open(), "open");

	checked_lbr(hwtell_lbr_start(lbr, config), "start");
	return lbr;
}

#endif
