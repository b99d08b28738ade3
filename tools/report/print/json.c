// SPDX-License-Identifier: MIT
/* An event as one line of JSON. docs/lbr.md describes the fields. */
#include <inttypes.h>
#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>

#include "report/escape.h"
#include "report/print/output.h"

/* Every key is a literal, and is added once. */
static void add(json_object *object, const char *key, json_object *value)
{
	json_object_object_add_ex(object, key, value,
				  JSON_C_OBJECT_ADD_KEY_IS_NEW | JSON_C_OBJECT_ADD_CONSTANT_KEY);
}

static void add_number(json_object *object, const char *key, int64_t value)
{
	add(object, key, json_object_new_int64(value));
}

static void add_flag(json_object *object, const char *key, bool value)
{
	add(object, key, json_object_new_boolean(value));
}

/* Leaves the key out if there is no text. */
static void add_text(json_object *object, const char *key, const char *text)
{
	if (text)
		add(object, key, json_text(text));
}

/* A string, since JSON numbers commonly lose bits past the 53rd. */
static json_object *address_of(uint64_t address)
{
	char text[32];

	snprintf(text, sizeof(text), "0x%" PRIx64, address);
	return json_object_new_string(text);
}

static void add_address(json_object *object, const char *key, uint64_t address)
{
	add(object, key, address_of(address));
}

static json_object *frames_of(const struct source *source)
{
	json_object *frames = must(json_object_new_array());

	for (int i = 0; i < source->count; i++) {
		json_object *frame = must(json_object_new_object());

		add_text(frame, "function", source->frames[i].function);
		add_text(frame, "file", source->frames[i].file);
		add_number(frame, "line", source->frames[i].line);
		json_object_array_add(frames, frame);
	}
	return frames;
}

static json_object *describe_place(const struct place *place)
{
	json_object *object = must(json_object_new_object());
	const struct mapping *mapping = place->mapping;
	char id[2 * BUILD_ID_MAX + 1];

	add_address(object, "address", place->address);
	if (mapping && mapping->object) {
		add_text(object, "object", mapping->object);
		if (!mapping_is_kernel(mapping))
			add_address(object, "file_offset",
				    place->address - mapping->start + mapping->offset);
		if (mapping->id.size)
			add_text(object, "build_id", build_id_format(&mapping->id, id));
	}
	add_text(object, "symbol", place->symbol);
	if (place->symbol)
		add_number(object, "offset", (int64_t)place->offset);
	if (place->source->count)
		add(object, "frames", frames_of(place->source));
	return object;
}

/* A value that prints as @object did, at the cost of a copy. Frees @object. */
static json_object *frozen(json_object *object)
{
	const char *text = json_object_to_json_string_ext(object, JSON_C_TO_STRING_NOSLASHESCAPE);
	json_object *value = must(json_object_new_boolean(false));

	json_object_set_serializer(value, json_object_userdata_to_json_string,
				   must(strdup(must((char *)text))), json_object_free_userdata);
	json_object_put(object);
	return value;
}

static json_object *place_of(const struct event *event, uint64_t address)
{
	struct place *place = event_place(event, address);

	if (!place->json)
		place->json = frozen(describe_place(place));
	return json_object_get(place->json);
}

static json_object *branch_of(const struct event *event, const struct perf_branch_entry *branch)
{
	json_object *object = must(json_object_new_object());

	add(object, "kind", json_object_new_string(branch_name(branch)));
	add(object, "from", place_of(event, branch->from));
	add(object, "to", place_of(event, branch->to));
	if (branch->mispred || branch->predicted)
		add_flag(object, "mispredicted", branch->mispred);
	if (branch->cycles)
		add_number(object, "cycles", branch->cycles);
	return object;
}

static const char *gap_name(unsigned int gap)
{
	static const char *const names[] = {
		[LBR_GAP_NONE] = "full", [LBR_GAP_START] = "start", [LBR_GAP_EXEC] = "exec",
		[LBR_GAP_SWITCH] = "switch", [LBR_GAP_PERF] = "perf",
		[LBR_GAP_DISPLACED] = "displaced", [LBR_GAP_VCPU] = "vcpu",
		[LBR_GAP_RESET] = "reset", [LBR_GAP_TRACER] = "tracer",
		[LBR_GAP_INTERRUPT] = "interrupt", [LBR_GAP_LIMIT] = "limit",
	};

	return gap < ARRAY_SIZE(names) ? names[gap] : "other";
}

static void add_history(json_object *object, const struct event *event,
			const struct lbr_record *record)
{
	json_object *branches = must(json_object_new_array());

	for (int i = 0; i < history_length(record); i++)
		json_object_array_add(branches, branch_of(event, &history_of(record)[i]));
	add(object, "ip", place_of(event, record->ip));
	add(object, "branches", branches);
	add_text(object, "gap", gap_name(record->gap));
	add_number(object, "trimmed", record->skip);
	if (record->flags & LBR_RECORD_UNTRIMMED)
		add_flag(object, "untrimmed", true);
}

