// SPDX-License-Identifier: MIT
/*
 * Branches and stacks in aligned columns. There may be a million of these tables in a run, so
 * the cells are the places' own strings, and nothing is allocated or formatted.
 */
#include <string.h>
#include <sys/param.h>

#include "report/print/output.h"
#include "report/print/table.h"

/* One long name must not push every row off the screen. */
#define MAX_COLUMN_WIDTH	48
#define GUTTER			2

enum column { KIND, FROM, FROM_LINE, ARROW, TO, TO_LINE, NOTE, COLUMNS };

struct row {
	int number;		/* of at most two digits */
	const char *cells[COLUMNS];
	char repeats[sizeof("(-2147483648 times)")];
};

static void print_number(FILE *out, int number)
{
	char text[] = "     ", *at = text + strlen(text);
	int rest = number < 0 ? -number : number;

	do
		*--at = (char)('0' + rest % 10);
	while (rest /= 10);
	if (number < 0)
		*--at = '-';
	fputs_unlocked(text, out);
}

/* Columns that are empty throughout take no room. */
static void print_rows(FILE *out, const struct row *rows, int count)
{
	int widths[COLUMNS] = {};

	for (const struct row *row = rows; row < rows + count; row++)
		for (int i = 0; i < COLUMNS; i++)
			if (row->cells[i])
				widths[i] = MAX(widths[i], (int)strnlen(row->cells[i], MAX_COLUMN_WIDTH));
	for (const struct row *row = rows; row < rows + count; row++) {
		int owed = 0;

		print_number(out, row->number);
		for (int i = 0; i < COLUMNS; i++) {
			owed += widths[i] ? GUTTER : 0;
			if (row->cells[i]) {
				for (int spaces = MAX(owed, GUTTER); spaces; spaces--, owed--)
					putc_unlocked(' ', out);
				owed -= (int)fwrite_unlocked(row->cells[i], 1, strlen(row->cells[i]), out);
			}
			owed += widths[i];
		}
		putc_unlocked('\n', out);
	}
}

static void put_place(struct row *row, enum column column, const struct place *place)
{
	row->cells[column] = place->name;
	row->cells[column + 1] = place->line;
}

static void note_repeats(struct row *row, int repeats)
{
	if (repeats < 2)
		return;
	snprintf(row->repeats, sizeof(row->repeats), "(%d times)", repeats);
	row->cells[NOTE] = row->repeats;
}

/* Captures of version 1 still have the jumps to a mitigation's shared return. */
static bool jumps_to_return(const struct event *event, const struct perf_branch_entry *jump,
			    const struct perf_branch_entry *next)
{
	const struct mapping *thunk;

	if (jump->type != PERF_BR_UNCOND || next->type != PERF_BR_RET)
		return false;
	thunk = event_mapping(event, jump->to);
	return thunk && strstr(thunk->symbol, "_return_thunk") &&
	       event_mapping(event, next->from) == thunk;
}

void table_of_branches(FILE *out, const struct event *event, const struct lbr_record *record,
		       bool narrow)
{
	const struct perf_branch_entry *history = history_of(record);
	struct row rows[LBR_MAX_DEPTH], *row = rows;

	for (int age = history_length(record) - 1; age >= 0; age--, row++) {
		uint64_t from = history[age].from;
		int repeats = 1;

		if (age && jumps_to_return(event, &history[age], &history[age - 1]))
			age--;
		for (; age && history[age - 1].from == history[age].from &&
		       history[age - 1].to == history[age].to; age--)
			repeats++;
		*row = (struct row){ -age, {
			[KIND] = branch_name(&history[age]),
			[ARROW] = "->",
			[NOTE] = history[age].abort ? "(transaction aborted)" : NULL,
		} };
		put_place(row, FROM, event_place(event, from));
		if (history[age].type == PERF_BR_COND && !history[age].to)
			row->cells[TO] = "(not taken)";
		else if (narrow)
			row->cells[TO] = event_place(event, history[age].to)->name;
		else
			put_place(row, TO, event_place(event, history[age].to));
		note_repeats(row, repeats);
	}
	print_rows(out, rows, (int)(row - rows));
}

void table_of_frames(FILE *out, const struct event *event, const struct backtrace *backtrace)
{
	struct row rows[MAX_FRAMES], *row = rows;

	for (int i = 0; i < backtrace->count; i++, row++) {
		int repeats = 1;

		*row = (struct row){ i };
		put_place(row, FROM, event_place(event, backtrace->frames[i]));
		for (; i + 1 < backtrace->count && backtrace->frames[i + 1] == backtrace->frames[i]; i++)
			repeats++;
		note_repeats(row, repeats);
	}
	print_rows(out, rows, (int)(row - rows));
}
