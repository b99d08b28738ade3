// SPDX-License-Identifier: MIT
/* A session on /dev/lbr, with its errors put in words. */
#include <err.h>
#include <stdlib.h>
#include <unistd.h>

#include "../../lib/lbr_internal.h"
#include "cli.h"
#include "job.h"
#include "report/capture/live.h"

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
	    !(job->config.filter & LBR_FILTER_KINDS) && !(job->config.flags & LBR_START_PATH))
		job->config.filter |= TESTS_AND_RETURNS;
	job->recording = (struct recording){
		info.features, job->config.symbol,
		job->output.capture_path || job->output.detail == DETAIL_INSNS,
	};
	if (session_start(lbr, job) || !output_open(&job->output, &info)) {
		close(lbr);
		return -1;
	}
	/* Before the target is attached, so that its first records need not wait for this. */
	if (job->config.trigger)
		kernel_refresh();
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

	event_from_machine(&event, record, &job->recording);
	done = output_event(&job->output, &event);
	event_free(&event);
	return done;
}

/* Why the job's trigger cannot fire now, as a negative errno, or 0. */
int session_obstacle(int lbr, const struct job *job)
{
	struct lbr_status status;

	if (hwtell_lbr_is_patched_out(&job->config))
		return -EREMCHG;
	return hwtell_lbr_status(lbr, &status) ? 0 : status.obstacle;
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
