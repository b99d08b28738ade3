// SPDX-License-Identifier: MIT
/* hwtell lbr func and hwtell lbr syscall. */
#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "job.h"

enum { KEY_RET = 0x200, KEY_LONG, KEY_KPROBE, KEY_BUFFER, KEY_RING, KEY_WHOLE };

struct trigger {
	struct job job;		/* first, as the shared parsers take its address */
	int error;		/* of a system call; 0 for any */
	bool returns_long;
	bool ring, whole;	/* as the options say */
};

/* "EINVAL" or "-einval"; 0 if it is no such name. */
static int errno_named(const char *name)
{
	static const struct { const char *name; int error; } aliases[] = {
		{ "EWOULDBLOCK", EWOULDBLOCK }, { "ENOTSUP", ENOTSUP }, { "EDEADLOCK", EDEADLOCK },
	};

	name += *name == '-';
	for (size_t i = 0; i < ARRAY_SIZE(aliases); i++)
		if (!strcasecmp(name, aliases[i].name))
			return aliases[i].error;
	for (int error = 1; error <= MAX_ERRNO; error++)
		if (!strcasecmp(name, strerrorname_np(error) ?: "-"))
			return error;
	return 0;
}

static bool is_number(const char *text)
{
	return isdigit((unsigned char)text[*text == '-']);
}

static int parse_errno(struct argp_state *state, const char *text)
{
	if (is_number(text))
		return (int)options_number(state, "--errno", text + (*text == '-'), 1, MAX_ERRNO);
	if (!errno_named(text) && strcasecmp(text, "any") != 0)
		argp_error(state, "'%s' is not an error; give a name such as EINVAL, a number, or 'any'",
			   text_escape(text));
	return errno_named(text);
}

static int64_t parse_value(struct argp_state *state, const char *text)
{
	if (is_number(text))
		return options_number(state, "--ret", text, INT64_MIN, INT64_MAX);
	if (!strcasecmp(text, "NULL"))
		return 0;
	if (!errno_named(text))
		argp_error(state, "'%s' is not a return value; give a number, a name such as -EINVAL, LOW..HIGH, 'error' or 'any'",
			   text_escape(text));
	return -errno_named(text);
}

static void parse_return(struct argp_state *state, char *text, struct lbr_config *config)
{
	char *dots = strstr(text, "..");

	config->trigger = LBR_TRIGGER_RETURN;
	if (!strcasecmp(text, "any")) {
		config->ret_min = INT64_MIN;
		config->ret_max = INT64_MAX;
	} else if (!strcasecmp(text, "error")) {
		config->ret_min = -MAX_ERRNO;
		config->ret_max = -1;
	} else {
		if (dots)
			*dots = '\0';
		config->ret_min = parse_value(state, options_trim(text));
		config->ret_max = dots ? parse_value(state, options_trim(dots + 2)) : config->ret_min;
	}
	if (config->ret_min > config->ret_max)
		argp_error(state, "the range of --ret is empty; put the lower value first");
}

/* The whole path, unless an option is about the ring, or every process is followed. */
static void choose_recording(struct argp_state *state, struct trigger *trigger)
{
	struct job *job = &trigger->job;
	bool whole = trigger->whole || job->output.detail || !job->subject;
	bool ring = trigger->ring || job->config.filter || job->config.depth ||
		    job->output.format == FORMAT_BRSTACK;

	if (whole && job->config.trigger == LBR_TRIGGER_FUNCTION)
		argp_error(state, "a path runs from a function's entry to its return; add --ret any");
	if (ring && !job->subject)
		argp_error(state, "--ring, --filter, --depth and --brstack need the system call's NAME");
	if (whole && ring)
		argp_error(state, "--whole, --path and --asm exclude --ring, --filter, --depth and --brstack");
	if (whole || (!ring && !job->all && job->config.trigger != LBR_TRIGGER_FUNCTION))
		job->config.flags |= LBR_START_PATH;
}

static void finish_func(struct argp_state *state, struct trigger *trigger)
{
	struct lbr_config *config = &trigger->job.config;
	char *copy = must(strdup(trigger->job.subject)), *offset = copy;
	const char *name = options_trim(strsep(&offset, "+"));

	if (!*name || strlen(name) >= sizeof(config->symbol))
		argp_error(state, "a function's name has 1 to %zu characters",
			   sizeof(config->symbol) - 1);
	snprintf(config->symbol, sizeof(config->symbol), "%s", name);
	if (offset)
		config->offset = options_number(state, "the offset", offset, 0, INT_MAX);
	free(copy);
	if (config->trigger != LBR_TRIGGER_RETURN)
		return;
	if (config->offset)
		argp_error(state, "--ret is about a whole function; leave the offset out");
	/* An int leaves the top half of the register undefined, and most functions return one. */
	if (!trigger->returns_long && config->ret_min >= INT_MIN && config->ret_max <= INT_MAX)
		config->flags |= LBR_START_RET_INT;
}

