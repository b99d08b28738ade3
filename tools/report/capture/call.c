// SPDX-License-Identifier: MIT
/* Analyses the return of a kernel call, from its whole path or from the ring alone. */
#include <stdlib.h>
#include <string.h>

#include "report/analysis/flow.h"
#include "report/capture/live.h"
#include "report/escape.h"
#include "report/symbols/kcore.h"

static const char *name_at(uint64_t address)
{
	const struct symbol *symbol = kallsyms_find(address);

	return symbol ? symbol->name : "";
}

/* What follows the prefix of a system call's entry point; NULL for any other function. */
static const char *syscall_name(const char *symbol)
{
	static const char *const prefixes[] = {
		"__x64_sys_", "__ia32_sys_", "__ia32_compat_sys_", "__x64_compat_sys_", "__do_sys_",
	};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (!strncmp(symbol, prefixes[i], strlen(prefixes[i])))
			return symbol + strlen(prefixes[i]);
	return NULL;
}

/* The call's own entry, or @end. */
static struct lbr_step *find_entry(const struct lbr_call *call, struct lbr_step *step,
				   const struct lbr_step *end)
{
	for (; step < end; step++)
		if (step->type == LBR_STEP_ENTRY && (call->function || syscall_name(name_at(step->to))))
			break;
	return step;
}

/* Makes the last step the call's return to @entry->from, and returns how many that leaves. */
static size_t end_at_return(struct lbr_step *entry, size_t count, uint64_t detour)
{
	size_t last_gap = 0;

	for (size_t i = count; --i;) {
		if (entry[i].type == LBR_STEP_BRANCH && entry[i].to == (detour ?: entry->from)) {
			entry[i].to = entry->from;
			return i + 1;
		}
		if (entry[i].type == LBR_STEP_GAP && !last_gap)
			last_gap = i;
	}
	/* The way to the capture has pushed it out. There is room for two more. */
	count = last_gap ?: count;
	if (!last_gap)
		entry[count] = (struct lbr_step){ .type = LBR_STEP_GAP, .gap = LBR_GAP_TRACER };
	entry[count + 1] = (struct lbr_step){ 0, entry->from, LBR_STEP_BRANCH };
	return count + 2;
}

static int by_block(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

static void keep_code(struct path *path, const struct flow *flow)
{
	uint64_t *addresses = NULL;
	size_t count = 0;

	for (size_t i = 0; i < flow->nr_nodes; i++) {
		uint64_t address = flow->nodes[i].insn->address & -(uint64_t)CODE_BLOCK_SIZE;

		if (count && addresses[count - 1] == address)
			continue;
		addresses = array_grow(addresses, count, sizeof(*addresses));
		addresses[count++] = address;
	}
	if (count)
		qsort(addresses, count, sizeof(*addresses), by_block);
	for (size_t i = 0; i < count && path->nr_blocks < MAX_CODE_BLOCKS; i++) {
		const struct code_block *block = kcore_block(addresses[i]);

		if (!block || (i && addresses[i] == addresses[i - 1]))
			continue;
		path->code = array_grow(path->code, path->nr_blocks, sizeof(*block));
		path->code[path->nr_blocks++] = *block;
	}
	free(addresses);
}

/* A record like the ring's: with the path's last branches, and without its steps and strings. */
static struct lbr_record *summary_of(const struct lbr_record *whole, const struct flow *flow)
{
	static const uint32_t kept[] = {
		LBR_SECTION_CALL, LBR_SECTION_REGS, LBR_SECTION_STACK, LBR_SECTION_MAP,
	};
	struct lbr_record *record = must(malloc(whole->size + LBR_MAX_DEPTH * sizeof(struct perf_branch_entry)));
	struct perf_branch_entry *branch = (struct perf_branch_entry *)(record + 1);
	size_t left = flow->nr_hops;
	char *at;

	*record = *whole;
	record->nr = 0;
	for (; left && record->nr < LBR_MAX_DEPTH && flow->hops[left - 1].type != HOP_GAP; left--) {
		const struct hop *hop = &flow->hops[left - 1];

		branch[record->nr++] = (struct perf_branch_entry){ hop->from, hop->to, .type = hop->type };
	}
	record->gap = left ? flow->hops[left - 1].gap : LBR_GAP_START;
	at = (char *)&branch[record->nr];
	for (size_t i = 0; i < ARRAY_SIZE(kept); i++)
		for (const struct lbr_section *section = NULL;
		     (section = hwtell_lbr_section(whole, kept[i], section));)
			at = mempcpy(at, section, section->size);
	record->size = at - (char *)record;
	return record;
}

void call_from_path(struct event *event, const struct lbr_record *record, bool with_code)
{
	const struct lbr_call *call = call_of(record);
	const struct lbr_step *recorded;
	size_t count = hwtell_lbr_path(record, &recorded);
	struct lbr_step *steps = must(calloc(count + 2, sizeof(*steps))), *entry;
	const char *name = "";
	struct flow flow = {};

	memcpy(steps, recorded, count * sizeof(*steps));
	entry = find_entry(call, steps, steps + count);
	count -= entry - steps;
	if (count) {
		name = name_at(entry->to);
		flow_build(&flow, kcore_insn, entry, end_at_return(entry, count, call->detour), 0);
	}
	*event = (struct event){ summary_of(record, &flow), .verdict = decide(&flow, record->value) };
	event->path = (struct path){
		arguments_describe(record, call->flags & LBR_CALL_SYSCALL ? syscall_name(name) : name),
		count ? entry->to : 0, flow.hops, flow.nr_hops,
	};
	if (with_code)
		keep_code(&event->path, &flow);
	flow.hops = NULL;
	flow_free(&flow);
	free(steps);
}

static bool shows_the_way(uint32_t filter)
{
	return filter & PERF_SAMPLE_BRANCH_ANY || (filter & TESTS_AND_RETURNS) == TESTS_AND_RETURNS;
}

void call_from_ring(struct event *event, uint64_t start)
{
	struct perf_branch_entry *history = (struct perf_branch_entry *)history_of(event->record);
	int length = history_length(event->record);
	struct lbr_step steps[LBR_MAX_DEPTH];
	struct flow flow;

	if (!length || !shows_the_way(event->record->filter))
		return;
	for (int age = 0; age < length; age++)
		steps[length - 1 - age] =
			(struct lbr_step){ history[age].from, history[age].to, LBR_STEP_BRANCH };
	flow_build(&flow, kcore_insn, steps, length, start);
	/* A history that another tracer has cut short does not end at the return. */
	if (event->record->gap != LBR_GAP_TRACER || history->type == PERF_BR_RET)
		event->verdict = decide(&flow, event->record->value);
	/* Where the filter hides the jump to a thunk, the code has told whose branch it was. */
	for (size_t i = 0; !(event->record->filter & PERF_SAMPLE_BRANCH_ANY) && i < flow.nr_hops; i++)
		if (flow.steps[i] != NO_STEP && flow.hops[i].type != PERF_BR_IRQ) {
			history[length - 1 - flow.steps[i]].from = flow.hops[i].from;
			history[length - 1 - flow.steps[i]].type = flow.hops[i].type;
		}
	flow_free(&flow);
}
