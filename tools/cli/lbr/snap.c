// SPDX-License-Identifier: MIT
/* hwtell lbr snap. */
#include <dirent.h>
#include <err.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli.h"
#include "job.h"

#define DEFAULT_WAIT_MS	200
#define MAX_WAIT_MS	(3600 * 1000)

struct snap {
	struct job job;		/* first, as the shared parsers take its address */
	int wait_ms;
	struct hwtell_lbr_history *histories;
	size_t count;
};

static const struct argp_child children[] = {
	{ &pid_argp }, { &record_argp }, { &format_argp }, {}
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct snap *snap = state->input;

	if (key == ARGP_KEY_INIT)
		options_share(state, children);
	else if (key == 'w')
		snap->wait_ms = (int)options_number(state, "--wait", arg, 0, MAX_WAIT_MS);
	else if (key == ARGP_KEY_END && !snap->job.pid)
		argp_error(state, "name the process with -p PID");
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

/* All are taken before any is decoded, so that they show about the same moment. */
static int take_snapshots(struct snap *snap, int lbr)
{
	char *path = format_text("/proc/%d/task", snap->job.pid);
	DIR *threads = opendir(path);
	const struct dirent *entry;
	int error = 0;

	while (threads && (!error || error == -ESRCH) && (entry = readdir(threads))) {
		pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (!tid)
			continue;
		snap->histories = array_grow(snap->histories, snap->count, sizeof(*snap->histories));
		error = hwtell_lbr_snapshot(lbr, tid, &snap->histories[snap->count]);
		snap->count += !error;
	}
	if (threads)
		closedir(threads);
	free(path);
	if (error && error != -ESRCH)
		return error;
	return snap->count ? 0 : -ESRCH;
}

int lbr_snap(int argc, char **argv)
{
	static const struct argp_option options[] = {
		{ "wait", 'w', "MS", 0, "Record for this many milliseconds first (default 200)" },
		{}
	};
	static const struct argp argp = {
		options, parse, "-p PID",
		"Show where each thread of a process is and how it got there, without stopping it.\vRecording starts with this command, so a thread that sleeps throughout shows where it is, but no branches.",
		children,
	};
	struct snap snap = { .job.output.stream = stdout, .wait_ms = DEFAULT_WAIT_MS };
	bool done;
	int lbr, error;

	argp_parse(&argp, argc, argv, 0, NULL, &snap);
	lbr = session_begin(&snap.job);
	if (lbr < 0 || session_attach(lbr, snap.job.pid, LBR_ATTACH_THREADS))
		return EXIT_FAILURE;
	poll(&(struct pollfd){ lbr, POLLIN }, 1, snap.wait_ms);
	error = take_snapshots(&snap, lbr);
	close(lbr);
	if (error)
		warnx("no snapshot of process %d: %s", snap.job.pid,
		      error == -ESRCH ? "it has ended" : hwtell_lbr_strerror(error));
	done = !error;
	for (size_t i = 0; done && i < snap.count; i++)
		done = session_report(&snap.job, &snap.histories[i].record);
	free(snap.histories);
	return output_close(&snap.job.output) && done ? EXIT_SUCCESS : EXIT_FAILURE;
}
