// SPDX-License-Identifier: MIT
/* The text of a call that has a path: the way to its verdict, or all of it as a tree. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "report/escape.h"
#include "report/print/output.h"
#include "report/print/table.h"

#define LAST_BRANCHES	6
#define MAX_INDENT	48
#define MAX_RUN_BYTES	(1 << 16)

static const char *gap_text(const struct hop *hop)
{
	if (hop->gap == LBR_GAP_NONE)
		return "more branches than the ring holds, and no function entered";
	if (hop->gap == LBR_GAP_SWITCH)
		return "the thread was off the CPU";
	return hwtell_lbr_gap_text(hop->gap);
}

static void print_chain(FILE *out, const struct event *event)
{
	struct backtrace chain;

	path_chain(event, &chain);
	if (chain.count < 2)
		return;
	fputs("Calls:\n", out);
	table_of_frames(out, event, &chain);
}

/* Up to the verdict, so that no clean-up is among them. */
static void print_last_branches(FILE *out, const struct event *event)
{
	const struct verdict *verdict = &event->verdict;
	const struct hop *hops = event->path.hops;
	size_t end = verdict->finding ? verdict->hops : event->path.nr_hops, first = end;
	struct hwtell_lbr_history last = {};

	if (verdict->not_taken)
		last.branch[last.record.nr++] = (struct perf_branch_entry){
			verdict->address, .type = PERF_BR_COND,
		};
	for (; first && last.record.nr < LAST_BRANCHES && hops[first - 1].type != HOP_GAP; first--)
		last.branch[last.record.nr++] = (struct perf_branch_entry){
			hops[first - 1].from, hops[first - 1].to, .type = hops[first - 1].type,
		};
	if (!end && !last.record.nr)
		return;
	fputs("Branches:\n", out);
	if (first && last.record.nr < LAST_BRANCHES)
		fprintf(out, "  --- gap: %s\n", gap_text(&hops[first - 1]));
	table_of_branches(out, event, &last.record, true);
}

static void indent(FILE *out, unsigned int depth)
{
	for (unsigned int spaces = 2 * MIN(depth, MAX_INDENT); spaces; spaces--)
		putc_unlocked(' ', out);
}

static void put_place(FILE *out, const struct place *place)
{
	fputs_unlocked(place->name, out);
	if (place->line) {
		putc_unlocked(' ', out);
		fputs_unlocked(place->line, out);
	}
}

static const char *mark_of(const struct event *event)
{
	return event->verdict.finding == FOUND_TEST ? "  <== decided" : "  <== traced to here";
}

/* The instructions from @at up to and with the one at @last. @marked: the verdict is among them. */
static void print_run(FILE *out, const struct event *event, uint64_t at, const struct hop *last,
		      bool marked)
{
	char text[INSN_TEXT_SIZE];

	while (last->from - at < MAX_RUN_BYTES) {
		const struct code_block *block = path_code(&event->path, at);
		size_t into = at % CODE_BLOCK_SIZE;
		size_t size = block ? insn_format(block->bytes + into, sizeof(block->bytes) - into, at,
						  text) : 0;

		if (!size)
			return;
		indent(out, last->depth + 2);
		fprintf(out, "%s: %s%s\n", event_place(event, at)->name, text,
			marked && at == event->verdict.address ? mark_of(event) : "");
		at += size;
	}
}

static void print_hop(FILE *out, const struct event *event, const struct hop *hop, size_t repeats)
{
	const struct place *to = event_place(event, hop->to);

	indent(out, hop->depth);
	if (hop->type == HOP_GAP) {
		fprintf(out, "--- gap: %s; on at %s", gap_text(hop), to->name);
		return;
	}
	if (hop->flags & HOP_ENTERS) {
		fputs_unlocked(to->symbol ?: to->name, out);
		fputs_unlocked(hop->type == PERF_BR_CALL || hop->type == PERF_BR_IND_CALL ?
			       "() called at " : "() jumped to at ", out);
		put_place(out, event_place(event, hop->from));
		return;
	}
	fputs_unlocked(branch_name(&(struct perf_branch_entry){ .type = hop->type }), out);
	putc_unlocked(' ', out);
	put_place(out, event_place(event, hop->from));
	fputs_unlocked(" -> ", out);
	put_place(out, to);
	if (repeats > 1)
		fprintf(out, " (%zu times)", repeats);
}

static bool is_repeat(const struct hop *a, const struct hop *b)
{
	return a->from == b->from && a->to == b->to && a->depth == b->depth && a->type != HOP_GAP;
}

static void print_tree(FILE *out, const struct event *event, bool with_insns)
{
	const struct verdict *verdict = &event->verdict;
	const struct hop *hops = event->path.hops;
	/* The hop that is the verdict, or before which it comes. */
	bool on_hop = verdict->hops && hops[verdict->hops - 1].from == verdict->address &&
		      !verdict->not_taken;
	size_t marked = verdict->finding ? verdict->hops - on_hop : SIZE_MAX;
	uint64_t at = event->path.start;

	fputs("Path:\n", out);
	for (size_t i = 0; i < event->path.nr_hops; i++) {
		size_t first = i;

		if (with_insns)
			print_run(out, event, at, &hops[i], i == marked);
		if (i == marked && !on_hop && !with_insns) {
			indent(out, verdict->depth);
			put_place(out, event_place(event, verdict->address));
			fprintf(out, "%s%s\n", verdict->not_taken ? " not taken" : "", mark_of(event));
		}
		while (!with_insns && i + 1 < event->path.nr_hops && i != marked && i + 1 != marked &&
		       is_repeat(&hops[i], &hops[i + 1]))
			i++;
		print_hop(out, event, &hops[i], i - first + 1);
		fputs_unlocked(i == marked && on_hop && !with_insns ? mark_of(event) : "", out);
		putc_unlocked('\n', out);
		at = hops[i].to;
	}
}

void print_path(const struct output *output, const struct event *event)
{
	if (output->detail == DETAIL_BRIEF) {
		print_chain(output->stream, event);
		print_last_branches(output->stream, event);
	} else {
		print_tree(output->stream, event, output->detail == DETAIL_INSNS);
	}
}
