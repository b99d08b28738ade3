/* SPDX-License-Identifier: MIT */
/* What the parts of the hwtell command share. */
#ifndef HWTELL_CLI_H
#define HWTELL_CLI_H

#include "report/escape.h"

#define EXIT_MISUSE	2	/* argp exits with it too */

struct command {
	const char *name;
	const char *summary;
	/* argv[0] is the whole command, such as "hwtell lbr run". Returns the exit status. */
	int (*run)(int argc, char **argv);
};

/* Runs the command that argv[1] names. @commands ends with an empty entry. */
int command_dispatch(const struct command *commands, const char *doc, int argc, char **argv);

/* Becomes the user's program, or says why not and exits as the shell would. */
_Noreturn void command_execute(char **program);

int cmd_lbr(int argc, char **argv);
int cmd_pmu(int argc, char **argv);
int cmd_ecn(int argc, char **argv);
int cmd_doctor(int argc, char **argv);

/*
 * For doctor, with the module loaded. Each returns 0 or a negative errno, and one line:
 * what the machine offers, or how a test of a few seconds on it went.
 */
int lbr_describe(char *report, size_t size);
int pmu_describe(char *report, size_t size);
int ecn_describe(char *report, size_t size);
int lbr_known_answer(char *report, size_t size);
int pmu_known_answer(char *report, size_t size);
int ecn_known_answer(char *report, size_t size);

/* Loads a module if need be. Returns 0, or a negative errno after printing cause and remedy. */
int module_require(const char *name);
/* For a command that only looks: a module that is not loaded now will not be afterwards. */
void module_restore_at_exit(const char *name);

#endif
