// SPDX-License-Identifier: MIT
/* The words that the printers share. */
#include <stdarg.h>
#include <string.h>

#include "cli.h"
#include "output.h"

#define MAX_ERRNO 4095

char *format_text(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	va_end(arguments);
	return must(text);
}

/* NULL if there is none. */
char *place_symbol(struct place place, uint64_t *offset)
{
	if (place.mapping && place.mapping->flags & MAPPING_KERNEL) {
		*offset = place.address - place.mapping->start;
		return text_escape(place.mapping->symbol);
	}
	*offset = place.source->offset;
	return place.source->symbol ? must(strdup(place.source->symbol)) : NULL;
}

/* The file or kernel module; NULL for anonymous or unknown memory. */
char *place_object(struct place place)
{
	const struct mapping *mapping = place.mapping;

	if (mapping && mapping->flags & MAPPING_KERNEL)
		return text_escape(mapping->module);
	return mapping && *mapping->path ? text_escape(mapping->path) : NULL;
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
