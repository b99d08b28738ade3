/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ARMPMU_CONTROLS_H
#define ARMPMU_CONTROLS_H

#include <linux/bits.h>
#include <linux/types.h>

/* Fields of an MRS or MSR instruction. */
#define ARMPMU_INSN_READS	BIT(21)
#define ARMPMU_INSN_REGISTER	GENMASK(20, 5)
#define ARMPMU_INSN_OPERAND	GENMASK(4, 0)

#define ARMPMU_PMCR_E		BIT(0)
#define ARMPMU_REGISTER_NAME	20

/* The PMU that one raw thread believes it has: a cycle counter, and no event counter. */
struct armpmu_controls {
	u64 cycles;	/* PMCCNTR_EL0, while it is not in the real one */
	u32 filter;	/* PMCCFILTR_EL0 */
	u16 pmcr;	/* the bits of PMCR_EL0 that can be written */
	bool enabled;	/* the cycle counter's bit of PMCNTENSET_EL0 */
	bool own;	/* the thread sees its own count, not the CPU's */
};

static inline bool armpmu_controls_count(const struct armpmu_controls *controls)
{
	return controls->enabled && controls->pmcr & ARMPMU_PMCR_E;
}

void armpmu_controls_reset(struct armpmu_controls *controls, bool own, bool kernel);
bool armpmu_controls_serve(struct armpmu_controls *controls, u32 insn, u64 *operand);
bool armpmu_controls_name(u32 insn, char name[ARMPMU_REGISTER_NAME]);

#endif
