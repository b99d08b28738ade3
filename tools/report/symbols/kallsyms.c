// SPDX-License-Identifier: MIT
/* The running kernel's symbols. */
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "report/capture/live.h"

#define PAGE_BYTES 4096

/* Markers such as _stext share an address with a function, and data only ends one. */
enum { RANK_FUNCTION, RANK_MARKER, RANK_DATA };

static struct {
	char *text;		/* of /proc/kallsyms; the symbols' strings are in it */
	struct symtab symtab;
	uint64_t stext;
	char *modules;		/* as they were when @text was read */
	time_t checked;
} kernel;

/* The name and address of each module: what stays the same for as long as it is loaded. */
static char *list_modules(void)
{
	char *text = read_text("/proc/modules"), *rest = text, *end = text, *line;

	while ((line = strsep(&rest, "\n"))) {
		const char *address = strstr(line, " 0x") ?: "";
		size_t name_length = strcspn(line, " "), address_length = strlen(address);

		memmove(end, line, name_length);
		memmove(end + name_length, address, address_length);
		end += name_length + address_length;
	}
	*end = '\0';
	return text;
}

static bool is_marker(const char *name)
{
	return *name == '_' && (!strcmp(name, "_stext") || !strcmp(name, "_text") ||
				strstr(name, "_text_start") || strstr(name, "_text_end") ||
				strstr(name, "_thunk_start") || strstr(name, "_thunk_end"));
}

/* "ffffffff81000000 T name", and for a module "\t[module]". */
static void parse_symbol(char *line)
{
	struct symbol symbol = { .start = strtoull(line, &line, 16) };

	if (!is_kernel_address(symbol.start) || strlen(line) < strlen(" T x"))
		return;
	symbol.rank = strchr("tTwW", line[1]) ? RANK_FUNCTION : RANK_DATA;
	line += strlen(" T ");
	symbol.name = strsep(&line, "\t");
	if (line && *line == '[') {
		line++;
		symbol.module = strsep(&line, "]");
	}
	if (symbol.rank == RANK_FUNCTION && is_marker(symbol.name))
		symbol.rank = RANK_MARKER;
	if (!strcmp(symbol.name, "_stext"))
		kernel.stext = symbol.start;
	symtab_add(&kernel.symtab, symbol);
}

/* A function reaches the next symbol of its module. The last is given the rest of its page. */
static void infer_sizes(void)
{
	const struct symbol *next = NULL;

	for (size_t i = kernel.symtab.count; i--;) {
		struct symbol *symbol = &kernel.symtab.symbols[i];

		symbol->size = next ? next->start - symbol->start : PAGE_BYTES;
		if (!next || strcmp(symbol->module ?: "", next->module ?: "") != 0)
			symbol->size = MIN(symbol->size, PAGE_BYTES - symbol->start % PAGE_BYTES);
		next = symbol;
	}
}

/* Looks at the modules once a second. */
bool kallsyms_update(void)
{
	bool first = !kernel.text;
	char *modules, *rest, *line;

	if (!first && kernel.checked == time(NULL))
		return false;
	kernel.checked = time(NULL);
	modules = list_modules();
	if (!first && !strcmp(modules, kernel.modules)) {
		free(modules);
		return false;
	}
	symtab_free(&kernel.symtab);
	free(kernel.text);
	free(kernel.modules);
	kernel.modules = modules;
	kernel.text = read_text("/proc/kallsyms");
	for (rest = kernel.text; (line = strsep(&rest, "\n"));)
		parse_symbol(line);
	symtab_sort(&kernel.symtab);
	infer_sizes();
	if (first && !kernel.symtab.count)
		warnx("/proc/kallsyms shows no addresses, so kernel code has no names; that needs CAP_SYSLOG and kernel.kptr_restrict below 2");
	return true;
}

const struct symbol *kallsyms_find(uint64_t address)
{
	const struct symbol *symbol = symtab_find(&kernel.symtab, address);

	return symbol && symbol->rank != RANK_DATA ? symbol : NULL;
}

uint64_t kallsyms_stext(void)
{
	return kernel.stext;
}
