// SPDX-License-Identifier: MIT
/* Mitigations turn one branch into several, by way of thunks. This makes them one again. */
#include "report/capture/live.h"
#include "report/symbols/kcore.h"

static enum role role_at(uint64_t address)
{
	const struct insn *insn = is_kernel_address(address) ? kcore_insn(address) : NULL;

	return insn && insn_in_thunk(insn) ? insn->role : ROLE_PLAIN;
}

void thunks_fold(struct lbr_record *record)
{
	struct perf_branch_entry *history = (struct perf_branch_entry *)history_of(record);

	for (int age = history_length(record) - 1; age >= 0; age--) {
		struct perf_branch_entry *branch = &history[age];
		enum role thunk = role_at(branch->to);
		int last = age;

		if (!thunk || branch->type == PERF_BR_ERET)
			continue;
		while (last && role_at(history[last].to) && role_at(history[last - 1].from) &&
		       history[last - 1].type != PERF_BR_IRQ)
			last--;
		branch->to = history[last].to;
		/* A call thunk lies just before its function, and runs into it. */
		if (role_at(branch->to) == ROLE_CALL_THUNK)
			branch->to = kallsyms_find(branch->to)->start + kallsyms_find(branch->to)->size;
		if (!role_at(branch->to))
			branch->type = insn_type_by_thunk(branch->type, thunk);
		branch->mispred |= history[last].mispred;
		branch->predicted &= !branch->mispred;
		trim_branches(record, last, age);
		age = last;
	}
}
