// SPDX-License-Identifier: MIT
/* An event for a person to read: what happened, why, and the branches before it, oldest first. */
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "cli.h"
#include "output.h"

/* One long name must not push every row off the screen. */
#define MAX_COLUMN_WIDTH 48

enum column { AGE, KIND, FROM, FROM_LINE, ARROW, TO, TO_LINE, NOTE, COLUMNS };

struct table {
	int rows;
	char *cells[MAX(UINT8_MAX, MAX_FRAMES)][COLUMNS];
};

/* Prints and frees the cells. Columns that are empty throughout take no room. */
static void print_table(FILE *out, struct table *table)
{
	int widths[COLUMNS] = {};

	for (int row = 0; row < table->rows; row++)
		for (int i = 0; i < COLUMNS; i++)
			widths[i] = MAX(widths[i], (int)strnlen(table->cells[row][i] ?: "",
								MAX_COLUMN_WIDTH));
	for (int row = 0; row < table->rows; row++) {
		int owed = 0;

		for (int i = 0; i < COLUMNS; i++) {
			char *cell = table->cells[row][i];

			owed += widths[i] ? 2 : 0;
			if (cell) {
				fprintf(out, "%*s%s", MAX(owed, 2), "", cell);
				owed -= MAX(owed, 2) + (int)strlen(cell);
			}
			owed += widths[i];
			free(cell);
		}
		fputc('\n', out);
	}
}

static char *describe_unnamed(const struct event *event, struct place place)
{
	const struct mapping *mapping = place.mapping;
	char *object = place_object(place), *text;

	if (place_is_code(place) && object)
		text = format_text("%s+0x%" PRIx64, basename(object),
				   place.address - mapping->start + mapping->offset);
	else if (mapping)
		text = format_text("0x%" PRIx64 " (%s)", place.address,
				   place_is_code(place) ? "anonymous code" : "not code");
	else if (place.address == UINT64_MAX)
		text = format_text("(filtered out)");
	else
		text = format_text("0x%" PRIx64 "%s", place.address,
				   event->record->type == LBR_RECORD_CRASH ? " (unmapped)" : "");
	free(object);
	return text;
}

/* symbol+offset or, failing that, the file and the offset in it. */
static char *describe_address(const struct event *event, struct place place)
{
	uint64_t offset;
	char *symbol = place_symbol(place, &offset), *text;

	if (!symbol)
		return describe_unnamed(event, place);
	if (!offset)
		return symbol;
	text = format_text("%s+0x%" PRIx64, symbol, offset);
	free(symbol);
	return text;
}

static const char *file_name(const struct source_frame *frame)
{
	return frame->file ? basename(frame->file) : "?";
}

/* The source line or, failing that, the library or module. NULL if there is nothing to add. */
static char *describe_line(struct place place)
{
	const struct source *source = place.source;
	const struct source_frame *inner = source->frames, *outer;
	char *object, *text = NULL;

	if (source->count == 1)
		return format_text("%s:%d", file_name(inner), inner->line);
	if (source->count) {
		outer = &source->frames[source->count - 1];
		return format_text("%s:%d > %s %s:%d", file_name(outer), outer->line,
				   inner->function, file_name(inner), inner->line);
	}
	object = place_object(place);
	if (object && (source->symbol || *place.mapping->symbol) && strcmp(object, KERNEL_NAME) != 0)
		text = format_text("[%s]", basename(object));
	free(object);
	return text;
}

/* "in f() at a.c:3, inlined into g() at b.c:7" */
static void print_location(FILE *out, const struct event *event, uint64_t address)
{
	struct place place = event_place(event, address);
	char *name, *line;

	for (int i = 0; i < place.source->count; i++) {
		const struct source_frame *frame = &place.source->frames[i];

		fprintf(out, "%s %s() at %s:%d", i ? ", inlined into" : "in", frame->function,
			file_name(frame), frame->line);
	}
	if (place.source->count)
		return;
	name = describe_address(event, place);
	line = describe_line(place);
	fprintf(out, "at %s%s%s", name, line ? " " : "", line ?: "");
	free(line);
	free(name);
}

static void describe_place(const struct event *event, uint64_t address, char **cells)
{
	struct place place = event_place(event, address);

	cells[0] = describe_address(event, place);
	cells[1] = describe_line(place);
}