static void finish_syscall(struct argp_state *state, struct trigger *trigger)
{
	if (hwtell_lbr_config_syscall(&trigger->job.config, trigger->job.subject, trigger->error))
		argp_error(state, "'%s' is not the name of a system call",
			   text_escape(trigger->job.subject));
	trigger->job.subject = trigger->job.subject ?: "system calls";
}

/* NAME may be left out, and then "--" is what tells the command from it. */
static bool is_command(const struct argp_state *state, const struct trigger *trigger)
{
	return trigger->job.subject || (!trigger->job.config.trigger && state->quoted &&
					state->next > state->quoted);
}

static const struct argp_child children[] = {
	{ &pid_argp }, { &stream_argp }, { &record_argp }, { &format_argp }, { &detail_argp }, {}
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct trigger *trigger = state->input;
	struct job *job = &trigger->job;

	switch (key) {
	case ARGP_KEY_INIT:
		options_share(state, children);
		return 0;
	case KEY_RET:
		parse_return(state, options_trim(arg), &job->config);
		return 0;
	case KEY_LONG:
		trigger->returns_long = true;
		return 0;
	case KEY_KPROBE:
		job->config.flags |= LBR_START_KPROBE;
		return 0;
	case KEY_BUFFER:
		job->config.buffer = options_number(state, "--buffer", arg, 1, LBR_MAX_BUFFER);
		return 0;
	case KEY_RING:
		trigger->ring = true;
		return 0;
	case KEY_WHOLE:
		trigger->whole = true;
		return 0;
	case 'e':
		trigger->error = parse_errno(state, options_trim(arg));
		return 0;
	case ARGP_KEY_ARG:
		if (is_command(state, trigger))
			options_take_command(state);
		else
			job->subject = options_trim(arg);
		return 0;
	case ARGP_KEY_END:
		if (!job->subject && job->config.trigger) {
			argp_error(state, "NAME is missing");
			return ARGP_ERR_UNKNOWN;
		}
		if (!!job->command + !!job->pid + job->all != 1)
			argp_error(state, "choose one of -- COMMAND, -p PID and --all");
		choose_recording(state, trigger);
		if (job->config.trigger)
			finish_func(state, trigger);
		else
			finish_syscall(state, trigger);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static int run(const struct argp *argp, enum lbr_trigger type, int argc, char **argv)
{
	struct trigger trigger = { .job = { .config.trigger = type, .output.stream = stdout } };

	argp_parse(argp, argc, argv, ARGP_IN_ORDER, NULL, &trigger);
	return stream_job(&trigger.job);
}

#define USAGE(name)	name " -- COMMAND...\n" name " -p PID\n" name " --all"
#define BUFFER_OPTION	{ "buffer", KEY_BUFFER, "N", 0, \
			  "Room for records that wait: N times 64 KiB of paths, or N rings on each CPU (default 256)" }
#define RING_OPTION	{ "ring", KEY_RING, NULL, 0, \
			  "Record only the last branches before the return, which costs other tasks nothing (default with --all)" }
#define WHOLE_OPTION	{ "whole", KEY_WHOLE, NULL, 0, \
			  "Record each call's whole path, which slows every task's kernel functions (default otherwise)" }

int lbr_func(int argc, char **argv)
{
	static const struct argp_option options[] = {
		{ "ret", KEY_RET, "VALUE", 0,
		  "Report when it returns this: a number, -EINVAL, NULL, LOW..HIGH, 'error' or 'any'" },
		{ "long", KEY_LONG, NULL, 0, "Compare all 64 bits of the result, not those of an int" },
		{ "kprobe", KEY_KPROBE, NULL, 0, "Use a kprobe even where ftrace would do" },
		RING_OPTION, WHOLE_OPTION, BUFFER_OPTION,
		{}
	};
	static const struct argp argp = {
		options, parse, USAGE("NAME[+OFFSET]"),
		"Show the branches by which the kernel reaches a function, or returns from it. NAME may be MODULE:FUNCTION.",
		children,
	};

	return run(&argp, LBR_TRIGGER_FUNCTION, argc, argv);
}

int lbr_syscall(int argc, char **argv)
{
	static const struct argp_option options[] = {
		{ "errno", 'e', "ERROR", 0, "Report only this error, such as EINVAL (default: any)" },
		RING_OPTION, WHOLE_OPTION, BUFFER_OPTION,
		{}
	};
	static const struct argp argp = {
		options, parse, USAGE("[NAME]"),
		"Show where the kernel decides that a system call fails, and how it got there. With no NAME, for whichever calls fail.",
		children,
	};

	return run(&argp, LBR_TRIGGER_NONE, argc, argv);
}
