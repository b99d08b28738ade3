// SPDX-License-Identifier: MIT
/*
 * A probe is a detour at the function's start, and to catch a return there is another at its end.
 * The module trims the second where the filter shows its first branch. Symbols tell the rest.
 */
#include <string.h>

#include "report/capture/live.h"

#define ENTRY_HOOK_END	9	/* ENDBR and a call */

static bool is_in(const struct event *event, uint64_t address, const char *const *names)
{
	const struct mapping *mapping = event_mapping(event, address);

	for (; mapping && *names; names++)
		if (strstr(mapping->symbol, *names) || !strcmp(mapping->module, *names))
			return true;
	return false;
}

/* At or just after the call that ftrace puts at the start of @function. */
static bool is_entry_hook(const struct event *event, uint64_t address, const char *function)
{
	const struct mapping *mapping = event_mapping(event, address);

	return mapping && address - mapping->start <= ENTRY_HOOK_END &&
	       !strcmp(mapping->symbol, function);
}

/* Without /proc/kcore, the kind of a branch may not be known. */
static bool ends_entry_hook(const struct event *event, const struct perf_branch_entry *branch,
			    const char *function)
{
	return (branch->type == PERF_BR_RET || branch->type == PERF_BR_UNKNOWN) &&
	       is_entry_hook(event, branch->to - CALL_SIZE, function) &&
	       is_entry_hook(event, branch->to, function) &&
	       event_mapping(event, branch->from) != event_mapping(event, branch->to);
}

/* Removes the branches of ages @first to just before @end. */
void trim_branches(struct lbr_record *record, int first, int end)
{
	struct perf_branch_entry *history = (struct perf_branch_entry *)history_of(record);
	char *rest = (char *)&history[end];

	memmove(&history[first], rest, (char *)record + record->size - rest);
	record->nr -= end - first;
	record->size -= (end - first) * sizeof(*history);
}

/* Removes each detour, as a function can be entered more than once within the history. */
static uint64_t trim_by_address(struct event *event, const char *function)
{
	const struct perf_branch_entry *history = history_of(event->record);

	for (int back = 0; back < history_length(event->record);) {
		int length = history_length(event->record), away = back;
		uint64_t resumed = history[back].to;

		if (!ends_entry_hook(event, &history[back], function)) {
			back++;
			continue;
		}
		while (away < length)
			if (is_entry_hook(event, history[away++].from, function))
				break;
		trim_branches(event->record, back, away);
		if (away == length)
			return resumed;
	}
	return 0;
}

/* Keeps what lies between the two detours. */
static void trim_by_name(struct event *event)
{
	static const char *const at_start[] = { "kprobe_ftrace", "pre_handler_kretprobe",
						"rethook_hook", "rethook_try_get", NULL };
	static const char *const at_end[] = { "rethook_trampoline", "rethook_find_ret_addr",
					      "kretprobe_rethook_handler", NULL };
	static const char *const ours[] = { "lbr_mod", NULL };
	const struct perf_branch_entry *history = history_of(event->record);
	int length = history_length(event->record), first = 0, end = 0;

	for (; end < length && !is_in(event, history[end].from, at_start); end++)
		if (is_in(event, history[end].from, at_end))
			first = end + 1;
	if (!first)
		return;
	for (end = first; end < length && !is_in(event, history[end].from, at_start) &&
			  !is_in(event, history[end].from, ours);)
		end++;
	trim_branches(event->record, end, length);
	event->record->skip += first;
	event->record->flags &= ~LBR_RECORD_UNTRIMMED;
}

/* @probed is "function" or "module:function". */
uint64_t trim_own_probe(struct event *event, const char *probed)
{
	const char *colon = strchr(probed, ':');

	if (!(event->record->flags & LBR_RECORD_UNTRIMMED))
		return trim_by_address(event, colon ? colon + 1 : probed);
	if (event->record->type == LBR_RECORD_RETURN)
		trim_by_name(event);
	return 0;
}
