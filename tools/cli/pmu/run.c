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
	bool raw;
	unsigned int modes;
	char **program;
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct run *run = state->input;

	switch (key) {
	case 'r':
		run->raw = true;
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
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

int pmu_run(int argc, char **argv)
{
	static const struct argp_option options[] = {
		{ "raw", 'r', NULL, 0, "let the program execute 'mrs pmccntr_el0'" },
		{ "kernel", 'k', NULL, 0, "count cycles in the kernel too (needs CAP_PERFMON)" },
		{}
	};
	static const struct argp argp = {
		options, parse_option, "--raw [--] PROGRAM [ARGUMENT...]",
		"Run a program that reads the cycle counter itself.\vThe program, its threads and its children see each CPU's free-running count of user-mode cycles. Pin them to one CPU to compare two readings."
	};
	struct run run = { .modes = HWTELL_PMU_USER };
	int error;

	argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &run);
	if (pmu_require())
		return EXIT_FAILURE;
	error = hwtell_pmu_start_raw(run.modes);
	if (error)
		errx(EXIT_FAILURE, "%s", error == -EPERM ?
		     "--kernel needs CAP_PERFMON: run as root, or leave it out" :
		     hwtell_pmu_strerror(error));

	command_execute(run.program);
}
