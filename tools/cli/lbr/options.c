// SPDX-License-Identifier: MIT
/* The options that several subcommands have. */
#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "job.h"

enum { KEY_JSON = 0x100, KEY_BRSTACK, KEY_DEPTH, KEY_NO_CYCLES, KEY_PATH, KEY_ASM };

void options_share(struct argp_state *state, const struct argp_child *children)
{
	for (int i = 0; children[i].argp; i++)
		state->child_inputs[i] = state->input;
}

char *options_trim(char *text)
{
	char *end = text + strlen(text);

	while (end > text && isspace((unsigned char)end[-1]))
		*--end = '\0';
	return text + strspn(text, " \t");
}

/* Decimal, or hexadecimal after 0x. A leading zero does not mean octal. */
long long options_number(struct argp_state *state, const char *what, const char *text,
			 long long min, long long max)
{
	long long number;
	char *end;

	errno = 0;
	number = strtoll(text, &end, strcasestr(text, "0x") ? 16 : 10);
	if (errno || end == text || end[strspn(end, " \t\n")] || number < min || number > max)
		argp_error(state, "%s must be a number from %lld to %lld, not '%s'", what, min, max,
			   text_escape(text));
	return number;
}

void options_take_command(struct argp_state *state)
{
	struct job *job = state->input;

	job->command = &state->argv[state->next - 1];
	state->next = state->argc;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct job *job = state->input;

	switch (key) {
	case KEY_JSON:
	case KEY_BRSTACK:
		if (job->output.format == (key == KEY_JSON ? FORMAT_BRSTACK : FORMAT_JSON))
			argp_error(state, "choose one of --json and --brstack");
		job->output.format = key == KEY_JSON ? FORMAT_JSON : FORMAT_BRSTACK;
		return 0;
	case KEY_PATH:
	case KEY_ASM:
		job->output.detail = key == KEY_ASM ? DETAIL_INSNS : job->output.detail ?: DETAIL_PATH;
		return 0;
	case ARGP_KEY_SUCCESS:
		if (job->output.detail == DETAIL_INSNS && job->output.format != FORMAT_TEXT)
			argp_error(state, "--asm is for text; leave out --json or --brstack");
		if (job->output.detail && job->output.format == FORMAT_BRSTACK)
			argp_error(state, "--brstack holds no path; use --path alone, or with --json");
		return 0;
	case 'o':
		job->output.capture_path = arg;
		return 0;
	case 'j':
		if (hwtell_lbr_parse_filter(arg, &job->config.filter))
			argp_error(state, "'%s' is not a filter; combine any, any_call, any_ret, call, ind_call, ind_jmp, cond, u and k with commas",
				   text_escape(arg));
		return 0;
	case KEY_DEPTH:
		job->config.depth = options_number(state, "--depth", arg, 1, LBR_MAX_DEPTH);
		return 0;
	case KEY_NO_CYCLES:
		job->config.flags |= LBR_START_NO_INFO;
		return 0;
	case 'p':
		job->pid = (pid_t)options_number(state, "the process ID", arg, 1, INT_MAX);
		return 0;
	case 'a':
		job->all = true;
		job->config.scope = LBR_SCOPE_MACHINE;
		return 0;
	case 'n':
		job->limit = options_number(state, "--count", arg, 1, INT_MAX);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp format_argp = { (const struct argp_option[]){
	{ "json", KEY_JSON, NULL, 0, "Print each report as one line of JSON" },
	{ "brstack", KEY_BRSTACK, NULL, 0, "Print as 'perf script -F ip,brstack' does" },
	{}
}, parse_option };

const struct argp detail_argp = { (const struct argp_option[]){
	{ "path", KEY_PATH, NULL, 0, "Print all of a call's path, as a tree" },
	{ "asm", KEY_ASM, NULL, 0, "The same, with the instructions that ran" },
	{}
}, parse_option };

const struct argp record_argp = { (const struct argp_option[]){
	{ "filter", 'j', "LIST", 0,
	  "Record only these branches: any, any_call, any_ret, call, ind_call, ind_jmp, cond; in user code (u) or the kernel (k)" },
	{ "depth", KEY_DEPTH, "N", 0, "Keep at most N branches" },
	{ "no-cycles", KEY_NO_CYCLES, NULL, 0, "Skip cycle counts and flags, which is cheaper" },
	{ "output", 'o', "FILE", 0, "Also save a capture, for 'hwtell lbr show'" },
	{}
}, parse_option };

const struct argp pid_argp = { (const struct argp_option[]){
	{ "pid", 'p', "PID", 0, "Follow this process" },
	{}
}, parse_option };

const struct argp stream_argp = { (const struct argp_option[]){
	{ "all", 'a', NULL, 0, "Follow the whole machine" },
	{ "count", 'n', "N", 0, "Stop after N reports" },
	{}
}, parse_option };
