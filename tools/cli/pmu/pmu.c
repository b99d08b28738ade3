// SPDX-License-Identifier: MIT
/* hwtell pmu, and its check for hwtell doctor. */

#include <err.h>
#include <inttypes.h>
#include <hwtell/pmu.h>

#include "cli.h"
#include "machine.h"
#include "pmu_cli.h"

#define CHECK_LOOPS	100000
#define CHECK_RUNS	200

#ifdef __aarch64__
int pmu_require(void)
{
	int error;

	/* In a container, the device may be all that there is. */
	if (exists(HWTELL_PMU_DEVICE))
		return 0;
	error = module_require("armpmu_mod");
	if (error && !exists("/lib/modules/%s", machine()->release))
		warnx("in a container: load armpmu_mod on the host, and pass in --device " HWTELL_PMU_DEVICE);
	return error;
}

/* Two instructions a loop. */
static void spin(void *arg)
{
	uint64_t loops = *(const uint64_t *)arg;

	__asm__ __volatile__("1: subs %0, %0, #1; b.ne 1b" : "+r" (loops) : : "cc");
}
#else
int pmu_require(void)
{
	warnx("armpmu_mod: cannot work here: this is not an arm64 machine; use stock perf");
	return -ENODEV;
}

static void spin(void *arg)
{
}
#endif

/* What CHECK_LOOPS more loops add to the handle's one event. */
static int count_loops(const struct hwtell_pmu *pmu, uint64_t *count)
{
	uint64_t few = 1, many = few + CHECK_LOOPS;
	struct hwtell_pmu_result base, result;
	int err = hwtell_pmu_bench(pmu, spin, &few, CHECK_RUNS, &base);

	if (!err)
		err = hwtell_pmu_bench(pmu, spin, &many, CHECK_RUNS, &result);
	if (!err)
		*count = result.event[0].min - base.event[0].min;
	return err;
}

int pmu_describe(char *report, size_t size)
{
	struct hwtell_pmu_info info;
	int err = hwtell_pmu_get_info(&info);
	struct hwtell_pmu *pmu = NULL;
	size_t length = 0;

	/* Only an open finds a hypervisor under which nothing can be read. */
	if (!err && hwtell_pmu_open(&pmu, "cycles", 0) == -ENODEV)
		err = -ENODEV;
	hwtell_pmu_close(pmu);
	if (err) {
		snprintf(report, size, "%s", hwtell_pmu_strerror(err));
		return err;
	}
	for (unsigned int i = 0; i < info.nr_core_types && length < size; i++) {
		const struct hwtell_pmu_core_type *core = &info.core_types[i];

		length += snprintf(report + length, size - length,
				   "%s with %u counters of %u bits, ", core->name,
				   core->nr_counters, core->counter_bits);
	}
	if (length < size)
		snprintf(report + length, size - length, "%u free", info.fit);
	return 0;
}

int pmu_known_answer(char *report, size_t size)
{
	const char *event = "instructions";
	uint64_t count = 0;
	struct hwtell_pmu *pmu;
	int exact = 1, err = hwtell_pmu_open(&pmu, event, 0);

	if (err == -EPERM || err == -EOPNOTSUPP) {
		event = "cycles";
		exact = 0;
		err = hwtell_pmu_open(&pmu, event, 0);
	}
	if (!err)
		err = count_loops(pmu, &count);
	hwtell_pmu_close(pmu);
	if (err) {
		snprintf(report, size, "%s", hwtell_pmu_strerror(err));
		return err;
	}

	snprintf(report, size, "a loop of %d instructions counted %" PRIu64 " %s",
		 2 * CHECK_LOOPS, count, event);
	return (exact ? count == 2 * CHECK_LOOPS : (int64_t)count > 0) ? 0 : -EIO;
}

int cmd_pmu(int argc, char **argv)
{
	static const struct command commands[] = {
		{ "info", "core types, free counters, events, and the cost of a read", pmu_info },
		{ "profile", "count the calls and events of each function of a program", pmu_profile },
		{ "run", "run a program that reads the cycle counter itself", pmu_run },
		{}
	};

	return command_dispatch(commands, "arm64 counters, read with no system call.", argc, argv);
}
