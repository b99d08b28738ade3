/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the kernel's tracepoints by name: few of them are exported as symbols. */
#ifndef HWTELL_KERNEL_TRACEPOINT_H
#define HWTELL_KERNEL_TRACEPOINT_H

#include <linux/string.h>
#include <linux/tracepoint.h>

struct hwtell_tracepoint_search {
	const char *name;
	struct tracepoint *found;
};

static inline void hwtell_match_tracepoint(struct tracepoint *tp, void *data)
{
	struct hwtell_tracepoint_search *search = data;

	if (!strcmp(tp->name, search->name))
		search->found = tp;
}

/* NULL if this kernel has no such tracepoint. */
static inline struct tracepoint *hwtell_find_tracepoint(const char *name)
{
	struct hwtell_tracepoint_search search = { .name = name };

	for_each_kernel_tracepoint(hwtell_match_tracepoint, &search);
	return search.found;
}

#endif
