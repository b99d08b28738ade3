// SPDX-License-Identifier: MIT
/* The command line: subcommands and their list under --help, and the program that it may name. */
#include <argp.h>
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"

#define EXIT_NOT_EXECUTABLE	126
#define EXIT_NOT_FOUND		127

struct choice {
	const struct command *command;
	int index;
};

static error_t choose(int key, char *arg, struct argp_state *state)
{
	struct choice *choice = state->input;

	if (key == ARGP_KEY_NO_ARGS)
		argp_state_help(state, stderr, ARGP_HELP_STD_HELP | ARGP_HELP_EXIT_ERR);
	if (key != ARGP_KEY_ARG)
		return ARGP_ERR_UNKNOWN;

	while (choice->command->name && strcasecmp(choice->command->name, arg) != 0)
		choice->command++;
	if (!choice->command->name)
		argp_error(state, "'%s' is not a command", text_escape(arg));
	choice->index = state->next - 1;
	state->next = state->argc;
	return 0;
}

static struct argp_option *help_entries(const struct command *commands)
{
	struct argp_option *entries;
	int count = 0;

	while (commands[count].name)
		count++;
	entries = must(calloc(count + 1, sizeof(*entries)));
	for (int i = 0; i < count; i++)
		entries[i] = (struct argp_option){
			.name = commands[i].name,
			.doc = commands[i].summary,
			.flags = OPTION_DOC | OPTION_NO_USAGE,
			.group = i + 1,
		};
	return entries;
}

int command_dispatch(const struct command *commands, const char *doc, int argc, char **argv)
{
	struct argp_option *entries = help_entries(commands);
	const struct argp argp = { entries, choose, "COMMAND [ARGUMENT...]", doc };
	struct choice choice = { commands };

	argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &choice);
	free(entries);
	if (asprintf(&argv[choice.index], "%s %s", argv[0], choice.command->name) < 0)
		must(NULL);
	return choice.command->run(argc - choice.index, argv + choice.index);
}

void command_execute(char **program)
{
	int error;

	execvp(program[0], program);
	error = errno;
	warnx("cannot run %s: %s", text_escape(program[0]), strerror(error));
	_exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE);
}
