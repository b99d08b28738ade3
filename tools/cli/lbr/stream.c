// SPDX-License-Identifier: MIT
/* Reports a session's records as they come, until its target ends or it is told to stop. */
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli.h"
#include "job.h"
#include "live.h"

#define OWN_RECORDS_PAUSE_US 50000

struct stream {
	struct job *job;
	int lbr;		/* -1 once recording has ended */
	int signals;
	pid_t child;		/* 0 if there is none, or no longer */
	int child_status;
	bool stopped, failed;
};

static void end_recording(struct stream *stream)
{
	if (stream->lbr < 0)
		return;
	session_warn_of_losses(stream->lbr);
	close(stream->lbr);
	stream->lbr = -1;
}

static bool has_enough(const struct stream *stream)
{
	const struct job *job = stream->job;

	return stream->failed || (job->limit && job->output.events >= job->limit);
}

static bool report(struct stream *stream, const struct lbr_record *record)
{
	if (stream->job->all && record->type == LBR_RECORD_CRASH)
		return session_report_apart(stream->job, stream->lbr, record);
	return session_report(stream->job, record);
}

/* Returns whether there were records of other processes. */
static bool report_batch(struct stream *stream)
{
	static uint64_t buffer[LBR_MAX_RECORD / sizeof(uint64_t)];
	ssize_t size = hwtell_lbr_read(stream->lbr, buffer, sizeof(buffer), 0);
	const struct lbr_record *record = NULL;
	pid_t self = getpid();
	bool others = false;

	if (size == -EAGAIN || size == -EINTR)
		return false;
	if (size < 0) {
		warnx("cannot read " LBR_DEVICE ": %s", hwtell_lbr_strerror((int)size));
		stream->failed = true;
	}
	process_forget();
	while (!has_enough(stream) && (record = hwtell_lbr_next(buffer, size, record))) {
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

static void handle_signal(struct stream *stream)
{
	struct signalfd_siginfo info;

	if (read(stream->signals, &info, sizeof(info)) != sizeof(info) || info.ssi_signo == SIGPIPE)
		return;
	if (info.ssi_signo == SIGCHLD) {
		if (stream->child && waitpid(stream->child, &stream->child_status, WNOHANG) > 0) {
			stream->child = 0;
			stream->stopped = true;
		}
	} else if (!stream->child) {
		stream->stopped = true;
	} else if (info.ssi_code != SI_KERNEL && (pid_t)info.ssi_pid != stream->child) {
		/* What the terminal sends has reached the child already. */
		kill(stream->child, (int)info.ssi_signo);
	}
}

static int catch_signals(sigset_t *before)
{
	static const int caught[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM,
				      SIGPIPE };
	sigset_t set;
	int fd;

	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	for (size_t i = 0; i < ARRAY_SIZE(caught); i++) {
		struct sigaction action;

		/* What our caller ignores, as nohup does, stays ignored. */
		if (!sigaction(caught[i], NULL, &action) && action.sa_handler != SIG_IGN)
			sigaddset(&set, caught[i]);
	}
	sigprocmask(SIG_BLOCK, &set, before);
	fd = signalfd(-1, &set, SFD_CLOEXEC);
	if (fd < 0)
		err(EXIT_OWN_FAILURE, "cannot catch signals");
	return fd;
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

static bool follow_target(struct stream *stream, const sigset_t *mask)
{
	const struct job *job = stream->job;

	if (job->command) {
		stream->child = child_start(stream->lbr, job->command, mask);
		let_go_of_streams(job);
		return stream->child > 0;
	}
	if (job->all) {
		warnx("watching the whole machine");
		return true;
	}
	if (session_attach(stream->lbr, job->pid, LBR_ATTACH_THREADS | LBR_ATTACH_CHILDREN))
		return false;
	warnx("watching process %d", job->pid);
	return true;
}

static void wait_and_report(struct stream *stream)
{
	while (!stream->stopped && (stream->lbr >= 0 || stream->child)) {
		struct pollfd fds[] = { { stream->signals, POLLIN }, { stream->lbr, POLLIN } };

		if (poll(fds, ARRAY_SIZE(fds), -1) < 0 && errno != EINTR)
			err(EXIT_OWN_FAILURE, "cannot wait for records");
		if (fds[0].revents)
			handle_signal(stream);
		else if (fds[1].revents)
			report_batch(stream);
	}
}

/* What is already there still counts, but a target that goes on must not keep us for ever. */
static void drain(struct stream *stream)
{
	const struct lbr_config *config = &stream->job->config;
	unsigned long most = stream->job->output.events + LBR_MAX_CRASHES +
			     2UL * (config->buffer ?: LBR_DEFAULT_BUFFER) *
			     sysconf(_SC_NPROCESSORS_ONLN);

	while (stream->lbr >= 0 && stream->job->output.events < most && report_batch(stream))
		;
	end_recording(stream);
}

int stream_job(struct job *job)
{
	int failure = job->command ? EXIT_OWN_FAILURE : EXIT_FAILURE;
	struct stream stream = { job };
	sigset_t mask;

	reserve_streams();
	stream.lbr = session_begin(job);
	if (stream.lbr < 0)
		return failure;
	stream.signals = catch_signals(&mask);
	if (!follow_target(&stream, &mask))
		return failure;
	wait_and_report(&stream);
	drain(&stream);
	if (job->pid && !stream.stopped && !job->output.events)
		warnx("process %d ended with nothing to report", job->pid);
	if (job->command && job->subject && !job->output.events)
		warnx("the command ended with nothing to report");
	stream.failed |= !output_close(&job->output);
	if (job->command)
		return child_mirror(stream.child_status);
	return stream.failed ? failure : EXIT_SUCCESS;
}
