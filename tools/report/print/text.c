// SPDX-License-Identifier: MIT
/* An event for a person to read: what happened, why, and the branches before it, oldest first. */
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "report/escape.h"
#include "report/print/output.h"
#include "report/print/table.h"

/* "in f() at a.c:3, inlined into g() at b.c:7" */
static void print_location(FILE *out, const struct event *event, uint64_t address)
{
	const struct place *place = event_place(event, address);

	for (int i = 0; i < place->source->count; i++) {
		const struct source_frame *frame = &place->source->frames[i];

		fprintf(out, "%s %s() at %s:%d", i ? ", inlined into" : "in", frame->function,
			source_file_name(frame), frame->line);
	}
	if (!place->source->count)
		fprintf(out, "at %s%s%s", place->name, place->line ? " " : "", place->line ?: "");
}

static void print_history(FILE *out, const struct event *event, const struct lbr_record *record)
{
	if (record->gap != LBR_GAP_NONE || !history_length(record))
		fprintf(out, "  --- %s: %s\n",
			history_length(record) ? "nothing earlier" : "no branches",
			record->gap ? hwtell_lbr_gap_text(record->gap) : "the capture used them all");
	table_of_branches(out, event, record, false);
	if (record->flags & LBR_RECORD_UNTRIMMED)
		fprintf(out, "  --- with this filter, the last few may be the capture's own\n");
}

static void print_backtrace(FILE *out, const struct event *event, const struct backtrace *backtrace)
{
	if (backtrace->count < 2)
		return;
	fputs("Stack:\n", out);
	table_of_frames(out, event, backtrace);
}

/* A loop, or the C library's way to abort(), can push out all that the program itself did. */
static bool is_crowded_out(const struct event *event, const struct lbr_record *record)
{
	const struct perf_branch_entry *history = history_of(record);

	if (record->gap != LBR_GAP_NONE || !history_length(record) ||
	    !(record->filter & PERF_SAMPLE_BRANCH_ANY))
		return false;
	for (int i = 0; i < history_length(record); i++)
		if (history[i].type != PERF_BR_COND && history[i].type != PERF_BR_UNCOND &&
		    !place_is_runtime(event_place(event, history[i].from)))
			return false;
	return true;
}

static void print_signal(FILE *out, const struct lbr_record *record)
{
	const struct lbr_signal *signal = signal_of(record);

	fputs(signal_name((int)record->value), out);
	if (signal->code > 0 && signal->code != SI_KERNEL)
		fprintf(out, " at 0x%" PRIx64, (uint64_t)signal->addr);
	fputc('\n', out);
}

static void print_cause(FILE *out, bool bold, const char *label, const struct event *event,
			const struct lbr_record *record)
{
	struct cause cause;

	cause_find(event, record, &cause);
	fprintf(out, "%s%s: %s%s", bold ? "\033[1m" : "", label, cause.text,
		cause.located ? " " : "");
	if (cause.located)
		print_location(out, event, cause.address);
	fprintf(out, "%s\n", bold ? "\033[0m" : "");
	print_history(out, event, record);
	if (is_crowded_out(event, record))
		fprintf(out, "  --- a loop or the C library filled the history; -j any_call,any_ret reaches further back\n");
	print_backtrace(out, event, &cause.backtrace);
}

static void print_crash(FILE *out, bool bold, const struct event *event)
{
	const struct lbr_record *fault = hwtell_lbr_fault(event->record);

	print_signal(out, fault ?: event->record);
	print_cause(out, bold, "Cause", event, fault ?: event->record);
	if (!fault)
		return;
	fprintf(out, "The program handled that signal, and then died of ");
	print_signal(out, event->record);
	print_cause(out, bold, "Then", event, event->record);
}

static void print_snapshot(FILE *out, const struct event *event)
{
	struct backtrace backtrace;

	fputs(event->record->flags & LBR_RECORD_RUNNING ? "running" : "not running", out);
	if (event->record->ip) {
		fputs(", ", out);
		print_location(out, event, event->record->ip);
	}
	fputc('\n', out);
	print_history(out, event, event->record);
	unwind(event, event->record, false, &backtrace);
	print_backtrace(out, event, &backtrace);
}

static void print_arrival(FILE *out, const struct event *event)
{
	fputs("arrived ", out);
	print_location(out, event, event->record->ip);
	fputc('\n', out);
	print_history(out, event, event->record);
}

