// SPDX-License-Identifier: MIT
/* Reports a session's records as they come, until its target ends or it is told to stop. */
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "cli.h"
#include "job.h"
#include "report/capture/live.h"
#include "signals.h"

#define OWN_RECORDS_PAUSE_US 50000
#define OBSTACLE_CHECK_MS 1000
#define SMALLEST_PATH 4096	/* bytes of the module's buffer */

struct stream {
	struct job *job;
	int lbr;		/* -1 once recording has ended */
	void *buffer;		/* for records */
	size_t room;
	int obstacle;		/* that the trigger had at the last look, or 0 */
	time_t looked;
	bool obstructed;	/* at any look */
	bool failed;
};

/* What was clear at the start can be switched off or patched at any time. */
static void look_for_obstacle(struct stream *stream)
{
	int obstacle = session_obstacle(stream->lbr, stream->job);

	if (obstacle && obstacle != stream->obstacle)
		warnx("calls are being missed: %s", hwtell_lbr_strerror(obstacle));
	stream->obstacle = obstacle;
	stream->obstructed |= obstacle != 0;
	stream->looked = time(NULL);
}

static void end_recording(struct stream *stream)
{
	if (stream->lbr < 0)
		return;
	look_for_obstacle(stream);
	session_warn_of_losses(stream->lbr);
	close(stream->lbr);
	stream->lbr = -1;
}

static bool has_enough(const struct stream *stream)
{
	const struct job *job = stream->job;

	return stream->failed ||
	       (job->limit && job->output.events - job->output.repeats.total >= job->limit);
}

static bool report(struct stream *stream, const struct lbr_record *record)
{
	if (stream->job->all && record->type == LBR_RECORD_CRASH)
		return report_apart(stream->job, stream->lbr, record);
	return session_report(stream->job, record);
}

/* Returns whether there were records of other processes. */
static bool report_batch(struct stream *stream)
{
	ssize_t size = hwtell_lbr_read(stream->lbr, stream->buffer, stream->room, 0);
	const struct lbr_record *record = NULL;
	pid_t self = getpid();
	bool others = false;

	if (size == -EAGAIN || size == -EINTR)
		return false;
	if (size < 0) {
		warnx("cannot read " LBR_DEVICE ": %s", hwtell_lbr_strerror((int)size));
		stream->failed = true;
	}
	process_forget(&stream->job->recording.maps);
	while (!has_enough(stream) && (record = hwtell_lbr_next(stream->buffer, size, record))) {
		if (record->pid == self)
			continue;
		others = true;
		if (!child_is_mirror(record))
			stream->failed = !report(stream, record);
	}
	stream->failed |= !output_flush(&stream->job->output);
	if (!size || has_enough(stream))
		end_recording(stream);
	else if (!others)
		usleep(OWN_RECORDS_PAUSE_US);	/* reading can be what triggers them */
	return others;
}

/* So that no file of ours gets the number of a closed stream. The command finds it closed. */
static void reserve_streams(void)
{
	int fd;

	do
		fd = open("/dev/null", O_RDWR | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	if (fd >= 0)
		close(fd);
}

/* So that the other end of a pipe sees it close when the command closes it. */
static void let_go_of_streams(const struct job *job)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	if (null < 0)
		return;
	dup2(null, STDIN_FILENO);
	if (job->output.stream != stdout)
		dup2(null, STDOUT_FILENO);
	close(null);
}

/* Returns the command's process, 0 for another target, or -1. */
static pid_t follow_target(int lbr, const struct job *job, const sigset_t *mask)
{
	if (job->command) {
		pid_t child = child_start(lbr, job->command, mask);

		let_go_of_streams(job);
		return child;
	}
	return job->pid && session_attach(lbr, job->pid, LBR_ATTACH_THREADS | LBR_ATTACH_CHILDREN) ?
	       -1 : 0;
}

static void wait_and_report(struct stream *stream, int stop_event)
{
	const struct job *job = stream->job;

	while (!signals_stopped() && (stream->lbr >= 0 || job->command)) {
		struct pollfd fds[] = { { stop_event, POLLIN }, { stream->lbr, POLLIN } };
		bool probing = job->config.trigger && stream->lbr >= 0;

		if (probing && stream->looked != time(NULL))
			look_for_obstacle(stream);
		if (poll(fds, ARRAY_SIZE(fds), probing ? OBSTACLE_CHECK_MS : -1) < 0 && errno != EINTR)
			err(EXIT_OWN_FAILURE, "cannot wait for records");
		if (fds[1].revents)
			report_batch(stream);
	}
}

/* What is already there still counts, but a target that goes on must not keep us for ever. */
static void drain(struct stream *stream)
{
	const struct lbr_config *config = &stream->job->config;
	unsigned long each = config->flags & LBR_START_PATH ? LBR_PATH_BUFFER_UNIT / SMALLEST_PATH :
							      2 * sysconf(_SC_NPROCESSORS_ONLN);
	unsigned long most = stream->job->output.events + LBR_MAX_CRASHES +
			     each * (config->buffer ?: LBR_DEFAULT_BUFFER);

	while (stream->lbr >= 0 && stream->job->output.events < most && report_batch(stream))
		;
	end_recording(stream);
}

int stream_job(struct job *job)
{
	int failure = job->command ? EXIT_OWN_FAILURE : EXIT_FAILURE;
	struct stream stream = { job };
	int stop_event;
	sigset_t mask;
	pid_t child;

	reserve_streams();
	stream.lbr = session_begin(job);
	if (stream.lbr < 0)
		return failure;
	signals_block(&mask);
	child = follow_target(stream.lbr, job, &mask);
	if (child < 0)
		return failure;
	stop_event = signals_catch(child);
	if (job->all)
		warnx("watching the whole machine");
	else if (job->pid)
		warnx("watching process %d", job->pid);

	stream.room = job->config.flags & LBR_START_PATH ? LBR_MAX_PATH_RECORD : LBR_MAX_RECORD;
	stream.buffer = must(malloc(stream.room));
	wait_and_report(&stream, stop_event);
	drain(&stream);
	free(stream.buffer);
	process_forget(&job->recording.maps);
	if (!job->output.events && !stream.obstructed) {
		if (job->pid && !signals_stopped())
			warnx("process %d ended with nothing to report", job->pid);
		if (job->command && job->subject)
			warnx("the command ended with nothing to report");
	}
	stream.failed |= !output_close(&job->output);
	if (job->command)
		return child_mirror(signals_child_status());
	return stream.failed || stream.obstructed ? failure : EXIT_SUCCESS;
}
