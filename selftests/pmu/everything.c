// SPDX-License-Identifier: GPL-2.0
/* For faults_test.sh: uses each interface once, and fails with the first error. */

#include "common.h"

static int child_reads_cycles(void)
{
	signal(SIGILL, _exit);
	raw_cycles();
	return 0;
}

int main(void)
{
	struct perf_event_attr attr = user_event(PERF_TYPE_RAW, 0x23);	/* stall_frontend */
	struct hwtell_pmu *pmu;
	int error, direct;

	/* It sits on the first counter, and has to be moved. */
	MUST(perf_open(attr, -1, 0, -1));
	pmu = must_open("cycles,cycles:uk", 0);
	direct = MUST(perf_open(user_event(armpmu_type(), HWTELL_PMU_CPU_CYCLES), 0, -1, -1));
	error = hwtell_pmu_start_raw(HWTELL_PMU_USER | HWTELL_PMU_KERNEL);
	if (error)
		errx(1, "raw: %s", hwtell_pmu_strerror(error));
	if (IN_CHILD(child_reads_cycles()))
		errx(1, "the child has no raw counter");
	error = hwtell_pmu_start_thread(HWTELL_PMU_USER, 0);
	if (error)
		errx(1, "thread: %s", hwtell_pmu_strerror(error));
	return !first_count(pmu) || !perf_count(direct);
}
