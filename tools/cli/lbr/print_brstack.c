// SPDX-License-Identifier: MIT
/* An event as "perf script -F ip,brstack" prints a sample. */
#include <inttypes.h>

#include "cli.h"
#include "output.h"

static const char *type_name(unsigned int type)
{
	static const char *const names[] = {
		"-", "COND", "UNCOND", "IND", "CALL", "IND_CALL", "RET", "SYSCALL", "SYSRET",
		"COND_CALL", "COND_RET", "ERET", "IRQ",
	};

	return names[type < ARRAY_SIZE(names) ? type : PERF_BR_UNKNOWN];
}

static char prediction(const struct perf_branch_entry *branch)
{
	if (branch->mispred)
		return 'M';
	return branch->predicted ? 'P' : '-';
}

static void print_sample(FILE *out, const struct lbr_record *record)
{
	static const char *const speculation[] = {
		"-", "SPEC_WRONG_PATH", "NON_SPEC_CORRECT_PATH", "SPEC_CORRECT_PATH",
	};

	fprintf(out, " %16" PRIx64, (uint64_t)record->ip);
	for (int i = 0; i < history_length(record); i++) {
		const struct perf_branch_entry *branch = &history_of(record)[i];

		fprintf(out, " 0x%" PRIx64 "/0x%" PRIx64 "/%c/%c/%c/%u/%s/%s ",
			(uint64_t)branch->from, (uint64_t)branch->to, prediction(branch),
			branch->in_tx ? 'X' : '-', branch->abort ? 'A' : '-',
			(unsigned int)branch->cycles, type_name(branch->type),
			speculation[branch->spec]);
	}
	fputc('\n', out);
}

void print_brstack(struct output *output, const struct event *event)
{
	const struct lbr_record *fault = hwtell_lbr_fault(event->record);

	if (fault)
		print_sample(output->stream, fault);
	print_sample(output->stream, event->record);
}
