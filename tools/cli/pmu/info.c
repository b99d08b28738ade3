// SPDX-License-Identifier: MIT
/* hwtell pmu info. The facts are gathered as JSON, and the text is made from that. */

#include <argp.h>
#include <dirent.h>
#include <err.h>
#include <json-c/json.h>
#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <hwtell/pmu.h>

#include "cli.h"
#include "machine.h"
#include "pmu_cli.h"

#define PMU_DIR		"/sys/bus/event_source/devices"
#define CORE_TYPES_DIR	"/sys/class/misc/armpmu/core_types"
#define READS		32
#define COST_RUNS	200
#define LINE_WIDTH	80

static void add(struct json_object *object, const char *key, struct json_object *value)
{
	json_object_object_add(object, key, must(value));
}

static struct json_object *event_names(const char *pmu)
{
	struct json_object *names = must(json_object_new_array());
	struct dirent **entries;
	char path[PATH_MAX];
	int nr;

	snprintf(path, sizeof(path), PMU_DIR "/%s/events", pmu);
	nr = scandir(path, &entries, NULL, alphasort);
	for (int i = 0; i < nr; i++) {
		if (entries[i]->d_name[0] != '.')
			json_object_array_add(names, json_text(entries[i]->d_name));
		free(entries[i]);
	}
	if (nr >= 0)
		free(entries);
	return names;
}

static const char *version_name(unsigned int version)
{
	static const char *const names[] = {
		[4] = "PMUv3p1", [5] = "PMUv3p4", [6] = "PMUv3p5", [7] = "PMUv3p7", [8] = "PMUv3p8",
	};

	return version < ARRAY_SIZE(names) && names[version] ? names[version] : "PMUv3";
}

static struct json_object *core_types(const struct hwtell_pmu_info *info)
{
	struct json_object *types = must(json_object_new_array());

	for (unsigned int i = 0; i < info->nr_core_types; i++) {
		const struct hwtell_pmu_core_type *core = &info->core_types[i];
		struct json_object *type = must(json_object_new_object());

		add(type, "name", json_text(core->name));
		add(type, "cpus", json_text(first_line(CORE_TYPES_DIR "/%u", i)));
		add(type, "cores_mask", json_object_new_int(1 << i));
		add(type, "version", json_text(version_name(core->version)));
		add(type, "counters", json_object_new_int(core->nr_counters));
		add(type, "counter_bits", json_object_new_int(core->counter_bits));
		add(type, "events", event_names(core->name));
		json_object_array_add(types, type);
	}
	return types;
}

static void read_often(void *pmu)
{
	uint64_t count;

#pragma GCC unroll 32
	for (int i = 0; i < READS; i++) {
		hwtell_pmu_read(pmu, &count, 1);
		__asm__ __volatile__("" : : "r" (count));
	}
}

/* Measures with as much as the caller may count, and as there is room for. */
static struct json_object *read_cost(void)
{
	struct json_object *cost = must(json_object_new_object());
	struct hwtell_pmu_result result;
	struct hwtell_pmu *pmu;
	int error = hwtell_pmu_open(&pmu, "cycles,instructions", 0);

	if (error)
		error = hwtell_pmu_open(&pmu, "cycles", 0);
	if (!error)
		error = hwtell_pmu_bench(pmu, read_often, pmu, COST_RUNS, &result);
	hwtell_pmu_close(pmu);
	if (error) {
		add(cost, "error", json_text(hwtell_pmu_strerror(error)));
		return cost;
	}
	for (unsigned int i = 0; i < result.nr_events; i++)
		add(cost, i ? "instructions" : "cycles",
		    json_object_new_uint64((result.event[i].median + READS / 2) / READS));
	return cost;
}

static struct json_object *gather(const struct hwtell_pmu_info *info)
{
	struct json_object *facts = must(json_object_new_object());

	add(facts, "core_types", core_types(info));
	add(facts, "counters_free", json_object_new_int(info->fit));
	add(facts, "counters_borrowed", json_object_new_int(info->borrowed));
	add(facts, "cycle_counter_borrowed", json_object_new_boolean(info->cycles_borrowed));
	add(facts, "threads", json_object_new_int(info->nr_threads));
	add(facts, "read_cost", read_cost());
	return facts;
}

static const char *text_of(struct json_object *object, const char *key)
{
	return json_object_get_string(json_object_object_get(object, key));
}

static void print_core_type(struct json_object *type)
{
	struct json_object *events = json_object_object_get(type, "events");
	int column;

	printf("Core type:  %s, CPUs %s (cores=%s)\n", text_of(type, "name"),
	       text_of(type, "cpus"), text_of(type, "cores_mask"));
	printf("  PMU:      %s, %s event counters of %s bits, and a cycle counter\n",
	       text_of(type, "version"), text_of(type, "counters"), text_of(type, "counter_bits"));
	column = printf("  Events:  ");
	for (size_t i = 0; i < json_object_array_length(events); i++) {
		const char *name = json_object_get_string(json_object_array_get_idx(events, i));

		if (column + strlen(name) >= LINE_WIDTH)
			column = printf("\n           ") - 1;
		column += printf(" %s", name);
	}
	putchar('\n');
}

static void print_text(struct json_object *facts, bool cycles_borrowed)
{
	struct json_object *types = json_object_object_get(facts, "core_types");
	struct json_object *cost = json_object_object_get(facts, "read_cost");

	for (size_t i = 0; i < json_object_array_length(types); i++)
		print_core_type(json_object_array_get_idx(types, i));
	printf("Counters:   %s free for a new reader, %s borrowed; the cycle counter is %s\n",
	       text_of(facts, "counters_free"), text_of(facts, "counters_borrowed"),
	       cycles_borrowed ? "borrowed" : "free");
	printf("Threads:    %s reading\n", text_of(facts, "threads"));
	if (text_of(cost, "error"))
		printf("One read:   not measured: %s\n", text_of(cost, "error"));
	else if (text_of(cost, "instructions"))
		printf("One read:   %s cycles, %s instructions\n", text_of(cost, "cycles"),
		       text_of(cost, "instructions"));
	else
		printf("One read:   %s cycles\n", text_of(cost, "cycles"));
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	if (key != 'j')
		return ARGP_ERR_UNKNOWN;
	*(bool *)state->input = true;
	return 0;
}

int pmu_info(int argc, char **argv)
{
	static const struct argp_option options[] = {
		{ "json", 'j', NULL, 0, "print one JSON object" },
		{}
	};
	static const struct argp argp = {
		options, parse_option, NULL,
		"Show core types, free and borrowed counters, events, and what one read costs."
	};
	struct hwtell_pmu_info info;
	struct json_object *facts;
	bool json = false;
	int error;

	argp_parse(&argp, argc, argv, 0, NULL, &json);
	module_restore_at_exit("armpmu_mod");
	if (pmu_require())
		return EXIT_FAILURE;
	error = hwtell_pmu_get_info(&info);
	if (error)
		errx(EXIT_FAILURE, "%s", hwtell_pmu_strerror(error));

	facts = gather(&info);
	if (json) {
		json_print(stdout, facts);
	} else {
		print_text(facts, info.cycles_borrowed);
		json_object_put(facts);
	}
	return EXIT_SUCCESS;
}
