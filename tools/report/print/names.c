// SPDX-License-Identifier: MIT
/* The words that the printers share. */
#include <inttypes.h>
#include <string.h>

#include "report/escape.h"
#include "report/print/output.h"

/* NULL for a record that is no event. */
const char *type_name(const struct lbr_record *record)
{
	static const char *const names[] = {
		[LBR_RECORD_SNAPSHOT] = "snapshot", [LBR_RECORD_CRASH] = "crash",
		[LBR_RECORD_FUNCTION] = "function", [LBR_RECORD_RETURN] = "return",
	};

	return record->type < ARRAY_SIZE(names) ? names[record->type] : NULL;
}

const char *branch_name(const struct perf_branch_entry *branch)
{
	static const char *const names[] = {
		[PERF_BR_COND] = "cond", [PERF_BR_UNCOND] = "jump", [PERF_BR_IND] = "jump*",
		[PERF_BR_CALL] = "call", [PERF_BR_IND_CALL] = "call*", [PERF_BR_RET] = "ret",
		[PERF_BR_SYSCALL] = "syscall", [PERF_BR_SYSRET] = "sysret", [PERF_BR_ERET] = "iret",
		[PERF_BR_IRQ] = "irq",
	};

	return (branch->type < ARRAY_SIZE(names) ? names[branch->type] : NULL) ?: "?";
}

/* Lasts until the next call. */
const char *signal_name(int signal)
{
	static char name[32];

	if (sigabbrev_np(signal))
		snprintf(name, sizeof(name), "SIG%s", sigabbrev_np(signal));
	else
		snprintf(name, sizeof(name), "signal %d", signal);
	return name;
}

/* "EINVAL" for -22; NULL for a value that is no error. */
const char *error_name(int64_t value)
{
	return value < 0 && value >= -MAX_ERRNO ? strerrorname_np((int)-value) : NULL;
}

char *value_text(int64_t value)
{
	if (error_name(value))
		return format_text("-%s", error_name(value));
	return format_text(value == (int32_t)value ? "%" PRId64 : "0x%" PRIx64, value);
}
