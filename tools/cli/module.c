// SPDX-License-Identifier: MIT
/* Loads a module, or says why it did not load. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <libkmod.h>
#include <string.h>
#include <unistd.h>

#include "cli.h"

int module_require(const char *name)
{
	struct kmod_ctx *ctx = must(kmod_new(NULL, NULL));
	struct kmod_module *module;
	char line[1024], *reason = NULL;
	int error, log;
	ssize_t n;

	kmod_set_log_priority(ctx, 0);
	if (kmod_module_new_from_name(ctx, name, &module))
		must(NULL);
	log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	lseek(log, 0, SEEK_END);
	error = kmod_module_probe_insert_module(module, 0, NULL, NULL, NULL, NULL);
	while (error == -ENODEV && !reason && (n = read(log, line, sizeof(line) - 1)) > 0) {
		line[n] = '\0';
		reason = strstr(line, name);
	}
	if (reason)
		warnx("%.*s", (int)strcspn(reason, "\n"), reason);
	else if (error)
		warnx("cannot load %s: %s; run: sudo modprobe %s", name, strerror(-error), name);
	close(log);
	kmod_module_unref(module);
	kmod_unref(ctx);
	return error;
}
