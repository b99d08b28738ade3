// SPDX-License-Identifier: GPL-2.0
/*
 * Answers to a raw thread's accesses to the PMU's control registers. Pure functions.
 *
 * Programs written for enable_arm_pmu switch the cycle counter on before they read it.
 * PMUSERENR_EL0.EN would allow that, and would also let them reprogram perf's counters.
 * So those accesses trap, and act on registers that exist only in memory.
 */

#include <linux/bitfield.h>
#include <linux/kernel.h>
#include <linux/string.h>

#include "controls.h"
#include "plan.h"

#define INSN_MOVE_MASK		0xffd00000
#define INSN_MOVE		0xd5100000	/* MRS or MSR of a system register */

#define REGISTER(op1, crn, crm, op2)	(3 << 14 | (op1) << 11 | (crn) << 7 | (crm) << 3 | (op2))
#define PMCR			REGISTER(3, 9, 12, 0)
#define PMCNTENSET		REGISTER(3, 9, 12, 1)
#define PMCNTENCLR		REGISTER(3, 9, 12, 2)
#define PMOVSCLR		REGISTER(3, 9, 12, 3)
#define PMCCNTR			REGISTER(3, 9, 13, 0)
#define PMEVCNTR0		REGISTER(3, 14, 8, 0)
#define PMEVTYPER0		REGISTER(3, 14, 12, 0)
#define PMCCFILTR		REGISTER(3, 14, 15, 7)
#define NR_EVENT_REGISTERS	31

#define PMCR_C			BIT(2)		/* resets the cycle counter, and reads as zero */
#define PMCR_LC			BIT(6)		/* always set, which rules out the divider D */
#define PMCR_KEPT		(ARMPMU_PMCR_E | GENMASK(5, 3))		/* with D, X and DP */
#define PMCNTEN_CYCLES		BIT(31)
#define PMCCFILTR_KEPT		GENMASK(31, 26)

static const struct {
	u16 number;
	const char *name;
} unserved[] = {
	{ REGISTER(3, 9, 4, 0), "PMICNTR_EL0" },
	{ REGISTER(3, 9, 6, 0), "PMICFILTR_EL0" },
	{ REGISTER(3, 9, 12, 4), "PMSWINC_EL0" },
	{ REGISTER(3, 9, 12, 5), "PMSELR_EL0" },
	{ REGISTER(3, 9, 12, 6), "PMCEID0_EL0" },
	{ REGISTER(3, 9, 12, 7), "PMCEID1_EL0" },
	{ REGISTER(3, 9, 13, 1), "PMXEVTYPER_EL0" },
	{ REGISTER(3, 9, 13, 2), "PMXEVCNTR_EL0" },
	{ REGISTER(3, 9, 13, 4), "PMZR_EL0" },
	{ REGISTER(3, 9, 14, 0), "PMUSERENR_EL0" },
	{ REGISTER(3, 9, 14, 3), "PMOVSSET_EL0" },
	{ REGISTER(0, 9, 14, 1), "PMINTENSET_EL1" },
	{ REGISTER(0, 9, 14, 2), "PMINTENCLR_EL1" },
	{ REGISTER(0, 9, 14, 6), "PMMIR_EL1" },
};

/* Zero for any other instruction. */
static unsigned int register_of(u32 insn)
{
	return (insn & INSN_MOVE_MASK) == INSN_MOVE ? FIELD_GET(ARMPMU_INSN_REGISTER, insn) : 0;
}

/* As enable_arm_pmu leaves them: running. */
void armpmu_controls_reset(struct armpmu_controls *controls, bool own, bool kernel)
{
	*controls = (struct armpmu_controls) {
		.filter = kernel ? 0 : ARMPMU_TYPE_NO_EL1,
		.pmcr = ARMPMU_PMCR_E,
		.enabled = true,
		.own = own,
	};
}

static bool read_control(const struct armpmu_controls *controls, unsigned int number, u64 *value)
{
	switch (number) {
	case PMCR:
		*value = controls->pmcr | PMCR_LC;
		return true;
	case PMCNTENSET:
	case PMCNTENCLR:
		*value = controls->enabled ? PMCNTEN_CYCLES : 0;
		return true;
	case PMOVSCLR:
		*value = 0;
		return true;
	case PMCCNTR:
		*value = controls->cycles;
		return true;
	case PMCCFILTR:
		*value = controls->filter;
		return true;
	default:
		return false;
	}
}

static void set_cycles(struct armpmu_controls *controls, u64 cycles)
{
	controls->cycles = cycles;
	controls->own = true;
}

static bool write_control(struct armpmu_controls *controls, unsigned int number, u64 value)
{
	switch (number) {
	case PMCR:
		controls->pmcr = value & PMCR_KEPT;
		if (value & PMCR_C)
			set_cycles(controls, 0);
		break;
	case PMCNTENSET:
	case PMCNTENCLR:
		if (value & PMCNTEN_CYCLES)
			controls->enabled = number == PMCNTENSET;
		break;
	case PMOVSCLR:
		break;
	case PMCCNTR:
		set_cycles(controls, value);
		break;
	case PMCCFILTR:
		controls->filter = value & PMCCFILTR_KEPT;
		break;
	default:
		return false;
	}
	/* The CPU's count is others' too, so it cannot stop for this thread. */
	controls->own |= !armpmu_controls_count(controls);
	return true;
}

/* Executes @insn, whose general register is @operand, or returns false and changes nothing. */
bool armpmu_controls_serve(struct armpmu_controls *controls, u32 insn, u64 *operand)
{
	if (insn & ARMPMU_INSN_READS)
		return read_control(controls, register_of(insn), operand);
	return write_control(controls, register_of(insn), *operand);
}

/* Names the register if @insn accesses one of the PMU's that is not served. */
bool armpmu_controls_name(u32 insn, char name[ARMPMU_REGISTER_NAME])
{
	unsigned int i, number = register_of(insn);

	*name = '\0';
	if (number - PMEVCNTR0 < NR_EVENT_REGISTERS)
		snprintf(name, ARMPMU_REGISTER_NAME, "PMEVCNTR%u_EL0", number - PMEVCNTR0);
	if (number - PMEVTYPER0 < NR_EVENT_REGISTERS)
		snprintf(name, ARMPMU_REGISTER_NAME, "PMEVTYPER%u_EL0", number - PMEVTYPER0);
	for (i = 0; i < ARRAY_SIZE(unserved); i++)
		if (number == unserved[i].number)
			strscpy(name, unserved[i].name, ARMPMU_REGISTER_NAME);
	return *name;
}
