// SPDX-License-Identifier: MIT
/* A session on /dev/lbr, with its errors put in words. */
#include <err.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli.h"
#include "job.h"
#include "live.h"

#define DECODE_SECONDS 30

int session_open(struct lbr_info *info)
{
	int lbr = hwtell_lbr_open(), error;

	if (lbr == -ENODEV) {
		if (module_require("lbr_mod"))
			return -ENODEV;
		lbr = hwtell_lbr_open();
	}
	error = lbr < 0 ? lbr : hwtell_lbr_info(lbr, info);
	if (!error)
		return lbr;
	warnx("cannot use " LBR_DEVICE ": %s", hwtell_lbr_strerror(error));
	if (lbr >= 0)
		close(lbr);
	return error;
}

static bool explain_holder(int lbr)
{
	char filter[HWTELL_LBR_FILTER_SIZE], *name;
	struct lbr_status status;

	if (hwtell_lbr_status(lbr, &status) || !status.holder.filter)
		return false;
	if (status.holder.trigger == LBR_TRIGGER_OOPS && !status.holder.pid) {
		warnx("the hardware is kept for kernel oopses; free it with: hwtell lbr oops off");
		return true;
	}
	name = text_escape(status.holder.comm);
	warnx("%s[%d] is recording with the filter %s, and a CPU has only one; stop it, or use the same filter",
	      name, status.holder.pid,
	      hwtell_lbr_format_filter(status.holder.filter, filter, sizeof(filter)));
	free(name);
	return true;
}

int session_start(int lbr, const struct job *job)
{
	int error = hwtell_lbr_start(lbr, &job->config);
	char *subject;

	if (!error || (error == -EBUSY && explain_holder(lbr)))
		return error;
	subject = text_escape(job->subject ?: "branches");
	warnx("cannot record %s: %s", subject, hwtell_lbr_strerror(error));
	free(subject);
	return error;
}

/* Opens and starts the job's session, and opens its output. */
int session_begin(struct job *job)
{
	struct lbr_info info;
	int lbr = session_open(&info);

	if (lbr < 0)
		return lbr;
	/* The way back from a return probe takes nearly 16 branches, most of them calls and jumps. */
	if (job->config.trigger == LBR_TRIGGER_RETURN && info.depth < LBR_MAX_DEPTH &&
	    !(job->config.filter & LBR_FILTER_KINDS))
		job->config.filter |= TESTS_AND_RETURNS;
	job->features = info.features;
	if (session_start(lbr, job) || !output_open(&job->output, &info)) {
		close(lbr);
		return -1;
	}
	/* Before the target is attached, so that its first records need not wait for this. */
	if (job->config.trigger)
		kallsyms_update();
	return lbr;
}

int session_attach(int lbr, pid_t pid, uint32_t flags)
{
	int error = hwtell_lbr_attach(lbr, pid, flags);

	if (error && !(error == -EBUSY && explain_holder(lbr)))
		warnx("cannot follow process %d: %s", pid, hwtell_lbr_strerror(error));
	return error;
}

bool session_report(struct job *job, const struct lbr_record *record)
{
	struct event event;
	bool done;

	event_from_machine(&event, record, job->features, job->config.symbol);
	done = output_event(&job->output, &event);
	event_free(&event);
	return done;
}

static _Noreturn void report_and_exit(struct job *job, const struct lbr_record *record)
{
	sigset_t timer;
	bool done;

	sigemptyset(&timer);
	sigaddset(&timer, SIGALRM);
	sigprocmask(SIG_UNBLOCK, &timer, NULL);
	signal(SIGALRM, SIG_DFL);
	alarm(DECODE_SECONDS);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	done = session_report(job, record) && output_flush(&job->output);
	_exit(done ? EXIT_SUCCESS : EXIT_OWN_FAILURE);
}

/*
 * Any user can hand the machine's recorder a file to decode. In a process of its own, that can
 * neither hang nor end the recorder, and leaves it holding no memory or files.
 */
bool session_report_apart(struct job *job, int lbr, const struct lbr_record *record)
{
	int status;
	pid_t pid;
	bool done;

	if (!output_flush(&job->output))
		return false;
	signal(SIGCHLD, SIG_DFL);
	pid = fork();
	if (!pid) {
		/* The session must end with the recorder, wherever this process is stuck. */
		close(lbr);
		report_and_exit(job, record);
	}
	if (pid > 0 && waitpid(pid, &status, 0) == pid && WIFEXITED(status) &&
	    WEXITSTATUS(status) != EXIT_FAILURE) {
		job->output.events++;
		return WEXITSTATUS(status) == EXIT_SUCCESS;
	}
	warnx("the files of process %d could not be decoded in %d seconds; reporting without them",
	      record->pid, DECODE_SECONDS);
	image_allow_files(false);
	done = session_report(job, record);
	image_allow_files(true);
	return done;
}

void session_warn_of_losses(int lbr)
{
	struct lbr_status status;

	if (hwtell_lbr_status(lbr, &status))
		return;
	if (status.lost)
		warnx("%llu records were lost in all: they came faster than they were read",
		      status.lost);
	if (status.revoked)
		warnx("%u threads were not followed to their end: they ran a set-ID program or became undumpable",
		      status.revoked);
	if (status.missed)
		warnx("%u threads were not followed: the kernel was short of memory", status.missed);
}
