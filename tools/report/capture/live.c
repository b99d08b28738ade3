// SPDX-License-Identifier: MIT
/* Makes an event of a fresh record. */
#include "report/capture/live.h"
#include "report/symbols/kcore.h"

static bool insn_at(const struct event *event, uint64_t address, struct insn *insn)
{
	if (!mapping_is_kernel(event_mapping(event, address)))
		return event_insn(event, address, insn);
	*insn = *kcore_insn(address);
	return insn->size;
}

static bool could_lead_to(const struct insn *insn, uint64_t to)
{
	return insn->type != PERF_BR_UNKNOWN && (!insn->target || insn->target == to);
}

/* Most hardware does not say what kind a branch was. The instruction does. */
static void classify(const struct event *event, struct perf_branch_entry *branch, uint32_t features)
{
	struct insn insn, next;

	if (branch->type != PERF_BR_UNKNOWN || !insn_at(event, branch->from, &insn))
		return;
	if (features & LBR_HAS_FUSED_FROM && insn.type == PERF_BR_UNKNOWN &&
	    insn_at(event, insn.address + insn.size, &next) && next.target == branch->to)
		insn = next;
	/* A static key or call may have been changed a moment ago. */
	if (!could_lead_to(&insn, branch->to) && is_kernel_address(branch->from)) {
		kcore_forget(branch->from);
		insn_at(event, branch->from, &insn);
	}
	if (could_lead_to(&insn, branch->to)) {
		branch->from = insn.address;
		branch->type = insn.type;
	} else if (is_kernel_address(branch->to)) {
		branch->type = PERF_BR_IRQ;
	}
}

static void complete(struct event *event, const struct lbr_record *record, uint32_t features)
{
	/* The event's own copy, so it may be written. */
	struct perf_branch_entry *history = (struct perf_branch_entry *)history_of(record);

	if (record->filter & PERF_SAMPLE_BRANCH_KERNEL)
		kernel_add_mappings(event, record);
	for (int i = 0; i < history_length(record); i++)
		classify(event, &history[i], features);
}

static void finish_trigger(struct recording *recording, struct event *event)
{
	uint64_t start = trim_own_probe(event, recording->probed);

	if (trim_other_tracers(recording, event))
		start = 0;
	if (event->record->type == LBR_RECORD_RETURN)
		call_from_ring(event, start);
	thunks_fold(event->record);
	kernel_add_mappings(event, event->record);
	kernel_add_mapping(event, event->verdict.address);
}

void event_from_machine(struct event *event, const struct lbr_record *record,
			struct recording *recording)
{
	const struct lbr_record *fault;

	if (record->filter & PERF_SAMPLE_BRANCH_KERNEL)
		kernel_refresh();
	if (call_of(record)) {
		call_from_path(event, record, recording->with_code);
		process_add_mappings(recording, event);
		kernel_add_path_mappings(event);
		event_sort_mappings(event);
		if (event->verdict.finding != FOUND_TEST)
			tracers_name_in_path(recording, event);
		return;
	}
	event_init(event, record);
	process_add_mappings(recording, event);
	complete(event, event->record, recording->features);
	fault = hwtell_lbr_fault(event->record);
	if (fault)
		complete(event, fault, recording->features);
	if (record->filter & PERF_SAMPLE_BRANCH_KERNEL &&
	    (record->type == LBR_RECORD_FUNCTION || record->type == LBR_RECORD_RETURN))
		finish_trigger(recording, event);
}
