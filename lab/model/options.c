// SPDX-License-Identifier: GPL-2.0
/* Parses NAME=VALUE options, from QEMU's command line or from the running guest. */
#include "model.h"

#define MAX_CPU_INDEX 255

struct options options;

static const struct {
	const char *name;
	struct options options;
} presets[] = {
	{ "legacy", { LEGACY, FORMAT_INFO, .depth = 32, .perfmon = 4, .debug_stops = true } },
	{ "haswell", { LEGACY, FORMAT_FLAGS_TSX, .depth = 16, .perfmon = 3, .debug_stops = true } },
	{ "arch", { ARCH, FORMAT_ARCH, .depth = 32, .perfmon = 4, .debug_stops = true } },
	{ "amd", { AMD, .depth = 16, .debug_stops = true } },
};

static const char *const fault_names[] = {
	[FAULT_NONE] = "none",
	[FAULT_ABSENT] = "absent",
	[FAULT_ZERO] = "zero",
	[FAULT_DEAD] = "dead",
	[FAULT_SWAP] = "swap",
	[FAULT_SKEW] = "skew",
	[FAULT_DROP] = "drop",
	[FAULT_NO_FREEZE] = "no_freeze",
	[FAULT_NO_FILTER] = "no_filter",
};

static bool parse_preset(const char *value)
{
	for (size_t i = 0; i < G_N_ELEMENTS(presets); i++) {
		if (!strcmp(value, presets[i].name)) {
			options = presets[i].options;
			options.fault_cpu = -1;
			return true;
		}
	}
	return false;
}

static bool parse_fault(const char *value)
{
	for (size_t i = 0; i < G_N_ELEMENTS(fault_names); i++) {
		if (!strcmp(value, fault_names[i])) {
			options.fault = i;
			return true;
		}
	}
	return false;
}

static bool parse_number(const char *value, int min, int max, int *number)
{
	gint64 parsed;

	if (!g_ascii_string_to_signed(value, 10, min, max, &parsed, NULL))
		return false;
	*number = (int)parsed;
	return true;
}

/* What the guest's kernel reads once, at boot. */
static bool parse_hardware(const char *name, const char *value)
{
	int n;

	if (!strcmp(name, "hw"))
		return parse_preset(value);
	if (!strcmp(name, "brs"))
		return options.family == AMD && qemu_plugin_bool_parse(name, value, &options.brs);
	if (!strcmp(name, "no_freeze_bit"))
		return options.family == AMD &&
		       qemu_plugin_bool_parse(name, value, &options.no_freeze_bit);
	if (!strcmp(name, "depth") && parse_number(value, 8, MAX_DEPTH, &n) && n % 8 == 0) {
		options.depth = n;
		return true;
	}
	if (!strcmp(name, "format") && options.family == LEGACY &&
	    parse_number(value, FORMAT_FLAGS, FORMAT_INFO_NO_TSX, &n)) {
		options.format = n;
		return true;
	}
	return false;
}

bool options_parse(const char *text, bool running)
{
	g_auto(GStrv) parts = g_strsplit(text, "=", 2);
	const char *name = parts[0], *value = name ? parts[1] : NULL;

	if (!value)
		return false;
	if (!strcmp(name, "fault"))
		return parse_fault(value);
	if (!strcmp(name, "fault_cpu"))
		return parse_number(value, -1, MAX_CPU_INDEX, &options.fault_cpu);
	if (!strcmp(name, "deep_idle"))
		return qemu_plugin_bool_parse(name, value, &options.deep_idle);
	if (!strcmp(name, "debug_stops"))
		return qemu_plugin_bool_parse(name, value, &options.debug_stops);
	if (!strcmp(name, "wrong_path"))
		return qemu_plugin_bool_parse(name, value, &options.wrong_path);
	if (!strcmp(name, "kvm_release"))
		return options.family == LEGACY &&
		       parse_number(value, 0, G_MAXINT, &options.kvm_release);
	return !running && parse_hardware(name, value);
}
