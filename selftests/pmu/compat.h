/* SPDX-License-Identifier: GPL-2.0 */
/* The memory that fuzz_test shares with its 32-bit caller, on that one's standard input. */
#ifndef PMU_COMPAT_H
#define PMU_COMPAT_H

#define COMPAT_BATCH	2000

struct compat_call {
	unsigned int command;
	unsigned int address;		/* of the argument; 1 stands for @data */
	int result;
	unsigned int nr_events;		/* in the page of a reader that started */
	unsigned int cycles;		/* that it then read, if it counts cycles alone */
	unsigned int unused;
	unsigned long long data[40];
};

#endif