static void print_verdict(FILE *out, bool bold, const struct event *event)
{
	static const char *const openings[NR_FINDINGS] = {
		[FOUND_TEST] = "Decided: ",
		[FOUND_CONSTANT] = "Traced: no recorded test is known to have chosen it, but the value was set ",
		[FOUND_LOAD] = "Traced: the value was read from memory ",
		[FOUND_COMPUTED] = "Traced: the value was computed ",
		[FOUND_GAP] = "Traced: the value came out of a gap in the recording ",
	};
	const struct verdict *verdict = &event->verdict;
	const struct place *place;

	if (!verdict->finding) {
		if (event->path.call)
			fputs("Traced: nothing shows where the value came from; --path shows what ran\n", out);
		return;
	}
	place = event_place(event, verdict->address);
	fprintf(out, "%s%s", bold ? "\033[1m" : "", openings[verdict->finding]);
	print_location(out, event, verdict->address);
	/* One line can hold several tests. */
	if (place->source->count)
		fprintf(out, " (%s)", place->name);
	fprintf(out, "%s\n", bold ? "\033[0m" : "");
}

static void print_call(FILE *out, const struct event *event)
{
	char *call = text_escape(event->path.call);

	fprintf(out, "Call: %s\nMade: ", call);
	print_location(out, event, path_caller(event));
	fputc('\n', out);
	free(call);
}

static void print_return(const struct output *output, const struct event *event)
{
	char *value = value_text(event->record->value);
	FILE *out = output->stream;

	fprintf(out, "returned %s\n", value);
	free(value);
	if (event->path.call)
		print_call(out, event);
	print_verdict(out, output->colour, event);
	if (event->path.call)
		print_path(output, event);
	else
		print_history(out, event, event->record);
}

static void print_thread(FILE *out, const struct lbr_record *record)
{
	const struct lbr_signal *signal = signal_of(record);
	char *process = text_escape(signal ? signal->process : record->comm);
	char *thread = text_escape(record->comm);

	fprintf(out, "%s[%d]", process, record->pid);
	if (record->tid != record->pid)
		fprintf(out, " thread %d", record->tid);
	if (strcmp(thread, process) != 0)
		fprintf(out, " \"%s\"", thread);
	fputs(": ", out);
	free(thread);
	free(process);
}

/* The mapping's path begins with /lib/modules/RELEASE, and a release tells its distribution. */
static void hint_at_kernel_package(FILE *out, const struct mapping *mapping)
{
	static const struct { const char *pattern, *before, *after; } packages[] = {
		{ "*-amd64", "linux-image-", "-dbg" },
		{ "*.@(fc|el)[0-9]*", "kernel-debuginfo-", "" },
		{ "*-@(generic|lowlatency|aws|azure|gcp|oracle|kvm)", "linux-image-", "-dbgsym" },
	};
	char release[NAME_MAX + 1] = "";

	sscanf(mapping->path, "/lib/modules/%255[-+._~0-9a-zA-Z]", release);
	for (size_t i = 0; i < ARRAY_SIZE(packages); i++)
		if (!fnmatch(packages[i].pattern, release, FNM_EXTMATCH)) {
			fprintf(out, "Hint: for source lines, install %s%s%s.\n", packages[i].before,
				release, packages[i].after);
			return;
		}
	fputs("Hint: for source lines, install the kernel's debug package.\n", out);
}

/* Once a run, and not for the C library, whose lines few people want. */
static void hint_at_debug_info(struct output *output, const struct event *event)
{
	const struct lbr_record *record = hwtell_lbr_fault(event->record) ?: event->record;

	for (int i = 0; i < history_length(record) && !output->hinted; i++) {
		const struct mapping *mapping = event_mapping(event, history_of(record)[i].from);
		Dwarf_Addr bias;

		if (!mapping_is_code(mapping) || mapping->is_runtime || !mapping->object ||
		    (mapping->image && dwfl_module_getdwarf(mapping->image->module, &bias)))
			continue;
		if (mapping_is_kernel(mapping))
			hint_at_kernel_package(output->stream, mapping);
		else if (mapping->image)
			fprintf(output->stream, "Hint: %s has no debug information; build it with -g or install its debug package.\n",
				mapping->object);
		else
			fprintf(output->stream, "Hint: %s is gone, changed or unreadable, so its code has no names.\n",
				mapping->object);
		output->hinted = true;
	}
}

void print_text(struct output *output, const struct event *event)
{
	const struct lbr_record *record = event->record;
	FILE *out = output->stream;

	if (output->events)
		fputc('\n', out);
	if (record->lost)
		fprintf(out, "--- %u records were lost here\n", record->lost);
	print_thread(out, record);
	if (record->type == LBR_RECORD_CRASH)
		print_crash(out, output->colour, event);
	else if (record->type == LBR_RECORD_SNAPSHOT)
		print_snapshot(out, event);
	else if (record->type == LBR_RECORD_RETURN)
		print_return(output, event);
	else
		print_arrival(out, event);
	hint_at_debug_info(output, event);
}
