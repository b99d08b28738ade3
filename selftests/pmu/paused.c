// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: paused [thread] LOOPS|raw|reader
 * Counts a loop in a KVM guest with one CPU, beside a stock event and a reader of another event.
 *
 * QEMU does not trap a nested guest's user-mode reads, as hardware does, so they would see
 * the host's counters. This reads no register: while a reader is switched out, the offset
 * in its page is its count. With a word, it only sees that such a thread's read does not fault.
 * With "thread" it counts cycles, and the counter is written whenever the thread is switched in.
 */

#include <pthread.h>

#include "common.h"

static const struct hwtell_pmu *pmu;
static const char *event = "instructions", *other_event = "instructions:uk";
static int order[2], done[2];

static void *work(void *unused)
{
	uint64_t loops = 1;

	pmu = must_open(event, 0);
	open_pinned_stock(HWTELL_PMU_INST_RETIRED);
	do {
		spin(loops);
		MUST(write(done[1], "", 1));
	} while (read(order[0], &loops, sizeof(loops)) > 0);
	return NULL;
}

static uint64_t count_once_paused(void)
{
	char byte;

	MUST(read(done[0], &byte, 1));
	usleep(50000);
	return HWTELL_PMU_ONCE_(*(pmu->page.nr_counters ? &pmu->page.counter[0].offset :
							 &pmu->page.cycles.offset));
}

static uint64_t count_after(uint64_t loops)
{
	MUST(write(order[1], &loops, sizeof(loops)));
	return count_once_paused();
}

static int read_once(bool raw)
{
	int error = raw ? hwtell_pmu_start_raw(HWTELL_PMU_USER) : 0;

	if (error)
		errx(1, "raw: %s", hwtell_pmu_strerror(error));
	if (!raw)
		must_open("cycles", 0);
	raw_cycles();
	return 0;
}

int main(int argc, char **argv)
{
	uint64_t loops = strtoull(argv[argc - 1], NULL, 0), start, few, many;
	pthread_t thread;

	if (!loops)
		return read_once(!strcmp(argv[argc - 1], "raw"));
	if (argc > 2) {
		int error = hwtell_pmu_start_thread(HWTELL_PMU_USER, 0);

		if (error)
			errx(1, "thread: %s", hwtell_pmu_strerror(error));
		event = "cycles";
		other_event = "cycles";
	}
	if (!fork_helper()) {
		must_open(other_event, 0);
		for (;; usleep(5000))
			spin(100000);
	}
	MUST(pipe(order) | pipe(done));
	if (pthread_create(&thread, NULL, work, NULL))
		errx(1, "cannot start a thread");
	count_once_paused();
	start = count_after(1);
	few = count_after(1);
	many = count_after(loops + 1);
	printf("a loop of %lu instructions counted %lu\n", 2 * loops, many - few - (few - start));
	return 0;
}
