/* SPDX-License-Identifier: MIT */
#ifndef LBR_SYMTAB_H
#define LBR_SYMTAB_H

#include <stddef.h>
#include <stdint.h>

/* The strings belong to whoever fills the table. */
struct symbol {
	uint64_t start, size;
	const char *name;
	const char *module;	/* of the kernel, or NULL */
	int rank;		/* the lowest names an address that has several symbols */
};

struct symtab {
	struct symbol *symbols;
	size_t count;
};

void symtab_add(struct symtab *table, struct symbol symbol);
/* Nothing may be added afterwards. */
void symtab_sort(struct symtab *table);
const struct symbol *symtab_find(const struct symtab *table, uint64_t address);
/* NULL unless exactly one address has that name. */
const struct symbol *symtab_find_name(const struct symtab *table, const char *name);
void symtab_free(struct symtab *table);

#endif
