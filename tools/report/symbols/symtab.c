// SPDX-License-Identifier: MIT
/* Symbols sorted by address. libdw scans a whole table for each address, and a report has dozens. */
#include <stdlib.h>
#include <string.h>

#include "report/escape.h"
#include "report/symbols/symtab.h"
#include "report/util.h"

#define RADIX_BITS	12
#define RADIX		(1U << RADIX_BITS)

void symtab_add(struct symtab *table, struct symbol symbol)
{
	table->symbols = array_grow(table->symbols, table->count, sizeof(symbol));
	table->symbols[table->count++] = symbol;
}

/* Among aliases the plainest comes last, where symtab_find() lands: "free", not "__libc_free". */
static int compare_aliases(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return b->rank - a->rank ?: (int)(strspn(b->name, "_") - strspn(a->name, "_")) ?:
	       (int)(strlen(b->name) - strlen(a->name)) ?: strcmp(b->name, a->name);
}

/* One pass of a radix sort. With qsort(), half the time of a large program's report went here. */
static void sort_by_digit(struct symtab *table, int shift)
{
	struct symbol *sorted = must(reallocarray(NULL, table->count, sizeof(*sorted)));
	size_t next[RADIX + 1] = {};

	for (size_t i = 0; i < table->count; i++)
		next[(table->symbols[i].start >> shift) % RADIX + 1]++;
	for (size_t digit = 1; digit < RADIX; digit++)
		next[digit] += next[digit - 1];
	for (size_t i = 0; i < table->count; i++)
		sorted[next[(table->symbols[i].start >> shift) % RADIX]++] = table->symbols[i];
	free(table->symbols);
	table->symbols = sorted;
}

void symtab_sort(struct symtab *table)
{
	uint64_t differing = 0;

	for (size_t i = 1; i < table->count; i++)
		differing |= table->symbols[i].start ^ table->symbols[0].start;
	for (int shift = 0; differing; shift += RADIX_BITS, differing >>= RADIX_BITS)
		if (differing % RADIX)
			sort_by_digit(table, shift);
	for (size_t first = 0, end; first < table->count; first = end) {
		struct symbol *symbols = table->symbols;

		for (end = first + 1; end < table->count && symbols[end].start == symbols[first].start;)
			end++;
		if (end - first > 1)
			qsort(&symbols[first], end - first, sizeof(*symbols), compare_aliases);
	}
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
