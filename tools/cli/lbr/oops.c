// SPDX-License-Identifier: MIT
/* hwtell lbr oops. */
#include <err.h>
#include <fcntl.h>
#include <json-c/json.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "cli.h"
#include "job.h"

struct request {
	const char *setting;	/* "Y", "N", or NULL to leave it */
	bool json;
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct request *request = state->input;

	if (key == 'J') {
		request->json = true;
		return 0;
	}
	if (key != ARGP_KEY_ARG || state->arg_num)
		return ARGP_ERR_UNKNOWN;
	arg = options_trim(arg);
	if (!strcasecmp(arg, "on"))
		request->setting = "Y";
	else if (!strcasecmp(arg, "off"))
		request->setting = "N";
	else
		argp_error(state, "say 'on' or 'off', not '%s'", text_escape(arg));
	return 0;
}

static bool set(int lbr, const char *setting)
{
	static const struct job same = { .config = { LBR_SCOPE_MACHINE, LBR_TRIGGER_OOPS } };
	int fd = open(HWTELL_LBR_OOPS_PARAMETER, O_WRONLY | O_CLOEXEC);
	int error = fd < 0 || write(fd, setting, 1) != 1 ? errno : 0;

	if (fd >= 0)
		close(fd);
	/* Only a session can learn who is in the way. */
	if (error == EBUSY && session_start(lbr, &same))
		return false;
	if (error)
		warnx("cannot write " HWTELL_LBR_OOPS_PARAMETER ": %s",
		      fd < 0 && error == EACCES ? "only root may" : hwtell_lbr_strerror(-error));
	return !error;
}

static bool print_state(bool json)
{
	FILE *parameter = fopen(HWTELL_LBR_OOPS_PARAMETER, "re");
	json_object *object;
	bool armed;

	if (!parameter) {
		warn("cannot read " HWTELL_LBR_OOPS_PARAMETER);
		return false;
	}
	armed = fgetc(parameter) == 'Y';
	fclose(parameter);
	if (!json) {
		puts(armed ? "on: an oops or panic prints its branches in the kernel log" : "off");
		return true;
	}
	object = must(json_object_new_object());
	json_object_object_add(object, "armed", json_object_new_boolean(armed));
	json_print(stdout, object);
	return true;
}

int lbr_oops(int argc, char **argv)
{
	static const struct argp_option options[] = {
		{ "json", 'J', NULL, 0, "Print the state as JSON" },
		{}
	};
	static const struct argp argp = {
		options, parse, "[on|off]",
		"Have a kernel page fault, #GP, BUG or panic print its branches in the kernel log. The setting lasts until the module is unloaded.",
	};
	struct request request = {};
	struct lbr_info info;
	bool done;
	int lbr;

	argp_parse(&argp, argc, argv, 0, NULL, &request);
	if (!request.setting)
		module_restore_at_exit("lbr_mod");
	lbr = session_open(&info);
	if (lbr < 0)
		return EXIT_FAILURE;
	done = (!request.setting || set(lbr, request.setting)) && print_state(request.json);
	close(lbr);
	return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
