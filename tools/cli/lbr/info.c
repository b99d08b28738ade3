// SPDX-License-Identifier: MIT
/* hwtell lbr info, and the check of the hardware that hwtell doctor runs. */
#include <glob.h>
#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"
#include "job.h"
#include "machine.h"

#define ATTEMPTS 5

static const struct {
	uint32_t bit;
	const char *name;
} features[] = {
	{ LBR_HAS_MISPREDICT, "mispredict" }, { LBR_HAS_CYCLES, "cycles" },
	{ LBR_HAS_TYPE, "kind" }, { LBR_HAS_TSX, "tsx" },
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	if (key != 'J')
		return ARGP_ERR_UNKNOWN;
	*(bool *)state->input = true;
	return 0;
}

static void print_info_json(const struct lbr_info *info, const char *filters)
{
	json_object *object = must(json_object_new_object()), *fields = must(json_object_new_array());

	for (size_t i = 0; i < ARRAY_SIZE(features); i++)
		if (info->features & features[i].bit)
			json_object_array_add(fields, json_text(features[i].name));
	json_object_object_add(object, "hardware",
			       json_text(hwtell_lbr_hardware_name(info->hardware)));
	json_object_object_add(object, "depth", json_object_new_int64(info->depth));
	json_object_object_add(object, "filters", json_text(filters));
	json_object_object_add(object, "fields", fields);
	json_print(stdout, object);
}

static void print_info(const struct lbr_info *info, const char *filters)
{
	printf("Hardware: %s\nDepth:    %u branches\nFilters:  %s\nFields:   from, to",
	       hwtell_lbr_hardware_name(info->hardware), info->depth, filters);
	for (size_t i = 0; i < ARRAY_SIZE(features); i++)
		if (info->features & features[i].bit)
			printf(", %s", features[i].name);
	putchar('\n');
}

int lbr_info(int argc, char **argv)
{
	static const struct argp_option options[] = { { "json", 'J', NULL, 0, "Print JSON" }, {} };
	static const struct argp argp = {
		options, parse, NULL, "Describe this machine's branch recording hardware.",
	};
	char filters[HWTELL_LBR_FILTER_SIZE];
	struct lbr_info info;
	bool json = false;
	int lbr;

	argp_parse(&argp, argc, argv, 0, NULL, &json);
	module_restore_at_exit("lbr_mod");
	lbr = session_open(&info);
	if (lbr < 0)
		return EXIT_FAILURE;
	close(lbr);
	hwtell_lbr_format_filter(info.filters, filters, sizeof(filters));
	(json ? print_info_json : print_info)(&info, filters);
	return EXIT_SUCCESS;
}

/* Adds what would take the place of the kernel's own branches in the reports of triggers. */
static void describe_tracers(char *report, size_t size)
{
	const char *tracer = first_line("/sys/kernel/tracing/current_tracer");
	size_t length = strlen(report);
	glob_t patches = {};

	if (*tracer && strcmp(tracer, "nop") != 0)
		length += snprintf(report + length, size - length,
				   "; the %s tracer is in the way of func and syscall", tracer);
	glob("/sys/kernel/livepatch/*", 0, NULL, &patches);
	for (size_t i = 0; i < patches.gl_pathc && length < size; i++)
		length += snprintf(report + length, size - length,
				   "; the live patch %s replaces some functions",
				   basename(patches.gl_pathv[i]));
	globfree(&patches);
}

int lbr_describe(char *report, size_t size)
{
	int lbr = hwtell_lbr_open();
	struct lbr_info info = {};
	int error = lbr < 0 ? lbr : hwtell_lbr_info(lbr, &info);

	if (error)
		snprintf(report, size, "%s", hwtell_lbr_strerror(error));
	else
		snprintf(report, size, "%s, %u branches deep%s%s",
			 hwtell_lbr_hardware_name(info.hardware), info.depth,
			 info.features & LBR_HAS_CYCLES ? ", with cycle counts" : "",
			 strcmp(lockdown_mode() ?: "", "confidentiality") ? "" :
			 "; lockdown rules out func, syscall, oops and watch --all");
	if (!error)
		describe_tracers(report, size);
	if (lbr >= 0)
		close(lbr);
	return error;
}

static volatile int visits;

/* Different bodies, so that the compiler cannot merge them. */
static void first_stop(void) { visits += 1; }
static void second_stop(void) { visits += 2; }
static void third_stop(void) { visits += 3; }

static void (*const volatile route[])(void) = {
	first_stop, second_stop, third_stop, second_stop, first_stop, first_stop,
};

/* Calls through the pointers, and expects exactly those calls back. */
static int travel(int lbr, struct hwtell_lbr_history *history)
{
	const int stops = ARRAY_SIZE(route);
	int error;

	for (int i = 0; i < stops; i++)
		route[i]();
	error = hwtell_lbr_self(lbr, history);
	if (error)
		return error;
	if (history_length(&history->record) < stops)
		return history->record.gap > LBR_GAP_EXEC ? -EAGAIN : -EIO;
	for (int i = 0; i < stops; i++)
		if (history_of(&history->record)[i].to != (uintptr_t)route[stops - 1 - i])
			return -EIO;
	return 0;
}

int lbr_known_answer(char *report, size_t size)
{
	int lbr = hwtell_lbr_open_self(PERF_SAMPLE_BRANCH_IND_CALL);
	struct hwtell_lbr_history history = {};
	struct lbr_info info = {};
	int error = lbr < 0 ? lbr : hwtell_lbr_info(lbr, &info);

	for (int i = 0; i < ATTEMPTS && (i ? error == -EAGAIN : !error); i++)
		error = travel(lbr, &history);
	if (!error)
		snprintf(report, size, "%s, %u branches deep, recorded a known path exactly",
			 hwtell_lbr_hardware_name(info.hardware), info.depth);
	else if (error == -EAGAIN)
		snprintf(report, size, "no history: %s", hwtell_lbr_gap_text(history.record.gap));
	else if (error == -EIO)
		snprintf(report, size, "the hardware recorded other branches than were taken");
	else
		snprintf(report, size, "%s", hwtell_lbr_strerror(error));
	if (lbr >= 0)
		close(lbr);
	return error;
}
