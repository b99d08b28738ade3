// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: switches [THREADS]
 * What recording adds to a context switch, ours and perf's. With THREADS: how that, and our
 * memory, grow with the threads that are followed.
 */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "bench.h"

#define USER_ANY	(PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY)
#define FEW_THREADS	10
#define SETTLE_SECONDS	2	/* perf takes its hooks out of the scheduler a second late */

static const struct lbr_config followed = { LBR_SCOPE_ATTACHED, .flags = LBR_START_CRASHES };
static const struct lbr_config machine = { LBR_SCOPE_MACHINE, .flags = LBR_START_CRASHES };
static int ping[2], pong[2];

/* Two switches. The loop first fills the ring, which is the worst case for keeping it. */
static void round_trip(void)
{
	char byte = 0;

	for (volatile int i = 0; i < 2 * LBR_MAX_DEPTH; i++)
		;
	if (write(ping[1], &byte, 1) != 1 || read(pong[0], &byte, 1) != 1)
		err(EXIT_FAILURE, "pipe");
}

static pid_t start_echo(void)
{
	pid_t pid;
	char byte;

	/* This class takes the same path through the scheduler each time. */
	checked(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }), "SCHED_FIFO");
	checked(pipe(ping) | pipe(pong), "pipe");
	pid = (pid_t)checked(fork(), "fork");
	if (pid)
		return pid;
	while (read(ping[0], &byte, 1) == 1 && write(pong[1], &byte, 1) == 1)
		;
	_exit(0);
}

/* Closes @fd, which is what records. */
static struct cost cost_with(long fd, struct cost base, int switches)
{
	struct cost cost = added(measure(round_trip), base, switches);

	close((int)fd);
	sleep(SETTLE_SECONDS);
	return cost;
}

static int follow(uint32_t flags)
{
	int lbr = open_session(&followed);

	checked_lbr(hwtell_lbr_attach(lbr, 0, flags), "attach");
	return lbr;
}

static void shell(const char *command)
{
	if (system(command))	/* NOLINT(cert-env33-c): a constant */
		errx(EXIT_FAILURE, "%s failed", command);
	sleep(SETTLE_SECONDS);
}

static void compare_with_perf(void)
{
	struct cost base, ours, peer;

	shell("rmmod lbr_mod");
	base = measure(round_trip);
	shell("modprobe lbr_mod");
	print_row("switch_idle.insns", cost_with(hwtell_lbr_open(), base, 2).instructions, 0);

	ours = cost_with(open_session(&machine), base, 2);
	peer = cost_with(checked(open_perf(-1, 0, USER_ANY), "perf"), base, 2);
	print_costs("switch", ours, peer);

	/* Only one side is followed, so a round trip is one switch out and one in. */
	ours = cost_with(follow(0), base, 1);
	peer = cost_with(checked(open_perf(0, -1, USER_ANY), "perf"), base, 1);
	print_costs("switch_history", ours, peer);
}

static void *sleep_for_ever(void *unused)
{
	for (;;)
		pause();
	return NULL;
}

static void start_threads(long count)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
	pthread_attr_setguardsize(&attributes, 0);
	while (count-- > 0) {
		errno = pthread_create(&thread, &attributes, sleep_for_ever, NULL);
		checked(-errno, "thread");
	}
	sleep(SETTLE_SECONDS);
}

static double slab_bytes(void)
{
	FILE *meminfo = fopen("/proc/meminfo", "re");
	double kilobytes = 0;
	char line[128];

	checked(meminfo ? 0 : -1, "/proc/meminfo");
	while (fgets(line, sizeof(line), meminfo))
		if (!strncmp(line, "Slab:", strlen("Slab:")))
			kilobytes = strtod(line + strlen("Slab:"), NULL);
	fclose(meminfo);
	return kilobytes * 1024;
}

static void compare_with_few(long threads)
{
	struct cost base, few;
	double before;
	int lbr;

	start_threads(FEW_THREADS - 1);
	base = measure(round_trip);
	few = cost_with(follow(LBR_ATTACH_THREADS), base, 1);
	start_threads(threads - FEW_THREADS);
	before = slab_bytes();
	lbr = follow(LBR_ATTACH_THREADS);
	print_row("thread.bytes", (slab_bytes() - before) / (double)threads, 0);
	print_row("switch_many.insns", cost_with(lbr, base, 1).instructions, few.instructions);
}

int main(int argc, char **argv)
{
	pid_t echo = start_echo();

	if (argc > 1)
		compare_with_few(strtol(argv[1], NULL, 10));
	else
		compare_with_perf();
	kill(echo, SIGKILL);
	waitpid(echo, NULL, 0);
	return 0;
}
