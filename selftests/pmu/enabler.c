// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: enabler [events]
 * A benchmark as they are written for enable_arm_pmu, with no word of hwtell. Each of three
 * threads, with every signal blocked, switches the cycle counter on and times 2,000,000
 * instructions. With "events" it first programs an event counter.
 */

#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>

static void *measure(void *unused)
{
	uint64_t value, before, after, loops = 1000000;

	asm volatile("mrs %0, pmcr_el0; orr %0, %0, #1; msr pmcr_el0, %0" : "=r" (value));
	asm volatile("msr pmccfiltr_el0, xzr");
	asm volatile("msr pmovsclr_el0, %0; msr pmcntenset_el0, %0" : : "r" (1UL << 31));
	asm volatile("mrs %0, pmccntr_el0" : "=r" (before));
	asm volatile("1: subs %0, %0, #1; b.ne 1b" : "+r" (loops) : : "cc");
	asm volatile("msr pmcntenclr_el0, %0" : : "r" (1UL << 31));
	asm volatile("mrs %0, pmccntr_el0" : "=r" (after));
	printf("%lu ", after - before);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[2];
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	if (argc > 1)
		asm volatile("msr pmevtyper2_el0, %0" : : "r" (8UL));
	for (int i = 0; i < 2; i++)
		if (pthread_create(&threads[i], NULL, measure, NULL))
			return 1;
	measure(NULL);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
