// SPDX-License-Identifier: MIT
/*
 * Two threads sort numbers, for "hwtell pmu profile".
 * Build with: cc -O2 -finstrument-functions pmu_profile.c -lhwtell
 */

#include <pthread.h>
#include <stdlib.h>
#include <hwtell/pmu.h>

#define COUNT 1000

static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

static void fill(int *numbers)
{
	for (int i = 0; i < COUNT; i++)
		numbers[i] = i * 7919 % COUNT;
}

static void *work(void *unused)
{
	int numbers[COUNT];

	fill(numbers);
	hwtell_pmu_region_begin("sorting");
	qsort(numbers, COUNT, sizeof(*numbers), compare);
	hwtell_pmu_region_end();
	return unused;
}

int main(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, work, NULL))
		return 1;
	work(NULL);
	return pthread_join(thread, NULL);
}
