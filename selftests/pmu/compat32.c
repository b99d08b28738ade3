// SPDX-License-Identifier: GPL-2.0
/* An AArch32 program with no C library. It makes a batch of ioctls for fuzz_test. */

#include "compat.h"

/* The EABI's numbers, and the words of struct hwtell_pmu_page. */
enum { SYS_EXIT = 1, SYS_OPEN = 5, SYS_CLOSE = 6, SYS_IOCTL = 54, SYS_MUNMAP = 91, SYS_MMAP2 = 192 };
enum { PAGE_NR_EVENTS = 44, PAGE_NR_COUNTERS = 45 };

#define PROT_READ	1
#define PROT_WRITE	2
#define MAP_SHARED	1

static long call(long number, long a, long b, long c, long d, long e)
{
	register long r0 asm("r0") = a, r1 asm("r1") = b, r2 asm("r2") = c, r3 asm("r3") = d;
	register long r4 asm("r4") = e, r5 asm("r5") = 0, r7 asm("r7") = number;

	asm volatile("svc #0" : "+r" (r0)
		     : "r" (r1), "r" (r2), "r" (r3), "r" (r4), "r" (r5), "r" (r7) : "memory");
	return r0;
}

static unsigned int read_cycles(void)
{
	unsigned int cycles;

	asm volatile("isb; mrc p15, 0, %0, c9, c13, 0" : "=r" (cycles));
	return cycles;
}

/* Returns whether there was a reader to try. */
static int try_reader(long fd, struct compat_call *report)
{
	long address = call(SYS_MMAP2, 0, 1, PROT_READ, MAP_SHARED, fd);
	const unsigned int *page = (const unsigned int *)address;

	if ((unsigned long)address > -4096UL)
		return 0;
	report->nr_events = page[PAGE_NR_EVENTS];
	if (!page[PAGE_NR_COUNTERS]) {
		report->cycles = read_cycles();
		call(SYS_IOCTL, fd, 0, 0, 0, 0);
		report->cycles = read_cycles() - report->cycles;
	}
	call(SYS_MUNMAP, address, 1, 0, 0, 0);
	return 1;
}

static long open_device(void)
{
	return call(SYS_OPEN, (long)"/dev/armpmu", 0, 0, 0, 0);
}

void start(void);

void start(void)
{
	struct compat_call *calls = (void *)call(SYS_MMAP2, 0, COMPAT_BATCH * sizeof(*calls),
						 PROT_READ | PROT_WRITE, MAP_SHARED, 0);
	long fd = open_device();

	for (struct compat_call *c = calls; c < calls + COMPAT_BATCH; c++) {
		c->result = call(SYS_IOCTL, fd, c->command,
				 c->address == 1 ? (long)c->data : (long)c->address, 0, 0);
		if (!c->result && try_reader(fd, c)) {
			call(SYS_CLOSE, fd, 0, 0, 0, 0);
			fd = open_device();
		}
	}
	call(SYS_EXIT, 0, 0, 0, 0, 0);
}
