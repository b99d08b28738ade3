// SPDX-License-Identifier: GPL-2.0
/*
 * What a whole path costs, beside the function_graph tracer. The call is an open() that fails at the
 * end of a long name, and the cost of a function is what each further one adds to it.
 */
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "bench.h"

#define TRACEFS		"/sys/kernel/tracing/"
#define DEEP		"a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/"

static uint64_t buffer[LBR_MAX_PATH_RECORD / sizeof(uint64_t)];

static void open_near(void)
{
	open("missing", O_RDONLY);
}

static void open_far(void)
{
	open(DEEP "missing", O_RDONLY);
}

static double milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void set(const char *path, const char *text)
{
	int fd = (int)checked(open(path, O_WRONLY | O_TRUNC), path);

	checked(write(fd, text, strlen(text)), path);
	close(fd);
}

static void trace_only(pid_t pid)
{
	char text[16];

	snprintf(text, sizeof(text), "%d", pid);
	set(TRACEFS "set_ftrace_pid", text);
}

/* Of the next record. */
static int functions_in(int lbr, void (*call)(void))
{
	const struct lbr_step *steps;
	int functions = 0;

	while (hwtell_lbr_read(lbr, buffer, sizeof(buffer), 0) > 0)
		;
	call();
	checked_lbr(hwtell_lbr_read(lbr, buffer, sizeof(buffer), 0), "read");
	for (size_t left = hwtell_lbr_path((const void *)buffer, &steps); left--;)
		functions += steps[left].type == LBR_STEP_ENTRY;
	return functions;
}

/* What the longer name adds. */
static struct cost further(void)
{
	return added(measure(open_far), measure(open_near), 1);
}

int main(void)
{
	struct lbr_config config = { .flags = LBR_START_PATH };
	struct cost base, near, ours, ours_near, bystander, peer, peer_bystander;
	double arming, peer_arming;
	int lbr, functions, near_functions;

	checked(chdir("/dev/shm"), "/dev/shm");
	for (size_t length = 1; length < strlen(DEEP); length += strlen("a/"))
		checked(mkdir(strndup(DEEP, length), 0700), "mkdir");
	base = further();
	near = measure(open_near);

	checked_lbr(hwtell_lbr_config_syscall(&config, "openat", ENOENT), "openat");
	arming = milliseconds();
	lbr = open_session(&config);
	arming = milliseconds() - arming;
	bystander = further();
	checked_lbr(hwtell_lbr_attach(lbr, 0, 0), "attach");
	ours = further();
	ours_near = added(measure(open_near), near, 1);
	near_functions = functions_in(lbr, open_near);
	functions = functions_in(lbr, open_far) - near_functions;
	close(lbr);
	sleep(2);	/* for the module's hook on perf to go */

	trace_only(getppid());
	peer_arming = milliseconds();
	set(TRACEFS "current_tracer", "function_graph");
	peer_arming = milliseconds() - peer_arming;
	peer_bystander = further();
	trace_only(getpid());
	peer = further();
	print_row("path.call.insns", ours_near.instructions,
		  added(measure(open_near), near, 1).instructions);
	set(TRACEFS "current_tracer", "nop");
	set(TRACEFS "set_ftrace_pid", "");

	print_costs("path", added(ours, base, functions), added(peer, base, functions));
	print_row("path.others.insns", added(bystander, base, functions).instructions,
		  added(peer_bystander, base, functions).instructions);
	print_row("path.after.insns", added(further(), base, functions).instructions, 0);
	print_row("path.arming", arming, peer_arming);
	return 0;
}
