// SPDX-License-Identifier: MIT
/* hwtell lbr snap. */
#include <dirent.h>
#include <err.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"
#include "job.h"
#include "report/capture/live.h"

#define DEFAULT_WAIT_MS	200
#define MAX_WAIT_MS	(3600 * 1000)
#define MAX_STACK	(32 << 10)
#define STACK_ATTEMPTS	3

/* Room for all that a snapshot can hold. */
struct room {
	struct hwtell_lbr_history history;
	struct lbr_regs regs;
};

struct snap {
	struct job job;		/* first, as the shared parsers take its address */
	int wait_ms;
	struct lbr_record **records;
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

static struct lbr_record *copy_of(const struct lbr_record *record, size_t more)
{
	return memcpy(must(malloc(record->size + more)), record, record->size);
}

static int take_snapshot(int lbr, pid_t tid, struct room *room)
{
	return hwtell_lbr_snapshot_sized(lbr, tid, &room->history.record, sizeof(*room));
}

/* All are taken before any is decoded, so that they show about the same moment. */
static int take_snapshots(struct snap *snap, int lbr)
{
	char *path = format_text("/proc/%d/task", snap->job.pid);
	DIR *threads = opendir(path);
	const struct dirent *entry;
	struct room room;
	int error = 0;

	while (threads && (!error || error == -ESRCH) && (entry = readdir(threads))) {
		pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (!tid)
			continue;
		error = take_snapshot(lbr, tid, &room);
		if (error)
			continue;
		snap->records = array_grow(snap->records, snap->count, sizeof(struct lbr_record *));
		snap->records[snap->count++] = copy_of(&room.history.record, 0);
	}
	if (threads)
		closedir(threads);
	free(path);
	if (error && error != -ESRCH)
		return error;
	return snap->count ? 0 : -ESRCH;
}

/* The same branches and registers. */
static bool has_stayed(const struct lbr_record *before, const struct lbr_record *after)
{
	return before->size == after->size &&
	       !memcmp(before + 1, after + 1, before->size - sizeof(*before));
}

/* The thread is not stopped, so its stack counts only if it lay still meanwhile. Takes @record. */
static struct lbr_record *with_stack(struct job *job, int lbr, struct lbr_record *record)
{
	uint64_t buffer[(sizeof(struct lbr_stack) + MAX_STACK) / sizeof(uint64_t)];
	struct lbr_stack *stack = (struct lbr_stack *)buffer;
	struct room again;

	for (int i = 0; i < STACK_ATTEMPTS && registers_of(record); i++) {
		bool stayed;

		if (!process_copy_stack(&job->recording.maps, record, stack, MAX_STACK) ||
		    take_snapshot(lbr, record->tid, &again))
			break;
		stayed = has_stayed(record, &again.history.record);
		free(record);
		record = copy_of(&again.history.record, stayed ? stack->section.size : 0);
		if (stayed) {
			memcpy((char *)record + record->size, stack, stack->section.size);
			record->size += stack->section.size;
			break;
		}
	}
	return record;
}

int lbr_snap(int argc, char **argv)
{
	static const struct argp_option options[] = {
		{ "wait", 'w', "MS", 0, "Record for this many milliseconds first (default 200)" },
		{}
	};
	static const struct argp argp = {
		options, parse, "-p PID",
		"Show where each thread of a process is and how it got there, without stopping it.\vRecording starts with this command, so a thread that sleeps throughout shows the calls that led to its sleep, but no branches.",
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
	for (size_t i = 0; !error && i < snap.count; i++)
		snap.records[i] = with_stack(&snap.job, lbr, snap.records[i]);
	close(lbr);
	if (error)
		warnx("no snapshot of process %d: %s", snap.job.pid,
		      error == -ESRCH ? "it has ended" : hwtell_lbr_strerror(error));
	done = !error;
	for (size_t i = 0; i < snap.count; i++) {
		done = done && session_report(&snap.job, snap.records[i]);
		free(snap.records[i]);
	}
	free(snap.records);
	process_forget(&snap.job.recording.maps);
	return output_close(&snap.job.output) && done ? EXIT_SUCCESS : EXIT_FAILURE;
}