static char *describe_notes(const struct perf_branch_entry *branch, int repeats)
{
	if (repeats > 1)
		return format_text("(%d times)", repeats);
	if (branch->abort)
		return format_text("(transaction aborted)");
	return NULL;
}

/* With some mitigations, each return in the kernel is a jump to a shared one. */
static bool jumps_to_return(const struct event *event, const struct perf_branch_entry *jump,
			    const struct perf_branch_entry *next)
{
	const struct mapping *thunk = event_mapping(event, jump->to);

	return thunk && strstr(thunk->symbol, "_return_thunk") && next->type == PERF_BR_RET &&
	       event_mapping(event, next->from) == thunk && jump->type == PERF_BR_UNCOND;
}

static void print_history(FILE *out, const struct event *event, const struct lbr_record *record)
{
	const struct perf_branch_entry *history = history_of(record);
	struct table *table = must(calloc(1, sizeof(*table)));

	if (record->gap != LBR_GAP_NONE || !history_length(record))
		fprintf(out, "  --- %s: %s\n",
			history_length(record) ? "nothing earlier" : "no branches",
			record->gap ? hwtell_lbr_gap_text(record->gap) : "the capture used them all");
	for (int age = history_length(record) - 1; age >= 0; age--) {
		char **cells = table->cells[table->rows++];
		uint64_t from = history[age].from;
		int repeats = 1;

		if (age && jumps_to_return(event, &history[age], &history[age - 1]))
			age--;
		for (; age && history[age - 1].from == history[age].from &&
		       history[age - 1].to == history[age].to; age--)
			repeats++;
		cells[AGE] = format_text("%3d", -age);
		cells[KIND] = format_text("%s", branch_name(&history[age]));
		describe_place(event, from, &cells[FROM]);
		cells[ARROW] = format_text("->");
		describe_place(event, history[age].to, &cells[TO]);
		cells[NOTE] = describe_notes(&history[age], repeats);
	}
	print_table(out, table);
	free(table);
	if (record->flags & LBR_RECORD_UNTRIMMED)
		fprintf(out, "  --- with this filter, the last few may be the capture's own\n");
}

static void print_backtrace(FILE *out, const struct event *event, const struct backtrace *backtrace)
{
	struct table *table;

	if (backtrace->count < 2)
		return;
	table = must(calloc(1, sizeof(*table)));
	for (int i = 0; i < backtrace->count; i++) {
		char **cells = table->cells[table->rows++];
		int repeats = 1;

		cells[AGE] = format_text("%3d", i);
		describe_place(event, backtrace->frames[i], &cells[FROM]);
		for (; i + 1 < backtrace->count && backtrace->frames[i + 1] == backtrace->frames[i]; i++)
			repeats++;
		if (repeats > 1)
			cells[NOTE] = format_text("(%d times)", repeats);
	}
	fprintf(out, "Stack:\n");
	print_table(out, table);
	free(table);
}

/* A loop, or the C library's way to abort(), can push out all that the program itself did. */
static bool is_crowded_out(const struct event *event, const struct lbr_record *record)
{
	const struct perf_branch_entry *history = history_of(record);

	if (record->gap != LBR_GAP_NONE || !history_length(record) ||
	    !(record->filter & PERF_SAMPLE_BRANCH_ANY))
		return false;
	for (int i = 0; i < history_length(record); i++)
		if (history[i].type != PERF_BR_COND && history[i].type != PERF_BR_UNCOND &&
		    !place_is_runtime(event_place(event, history[i].from)))
			return false;
	return true;
}

static void print_signal(FILE *out, const struct lbr_record *record)
{
	const struct lbr_signal *signal = signal_of(record);

	fputs(signal_name((int)record->value), out);
	if (signal && signal->code > 0 && signal->code != SI_KERNEL)
		fprintf(out, " at 0x%" PRIx64, (uint64_t)signal->addr);
	fputc('\n', out);
}

