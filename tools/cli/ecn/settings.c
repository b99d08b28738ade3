// SPDX-License-Identifier: MIT
/* hwtell ecn get, set, enable and disable. The module knows the settings and their ranges. */
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "ecn_cli.h"

#define SEPARATORS	" \t=,"

static int apply(struct json_object *devices, struct json_object *changes)
{
	int status = EXIT_SUCCESS;

	ecn_for_each(device, devices) {
		int err = ecn_change(ecn_raw_name(device, "device"), changes);

		if (err == -EPERM)
			errx(EXIT_FAILURE, "changing a device needs CAP_NET_ADMIN; run this as root");
		if (err) {
			warnx("%s: %s", ecn_text(device, "device"), strerror(-err));
			status = EXIT_FAILURE;
		}
	}
	json_object_put(changes);
	json_object_put(devices);
	return status;
}

/* Loading the module turns congestion control on, so a command that only looks does not. */
static void load_module(void)
{
	if (module_require("rxe_ecn_mod"))
		exit(EXIT_FAILURE);
}

static int set_enabled(int argc, char **argv, bool enabled, const char *doc)
{
	struct ecn_args args = ecn_parse(argc, argv, NULL, NULL, doc);
	struct json_object *changes = must(json_object_new_object()), *devices;

	load_module();
	devices = ecn_devices(args.count ? args.words[0] : NULL);
	ecn_need_devices(devices);
	json_object_object_add(changes, "enabled", json_object_new_boolean(enabled));
	return apply(devices, changes);
}

int ecn_enable(int argc, char **argv)
{
	return set_enabled(argc, argv, true, "Turn congestion control on, for one device or all.");
}

int ecn_disable(int argc, char **argv)
{
	return set_enabled(argc, argv, false,
			   "Turn congestion control off, for one device or all. What is held is sent.");
}

/* People type RPG-AI-RATE for rpg_ai_rate. */
static char *normalise(char *word)
{
	for (char *c = word; *c; c++)
		*c = (char)(*c == '-' ? '_' : tolower((unsigned char)*c));
	return word;
}

static struct json_object *setting_of(struct json_object *device, const char *name)
{
	return json_object_object_get(json_object_object_get(device, "settings"), name);
}

static void __attribute__((noreturn)) refuse_name(const char *name)
{
	errx(EXIT_MISUSE, "there is no setting %s; `hwtell ecn get` lists them", text_escape(name));
}

/* The first word is a device unless it starts with the name of a setting. */
static struct json_object *take_devices(struct ecn_args *args)
{
	struct json_object *all = ecn_devices(NULL);
	bool named = false;

	if (args->count && !strchr(args->words[0], '=')) {
		char *word = must(strndup(args->words[0], strcspn(args->words[0], SEPARATORS)));

		named = strcmp(normalise(word), "law") != 0 &&
			!setting_of(json_object_array_get_idx(all, 0), word);
		free(word);
	}
	if (!named)
		return all;
	json_object_put(all);
	args->count--;
	return ecn_devices(*args->words++);
}

static struct json_object *parse_number(struct json_object *setting, const char *name,
					const char *text)
{
	const char *unit = ecn_text(setting, "unit");
	uint64_t value;
	char *end;

	if (!strcasecmp(text, "default"))
		return json_object_new_uint64(ecn_number(setting, "default"));
	value = strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
	if (!isdigit((unsigned char)*text) || (*end && strcasecmp(end, unit) != 0) ||
	    value < ecn_number(setting, "min") || value > ecn_number(setting, "max"))
		errx(EXIT_MISUSE, "%s must be from %s to %s%s%s%s, not %s", name,
		     ecn_text(setting, "min"), ecn_text(setting, "max"), *unit ? " (" : "", unit,
		     *unit ? ")" : "", text_escape(text));
	return json_object_new_uint64(value);
}

