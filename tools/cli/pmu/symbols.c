// SPDX-License-Identifier: MIT
/* The names of a profile's functions, from their files' symbols or separate debug files. */

#include <elfutils/libdwfl.h>
#include <inttypes.h>
#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

#undef ARRAY_SIZE	/* libiberty's */
#include "cli.h"
#include "report/symbols/symtab.h"
#include "report/util.h"
#include "stacks.h"

/* They last as long as the process. */
struct file {
	struct file *next;
	char *path;
	struct symtab symbols;
};

static void read_symbols(struct file *file)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = dwfl_standard_find_debuginfo };
	Dwfl *dwfl = must(dwfl_begin(&callbacks));
	Dwfl_Module *module = dwfl_report_elf(dwfl, file->path, file->path, -1, 0, true);

	dwfl_report_end(dwfl, NULL, NULL);
	for (int i = 0, count = dwfl_module_getsymtab(module); i < count; i++) {
		GElf_Addr address;
		GElf_Sym symbol;
		const char *name = dwfl_module_getsym_info(module, i, &symbol, &address, NULL, NULL, NULL);

		if (name && GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
			symtab_add(&file->symbols, (struct symbol) {
				.start = address, .size = symbol.st_size, .name = name,
				.rank = GELF_ST_BIND(symbol.st_info) == STB_LOCAL,
			});
	}
	symtab_sort(&file->symbols);
}

static const struct symtab *symbols_of(const char *path)
{
	static struct file *files;
	struct file *file = files;

	while (file && strcmp(file->path, path) != 0)
		file = file->next;
	if (!file) {
		file = must(malloc(sizeof(*file)));
		*file = (struct file) { files, must(strdup(path)) };
		files = file;
		read_symbols(file);
	}
	return &file->symbols;
}

char *symbol_name(const char *path, uint64_t address)
{
	const struct symbol *symbol = symtab_find(symbols_of(path), address);
	char *name, *safe;

	if (symbol && symbol->start == address)
		name = cplus_demangle(symbol->name, DMGL_PARAMS | DMGL_ANSI | DMGL_AUTO) ?:
		       must(strdup(symbol->name));
	else
		name = format_text("%s+%#" PRIx64, basename(path), address);
	safe = text_escape(name);
	free(name);
	return safe;
}
