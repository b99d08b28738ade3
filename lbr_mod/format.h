/* SPDX-License-Identifier: GPL-2.0 */
/* What the bits of the branch registers mean. Pure: nothing here touches hardware. */
#ifndef LBR_FORMAT_H
#define LBR_FORMAT_H

#include <linux/bitfield.h>
#include <linux/bitops.h>
#include <hwtell/lbr_abi.h>

/* struct perf_branch_entry, with its bit fields as one word that is stored at once. */
struct lbr_branch {
	u64 from;
	u64 to;
	u64 flags;
};

static_assert(sizeof(struct lbr_branch) == sizeof(struct perf_branch_entry));

#define LBR_BRANCH_MISPREDICTED	BIT(0)
#define LBR_BRANCH_PREDICTED	BIT(1)
#define LBR_BRANCH_IN_TX	BIT(2)
#define LBR_BRANCH_ABORT	BIT(3)
#define LBR_BRANCH_CYCLES_SHIFT	4
#define LBR_BRANCH_CYCLES	(0xffffU << LBR_BRANCH_CYCLES_SHIFT)
#define LBR_BRANCH_TYPE		GENMASK(23, 20)
#define LBR_BRANCH_SPEC		GENMASK(25, 24)

/*
 * The top of each register; M is mispredicted, X in a transaction, A its abort.
 *
 *			FROM		TO			INFO
 * Intel 3		M address	address
 * Intel 4		M X A address	address
 * Intel 6		M address	cycles:16 address
 * Intel 5		address		address			M X A ... cycles:16
 * Intel 7		address		address			M ... cycles:16
 * Arch LBR		address		address			M X A timed type:4 ... cycles:16
 * AMD			M address	valid spec bad address
 */
enum lbr_layout {
	LBR_LAYOUT_PACKED,	/* Intel 3, 4 and 6 */
	LBR_LAYOUT_INFO,	/* Intel 5 and 7, and Arch LBR */
	LBR_LAYOUT_AMD,
};

#define LBR_PACKED_FROM_SIGN	60
#define LBR_PACKED_TO_SIGN	47
#define LBR_AMD_VALID		BIT_ULL(63)
#define LBR_AMD_SPECULATIVE	BIT_ULL(62)
#define LBR_AMD_ERRONEOUS	BIT_ULL(61)	/* erratum 1452 */

struct lbr_format {
	enum lbr_layout layout;
	u32 sign_bit;		/* of an address on AMD */
	/* For each top byte of the register with the flags; all cycle bits are set if valid. */
	u32 flags[256];
};

/* Kinds of branch, numbered as in the LBR_SELECT of legacy Intel and of AMD. */
#define LBR_SELECT_KERNEL	BIT(0)
#define LBR_SELECT_USER		BIT(1)
#define LBR_SELECT_COND		BIT(2)
#define LBR_SELECT_CALL		BIT(3)
#define LBR_SELECT_IND_CALL	BIT(4)
#define LBR_SELECT_RETURN	BIT(5)
#define LBR_SELECT_IND_JUMP	BIT(6)
#define LBR_SELECT_JUMP		BIT(7)
#define LBR_SELECT_FAR		BIT(8)
#define LBR_SELECT_KINDS	GENMASK(8, 2)
#define LBR_SELECT_ALL		GENMASK(8, 0)

void lbr_format_init(struct lbr_format *format, const struct lbr_info *info, u32 address_bits);
u32 lbr_filter_normalize(u32 filter, u32 default_level);
u32 lbr_filter_encode(u32 filter, enum lbr_hardware hardware);

static __always_inline u32 lbr_decode_flags(const struct lbr_format *format, u32 top, u32 cycles)
{
	return format->flags[top] & (cycles << LBR_BRANCH_CYCLES_SHIFT | ~LBR_BRANCH_CYCLES);
}

/* A register as RDMSR gives it. */
struct lbr_halves {
	u32 low;
	u32 high;
};

/*
 * Decodes, in place, a @branch that holds the FROM and TO registers. False if
 * they hold no branch that was really taken.
 */
static __always_inline bool lbr_decode(const struct lbr_format *format, enum lbr_layout layout,
				       struct lbr_branch *branch, struct lbr_halves info)
{
	u64 from = branch->from, to = branch->to;

	switch (layout) {
	case LBR_LAYOUT_PACKED:
		branch->from = sign_extend64(from, LBR_PACKED_FROM_SIGN);
		branch->to = sign_extend64(to, LBR_PACKED_TO_SIGN);
		branch->flags = lbr_decode_flags(format, from >> 56, to >> (LBR_PACKED_TO_SIGN + 1));
		return true;
	case LBR_LAYOUT_INFO:
		branch->flags = lbr_decode_flags(format, info.high >> 24, info.low);
		return true;
	default:
		branch->from = sign_extend64(from, format->sign_bit);
		branch->to = sign_extend64(to, format->sign_bit);
		branch->flags = format->flags[from >> 56] |
				FIELD_PREP(LBR_BRANCH_SPEC, to & LBR_AMD_SPECULATIVE ?
					   PERF_BR_SPEC_CORRECT_PATH : PERF_BR_NON_SPEC_CORRECT_PATH);
		return (to & (LBR_AMD_VALID | LBR_AMD_ERRONEOUS)) == LBR_AMD_VALID;
	}
}

#endif
