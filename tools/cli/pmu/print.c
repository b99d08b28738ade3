// SPDX-License-Identifier: MIT
/* A profile as a table, as JSON, and as the folded stacks that flame graph tools read. */

#include <inttypes.h>
#include <json-c/json.h>
#include <libsmartcols/libsmartcols.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"
#include "report/util.h"
#include "stacks.h"

static const uint64_t *grand_total(const struct summary *summary)
{
	return summary->root->counts + summary->nr_events;
}

static void add_column(struct libscols_table *table, char *title, int flags)
{
	must(scols_table_new_column(table, title, 0, flags));
	free(title);
}

static void add_row(struct libscols_table *table, const struct place *place, unsigned int nr_events)
{
	struct libscols_line *line = must(scols_table_new_line(table, NULL));
	size_t column = 0;

	scols_line_refer_data(line, column++, format_text("%" PRIu64, place->calls));
	for (unsigned int i = 0; i < nr_events; i++) {
		scols_line_refer_data(line, column++, format_text("%" PRIu64, place->own[i]));
		scols_line_refer_data(line, column++, format_text("%" PRIu64, place->total[i]));
	}
	scols_line_refer_data(line, column, format_text("%s%s", place->name,
							place->kind == PROFILE_REGION ? " (region)" : ""));
}

void profile_print_table(FILE *out, const struct summary *summary)
{
	struct libscols_table *table = must(scols_new_table());

	scols_table_set_stream(table, out);
	scols_table_set_column_separator(table, "  ");
	scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
	scols_table_enable_noencoding(table, 1);
	add_column(table, format_text("calls"), SCOLS_FL_RIGHT);
	for (unsigned int i = 0; i < summary->nr_events; i++) {
		add_column(table, format_text("own %s", summary->events[i]), SCOLS_FL_RIGHT);
		add_column(table, format_text("total %s", summary->events[i]), SCOLS_FL_RIGHT);
	}
	add_column(table, format_text("name"), 0);
	for (size_t i = 0; i < summary->nr_places; i++)
		add_row(table, summary->places[i], summary->nr_events);
	scols_print_table(table);
	scols_unref_table(table);

	fprintf(out, "\n%" PRIu64 " calls in %zu stacks\n", summary->calls, summary->nr_stacks);
	for (unsigned int i = 0; i < summary->nr_events; i++)
		fprintf(out, "%" PRIu64 " %s, after taking off %.1f for each call\n",
			grand_total(summary)[i], summary->events[i], summary->cost[i]);
}

static void add(struct json_object *object, const char *key, struct json_object *value)
{
	json_object_object_add(object, key, must(value));
}

static struct json_object *json_counts(const struct summary *summary, const uint64_t *counts)
{
	struct json_object *array = must(json_object_new_array());

	for (unsigned int i = 0; i < summary->nr_events; i++)
		json_object_array_add(array, must(json_object_new_uint64(counts[i])));
	return array;
}

static struct json_object *json_place(const struct summary *summary, const struct place *place)
{
	struct json_object *object = must(json_object_new_object());

	add(object, "name", json_object_new_string(place->name));
	add(object, "kind", json_text(place->kind == PROFILE_FUNCTION ? "function" :
				      place->kind == PROFILE_REGION ? "region" : "elsewhere"));
	if (place->file)
		add(object, "file", json_object_new_string(place->file));
	add(object, "calls", json_object_new_uint64(place->calls));
	add(object, "own", json_counts(summary, place->own));
	add(object, "total", json_counts(summary, place->total));
	return object;
}

void profile_print_json(FILE *out, const struct summary *summary)
{
	struct json_object *object = must(json_object_new_object());
	struct json_object *events = must(json_object_new_array()), *cost = must(json_object_new_array());
	struct json_object *places = must(json_object_new_array());

	for (unsigned int i = 0; i < summary->nr_events; i++) {
		json_object_array_add(events, json_text(summary->events[i]));
		json_object_array_add(cost, must(json_object_new_double(summary->cost[i])));
	}
	for (size_t i = 0; i < summary->nr_places; i++)
		json_object_array_add(places, json_place(summary, summary->places[i]));
	add(object, "events", events);
	add(object, "total", json_counts(summary, grand_total(summary)));
	add(object, "cost_per_call", cost);
	add(object, "calls", json_object_new_uint64(summary->calls));
	add(object, "stacks", json_object_new_uint64(summary->nr_stacks));
	add(object, "complete", json_object_new_boolean(summary->complete));
	add(object, "functions", places);
	json_print(out, object);
}

/* The stack so far, with a semicolon after each name. */
struct folding {
	FILE *out;
	char *path;
	size_t length;
};

static void push_name(const struct stack *stack, void *context)
{
	struct folding *folding = context;

	for (const char *c = stack->place->name;; c++) {
		folding->path = array_grow(folding->path, folding->length, 1);
		folding->path[folding->length++] = !*c ? ';' : *c == ';' ? ':' : *c;
		if (!*c)
			break;
	}
	if (stack->counts[0])
		fprintf(folding->out, "%.*s %" PRIu64 "\n", (int)folding->length - 1, folding->path,
			stack->counts[0]);
}

static void pop_name(const struct stack *stack, void *context)
{
	((struct folding *)context)->length -= strlen(stack->place->name) + 1;
}

void profile_print_folded(FILE *out, const struct summary *summary)
{
	struct folding folding = { out };

	stacks_walk(summary, push_name, pop_name, &folding);
	free(folding.path);
}
