// SPDX-License-Identifier: MIT
/* hwtell lbr run and hwtell lbr watch. */
#include "cli.h"
#include "job.h"

static const struct argp_child run_children[] = { { &record_argp }, { &format_argp }, {} };

static error_t parse_run(int key, char *arg, struct argp_state *state)
{
	if (key == ARGP_KEY_INIT)
		options_share(state, run_children);
	else if (key == ARGP_KEY_ARG)
		options_take_command(state);
	else if (key == ARGP_KEY_NO_ARGS)
		argp_error(state, "name the program to run");
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

int lbr_run(int argc, char **argv)
{
	static const struct argp argp = {
		NULL, parse_run, "[--] PROGRAM [ARGUMENT...]",
		"Run a program. If it or one of its children crashes, print the cause and the branches that led there on standard error.\vThe exit status is the program's, or 125 if it could not be followed.",
		run_children,
	};
	struct job job = { .config.flags = LBR_START_CRASHES, .output.stream = stderr };

	argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &job);
	return stream_job(&job);
}

static const struct argp_child watch_children[] = {
	{ &pid_argp }, { &stream_argp }, { &record_argp }, { &format_argp }, {}
};

static error_t parse_watch(int key, char *arg, struct argp_state *state)
{
	const struct job *job = state->input;

	if (key == ARGP_KEY_INIT)
		options_share(state, watch_children);
	if (key == ARGP_KEY_END && !job->pid == !job->all)
		argp_error(state, "choose one of -p PID and --all");
	return ARGP_ERR_UNKNOWN;
}

int lbr_watch(int argc, char **argv)
{
	static const struct argp argp = {
		NULL, parse_watch, "-p PID\n--all",
		"Wait for a process, its future children, or anything on the machine to crash, and print the cause and the branches that led there.",
		watch_children,
	};
	struct job job = { .config.flags = LBR_START_CRASHES, .output.stream = stdout };

	argp_parse(&argp, argc, argv, 0, NULL, &job);
	return stream_job(&job);
}
