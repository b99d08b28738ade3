// SPDX-License-Identifier: MIT
/* From an address in an ELF file to its symbol, source line and inlined functions. */
#include <dwarf.h>
#include <libiberty/demangle.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#undef ARRAY_SIZE	/* libiberty's */
#include "report/escape.h"
#include "report/symbols/image.h"
#include "report/util.h"

#define MAX_NESTING	64
#define MAX_INLINED	16

enum { RANK_SIZED, RANK_UNSIZED, RANK_PLT };

/* A function in assembly may state no size. It then reaches the next one, or its section's end. */
static uint64_t size_of(const GElf_Sym *symbol, Elf *elf, GElf_Word section)
{
	GElf_Shdr header;

	if (symbol->st_size || !gelf_getshdr(elf_getscn(elf, section), &header) ||
	    symbol->st_value - header.sh_addr >= header.sh_size)
		return symbol->st_size;
	return header.sh_addr + header.sh_size - symbol->st_value;
}

const struct symtab *source_symbols(struct image *image)
{
	int count;

	if (image->symtab_loaded)
		return &image->symtab;
	count = dwfl_module_getsymtab(image->module);
	for (int i = 1; i < count; i++) {
		struct symbol entry = {};
		GElf_Word section;
		GElf_Sym symbol;
		Elf *elf;

		entry.name = dwfl_module_getsym_info(image->module, i, &symbol, &entry.start,
						     &section, &elf, NULL);
		if (!entry.name || section == SHN_UNDEF)
			continue;
		if (!strcmp(entry.name, "_stext"))
			image->stext = entry.start;
		if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC &&
		    GELF_ST_TYPE(symbol.st_info) != STT_GNU_IFUNC)
			continue;
		entry.size = size_of(&symbol, elf, section);
		entry.rank = symbol.st_size ? RANK_SIZED : RANK_UNSIZED;
		symtab_add(&image->symtab, entry);
	}
	plt_add_symbols(image, RANK_PLT);
	symtab_sort(&image->symtab);
	image->symtab_loaded = true;
	return &image->symtab;
}

/* Without the symbol's version, and without parameter types, which would not fit a line. */
static char *readable(const char *name, const char *suffix)
{
	char *bare = must(strndup(name, strcspn(name, "@")));
	char *demangled = cplus_demangle(bare, DMGL_AUTO);
	char *joined = format_text("%s%s", demangled ?: bare, suffix), *safe = text_escape(joined);

	free(joined);
	free(demangled);
	free(bare);
	return safe;
}

/* clang writes no .debug_aranges, without which older libdw finds no unit. */
static bool find_unit(Dwarf *dwarf, Dwarf_Addr pc, Dwarf_Die *unit)
{
	Dwarf_CU *cu = NULL;

	if (dwarf_addrdie(dwarf, pc, unit))
		return true;
	while (!dwarf_get_units(dwarf, cu, &cu, NULL, NULL, unit, NULL))
		if (dwarf_haspc(unit, pc) > 0)
			return true;
	return false;
}

static bool is_function(Dwarf_Die *die)
{
	return dwarf_tag(die) == DW_TAG_subprogram || dwarf_tag(die) == DW_TAG_inlined_subroutine;
}

/* Code can be declared inside these, though they have no addresses of their own. */
static bool may_hide_code(Dwarf_Die *die)
{
	switch (dwarf_tag(die)) {
	case DW_TAG_namespace:
	case DW_TAG_module:
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_lexical_block:
	case DW_TAG_subprogram:
		return true;
	default:
		return false;
	}
}

/* The child of @parent that holds @pc. Those declared deeper down are sought second. */
static bool find_scope(Dwarf_Die *parent, Dwarf_Addr pc, int levels, Dwarf_Die *scope)
{
	Dwarf_Die child;

	for (int more = dwarf_child(parent, &child); !more; more = dwarf_siblingof(&child, &child)) {
		if (dwarf_haspc(&child, pc) > 0) {
			*scope = child;
			return true;
		}
	}
	if (!levels)
		return false;
	for (int more = dwarf_child(parent, &child); !more; more = dwarf_siblingof(&child, &child))
		if (may_hide_code(&child) && find_scope(&child, pc, levels - 1, scope))
			return true;
	return false;
}

