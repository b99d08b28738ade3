/* SPDX-License-Identifier: GPL-2.0 */
/* Two unallocated hints, which the CPU ignores, open and close a measurement for the plugin. */
#ifndef PMU_MARKS_H
#define PMU_MARKS_H

#define MARK_BEGIN	0x7e
#define MARK_END	0x7f

/* The least of this many measurements is taken, since a timer tick may fall into some. */
#define REPEATS		15
#define ITERATIONS	20

#define MARK(hint)	({ asm volatile("hint %0" : : "i" (hint) : "memory"); })
#define KEEP(value)	({ asm volatile("" : : "r" (value)); })

/* The run script subtracts the loop's own two instructions. */
#define MEASURE_LOOP(statement) do {						\
	for (int repeat_ = 0; repeat_ < REPEATS; repeat_++) {			\
		unsigned long left_ = ITERATIONS;				\
										\
		asm volatile("" : "+r" (left_));				\
		MARK(MARK_BEGIN);						\
		do {								\
			statement;						\
		} while (--left_);						\
		MARK(MARK_END);							\
	}									\
} while (0)

#endif