static void add_places(json_object *object, const char *key, const struct event *event,
		       const struct backtrace *backtrace)
{
	json_object *stack = must(json_object_new_array());

	for (int i = 0; i < backtrace->count; i++)
		json_object_array_add(stack, place_of(event, backtrace->frames[i]));
	add(object, key, stack);
}

static void add_snapshot(json_object *object, const struct event *event)
{
	struct backtrace backtrace;

	add_flag(object, "running", event->record->flags & LBR_RECORD_RUNNING);
	unwind(event, event->record, false, &backtrace);
	if (backtrace.count > 1)
		add_places(object, "stack", event, &backtrace);
}

static void add_signal(json_object *object, const struct event *event,
		       const struct lbr_record *record)
{
	json_object *why = must(json_object_new_object());
	const struct lbr_signal *signal = signal_of(record);
	struct cause cause;

	add_text(object, "signal", signal_name((int)record->value));
	add_text(object, "process", signal->process);
	add_number(object, "uid", signal->uid);
	add_number(object, "code", signal->code);
	add_address(object, "fault_address", signal->addr);
	cause_find(event, record, &cause);
	add_text(why, "kind", cause.kind);
	add_text(why, "text", cause.text);
	if (cause.located)
		add(why, "place", place_of(event, cause.address));
	add(object, "cause", why);
	add_places(object, "stack", event, &cause.backtrace);
}

static void add_crash(json_object *object, const struct event *event)
{
	const struct lbr_record *fault = hwtell_lbr_fault(event->record);
	json_object *handled;

	add_signal(object, event, event->record);
	if (!fault)
		return;
	handled = must(json_object_new_object());
	add_signal(handled, event, fault);
	add_history(handled, event, fault);
	add(object, "handled_fault", handled);
}

static void add_verdict(json_object *object, const struct event *event)
{
	static const char *const kinds[NR_FINDINGS] = {
		[FOUND_CONSTANT] = "constant", [FOUND_LOAD] = "load", [FOUND_COMPUTED] = "computed",
		[FOUND_GAP] = "gap",
	};
	const struct verdict *verdict = &event->verdict;
	json_object *traced;

	if (verdict->finding == FOUND_TEST)
		add(object, "decided", place_of(event, verdict->address));
	if (!kinds[verdict->finding])
		return;
	traced = must(json_object_new_object());
	add_text(traced, "kind", kinds[verdict->finding]);
	add(traced, "place", place_of(event, verdict->address));
	add(object, "traced", traced);
}

static json_object *hop_of(const struct event *event, const struct hop *hop)
{
	json_object *object = must(json_object_new_object());

	if (hop->type == HOP_GAP) {
		add_text(object, "kind", "gap");
		add_text(object, "gap", gap_name(hop->gap));
	} else {
		add_text(object, "kind", branch_name(&(struct perf_branch_entry){ .type = hop->type }));
		add(object, "from", place_of(event, hop->from));
	}
	add(object, "to", place_of(event, hop->to));
	add_number(object, "depth", hop->depth);
	return frozen(object);
}

static void add_call(json_object *object, const struct event *event, bool with_path)
{
	const struct lbr_call *call = call_of(event->record);
	struct backtrace places;
	json_object *list;

	add_text(object, "call", event->path.call);
	list = must(json_object_new_array());
	for (int i = 0; call && i < LBR_MAX_ARGS; i++)
		json_object_array_add(list, address_of(call->args[i]));
	add(object, "args", list);
	add(object, "caller", place_of(event, path_caller(event)));
	unwind(event, event->record, false, &places);
	if (places.count)
		add_places(object, "stack", event, &places);
	path_chain(event, &places);
	add_places(object, "calls", event, &places);
	if (!with_path)
		return;
	list = must(json_object_new_array());
	for (size_t i = 0; i < event->path.nr_hops; i++)
		json_object_array_add(list, hop_of(event, &event->path.hops[i]));
	add(object, "path", list);
}

void print_json(struct output *output, const struct event *event)
{
	json_object *object = must(json_object_new_object());
	const struct lbr_record *record = event->record;
	char filter[HWTELL_LBR_FILTER_SIZE];

	add_text(object, "type", type_name(record));
	add_number(object, "pid", record->pid);
	add_number(object, "tid", record->tid);
	add_text(object, "comm", record->comm);
	add_number(object, "cpu", record->cpu);
	add_number(object, "time_ns", (int64_t)record->time);
	add_number(object, "lost", record->lost);
	add_text(object, "filter", hwtell_lbr_format_filter(record->filter, filter, sizeof(filter)));
	if (record->type == LBR_RECORD_CRASH)
		add_crash(object, event);
	if (record->type == LBR_RECORD_SNAPSHOT)
		add_snapshot(object, event);
	if (record->type == LBR_RECORD_RETURN) {
		add_address(object, "value", record->value);
		add_text(object, "error", error_name(record->value));
	}
	if (event->path.call)
		add_call(object, event, output->detail != DETAIL_BRIEF);
	add_verdict(object, event);
	add_history(object, event, record);
	json_print(output->stream, object);
}