/* The functions that hold @pc, outermost first. */
static int find_functions(Dwarf_Die *unit, Dwarf_Addr pc, Dwarf_Die functions[MAX_NESTING])
{
	Dwarf_Die scope = *unit;
	int count = 0;

	for (int depth = 0; depth < MAX_NESTING; depth++) {
		Dwarf_Die parent = scope;

		if (!find_scope(&parent, pc, depth ? 0 : MAX_NESTING, &scope))
			break;
		if (is_function(&scope))
			functions[count++] = scope;
	}
	return count;
}

static char *function_name(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	const char *name = dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name,
								 &attribute));

	/* Only a mangled linkage name says more than the plain one. */
	if (!name || (strncmp(name, "_Z", 2) != 0 && strncmp(name, "_R", 2) != 0))
		name = dwarf_diename(function);
	return name ? readable(name, "") : NULL;
}

static void find_call_site(Dwarf_Die *unit, Dwarf_Die *inlined, const char **file, int *line)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word value;

	*file = NULL;
	*line = 0;
	if (!dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &attribute), &value) &&
	    !dwarf_getsrcfiles(unit, &files, NULL))
		*file = dwarf_filesrc(files, value, NULL, NULL);
	if (!dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &attribute), &value))
		*line = (int)value;
}

static void add_frame(struct source *source, char *function, const char *file, int line)
{
	if (!function)
		function = must(strdup(source->symbol ?: "?"));
	source->frames[source->count++] =
		(struct source_frame){ function, file ? text_escape(file) : NULL, line };
}

static void find_frames(struct image *image, struct source *source)
{
	Dwarf_Die unit, split, functions[MAX_NESTING];
	Dwarf_Addr bias = 0, pc;
	Dwarf *dwarf = dwfl_module_getdwarf(image->module, &bias);
	Dwarf_Line *row;
	const char *file;
	int line, count;
	uint8_t type;

	pc = source->address - bias;
	if (!dwarf || !find_unit(dwarf, pc, &unit))
		return;
	row = dwarf_getsrc_die(&unit, pc);
	if (!row || dwarf_lineno(row, &line))
		return;
	file = dwarf_linesrc(row, NULL, NULL);
	/* With -gsplit-dwarf the functions are described in another file. */
	if (!dwarf_cu_info(unit.cu, NULL, &type, NULL, &split, NULL, NULL, NULL) &&
	    type == DW_UT_skeleton && split.addr)
		unit = split;

	count = find_functions(&unit, pc, functions);
	if (!count)
		add_frame(source, NULL, file, line);
	while (count--) {
		/* Too deep a chain loses its middle: the outermost function matters more. */
		if (source->count < MAX_INLINED - 1 || !count)
			add_frame(source, function_name(&functions[count]), file, line);
		find_call_site(&unit, &functions[count], &file, &line);
	}
}

static int by_address(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

static size_t source_size(int frames)
{
	return sizeof(struct source) + frames * sizeof(struct source_frame);
}

const struct source *source_find(struct image *image, uint64_t address)
{
	struct source **known = tfind(&address, &image->sources, by_address), *source;
	const struct symbol *symbol;

	if (known)
		return *known;
	source = must(calloc(1, source_size(MAX_INLINED)));
	source->address = address;
	symbol = symtab_find(source_symbols(image), address);
	if (symbol) {
		source->symbol = readable(symbol->name, symbol->rank == RANK_PLT ? "@plt" : "");
		source->offset = address - symbol->start;
	}
	find_frames(image, source);
	source = must(realloc(source, source_size(source->count)));
	must(tsearch(source, &image->sources, by_address));
	return source;
}

static void free_source(void *node)
{
	struct source *source = node;

	for (int i = 0; i < source->count; i++) {
		free(source->frames[i].function);
		free(source->frames[i].file);
	}
	free(source->symbol);
	free(source);
}

void source_forget(struct image *image)
{
	tdestroy(image->sources, free_source);
	image->sources = NULL;
}
