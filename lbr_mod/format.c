// SPDX-License-Identifier: GPL-2.0
/* Turns perf's filters into the hardware's, and the hardware's flags into perf's. */
#include <linux/kernel.h>

#include "format.h"

/* The top byte of the register with the flags. */
#define TOP_MISPREDICTED	BIT(7)
#define TOP_IN_TX		BIT(6)
#define TOP_ABORT		BIT(5)
#define TOP_ARCH_TIMED		BIT(4)
#define TOP_ARCH_TYPE		GENMASK(3, 0)

static const u8 arch_types[TOP_ARCH_TYPE + 1] = {
	PERF_BR_COND, PERF_BR_IND, PERF_BR_UNCOND, PERF_BR_IND_CALL, PERF_BR_CALL, PERF_BR_RET,
};

static u32 top_flags(const struct lbr_info *info, u8 top)
{
	u32 flags = 0;

	if (info->features & LBR_HAS_MISPREDICT)
		flags |= top & TOP_MISPREDICTED ? LBR_BRANCH_MISPREDICTED : LBR_BRANCH_PREDICTED;
	if (info->features & LBR_HAS_TSX) {
		flags |= top & TOP_IN_TX ? LBR_BRANCH_IN_TX : 0;
		flags |= top & TOP_ABORT ? LBR_BRANCH_ABORT : 0;
	}
	if (info->features & LBR_HAS_CYCLES &&
	    (info->hardware != LBR_HW_INTEL_ARCH || top & TOP_ARCH_TIMED))
		flags |= LBR_BRANCH_CYCLES;
	if (info->features & LBR_HAS_TYPE)
		flags |= FIELD_PREP(LBR_BRANCH_TYPE, arch_types[top & TOP_ARCH_TYPE]);
	return flags;
}

void lbr_format_init(struct lbr_format *format, const struct lbr_info *info, u32 address_bits)
{
	if (info->hardware == LBR_HW_AMD_V2)
		format->layout = LBR_LAYOUT_AMD;
	else if (info->hardware == LBR_HW_INTEL_ARCH || info->format == 5 || info->format == 7)
		format->layout = LBR_LAYOUT_INFO;
	else
		format->layout = LBR_LAYOUT_PACKED;
	format->sign_bit = address_bits - 1;
	for (unsigned int top = 0; top < ARRAY_SIZE(format->flags); top++)
		format->flags[top] = top_flags(info, top);
}

/* Fills in the defaults and drops what another bit implies, so that filters can be compared. */
u32 lbr_filter_normalize(u32 filter, u32 default_level)
{
	u32 levels = filter & LBR_FILTER_LEVELS ?: default_level;
	u32 kinds = filter & LBR_FILTER_KINDS;

	if (!kinds || kinds & PERF_SAMPLE_BRANCH_ANY)
		kinds = PERF_SAMPLE_BRANCH_ANY;
	if (kinds & PERF_SAMPLE_BRANCH_ANY_CALL)
		kinds &= ~(PERF_SAMPLE_BRANCH_CALL | PERF_SAMPLE_BRANCH_IND_CALL);
	return levels | kinds;
}

static const struct {
	u32 filter;
	u32 select;
} filter_bits[] = {
	{ PERF_SAMPLE_BRANCH_USER, LBR_SELECT_USER },
	{ PERF_SAMPLE_BRANCH_KERNEL, LBR_SELECT_KERNEL },
	{ PERF_SAMPLE_BRANCH_ANY, LBR_SELECT_KINDS },
	{ PERF_SAMPLE_BRANCH_ANY_CALL, LBR_SELECT_CALL | LBR_SELECT_IND_CALL | LBR_SELECT_FAR },
	{ PERF_SAMPLE_BRANCH_ANY_RETURN, LBR_SELECT_RETURN | LBR_SELECT_FAR },
	{ PERF_SAMPLE_BRANCH_IND_CALL, LBR_SELECT_IND_CALL },
	{ PERF_SAMPLE_BRANCH_IND_JUMP, LBR_SELECT_IND_JUMP },
	{ PERF_SAMPLE_BRANCH_COND, LBR_SELECT_COND },
	{ PERF_SAMPLE_BRANCH_CALL, LBR_SELECT_CALL },
};

/* For each bit of LBR_SELECT, the bit of IA32_LBR_CTL that has the same meaning. */
static const u8 arch_bits[] = { 1, 2, 16, 19, 20, 21, 18, 17, 22 };

/* Returns LBR_SELECT, whose bits suppress, or IA32_LBR_CTL, whose bits allow. */
u32 lbr_filter_encode(u32 filter, enum lbr_hardware hardware)
{
	u32 wanted = 0, control = 0;

	for (unsigned int i = 0; i < ARRAY_SIZE(filter_bits); i++)
		if (filter & filter_bits[i].filter)
			wanted |= filter_bits[i].select;
	/* Each return from the kernel would cost an entry, and put a kernel address in it. */
	if (!(wanted & LBR_SELECT_KERNEL))
		wanted &= ~LBR_SELECT_FAR;
	if (hardware != LBR_HW_INTEL_ARCH)
		return wanted ^ LBR_SELECT_ALL;

	for (unsigned int i = 0; i < ARRAY_SIZE(arch_bits); i++)
		if (wanted & BIT(i))
			control |= BIT(arch_bits[i]);
	return control;
}
