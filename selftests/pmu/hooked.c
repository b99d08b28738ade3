// SPDX-License-Identifier: GPL-2.0
/* Built with -finstrument-functions, whose hooks read. It also gives gdb a read to step over. */

#include <err.h>
#include <stdio.h>
#include <hwtell/pmu.h>

#define PLAIN __attribute__((no_instrument_function))

static struct hwtell_pmu *pmu;
static struct hwtell_pmu_span span;
static uint64_t entered, left;

PLAIN void __cyg_profile_func_enter(void *function, void *site)
{
	if (pmu)
		hwtell_pmu_read(pmu, &entered, 1);
}

PLAIN void __cyg_profile_func_exit(void *function, void *site)
{
	if (pmu && !hwtell_pmu_read_cycles(pmu, &left))
		hwtell_pmu_begin(pmu, &span);
}

static __attribute__((noinline)) void work(uint64_t loops)
{
	asm volatile("1: subs %0, %0, #1; b.ne 1b" : "+r" (loops) : : "cc");
}

static PLAIN __attribute__((noinline)) void stepped(void)
{
	uint64_t count = 0;

	puts("before");
	hwtell_pmu_read(pmu, &count, 1);
	printf("count %lu\n", count);
	puts("after");
}

PLAIN int main(void)
{
	int error = hwtell_pmu_open(&pmu, "instructions", 0);

	if (error)
		errx(1, "%s", hwtell_pmu_strerror(error));
	setvbuf(stdout, NULL, _IONBF, 0);
	work(10000);
	printf("work: %lu instructions\n", left - entered);
	stepped();
	return 0;
}
