// SPDX-License-Identifier: MIT
/* Symbols sorted by address. libdw scans a whole table for each address, and a report has dozens. */
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "symtab.h"

void *array_grow(void *array, size_t count, size_t element_size)
{
	if (count & (count - 1))
		return array;
	return must(reallocarray(array, count ? 2 * count : 1, element_size));
}

void symtab_add(struct symtab *table, struct symbol symbol)
{
	table->symbols = array_grow(table->symbols, table->count, sizeof(symbol));
	table->symbols[table->count++] = symbol;
}

/* Among aliases the plainest comes last, where symtab_find() lands: "free", not "__libc_free". */
static int compare(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	return b->rank - a->rank ?: (int)(strspn(b->name, "_") - strspn(a->name, "_")) ?:
	       (int)(strlen(b->name) - strlen(a->name)) ?: strcmp(b->name, a->name);
}

void symtab_sort(struct symtab *table)
{
	if (table->count)
		qsort(table->symbols, table->count, sizeof(*table->symbols), compare);
}

const struct symbol *symtab_find(const struct symtab *table, uint64_t address)
{
	size_t low = 0, high = table->count;
	const struct symbol *symbol;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (table->symbols[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return NULL;
	symbol = &table->symbols[low - 1];
	return address - symbol->start < symbol->size ? symbol : NULL;
}

const struct symbol *symtab_find_name(const struct symtab *table, const char *name)
{
	const struct symbol *found = NULL;

	for (size_t i = 0; i < table->count; i++) {
		if (strcmp(table->symbols[i].name, name) != 0)
			continue;
		if (found && found->start != table->symbols[i].start)
			return NULL;
		found = &table->symbols[i];
	}
	return found;
}

void symtab_free(struct symtab *table)
{
	free(table->symbols);
	*table = (struct symtab){};
}
