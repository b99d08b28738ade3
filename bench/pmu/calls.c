// SPDX-License-Identifier: GPL-2.0
/*
 * Prints the time of each library call, waits included, and of each command. Run it with
 * armpmu_mod loaded and --icount, where an instruction takes a nanosecond.
 */

#include <sys/param.h>
#include <sys/resource.h>

#include "../../selftests/pmu/common.h"

#define SIX	"instructions,cycles,inst_retired:k,cpu_cycles:k,stall_backend,stalled-cycles-frontend"

#define TIME(name, tries, before, call, after) do {		\
	uint64_t least_ = UINT64_MAX;				\
								\
	for (int try_ = 0; try_ < (tries); try_++) {		\
		uint64_t time_;					\
								\
		before;						\
		time_ = now_ns();				\
		call;						\
		time_ = now_ns() - time_;			\
		least_ = MIN(least_, time_);			\
		after;						\
	}							\
	printf("%-40s %12.1f us\n", name, least_ / 1000.0);	\
	fflush(stdout);						\
} while (0)

static struct hwtell_pmu *pmu;

static void nothing(void)
{
}

static void settle(void)
{
	sleep(2);
}

static void start(const char *events)
{
	pmu = must_open(events, 0);
}

static void stop(void)
{
	hwtell_pmu_close(pmu);
}

/* Its counts differ, as a real function's do. */
static void uneven(void *calls)
{
	spin(1 + (*(unsigned int *)calls)++ * 7 % 16);
}

static void bench(unsigned int runs)
{
	struct hwtell_pmu_result result;
	unsigned int calls = 0;

	if (hwtell_pmu_bench(pmu, uneven, &calls, runs, &result))
		errx(1, "the benchmark failed");
}

static long children_us(void)
{
	struct rusage usage;

	MUST(getrusage(RUSAGE_CHILDREN, &usage));
	return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000 + usage.ru_utime.tv_usec +
	       usage.ru_stime.tv_usec;
}

/* In CPU time, since a command waits for the host's files. The second run is the one shown. */
static void time_command(const char *command)
{
	char line[80];
	long before = 0;

	snprintf(line, sizeof(line), "exec %s >/dev/null", command);
	for (int run = 0; run < 2; run++) {
		settle();
		before = children_us();
		if (system(line))
			errx(1, "%s failed", command);
	}
	printf("%-40s %10ld   us\n", command, children_us() - before);
	fflush(stdout);
}

int main(void)
{
	TIME("open, first, 1 event", 3, settle(), start("instructions"), stop());
	TIME("open, first, 6 events by name", 3, settle(), start(SIX), stop());
	TIME("open, straight after a close", 3, (start("instructions"), stop()),
	     start("instructions"), stop());
	TIME("close, last", 3, start("instructions"), stop(), nothing());
	TIME("get_info", 3, nothing(), get_info(), nothing());
	TIME("bench, 1,000 runs, 1 event", 3, start("instructions"), bench(1000), stop());
	TIME("bench, 1,000,000 runs, 1 event", 1, start("instructions"), bench(1000000), stop());
	TIME("bench, 100,000 runs, 6 events", 1, start(SIX), bench(100000), stop());
	time_command("/bin/true");
	time_command("hwtell pmu run --raw /bin/true");
	time_command("hwtell pmu info");
	time_command("hwtell pmu info --json");
	TIME("start_raw, first", 1, settle(), hwtell_pmu_start_raw(HWTELL_PMU_USER), nothing());
	return 0;
}
