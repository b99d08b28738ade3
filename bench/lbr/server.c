// SPDX-License-Identifier: GPL-2.0
/*
 * The demo's program. One command has no handler, and dispatch() calls it all the same.
 */
#include <stddef.h>

struct command {
	const char *name;
	int (*handler)(const char *name);
};

static volatile int served;

static int greet(const char *name)
{
	return 0;
}

static const struct command commands[] = {
	{ "greet", greet },
	{ "reload" },
};

/* The first letter is enough. */
static __attribute__((noipa)) const struct command *lookup(const char *name)
{
	for (size_t i = 0; i < sizeof(commands) / sizeof(*commands); i++)
		if (commands[i].name[0] == name[0])
			return &commands[i];
	return NULL;
}

static __attribute__((noipa)) int dispatch(const char *name)
{
	const struct command *command = lookup(name);

	if (!command || command->handler(name))
		return -1;
	served++;
	return 0;
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		if (dispatch(argv[i]) < 0)
			return 1;
	return 0;
}
