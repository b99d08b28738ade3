// SPDX-License-Identifier: GPL-2.0
/* Puts numbered packets back in order. */
#include "order.h"

static bool has(const struct ecn_order *order, u32 number)
{
	return order->have[number % ECN_SPAN / 32] & BIT(number % 32);
}

static void toggle(struct ecn_order *order, u32 number)
{
	order->have[number % ECN_SPAN / 32] ^= BIT(number % 32);
}

/* Is @number so far from where we are that the sender must have begun anew? */
static bool is_far(const struct ecn_order *order, u32 number)
{
	return number - order->next + 2 * ECN_SPAN > 4 * ECN_SPAN;
}

void ecn_order_follow(struct ecn_order *order, u32 number, u32 behind)
{
	u32 floor = number - min(behind, ECN_SPAN - 1);

	if (is_far(order, floor) || ecn_number_before(order->next, floor))
		order->floor = floor;
}

void ecn_order_give_up(struct ecn_order *order)
{
	order->floor = order->next + ECN_SPAN;
}

/* The next kept packet that waits for nothing, or NULL */
void *ecn_order_pop(struct ecn_order *order)
{
	while (order->waiting && (order->next != order->floor || has(order, order->next))) {
		u32 number = order->next++;

		order->floor += order->floor == number;
		if (has(order, number)) {
			toggle(order, number);
			order->waiting--;
			return xa_erase(&order->early, number % ECN_SPAN);
		}
	}
	order->next = order->floor;
	if (!order->waiting)
		order->top = order->next - 1;
	return NULL;
}

enum ecn_place ecn_order_place(struct ecn_order *order, u32 number)
{
	if (number == order->next) {
		order->latest = number;
		order->floor = ++order->next;
		return ECN_IN_TURN;
	}
	if (number - order->next < ECN_SPAN && !has(order, number))
		return ECN_EARLY;
	order->latest = number;
	return ECN_DUPLICATE;
}

/* A packet that is not kept is not reported either, so it comes again. */
bool ecn_order_keep(struct ecn_order *order, u32 number, void *packet)
{
	if (xa_insert(&order->early, number % ECN_SPAN, packet, GFP_ATOMIC | __GFP_NOWARN))
		return false;
	toggle(order, number);
	order->waiting++;
	order->latest = number;
	if (ecn_number_before(order->top, number))
		order->top = number;
	return true;
}

/* The number of the first bit in a report */
static u32 first_reported(u32 top)
{
	return (top | 31) + 1 - 32 * ECN_REPORT_WORDS;
}

void ecn_order_report(const struct ecn_order *order, struct ecn_report *report)
{
	*report = (struct ecn_report){ order->next, order->top, order->latest };
	for (int i = 0; i < ECN_REPORT_WORDS; i++)
		report->have[i] = order->have[(first_reported(order->top) + 32 * i) % ECN_SPAN / 32];
}

bool ecn_report_has(const struct ecn_report *report, u32 number)
{
	u32 bit = number - first_reported(report->top);

	return ecn_number_before(number, report->next) || number == report->latest ||
	       (bit < 32 * ECN_REPORT_WORDS && report->have[bit / 32] & BIT(bit % 32));
}
