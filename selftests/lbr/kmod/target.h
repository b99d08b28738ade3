/* SPDX-License-Identifier: GPL-2.0 */
/* The ioctls of /dev/lbr_target. Those up to TARGET_PANIC take TARGET_HOPS known jumps first. */
#ifndef LBR_TARGET_H
#define LBR_TARGET_H

#define TARGET_PATH	"/dev/lbr_target"
#define TARGET_HOPS	4

enum target_command {
	TARGET_CALL = 0x7400,	/* then calls lbr_target_entry() */
	TARGET_RETURN,		/* in lbr_target_value(), which then returns the argument */
	TARGET_PAGE_FAULT,
	TARGET_GP,
	TARGET_BUG,
	TARGET_PANIC,
	TARGET_WHERE,		/* fills in struct target_places */
	TARGET_CLOBBER,		/* writes 0 to the MSR in the argument */
	TARGET_RECORDING,	/* on how many CPUs the ring is enabled; logs it at a reboot too */
	TARGET_CALLS,		/* calls lbr_target_entry() as often as the argument says */
	TARGET_HOLD_MAPS,	/* holds the mmap lock of that process until a signal comes */
	TARGET_HOLDS_MAPS,	/* whether anyone is doing so */
	TARGET_AS_BTS,		/* calls x86_add_exclusive() or its opposite, at that address */
	TARGET_AS_KVM,		/* lends the ring to a guest with that LBR_SELECT, until the close */
	TARGET_FILTER,		/* reads LBR_SELECT */
	/* Fails after that many calls of lbr_target_value(); if negative, with a sleep and a move each */
	TARGET_WALK,
	TARGET_FAIL,		/* in that one of failing.c's shapes */
};

#define TARGET_SHAPES 9

int lbr_target_fail(unsigned int shape);

struct target_places {
	unsigned long hops_end;		/* of the last command */
	unsigned long value;		/* lbr_target_value() */
	unsigned long entry;		/* lbr_target_entry() */
};

#endif
