// SPDX-License-Identifier: MIT
/* hwtell doctor: for each module, what it offers here, or what stands in its way. */
#include <argp.h>
#include <errno.h>
#include <glob.h>
#include <json-c/json.h>
#include <libgen.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"
#include "machine.h"
#include "module.h"

#define REPORT_SIZE 512

struct part {
	const char *name, *module;
	const char *idle;	/* options that load the module switched off, or NULL */
	const char *companion;	/* another module that it loads by itself, or NULL */
	/* What a loaded module still needs before this user can use it. */
	int (*ready)(struct diagnosis *d);
	int (*describe)(char *report, size_t size);
	int (*known_answer)(char *report, size_t size);
};

struct finding {
	struct diagnosis fault;
	char offers[REPORT_SIZE], test[REPORT_SIZE];
};

struct options {
	bool test, json;
	unsigned int parts;	/* a bit for each that was named */
};

static int device_ready(const char *device, struct diagnosis *d)
{
	const struct passwd *user = getpwuid(getuid());
	struct stat node;

	if (stat(device, &node)) {
		diagnose(d, -errno, "the module is loaded, but %s is missing", device);
		return prescribe(d, "in a container, pass the device in");
	}
	if (!access(device, R_OK))
		return 0;
	diagnose(d, -EACCES, "you have no permission to open %s", device);
	if (!(node.st_mode & 0040))
		return prescribe(d, "sudo chgrp hwtell %s && sudo chmod 660 %s, as 60-hwtell.rules does",
				 device, device);
	return prescribe(d, "sudo usermod -aG hwtell %s, then log in again",
			 user ? user->pw_name : "USER");
}

static int lbr_ready(struct diagnosis *d)
{
	if (device_ready("/dev/lbr", d))
		return d->error;
	if (!strcmp(first_line("/proc/sys/kernel/ftrace_enabled"), "0")) {
		diagnose(d, -ESHUTDOWN, "ftrace is switched off, and nothing can be recorded without it");
		return prescribe(d, "sudo sysctl kernel.ftrace_enabled=1");
	}
	/* The kernel refuses even to read the setting after a fault in ftrace. */
	if (exists("/proc/sys/kernel/ftrace_enabled") &&
	    !*first_line("/proc/sys/kernel/ftrace_enabled")) {
		diagnose(d, -ESHUTDOWN, "ftrace has failed, and nothing can be recorded without it");
		return prescribe(d, "reboot");
	}
	if (!strcmp(first_line("/sys/kernel/debug/kprobes/enabled"), "0")) {
		diagnose(d, -ENOLINK, "kprobes are switched off, which rules out syscall and func --ret");
		return prescribe(d, "echo 1 | sudo tee /sys/kernel/debug/kprobes/enabled");
	}
	return 0;
}

static int pmu_ready(struct diagnosis *d)
{
	return device_ready("/dev/armpmu", d);
}

static int ecn_ready(struct diagnosis *d)
{
	glob_t devices = {};
	bool found = false;

	glob("/sys/class/infiniband/*/node_desc", 0, NULL, &devices);
	for (size_t i = 0; i < devices.gl_pathc; i++)
		found |= !strcmp(first_line("%s", devices.gl_pathv[i]), "rxe");
	globfree(&devices);
	if (found)
		return 0;
	diagnose(d, -ENODEV, "there is no Soft-RoCE device to act on");
	return prescribe(d, "sudo rdma link add rxe0 type rxe netdev INTERFACE");
}

static const struct part parts[] = {
	{ "lbr", "lbr_mod", NULL, NULL, lbr_ready, lbr_describe, lbr_known_answer },
	{ "pmu", "armpmu_mod", NULL, NULL, pmu_ready, pmu_describe, pmu_known_answer },
	{ "ecn", "rxe_ecn_mod", "enable=0", "rdma_rxe", ecn_ready, ecn_describe, ecn_known_answer },
};

static int examine_loaded(const struct part *part, bool test, struct finding *f)
{
	int error = module_check_fresh(part->module, &f->fault) ?: part->ready(&f->fault);
	char report[REPORT_SIZE] = "";

	if (error)
		return error;
	error = part->describe(report, sizeof(report));
	if (error)
		return diagnose(&f->fault, error, "%s", report);
	memcpy(f->offers, report, sizeof(report));
	if (!test)
		return 0;
	error = part->known_answer(report, sizeof(report));
	if (error)
		return diagnose(&f->fault, error, "the test failed: %s", report);
	memcpy(f->test, report, sizeof(report));
	return 0;
}

