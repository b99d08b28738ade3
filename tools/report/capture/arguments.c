// SPDX-License-Identifier: MIT
/* A call with its arguments, in words. tracefs knows the names and types of a system call's. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "report/capture/live.h"
#include "report/escape.h"

#define EVENTS		"/sys/kernel/tracing/events/syscalls"
#define FIELD		"field:"
#define FIRST_ADDRESS	0x10000

static bool is_one_of(const char *name, const char *const *names)
{
	for (; *names; names++)
		if (strstr(name, *names))
			return true;
	return false;
}

/* @type is as C has it, and "" if it is not known. @text is what the argument points to. */
static void print_argument(FILE *out, const char *type, const char *name, uint64_t value,
			   const char *text)
{
	/* Not the data that a program reads and writes. */
	static const char *const texts[] = { "name", "path", "type", "key", "special", "root",
					     "put_old", "desc", "args", NULL };
	static const char *const bits[] = { "flag", "cmd", "prot", "mask", NULL };
	bool is_int = *type && !strchr(type, '*') && !strstr(type, "long") && !strstr(type, "64") &&
		      !strstr(type, "size_t") && !strstr(type, "off_t");

	if (is_int)
		value = (uint64_t)(int32_t)value;
	if (strstr(type, "char *") && is_one_of(name, texts) && *text)
		fprintf(out, "\"%s\"%s", text, strlen(text) == LBR_MAX_STRING - 1 ? "..." : "");
	else if (strchr(type, '*') && !value)
		fputs("NULL", out);
	else if (strstr(name, "dfd") && (int)value == AT_FDCWD)
		fputs("AT_FDCWD", out);
	else if (strstr(type, "umode_t"))
		fprintf(out, "%#o", (uint16_t)value);
	else if (is_one_of(name, bits))
		fprintf(out, "%#" PRIx64, is_int ? (uint32_t)value : value);
	else if (is_int || value + FIRST_ADDRESS < 2UL * FIRST_ADDRESS)
		fprintf(out, "%" PRId64, (int64_t)value);
	else
		fprintf(out, "%#" PRIx64, value);
}

/* Each line of @fields after the call's number is like "\tfield:int dfd;\toffset:16;...". */
static void print_declared(FILE *out, char *fields, const struct lbr_call *call,
			   const struct lbr_strings *strings)
{
	for (int i = 0; i < LBR_MAX_ARGS && (fields = strstr(fields, FIELD)); i++) {
		char *type = strsep(&fields, ";") + strlen(FIELD), *name = strrchr(type, ' ');

		/* Newer kernels go on with fields of their own. */
		if (!fields || !name || strstr(type, "__data_loc"))
			break;
		*name++ = '\0';
		fprintf(out, "%s%s=", i ? ", " : "", name);
		print_argument(out, type, name, call->args[i], strings ? strings->text[i] : "");
	}
}

static void print_registers(FILE *out, const struct lbr_call *call)
{
	static const char *const of_function[] = { "rdi", "rsi", "rdx", "rcx", "r8", "r9" };

	for (int i = 0; i < LBR_MAX_ARGS; i++) {
		fputs(i ? ", " : "", out);
		if (!(call->flags & LBR_CALL_SYSCALL))
			fprintf(out, "%s=", of_function[i]);
		print_argument(out, "", "", call->args[i], "");
	}
}

char *arguments_describe(const struct lbr_record *record, const char *name)
{
	const struct lbr_call *call = call_of(record);
	bool declared = name && call->flags == LBR_CALL_SYSCALL;
	char *path = format_text(EVENTS "/sys_enter_%s/format", declared ? name : "");
	char *format = read_text(path), *fields = strstr(format, "__syscall_nr;"), *text = NULL;
	size_t size;
	FILE *out = must(open_memstream(&text, &size));

	if (name && *name)
		fprintf(out, "%s(", name);
	else if (call->flags & LBR_CALL_SYSCALL)
		fprintf(out, "syscall_%d(", call->number);
	else
		fprintf(out, "%#llx(", call->function);
	if (fields)
		print_declared(out, fields, call, hwtell_lbr_section(record, LBR_SECTION_STRINGS, NULL));
	else
		print_registers(out, call);
	fputc(')', out);
	fclose(out);
	free(format);
	free(path);
	return must(text);
}
