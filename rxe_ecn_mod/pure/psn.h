/* SPDX-License-Identifier: GPL-2.0 */
/* Packet sequence numbers, which wrap at 24 bits. */
#ifndef RXE_ECN_PSN_H
#define RXE_ECN_PSN_H

#include <linux/bitops.h>

#define ECN_PSN_MASK	0xffffffU

static inline u32 ecn_psn_add(u32 psn, u32 n)
{
	return (psn + n) & ECN_PSN_MASK;
}

static inline s32 ecn_psn_diff(u32 a, u32 b)
{
	return sign_extend32(a - b, 23);
}

static inline bool ecn_psn_after(u32 a, u32 b)
{
	return ecn_psn_diff(a, b) > 0;
}

#endif
