// SPDX-License-Identifier: MIT
/*
 * A program may fail in one way a thousand times, say as it searches its path. When every system
 * call is watched, only the first is printed. The same failure from another place in the program
 * is a different one.
 */
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "report/escape.h"
#include "report/print/output.h"

#define MAX_REASONS 4096	/* past this, new ones are printed each time */

struct reason {
	char *key;
	char *error, *where, *last_call;	/* safe to print */
	unsigned long repeats;
};

static int by_key(const void *a, const void *b)
{
	return strcmp(((const struct reason *)a)->key, ((const struct reason *)b)->key);
}

static char *key_of(const struct event *event)
{
	uint64_t caller = path_caller(event);
	const struct mapping *program = event_mapping(event, caller);

	return format_text("%.*s %lld %" PRIx64 " %s+%" PRIx64, (int)strcspn(event->path.call, "("),
			   event->path.call, event->record->value, event->verdict.address,
			   program ? program->path : "", program ? caller - program->start : 0);
}

static void add_reason(struct repeats *repeats, char *key, const struct event *event)
{
	struct reason *reason = must(malloc(sizeof(*reason)));

	*reason = (struct reason){
		key, value_text(event->record->value),
		format_text("%s%s", event->verdict.finding == FOUND_TEST ? ", decided at " : "",
			    event->verdict.finding == FOUND_TEST ?
			    event_place(event, event->verdict.address)->name : ""),
	};
	must(tsearch(reason, &repeats->tree, by_key));
	repeats->reasons = array_grow(repeats->reasons, repeats->count, sizeof(struct reason *));
	repeats->reasons[repeats->count++] = reason;
}

bool repeats_note(struct repeats *repeats, const struct event *event)
{
	const struct lbr_call *call = call_of(event->record);
	struct reason key, **found;

	if (!call || call->function || !event->path.call)
		return false;
	key.key = key_of(event);
	found = tfind(&key, &repeats->tree, by_key);
	if (!found && repeats->count < MAX_REASONS) {
		add_reason(repeats, key.key, event);
		return false;
	}
	free(key.key);
	if (!found)
		return false;
	free((*found)->last_call);
	(*found)->last_call = text_escape(event->path.call);
	(*found)->repeats++;
	repeats->total++;
	return true;
}

static void free_reason(void *entry)
{
	struct reason *reason = entry;

	free(reason->key);
	free(reason->error);
	free(reason->where);
	free(reason->last_call);
	free(reason);
}

void repeats_finish(struct repeats *repeats, FILE *out)
{
	if (repeats->total)
		fputs("\nRepeated:\n", out);
	for (size_t i = 0; i < repeats->count; i++) {
		const struct reason *reason = repeats->reasons[i];

		if (reason->repeats)
			fprintf(out, "%5lu more with %s%s; the last was %s\n", reason->repeats,
				reason->error, reason->where, reason->last_call);
	}
	tdestroy(repeats->tree, free_reason);
	free(repeats->reasons);
	*repeats = (struct repeats){};
}