/* Leaves the module as it found it: a look must not turn congestion control on. */
static void examine(const struct part *part, bool test, struct finding *f)
{
	bool idle = part->idle && !test && !module_is_loaded(part->module);

	module_restore_at_exit(part->module);
	if (part->companion)
		module_restore_at_exit(part->companion);
	if (module_load(part->module, idle ? part->idle : NULL, &f->fault))
		return;
	if (!examine_loaded(part, test, f) && idle)
		snprintf(f->offers, sizeof(f->offers), "it loads, but is off until `hwtell %s enable`",
			 part->name);
}

static void add_text(struct json_object *object, const char *key, const char *text)
{
	if (text && *text)
		json_object_object_add(object, key, json_text(text));
}

static struct json_object *finding_json(const struct part *part, const struct finding *f)
{
	struct json_object *object = must(json_object_new_object());

	add_text(object, "module", part->module);
	add_text(object, "status", f->fault.inapplicable ? "n/a" : f->fault.error ? "fault" : "ok");
	add_text(object, "offers", f->offers);
	add_text(object, "test", f->test);
	add_text(object, "cause", f->fault.cause);
	add_text(object, "remedy", f->fault.remedy);
	return object;
}

/* What a bug report needs, and nothing that names the machine or its users. */
static struct json_object *machine_json(void)
{
	struct json_object *object = must(json_object_new_object());

	add_text(object, "hwtell", HWTELL_VERSION);
	add_text(object, "kernel", machine()->release);
	add_text(object, "arch", machine()->machine);
	add_text(object, "cpu", cpu_identity());
	add_text(object, "lockdown", lockdown_mode());
	return object;
}

/* The other installed kernels that would boot without the modules */
static struct json_object *kernels_json(void)
{
	struct json_object *kernels = must(json_object_new_array());
	glob_t found = {};

	if (dkms_has_source())
		glob("/lib/modules/*/kernel", GLOB_ONLYDIR, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *release = basename(dirname(found.gl_pathv[i]));
		struct json_object *object;
		struct diagnosis d = {};

		if (!strcmp(release, machine()->release) || !explain_unbuildable(release, &d))
			continue;
		object = must(json_object_new_object());
		add_text(object, "kernel", release);
		add_text(object, "cause", d.cause);
		add_text(object, "remedy", d.remedy);
		json_object_array_add(kernels, object);
	}
	globfree(&found);
	return kernels;
}

static void print_findings(struct json_object *findings)
{
	for (size_t i = 0; i < json_object_array_length(findings); i++) {
		json_object_object_foreach(json_object_array_get_idx(findings, i), key, field) {
			const char *text = json_object_get_string(field);

			if (!strcmp(key, "module"))
				printf("\n%-12s ", text);
			else if (!strcmp(key, "kernel"))
				printf("\nAfter a boot of Linux %s:\n", text);
			else if (!strcmp(key, "status"))
				puts(text);
			else
				printf("  %-10s %s\n", key, text);
		}
	}
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct options *options = state->input;

	switch (key) {
	case 't':
		options->test = true;
		return 0;
	case 'j':
		options->json = true;
		return 0;
	case ARGP_KEY_ARG:
		for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
			if (!strcasecmp(arg, parts[i].name) || !strcasecmp(arg, parts[i].module)) {
				options->parts |= 1U << i;
				return 0;
			}
		}
		argp_error(state, "'%s' is not one of lbr, pmu and ecn", text_escape(arg));
	}
	return ARGP_ERR_UNKNOWN;
}

int cmd_doctor(int argc, char **argv)
{
	static const struct argp_option help[] = {
		{ "test", 't', NULL, 0, "Also check each module against a known answer" },
		{ "json", 'j', NULL, 0, "Print JSON" },
		{}
	};
	static const struct argp argp = { help, parse, "[lbr|pmu|ecn...]",
		"Say what works on this machine, and how to mend the rest." };
	struct json_object *report = machine_json();
	struct json_object *modules = must(json_object_new_array());
	struct json_object *kernels = kernels_json();
	struct options options = {};
	bool failed = false;

	argp_parse(&argp, argc, argv, 0, NULL, &options);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		struct finding f = {};

		if (options.parts && !(options.parts & 1U << i))
			continue;
		examine(&parts[i], options.test, &f);
		failed |= f.fault.error && (options.parts || !f.fault.inapplicable);
		json_object_array_add(modules, finding_json(&parts[i], &f));
	}

	if (!options.json) {
		json_object_object_foreach(report, fact, value)
			printf("%-12s %s\n", fact, json_object_get_string(value));
		print_findings(modules);
		print_findings(kernels);
	}
	json_object_object_add(report, "modules", modules);
	json_object_object_add(report, "other_kernels", kernels);
	if (options.json)
		json_print(stdout, report);
	else
		json_object_put(report);
	return failed;
}
