/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The receiving half of a numbered path: puts packets back in order, and says what it has.
 *
 *        floor    next               top
 *   -------|-------|.x.xx..xxx.xxxx.xx|------>  number      x: early, and kept
 *
 * There is no handshake. Each packet says what its sender still repeats, so the two
 * halves find each other again after a reload, a reboot or a forged packet.
 */
#ifndef RXE_ECN_ORDER_H
#define RXE_ECN_ORDER_H

#include <linux/xarray.h>

#define ECN_SPAN		8192U	/* numbers, from the oldest that has not arrived */
#define ECN_REPORT_WORDS	4

struct ecn_report {
	u32 next, top, latest, attempt, delay;
	u32 have[ECN_REPORT_WORDS];
};

struct ecn_order {
	struct xarray early;
	u32 next, top, latest, floor;
	u32 waiting;
	u32 have[ECN_SPAN / 32];
};

enum ecn_place { ECN_IN_TURN, ECN_EARLY, ECN_DUPLICATE };

static inline bool ecn_number_before(u32 a, u32 b)
{
	return (s32)(a - b) < 0;
}

/* In this order for each packet; ecn_order_pop() until it gives NULL after the first and last. */
void ecn_order_follow(struct ecn_order *order, u32 number, u32 behind);
enum ecn_place ecn_order_place(struct ecn_order *order, u32 number);
bool ecn_order_keep(struct ecn_order *order, u32 number, void *packet);

void *ecn_order_pop(struct ecn_order *order);
void ecn_order_give_up(struct ecn_order *order);
void ecn_order_report(const struct ecn_order *order, struct ecn_report *report);
bool ecn_report_has(const struct ecn_report *report, u32 number);

#endif
