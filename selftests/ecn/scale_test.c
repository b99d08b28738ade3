// SPDX-License-Identifier: GPL-2.0
/*
 * Ten times the QPs cost no more than ten times as much. Needs --icount, which makes
 * time exact, and no slub_debug.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "peer.h"

#define MANY		10000
#define FEW		(MANY / 10)
#define SOME		50	/* on a debug kernel, whose times say nothing */
#define MARGIN		1.3
#define FLOW_BYTES	1100

enum { LINK, MARK, TOP, TOP_JSON, STATS, STATUS, GET, SET, DISABLE, COSTS };

static const struct {
	const char *name, *arguments;
} steps[COSTS] = {
	[LINK] = { "the first mark of each QP" },
	[MARK] = { "another mark of each" },
	[TOP] = { "top", "top -i 0.01" },
	[TOP_JSON] = { "top --json", "top -i 0.01 --json" },
	[STATS] = { "stats", "stats --prometheus" },
	[STATUS] = { "status", "status" },
	[GET] = { "get", "get" },
	[SET] = { "set", "set cnp_dscp=48" },
	[DISABLE] = { "disable", "disable" },
};

static struct connection qps[MANY];

static double children_seconds(void)
{
	struct rusage usage;

	need(!getrusage(RUSAGE_CHILDREN, &usage));
	return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
	       (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1e-6;
}

/* In CPU time, since a command waits for the host's files. */
static double time_command(const char *arguments)
{
	double start = children_seconds();

	need(shell("exec hwtell ecn %s >/dev/null", arguments));
	return children_seconds() - start;
}

/* After a pause, so that with few QPs too each mark has its QP looked up. */
static double time_marks(int count)
{
	double start;

	usleep(100000);
	start = seconds();
	for (int i = 0; i < count; i++)
		need(mark_is_answered(&qps[i]));
	return seconds() - start;
}

static long slab_bytes(void)
{
	FILE *file = fopen("/proc/meminfo", "r");
	char line[128];
	long kb = 0;

	need(file);
	while (fgets(line, sizeof(line), file))
		if (!strncmp(line, "SUnreclaim:", strlen("SUnreclaim:")))
			kb = strtol(line + strlen("SUnreclaim:"), NULL, 10);
	fclose(file);
	return kb * 1024;
}

static void follow(double *costs, int count)
{
	long bytes;

	for (int i = 0; i < count; i++)
		if (!qps[i].qp)
			qps[i] = connection_open(&paths[i % PATHS], IBV_QPT_RC);
	change("{\"enabled\": true}");
	sleep(1);
	bytes = slab_bytes();
	costs[LINK] = time_marks(count);
	costs[MARK] = time_marks(count);
	sleep(1);
	bytes = slab_bytes() - bytes;
	ksft_test_result(figure("flows") == count &&
			 shell("hwtell ecn top -i 0.01 | grep -c ' scale_test ' | grep -qx %d", count),
			 "each of %d QPs is followed and listed\n", count);
	if (count == MANY)
		ksft_test_result(bytes / count < FLOW_BYTES, "a QP takes %ld bytes\n", bytes / count);
}

static void measure(double *costs, int count)
{
	follow(costs, count);
	for (int i = TOP; i < COSTS; i++)
		costs[i] = time_command(steps[i].arguments);
}

static int finish(void)
{
	ksft_test_result(shell("exec rmmod rxe_ecn_mod"), "the module unloads\n");
	return peer_finish();
}

int main(void)
{
	double few[COSTS], many[COSTS];

	ksft_print_header();
	need(shell("exec modprobe rxe_ecn_mod"));
	peer_start();
	if (slowness() > 1) {
		follow(few, SOME);
		return finish();
	}
	measure(few, FEW);
	measure(many, MANY);
	for (int i = 0; i < COSTS; i++)
		ksft_test_result(many[i] < 10 * MARGIN * few[i], "%s: %.1f ms for %d QPs, %.1f for %d\n",
				 steps[i].name, few[i] * 1e3, FEW, many[i] * 1e3, MANY);
	return finish();
}
