// SPDX-License-Identifier: MIT
/* hwtell ecn: its commands, their options and the choice of devices. */
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "ecn_cli.h"

#define MIN_INTERVAL	0.01
#define MAX_INTERVAL	3600

const struct argp_option ecn_json_option[] = {
	{ "json", 'j', NULL, 0, "Print JSON" },
	{}
};

struct parse_state {
	struct ecn_args args;
	bool many;		/* takes more words than a device */
};

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct parse_state *parse = state->input;
	struct ecn_args *args = &parse->args;
	char *end;

	switch (key) {
	case 'j':
		args->json = true;
		return 0;
	case 'p':
		args->prometheus = true;
		return 0;
	case 'i':
		args->interval = strtod(arg, &end);
		if (*end || !(args->interval >= MIN_INTERVAL && args->interval <= MAX_INTERVAL))
			argp_error(state, "the interval must be from %g to %d seconds", MIN_INTERVAL,
				   MAX_INTERVAL);
		return 0;
	case 'n':
		args->frames = strtol(arg, &end, 10);
		if (*end || args->frames < 1)
			argp_error(state, "the count must be a whole number, 1 or more");
		return 0;
	case ARGP_KEY_ARGS:
		args->words = state->argv + state->next;
		args->count = state->argc - state->next;
		if (args->count > 1 && !parse->many)
			argp_error(state, "name one device, or none for all");
		return 0;
	case ARGP_KEY_END:
		if (args->json && args->prometheus)
			argp_error(state, "choose one of --json and --prometheus");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

struct ecn_args ecn_parse(int argc, char **argv, const struct argp_option *options,
			  const char *usage, const char *doc)
{
	struct parse_state parse = { .args.interval = 1, .many = usage };
	const struct argp argp = { options, parse_option, usage ?: "[DEVICE]", doc };

	argp_parse(&argp, argc, argv, 0, NULL, &parse);
	return parse.args;
}

void ecn_need_answer(int err)
{
	if (err == -ENOENT)
		errx(EXIT_FAILURE,
		     "rxe_ecn_mod is not loaded, so there is no congestion control; `hwtell ecn enable` turns it on");
	if (err)
		errx(EXIT_FAILURE, "cannot ask rxe_ecn_mod: %s", strerror(-err));
}

/* @name may be as the kernel has it, or as it is printed. */
static struct json_object *device_by(struct json_object *devices, const char *key, const char *name)
{
	ecn_for_each(device, devices)
		if (!strcmp(ecn_raw_name(device, key), name) || !strcmp(ecn_text(device, key), name))
			return device;
	return NULL;
}

struct json_object *ecn_devices(const char *name)
{
	struct json_object *devices, *device, *one;

	ecn_need_answer(ecn_dump(RXE_ECN_CMD_GET, &devices));
	if (!name)
		return devices;

	device = device_by(devices, "device", name) ?: device_by(devices, "netdev", name);
	if (!device)
		errx(EXIT_FAILURE, "%s is not an rxe device in this namespace; `rdma link` lists them",
		     text_escape(name));
	one = must(json_object_new_array());
	json_object_array_add(one, json_object_get(device));
	json_object_put(devices);
	return one;
}

void ecn_need_devices(struct json_object *devices)
{
	if (!json_object_array_length(devices))
		errx(EXIT_FAILURE, ECN_NO_DEVICE);
}

struct json_object *ecn_select(struct json_object *list, const char * const *keys)
{
	struct json_object *result = must(json_object_new_array());

	ecn_for_each(object, list) {
		struct json_object *part = must(json_object_new_object()), *value;

		for (const char * const *key = keys; *key; key++)
			if (json_object_object_get_ex(object, *key, &value))
				json_object_object_add(part, *key, json_object_get(value));
		json_object_array_add(result, part);
	}
	return result;
}

int cmd_ecn(int argc, char **argv)
{
	static const struct command commands[] = {
		{ "status", "Say whether congestion control works, and if not, why", ecn_status },
		{ "top", "Show each QP, live", ecn_top },
		{ "stats", "Print the counters", ecn_stats },
		{ "get", "Print the settings and their ranges", ecn_get },
		{ "set", "Change settings", ecn_set },
		{ "enable", "Turn congestion control on", ecn_enable },
		{ "disable", "Turn it off: the device behaves as stock rxe", ecn_disable },
		{}
	};

	return command_dispatch(commands, "Congestion control for Soft-RoCE.", argc, argv);
}
