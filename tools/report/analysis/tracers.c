// SPDX-License-Identifier: MIT
/*
 * The ring holds whatever ran, other tracers' code too. One hit of a tracer takes more
 * branches than the ring has, so a history ends where one last ran.
 */
#include <err.h>
#include <string.h>
#include <sys/param.h>

#include "report/capture/live.h"
#include "report/escape.h"

#define TRACEFS "/sys/kernel/tracing/"

/* A tracer is known by the functions through which it leaves. The most telling come first. */
static const struct tracer {
	const char *prefixes[8];
	const char *name;	/* NULL where the probe may be our own */
	const char *remedy;
} tracers[] = {
	{ { "klp_ftrace_handler" }, "a live patch",
	  "probe the replacement, in the module that /sys/kernel/livepatch names" },
	{ { "return_to_handler", "ftrace_return_to_handler", "ftrace_graph_func" },
	  "the function_graph tracer, or an fprobe", "see " TRACEFS "current_tracer" },
	{ { "function_trace_call", "function_stack_trace_call", "function_args_trace_call" },
	  "the function tracer", "see " TRACEFS "current_tracer" },
	{ { "kprobe_dispatcher", "kretprobe_dispatcher" }, "another kprobe or kretprobe",
	  "see /sys/kernel/debug/kprobes/list" },
	{ { "bpf_trampoline_", "bpf_trace_run", "__bpf_trace_" }, "a BPF program",
	  "see bpftool link" },
	{ { "trace_event_raw_event_", "trace_event_buffer_commit", "perf_trace_" }, "a trace event",
	  "see " TRACEFS "set_event, and any running perf" },
	{ { "ftrace_ops_list_func", "arch_ftrace_ops_list_func" }, "another user of ftrace",
	  "see " TRACEFS "enabled_functions" },
	{ { "ftrace_trampoline", "ftrace_call", "ftrace_regs_call", "kprobe_ftrace_handler",
	    "kprobe_optinsn_page", "optimized_callback", "arch_rethook_trampoline" } },
};

#define NO_TRACER	ARRAY_SIZE(tracers)

static const char *name_at(uint64_t address)
{
	const struct symbol *symbol = kallsyms_find(address);

	return symbol ? symbol->name : "";
}

static size_t tracer_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(tracers); i++)
		for (const char *const *prefix = tracers[i].prefixes; *prefix; prefix++)
			if (**prefix == *name && !strncmp(name, *prefix, strlen(*prefix)))
				return i;
	return NO_TRACER;
}

/* A long stream passes the same few functions again and again. */
static size_t tracer_in(struct mapping *function)
{
	if (!function)
		return NO_TRACER;
	if (!function->tracer)
		function->tracer = 1 + tracer_named(function->symbol);
	return function->tracer - 1;
}

static size_t tracer_at(const struct event *event, uint64_t address)
{
	return tracer_in((struct mapping *)event_mapping(event, address));
}

/* Once a run. Returns whether it is one that has a name. */
static bool warn_of(struct recording *recording, size_t tracer)
{
	if (tracer == NO_TRACER || !tracers[tracer].name)
		return false;
	if (!(recording->tracers_named & 1U << tracer))
		warnx("%s is in the way, and its branches push out the kernel's own; %s",
		      tracers[tracer].name, tracers[tracer].remedy);
	recording->tracers_named |= 1U << tracer;
	return true;
}

void tracers_name_in_path(struct recording *recording, const struct event *event)
{
	size_t best = NO_TRACER;

	for (size_t i = 0; i < event->count; i++)
		best = MIN(best, tracer_in(event->mappings[i]));
	warn_of(recording, best);
}

/* Looks at the capture's own branches too: a tracer that shares our probe runs among them. */
static bool name_tracer(struct recording *recording, const struct lbr_record *record, int first)
{
	size_t best = NO_TRACER;

	/* Where every return leaves from one thunk, only its target tells whose code it is. */
	for (int i = first; i < record->nr; i++) {
		const struct perf_branch_entry *branch = &hwtell_lbr_branches(record)[i];
		size_t from = tracer_named(name_at(branch->from));
		size_t to = tracer_named(name_at(branch->to));

		best = MIN(best, MIN(from, to));
	}
	return warn_of(recording, best);
}

/* Returns whether it shortened the history. */
bool trim_other_tracers(struct recording *recording, struct event *event)
{
	struct lbr_record *record = event->record;
	const struct perf_branch_entry *history = history_of(record);
	int length = history_length(record), own = 0;

	/* Whoever probes a tracer wants to see it. */
	if (record->type == LBR_RECORD_FUNCTION && tracer_at(event, record->ip) != NO_TRACER)
		return false;
	/* The last return is the function's own, even if a tracer has redirected it. */
	while (own < length && tracer_at(event, history[own].from) == NO_TRACER &&
	       (!own || tracer_at(event, history[own].to) == NO_TRACER))
		own++;
	if (own == length) {
		if (!length && name_tracer(recording, record, 0))
			record->gap = LBR_GAP_TRACER;
		return false;
	}
	while (own && strstr(name_at(history[own - 1].from), "_thunk"))
		own--;
	name_tracer(recording, record, record->skip + own);
	trim_branches(record, own, length);
	record->gap = LBR_GAP_TRACER;
	return true;
}