static void add_change(struct json_object *changes, struct json_object *device, const char *name,
		       const char *text)
{
	struct json_object *value;

	if (!strcmp(name, "law")) {
		if (!strcasecmp(text, "default"))
			text = "auto";
		if (strcasecmp(text, "auto") != 0 && strcasecmp(text, "dcqcn") != 0)
			errx(EXIT_MISUSE, "law must be auto or dcqcn, not %s", text_escape(text));
		value = json_object_new_string(text);
	} else if (setting_of(device, name)) {
		value = parse_number(setting_of(device, name), name, text);
	} else {
		refuse_name(name);
	}
	json_object_object_add(changes, name, must(value));
}

int ecn_set(int argc, char **argv)
{
	struct ecn_args args = ecn_parse(argc, argv, NULL, "[DEVICE] NAME=VALUE...",
					 "Change settings of one device or all. VALUE may be \"default\".");
	struct json_object *changes = must(json_object_new_object()), *devices;
	char *name = NULL, *word;

	load_module();
	devices = take_devices(&args);
	ecn_need_devices(devices);
	for (int i = 0; i < args.count; i++) {
		while ((word = strsep(&args.words[i], SEPARATORS))) {
			if (*word && name)
				add_change(changes, json_object_array_get_idx(devices, 0), name, word);
			if (*word)
				name = name ? NULL : normalise(word);
		}
	}
	if (name)
		errx(EXIT_MISUSE, "%s needs a value: write NAME=VALUE", text_escape(name));
	if (!json_object_object_length(changes))
		errx(EXIT_MISUSE, "give at least one NAME=VALUE; `hwtell ecn get` lists the names");
	return apply(devices, changes);
}

static void print_settings(struct json_object *device)
{
	printf("%s (%s)\n  %-28s %8s  auto or dcqcn\n", ecn_text(device, "device"),
	       ecn_number(device, "enabled") ? "enabled" : "disabled", "law", ecn_text(device, "law"));
	json_object_object_foreach(json_object_object_get(device, "settings"), name, setting) {
		const char *unit = ecn_text(setting, "unit");

		printf("  %-28s %8s  %s%s%s to %s, default %s\n", name, ecn_text(setting, "value"),
		       unit, *unit ? ", " : "", ecn_text(setting, "min"), ecn_text(setting, "max"),
		       ecn_text(setting, "default"));
	}
}

static struct json_object *value_named(struct json_object *device, const char *name)
{
	if (!strcmp(name, "law"))
		return json_object_object_get(device, "law");
	if (!setting_of(device, name))
		refuse_name(name);
	return json_object_object_get(setting_of(device, name), "value");
}

static void print_named(struct json_object *devices, const struct ecn_args *args)
{
	struct json_object *list = ecn_select(devices, (const char * const []){ "device", NULL });
	size_t index = 0;

	ecn_for_each(device, devices) {
		struct json_object *out = json_object_array_get_idx(list, index++);

		for (int i = 0; i < args->count; i++) {
			struct json_object *value = value_named(device, normalise(args->words[i]));

			json_object_object_add(out, args->words[i], json_object_get(value));
			if (!args->json && json_object_array_length(devices) > 1)
				printf("%s ", ecn_text(device, "device"));
			if (!args->json)
				puts(json_object_get_string(value));
		}
	}
	if (args->json)
		json_print(stdout, json_object_get(list));
	json_object_put(list);
}

int ecn_get(int argc, char **argv)
{
	static const char * const keys[] = { "device", "enabled", "law", "settings", NULL };
	struct ecn_args args = ecn_parse(argc, argv, ecn_json_option, "[DEVICE] [NAME...]",
					 "Print the settings of one device or all, or only those named.");
	struct json_object *devices = take_devices(&args);

	if (!args.json)
		ecn_need_devices(devices);
	if (args.count) {
		print_named(devices, &args);
	} else if (args.json) {
		json_print(stdout, ecn_select(devices, keys));
	} else {
		ecn_for_each(device, devices)
			print_settings(device);
	}
	json_object_put(devices);
	return EXIT_SUCCESS;
}
