/* SPDX-License-Identifier: GPL-2.0 */
/* For programs inside the guest: the model's meter and options, through two spare CPUID leaves. */
#ifndef LAB_MODEL_GUEST_H
#define LAB_MODEL_GUEST_H

#include <stdbool.h>
#include <stdint.h>

#define MODEL_LEAF_METER	0x4c425200
#define MODEL_LEAF_OPTION	0x4c425201
#define MODEL_SIGNATURE		0x6c65646f
#define MODEL_OPTION_SIZE	32

/* Running totals of the calling CPU, modulo 2^32. Only the modelled MSRs are counted. */
struct model_meter {
	uint32_t instructions, msr_reads, msr_writes;
	uint32_t signature;	/* MODEL_SIGNATURE if the model is there */
};

#ifndef LAB_MODEL_H
static inline struct model_meter model_read_meter(void)
{
	struct model_meter m;

	asm volatile("cpuid"
		     : "=a"(m.instructions), "=b"(m.msr_reads), "=c"(m.msr_writes),
		       "=d"(m.signature)
		     : "a"(MODEL_LEAF_METER) : "memory");
	return m;
}

/* Sets an option such as "fault=dead" for the whole machine. */
static inline bool model_set_option(const char *option)
{
	char text[MODEL_OPTION_SIZE] = { 0 };	/* on the stack, so that it is paged in */
	uint64_t a = MODEL_LEAF_OPTION, b = (uintptr_t)text, d;

	for (int i = 0; i < MODEL_OPTION_SIZE - 1 && option[i]; i++)
		text[i] = option[i];
	asm volatile("cpuid" : "+a"(a), "+b"(b), "=d"(d) : : "rcx", "memory");
	return d == MODEL_SIGNATURE && a;
}
#endif

#endif
