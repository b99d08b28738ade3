// SPDX-License-Identifier: MIT
#include <argp.h>
#include <err.h>
#include <locale.h>
#include <stdlib.h>

#include "cli.h"

const char *argp_program_version = "hwtell " HWTELL_VERSION;

static const struct command commands[] = {
	{ "lbr", "the last branches of a thread, a crash or the kernel", cmd_lbr },
	{ "pmu", "arm64 counters, read with no system call", cmd_pmu },
	{ "ecn", "congestion control for Soft-RoCE", cmd_ecn },
	{ "doctor", "what works on this machine, and how to mend the rest", cmd_doctor },
	{}
};

int main(int argc, char **argv)
{
	char name[] = "hwtell";
	int status;

	/* Results are UTF-8 in any locale, as JSON and the journal need. */
	setlocale(LC_CTYPE, "C.UTF-8");
	argp_err_exit_status = EXIT_MISUSE;
	argv[0] = name;
	status = command_dispatch(commands, "Put the hardware's own signals to use.", argc, argv);
	if (fflush(stdout) || ferror(stdout))
		err(EXIT_FAILURE, "cannot write the results");
	return status;
}