static void print_cause(FILE *out, const char *label, const struct event *event,
			const struct lbr_record *record)
{
	bool bold = isatty(fileno(out)) && !getenv("NO_COLOR");
	struct cause cause;

	cause_find(event, record, &cause);
	fprintf(out, "%s%s: %s%s", bold ? "\033[1m" : "", label, cause.text,
		cause.located ? " " : "");
	if (cause.located)
		print_location(out, event, cause.address);
	fprintf(out, "%s\n", bold ? "\033[0m" : "");
	print_history(out, event, record);
	if (is_crowded_out(event, record))
		fprintf(out, "  --- a loop or the C library filled the history; -j any_call,any_ret reaches further back\n");
	print_backtrace(out, event, &cause.backtrace);
}

static void print_crash(FILE *out, const struct event *event)
{
	const struct lbr_record *fault = hwtell_lbr_fault(event->record);

	print_signal(out, fault ?: event->record);
	print_cause(out, "Cause", event, fault ?: event->record);
	if (!fault)
		return;
	fprintf(out, "The program handled that signal, and then died of ");
	print_signal(out, event->record);
	print_cause(out, "Then", event, event->record);
}

static void print_snapshot(FILE *out, const struct event *event)
{
	fputs(event->record->flags & LBR_RECORD_RUNNING ? "running" : "not running", out);
	if (event->record->ip) {
		fputs(", ", out);
		print_location(out, event, event->record->ip);
	}
	fputc('\n', out);
}

static void print_return(FILE *out, const struct event *event)
{
	int64_t value = event->record->value;

	if (error_name(value))
		fprintf(out, "returned -%s\n", error_name(value));
	else if (value == (int32_t)value)
		fprintf(out, "returned %" PRId64 "\n", value);
	else
		fprintf(out, "returned 0x%" PRIx64 "\n", value);
	if (event->decided) {
		fputs("Decided: ", out);
		print_location(out, event, event->decided);
		fputc('\n', out);
	}
}

static void print_thread(FILE *out, const struct lbr_record *record)
{
	const struct lbr_signal *signal = signal_of(record);
	char *process = text_escape(signal ? signal->process : record->comm);
	char *thread = text_escape(record->comm);

	fprintf(out, "%s[%d]", process, record->pid);
	if (record->tid != record->pid)
		fprintf(out, " thread %d", record->tid);
	if (strcmp(thread, process) != 0)
		fprintf(out, " \"%s\"", thread);
	fputs(": ", out);
	free(thread);
	free(process);
}

/* Once a run, and not for the C library, whose lines few people want. */
static void hint_at_debug_info(struct output *output, const struct event *event)
{
	const struct lbr_record *record = hwtell_lbr_fault(event->record) ?: event->record;

	for (int i = 0; i < history_length(record) && !output->hinted; i++) {
		struct place place = event_place(event, history_of(record)[i].from);
		const struct image *image = place.mapping ? place.mapping->image : NULL;
		Dwarf_Addr bias;
		char *object;

		if (!place_is_code(place) || place_is_runtime(place) ||
		    (image && dwfl_module_getdwarf(image->module, &bias)))
			continue;
		object = place_object(place);
		if (!object)
			continue;
		if (place.mapping->flags & MAPPING_KERNEL)
			fprintf(output->stream, "Hint: for source lines, install the kernel's debug package.\n");
		else if (image)
			fprintf(output->stream, "Hint: %s has no debug information; build it with -g or install its debug package.\n",
				object);
		else
			fprintf(output->stream, "Hint: %s is gone, changed or unreadable, so its code has no names.\n",
				object);
		output->hinted = true;
		free(object);
	}
}

void print_text(struct output *output, const struct event *event)
{
	const struct lbr_record *record = event->record;
	FILE *out = output->stream;

	if (output->events)
		fputc('\n', out);
	if (record->lost)
		fprintf(out, "--- %u records were lost here\n", record->lost);
	print_thread(out, record);
	if (record->type == LBR_RECORD_CRASH) {
		print_crash(out, event);
	} else {
		if (record->type == LBR_RECORD_SNAPSHOT) {
			print_snapshot(out, event);
		} else if (record->type == LBR_RECORD_RETURN) {
			print_return(out, event);
		} else {
			fputs("arrived ", out);
			print_location(out, event, record->ip);
			fputc('\n', out);
		}
		print_history(out, event, record);
	}
	hint_at_debug_info(output, event);
}
