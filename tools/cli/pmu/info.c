// SPDX-License-Identifier: MIT
/* hwtell pmu info. The facts are gathered as JSON, and the text is made from that. */

#include <argp.h>
#include <err.h>
#include <json-c/json.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "cli.h"
#include "lib/pmu_internal.h"
#include "machine.h"
#include "pmu_cli.h"

#define CYCLE_COUNTER	(1U << HWTELL_PMU_MAX_EVENTS)
#define NEWCOMERS	64
#define READS		32
#define COST_RUNS	200
#define LINE_WIDTH	80

static void add(struct json_object *object, const char *key, struct json_object *value)
{
	json_object_object_add(object, key, must(value));
}

static void ask(unsigned long command, void *arg)
{
	int error = hwtell_pmu_call_once(command, arg);

	if (error)
		errx(EXIT_FAILURE, "%s", hwtell_pmu_strerror(error));
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(json_object_get_string(*(struct json_object *const *)a),
		      json_object_get_string(*(struct json_object *const *)b));
}

/* All comes from the device, since a container may have no sysfs. */
static struct json_object *event_names(unsigned int core_type)
{
	struct json_object *names = must(json_object_new_array());
	struct hwtell_pmu_name event = { .by = HWTELL_PMU_BY_INDEX };
	int fd = hwtell_pmu_open_device();

	for (; !hwtell_pmu_call(fd, HWTELL_PMU_FIND_EVENT, &event); event.key++)
		if (event.core_types >> core_type & 1)
			json_object_array_add(names, json_text(event.name));
	close(fd);
	json_object_array_sort(names, compare_names);
	return names;
}

static bool has_cpu(const struct hwtell_pmu_cpus *cpus, unsigned int cpu)
{
	return cpu < HWTELL_PMU_MAX_CPUS && cpus->mask[cpu / 64] >> cpu % 64 & 1;
}

/* As taskset takes them: "0,2-3". */
static struct json_object *cpu_list(unsigned int core_type)
{
	struct hwtell_pmu_cpus cpus = { .core_type = core_type };
	char text[HWTELL_PMU_MAX_CPUS * sizeof("4095")] = "", *end = text;

	ask(HWTELL_PMU_GET_CPUS, &cpus);
	for (unsigned int cpu = 0; cpu < HWTELL_PMU_MAX_CPUS; cpu++) {
		if (!has_cpu(&cpus, cpu))
			continue;
		if (!has_cpu(&cpus, cpu - 1))
			end += sprintf(end, "%s%u", end == text ? "" : ",", cpu);
		else if (!has_cpu(&cpus, cpu + 1))
			end += sprintf(end, "-%u", cpu);
	}
	return json_text(text);
}

static int compare_holders(const void *left, const void *right)
{
	const struct hwtell_pmu_holder *a = left, *b = right;

	return a->pid - b->pid ?: (int)(a->exited - b->exited) ?: (int)(a->kind - b->kind);
}

static struct json_object *describe_holder(const struct hwtell_pmu_holder *holder)
{
	static const char *const kinds[] = { "handle", "raw", "perf" };
	struct json_object *object = must(json_object_new_object());
	const char *name = holder->exited ? "" : first_line("/proc/%d/comm", holder->pid);

	add(object, "pid", json_object_new_int(holder->pid));
	add(object, "name", json_text(name));
	add(object, "exited", json_object_new_boolean(holder->exited));
	add(object, "kind", json_text(holder->kind < ARRAY_SIZE(kinds) ? kinds[holder->kind] : "?"));
	add(object, "event_counters",
	    json_object_new_int(__builtin_popcount(holder->counters & (CYCLE_COUNTER - 1))));
	add(object, "cycle_counter", json_object_new_boolean(!!(holder->counters & CYCLE_COUNTER)));
	return object;
}

/* One entry for each process and kind. */
static struct json_object *holders(void)
{
	struct json_object *entries = must(json_object_new_array());
	struct hwtell_pmu_holders request = {};
	struct hwtell_pmu_holder *list;
	unsigned int nr;

	ask(HWTELL_PMU_GET_HOLDERS, &request);
	request.room = MIN(request.nr + NEWCOMERS, HWTELL_PMU_MAX_HOLDERS);
	list = must(calloc(request.room, sizeof(*list)));
	request.list = (uintptr_t)list;
	ask(HWTELL_PMU_GET_HOLDERS, &request);
	nr = MIN(request.nr, request.room);
	qsort(list, nr, sizeof(*list), compare_holders);
	for (unsigned int i = 0; i < nr; i++) {
		if (i + 1 < nr && !compare_holders(&list[i], &list[i + 1]))
			list[i + 1].counters |= list[i].counters;
		else
			json_object_array_add(entries, describe_holder(&list[i]));
	}
	free(list);
	return entries;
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
		add(type, "cpus", cpu_list(i));
		add(type, "cores_mask", json_object_new_int(1 << i));
		add(type, "version", json_text(version_name(core->version)));
		add(type, "counters", json_object_new_int(core->nr_counters));
		add(type, "counter_bits", json_object_new_int(core->counter_bits));
		add(type, "events", event_names(i));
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
	add(facts, "holders", holders());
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

static void print_holder(struct json_object *holder, bool first)
{
	int counters = json_object_get_int(json_object_object_get(holder, "event_counters"));
	bool cycles = json_object_get_boolean(json_object_object_get(holder, "cycle_counter"));

	printf("%-12s", first ? "Held by:" : "");
	if (!json_object_get_int(json_object_object_get(holder, "pid")))
		printf("processes outside this PID namespace");
	else if (json_object_get_boolean(json_object_object_get(holder, "exited")))
		printf("descendants of %s, which has exited", text_of(holder, "pid"));
	else
		printf("%s %s", text_of(holder, "pid"), text_of(holder, "name"));
	printf(" (%s): ", text_of(holder, "kind"));
	if (counters)
		printf("%d event counter%s%s", counters, counters > 1 ? "s" : "", cycles ? " and " : "");
	puts(cycles ? "the cycle counter" : "");
}

static void print_text(struct json_object *facts, bool cycles_borrowed)
{
	struct json_object *types = json_object_object_get(facts, "core_types");
	struct json_object *held = json_object_object_get(facts, "holders");
	struct json_object *cost = json_object_object_get(facts, "read_cost");

	for (size_t i = 0; i < json_object_array_length(types); i++)
		print_core_type(json_object_array_get_idx(types, i));
	printf("Counters:   %s free for a new reader, %s borrowed; the cycle counter is %s\n",
	       text_of(facts, "counters_free"), text_of(facts, "counters_borrowed"),
	       cycles_borrowed ? "borrowed" : "free");
	printf("Threads:    %s reading\n", text_of(facts, "threads"));
	for (size_t i = 0; i < json_object_array_length(held); i++)
		print_holder(json_object_array_get_idx(held, i), !i);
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
		"Show core types, events, free counters, who holds the others, and what one read costs."
	};
	struct hwtell_pmu_info info;
	struct json_object *facts;
	bool json = false;
	int error;

	argp_parse(&argp, argc, argv, 0, NULL, &json);
	/* Without sysfs, as in a container, a module that is loaded would seem not to be. */
	if (!exists(HWTELL_PMU_DEVICE) && exists("/sys/module"))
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
