/* SPDX-License-Identifier: MIT */
#ifndef LBR_JOB_H
#define LBR_JOB_H

#include <argp.h>
#include <signal.h>

#include "report/capture/live.h"
#include "report/print/output.h"

/* What a subcommand was asked to do. */
struct job {
	struct lbr_config config;
	struct output output;
	/* The target: one of these */
	pid_t pid;
	char **command;
	bool all;

	struct recording recording;	/* once the session has begun */
	unsigned long limit;	/* of events; 0 for none */
	const char *subject;	/* the function or system call, as typed */
};

/* options.c. Each parser takes a struct job as its input. */
extern const struct argp format_argp, detail_argp, record_argp, pid_argp, stream_argp;
/* For a subcommand's own parser, at ARGP_KEY_INIT. */
void options_share(struct argp_state *state, const struct argp_child *children);
long long options_number(struct argp_state *state, const char *what, const char *text,
			 long long min, long long max);
char *options_trim(char *text);
/* Takes the remaining arguments, from the current one on, as the command. */
void options_take_command(struct argp_state *state);

/* session.c. These return a negative value after printing cause and remedy. */
int session_open(struct lbr_info *info);
int session_start(int lbr, const struct job *job);
int session_begin(struct job *job);
int session_attach(int lbr, pid_t pid, uint32_t flags);
bool session_report(struct job *job, const struct lbr_record *record);
int session_obstacle(int lbr, const struct job *job);
void session_warn_of_losses(int lbr);

/* apart.c. As session_report(), with the decoding in a process of its own. */
bool report_apart(struct job *job, int lbr, const struct lbr_record *record);

/* child.c */
#define EXIT_OWN_FAILURE 125	/* as env and timeout have it, apart from the command's statuses */

pid_t child_start(int lbr, char **command, const sigset_t *mask);
int child_mirror(int status);
bool child_is_mirror(const struct lbr_record *record);

/* stream.c. Runs a whole job that waits for records, and returns the exit status. */
int stream_job(struct job *job);

/* show.c. Prints the capture in @file, with programs from under @root. True if all went well. */
bool show_capture(struct output *output, FILE *file, const char *name, const char *root);

int lbr_run(int argc, char **argv);
int lbr_snap(int argc, char **argv);
int lbr_watch(int argc, char **argv);
int lbr_func(int argc, char **argv);
int lbr_syscall(int argc, char **argv);
int lbr_oops(int argc, char **argv);
int lbr_show(int argc, char **argv);
int lbr_info(int argc, char **argv);

#endif
