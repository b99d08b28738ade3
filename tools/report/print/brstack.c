// SPDX-License-Identifier: MIT
/* An event as "perf script -F ip,brstack" prints a sample. */
#include <inttypes.h>
#include <string.h>

#include "report/escape.h"
#include "report/print/output.h"

static const char *kind_name(unsigned int type)
{
	static const char *const names[] = {
		"", "COND", "UNCOND", "IND", "CALL", "IND_CALL", "RET", "SYSCALL", "SYSRET",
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

/* printf() would take most of the time of a long stream. */
static inline char *put_number(char *at, uint64_t number, unsigned int base)
{
	char digits[20], *end = digits + sizeof(digits), *first = end;

	do
		*--first = "0123456789abcdef"[number % base];
	while (number /= base);
	return mempcpy(at, first, end - first);
}

static void print_branch(FILE *out, const struct perf_branch_entry *branch)
{
	static const char *const speculation[] = {
		"/- ", "/SPEC_WRONG_PATH ", "/NON_SPEC_CORRECT_PATH ", "/SPEC_CORRECT_PATH ",
	};
	const char flags[] = { '/', prediction(branch), '/', branch->in_tx ? 'X' : '-',
			       '/', branch->abort ? 'A' : '-', '/' };
	char text[128], *at = text;

	at = put_number(stpcpy(at, " 0x"), branch->from, 16);
	at = put_number(stpcpy(at, "/0x"), branch->to, 16);
	at = put_number(mempcpy(at, flags, sizeof(flags)), branch->cycles, 10);
	at = stpcpy(stpcpy(at, "/"), kind_name(branch->type));
	at = stpcpy(at, speculation[branch->spec]);
	fwrite_unlocked(text, 1, at - text, out);
}

static void print_sample(FILE *out, const struct lbr_record *record)
{
	fprintf(out, " %16" PRIx64, (uint64_t)record->ip);
	for (int i = 0; i < history_length(record); i++)
		print_branch(out, &history_of(record)[i]);
	fputc('\n', out);
}

void print_brstack(struct output *output, const struct event *event)
{
	const struct lbr_record *fault = hwtell_lbr_fault(event->record);

	if (fault)
		print_sample(output->stream, fault);
	print_sample(output->stream, event->record);
}
