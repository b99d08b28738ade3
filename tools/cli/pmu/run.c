// SPDX-License-Identifier: MIT
/* hwtell pmu run: takes the raw grant and becomes the program. */

#include <argp.h>
#include <err.h>
#include <stdbool.h>
#include <stdlib.h>
#include <hwtell/pmu.h>

#include "cli.h"
#include "pmu_cli.h"

struct run {
	bool raw, thread;
	unsigned int modes, flags;
	char **program;
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct run *run = state->input;

	switch (key) {
	case 'r':
		run->raw = true;
		return 0;
	case 't':
		run->thread = true;
		return 0;
	case 'a':
		run->flags |= HWTELL_PMU_ALL_CORES;
		return 0;
	case 'k':
		run->modes |= HWTELL_PMU_KERNEL;
		return 0;
	case ARGP_KEY_ARG:
		run->program = &state->argv[state->next - 1];
		state->next = state->argc;
		return 0;
	case ARGP_KEY_END:
		if (!run->program)
			argp_error(state, "name a program to run");
		if (!run->raw)
			argp_error(state, "give --raw; to count a whole program, use perf stat -e armpmu/direct_inst_retired/u");
		if (run->flags && !run->thread)
			argp_error(state, "--all-cores goes with --thread");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

int pmu_run(int argc, char **argv)
{
	static const struct argp_option options[] = {
		{ "raw", 'r', NULL, 0, "let the program execute 'mrs pmccntr_el0'" },
		{ "thread", 't', NULL, 0, "give each thread its own count, not the CPU's" },
		{ "all-cores", 'a', NULL, 0, "with --thread: do not keep the program on one core type" },
		{ "kernel", 'k', NULL, 0, "count cycles in the kernel too (needs CAP_PERFMON)" },
		{}
	};
	static const struct argp argp = {
		options, parse_option, "--raw [--] PROGRAM [ARGUMENT...]",
		"Run a program that reads the cycle counter itself.\vThe program, its threads and its children see each CPU's free-running count of user-mode cycles. Pin them to one CPU to compare two readings, or give --thread. A program may switch the counter on, stop it and reset it, for itself alone."
	};
	struct run run = { .modes = HWTELL_PMU_USER };
	int error;

	argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &run);
	if (pmu_require())
		return EXIT_FAILURE;
	error = run.thread ? hwtell_pmu_start_thread(run.modes, run.flags) :
			     hwtell_pmu_start_raw(run.modes);
	if (error)
		errx(EXIT_FAILURE, "%s", error == -EPERM ?
		     "--kernel needs CAP_PERFMON: run as root, or leave it out" :
		     hwtell_pmu_strerror(error));

	command_execute(run.program);
}
