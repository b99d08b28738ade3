// SPDX-License-Identifier: MIT
/* Loads and unloads our modules, and reads what they and the kernel say about it. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <libkmod.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"
#include "machine.h"
#include "module.h"

#define REFUSAL ": cannot work here: "

/* Lives as long as the process. */
static struct kmod_ctx *context(void)
{
	static struct kmod_ctx *ctx;

	if (!ctx) {
		ctx = must(kmod_new(NULL, NULL));
		kmod_set_log_priority(ctx, 0);
	}
	return ctx;
}

static struct kmod_module *named(const char *name)
{
	struct kmod_module *module = NULL;

	kmod_module_new_from_name(context(), name, &module);
	return must(module);
}

char *module_file(const char *name)
{
	struct kmod_module *module = named(name);
	const char *path = kmod_module_get_path(module);
	char *copy = path && !access(path, F_OK) ? must(strdup(path)) : NULL;

	kmod_module_unref(module);
	return copy;
}

/* A field of the installed module's modinfo, to free, or NULL. */
static char *module_info(const char *name, const char *key)
{
	struct kmod_module *module = named(name);
	struct kmod_list *list = NULL, *entry;
	char *value = NULL;

	kmod_module_get_info(module, &list);
	kmod_list_foreach(entry, list)
		if (!value && !strcmp(kmod_module_info_get_key(entry), key))
			value = must(strdup(kmod_module_info_get_value(entry)));
	kmod_module_info_free_list(list);
	kmod_module_unref(module);
	return value;
}

bool module_is_loaded(const char *name)
{
	return !strcmp(first_line("/sys/module/%s/initstate", name), "live");
}

/* Finds the line "NAME: cannot work here: CAUSE; REMEDY" in what is left of @log. */
static bool read_refusal(int log, const char *name, struct diagnosis *d)
{
	char record[2048], *cause, *remedy;
	ssize_t size;

	while ((size = read(log, record, sizeof(record) - 1)) > 0) {
		record[size] = '\0';
		record[strcspn(record, "\n")] = '\0';
		cause = strstr(record, REFUSAL);
		if (!cause || !strstr(record, name))
			continue;
		remedy = strstr(cause, "; ");
		if (remedy) {
			*remedy = '\0';
			prescribe(d, "%s", remedy + strlen("; "));
		}
		diagnose(d, -ENODEV, "cannot work here: %s", cause + strlen(REFUSAL));
		return true;
	}
	return false;
}

static int insert(const char *name, const char *options, struct diagnosis *d)
{
	struct kmod_module *module = named(name);
	int log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	int error;

	if (log >= 0)
		lseek(log, 0, SEEK_END);
	error = kmod_module_probe_insert_module(module, 0, options, NULL, NULL, NULL);
	if (error && !(log >= 0 && error == -ENODEV && read_refusal(log, name, d)))
		explain_refusal(name, error, d);
	if (log >= 0)
		close(log);
	kmod_module_unref(module);
	return error;
}

int module_load(const char *name, const char *options, struct diagnosis *d)
{
	char *file, *not_built;
	int error;

	if (module_is_loaded(name))
		return 0;
	file = module_file(name);
	if (!file)
		return explain_absent(name, d);
	not_built = module_info(name, "not_built");
	error = not_built ? explain_not_built(name, not_built, d) : insert(name, options, d);
	free(not_built);
	free(file);
	return error;
}

static void unload(int status, void *name)
{
	struct kmod_module *module = named(name);

	/* It stays if someone began to use it meanwhile. */
	kmod_module_remove_module(module, 0);
	kmod_module_unref(module);
	free(name);
}

/* Exit handlers run in reverse, so a module goes before those that it needs. */
void module_restore_at_exit(const char *name)
{
	struct kmod_module *module;
	struct kmod_list *needs, *entry;

	if (module_is_loaded(name))
		return;
	module = named(name);
	needs = kmod_module_get_dependencies(module);
	kmod_list_foreach(entry, needs) {
		struct kmod_module *needed = kmod_module_get_module(entry);

		module_restore_at_exit(kmod_module_get_name(needed));
		kmod_module_unref(needed);
	}
	kmod_module_unref_list(needs);
	kmod_module_unref(module);
	on_exit(unload, must(strdup(name)));
}

int module_check_fresh(const char *name, struct diagnosis *d)
{
	char *installed = module_info(name, "srcversion");
	bool stale = installed && strcmp(installed, first_line("/sys/module/%s/srcversion", name)) != 0;

	free(installed);
	if (!stale)
		return 0;
	diagnose(d, -ESTALE, "the loaded module (version %s) is not the one now installed",
		 first_line("/sys/module/%s/version", name));
	return prescribe(d, "sudo rmmod %s && sudo modprobe %s", name, name);
}

int module_require(const char *name)
{
	struct diagnosis d = {};

	if (!module_load(name, NULL, &d))
		return 0;
	warnx("%s: %s", name, d.cause);
	if (*d.remedy)
		warnx("remedy: %s", d.remedy);
	return d.error;
}
