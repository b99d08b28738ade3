// SPDX-License-Identifier: MIT
/*
 * Any user can hand the machine's recorder a file to decode. In a process of its own, that can
 * neither hang nor end the recorder, and leaves it holding no memory or files. That process
 * writes only to memory, so its time limit is for decoding alone, and a report appears whole
 * or not at all.
 */
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli.h"
#include "job.h"

#define DECODE_SECONDS	30

/* Files in memory, for the report and for the capture. */
struct drafts {
	int report, capture;
};

static _Noreturn void decode(struct job *job, const struct lbr_record *record, struct drafts drafts)
{
	struct output *output = &job->output;
	sigset_t all_but_alarm;

	sigfillset(&all_but_alarm);
	sigdelset(&all_but_alarm, SIGALRM);
	sigprocmask(SIG_SETMASK, &all_but_alarm, NULL);
	signal(SIGALRM, SIG_DFL);
	alarm(DECODE_SECONDS);
	prctl(PR_SET_PDEATHSIG, SIGKILL);

	output->stream = must(fdopen(drafts.report, "w"));
	if (output->capture)
		output->capture = must(fdopen(drafts.capture, "w"));
	_exit(session_report(job, record) && output_flush(output) ? EXIT_SUCCESS : EXIT_FAILURE);
}

/* Returns NULL, or why the drafts are of no use. */
static const char *await_decoder(pid_t pid)
{
	int status;

	if (pid < 0)
		return "no process could be started for that";
	if (waitpid(pid, &status, 0) < 0) {
		kill(pid, SIGKILL);
		return "this command was told to stop";
	}
	if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
		return "that took too long";
	return status ? "the decoder failed" : NULL;
}

static void copy(int draft, FILE *to)
{
	char text[BUFSIZ];
	ssize_t size;

	for (off_t at = 0; to && (size = pread(draft, text, sizeof(text), at)) > 0; at += size)
		fwrite(text, 1, size, to);
}

bool report_apart(struct job *job, int lbr, const struct lbr_record *record)
{
	struct drafts drafts = { memfd_create("report", 0), memfd_create("capture", 0) };
	pid_t pid = drafts.report < 0 || drafts.capture < 0 ? -1 : fork();
	struct output *output = &job->output;
	const char *failure;
	bool done = true;

	if (!pid) {
		/* The session must end with the recorder, wherever this process is stuck. */
		close(lbr);
		decode(job, record, drafts);
	}
	failure = await_decoder(pid);
	if (failure) {
		warnx("the files of process %d were not decoded, as %s; reporting without them",
		      record->pid, failure);
		job->recording.without_files = true;
		done = session_report(job, record);
		job->recording.without_files = false;
	} else {
		copy(drafts.capture, output->capture);
		copy(drafts.report, output->stream);
		output->events++;
	}
	close(drafts.report);
	close(drafts.capture);
	return output_flush(output) && done;
}
