// SPDX-License-Identifier: GPL-2.0
/*
 * A program for the shell tests and the demo to run.
 *   loop N          executes 2 x N instructions, and so does a child of it
 *   loop N read     counts them through the library, and fails unless that is exact
 *   loop N raw      counts their cycles with a bare mrs, as old benchmarks do
 *   loop N hold L   opens the event list L, says so, and sleeps for N seconds
 */

#include "common.h"

static __attribute__((noipa)) uint64_t by_library(const struct hwtell_pmu *pmu, uint64_t loops)
{
	uint64_t before = first_count(pmu);

	spin(loops);
	return first_count(pmu) - before;
}

int main(int argc, char **argv)
{
	uint64_t loops = argc > 1 ? strtoull(argv[1], NULL, 0) : 1, count;
	const struct hwtell_pmu *pmu;
	char line[80];

	if (argc < 3) {
		spin(loops);
		return IN_CHILD((spin(loops), 0));
	}
	if (!strcmp(argv[2], "raw")) {
		count = raw_cycles();
		spin(loops);
		printf("%lu cycles\n", raw_cycles() - count);
		return 0;
	}
	if (argc > 3) {
		must_open(argv[3], 0);
		puts("holding");
		fflush(stdout);
		return sleep(loops);
	}

	pmu = must_open("instructions", 0);
	by_library(pmu, 1);
	/* From here on, any system call but read, write and exit kills. */
	if (prctl(PR_GET_SECCOMP) >= 0)
		MUST(prctl(PR_SET_SECCOMP, 1));
	count = by_library(pmu, loops + 1) - by_library(pmu, 1);
	MUST(write(STDOUT_FILENO, line,
		   snprintf(line, sizeof(line), "a loop of %lu instructions counted %lu\n",
			    2 * loops, count)));
	return syscall(SYS_exit, count != 2 * loops);
}
