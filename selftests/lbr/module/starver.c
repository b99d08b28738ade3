// SPDX-License-Identifier: GPL-2.0
/*
 * The loop of faults_test.sh; that of faults.sh starts too many programs for a debug kernel.
 * A job fails if the module refuses or admits a loss. It aborts if an error has another cause
 * than memory, or a result is silently missing.
 */
#include "device.h"

#define KNOBS "/sys/module/lab_fault/parameters/"

static int works(int result)
{
	if (result == -ENOMEM)
		errx(1, "out of memory");
	if (result < 0) {
		warnx("%s", hwtell_lbr_strerror(result));
		abort();
	}
	return result;
}

static int begin(struct lbr_config config)
{
	int lbr = works(hwtell_lbr_open());

	/* Not through the library, which would read all of /proc/kallsyms. */
	works(ioctl(lbr, LBR_IOC_START, &config) ? -errno : 0);
	if (config.scope == LBR_SCOPE_ATTACHED)
		works(hwtell_lbr_attach(lbr, 0, FAMILY));
	return lbr;
}

static const struct lbr_record *expect_record(int lbr)
{
	static uint64_t buffer[LBR_MAX_RECORD / sizeof(uint64_t)];
	ssize_t size = hwtell_lbr_read(lbr, buffer, sizeof(buffer), 0);

	if (size == -EAGAIN && status_of(lbr).lost + status_of(lbr).missed)
		errx(1, "the loss was counted");
	return hwtell_lbr_next(buffer, works((int)size), NULL);
}

static void crash(struct lbr_config config)
{
	int lbr = begin(config);
	const struct lbr_record *record;

	reap(spawn(-1, abort));
	record = expect_record(lbr);
	if (!hwtell_lbr_map(record, record->ip))
		abort();
	if (!hwtell_lbr_section(record, LBR_SECTION_STACK, NULL))
		errx(1, "the record has no stack");
	close(lbr);
}

static void trigger(struct lbr_config config, enum target_command command)
{
	int lbr = begin(config);

	ask_target(command, 0);
	expect_record(lbr);
	close(lbr);
}

static void use_session(void)
{
	begin((struct lbr_config){});
}

static void follow_crash(void)
{
	crash((struct lbr_config){ .flags = LBR_START_CRASHES });
}

static void record_crash(void)
{
	crash((struct lbr_config){ RECORDER });
}

static void arm_oops(void)
{
	works(write_file(HWTELL_LBR_OOPS_PARAMETER, "Y"));
}

static void probe_entry(void)
{
	trigger((struct lbr_config){ ENTRY }, TARGET_CALL);
}

static void probe_return(void)
{
	trigger((struct lbr_config){ .trigger = LBR_TRIGGER_RETURN, .symbol = "lbr_target_value" },
		TARGET_RETURN);
}

static void record_path(void)
{
	struct lbr_config config = { .buffer = 2 };
	const struct lbr_record *record;
	int lbr;

	works(hwtell_lbr_config_syscall(&config, NULL, ENOTDIR));
	lbr = begin(config);
	if (!chdir(LBR_DEVICE))
		abort();
	record = expect_record(lbr);
	if (!hwtell_lbr_map(record, record->ip) || !hwtell_lbr_section(record, LBR_SECTION_STACK, NULL))
		errx(1, "the record does not say who made the call");
	close(lbr);
}

/* 0 if it works, 1 if it fails as it should. */
static int try(void (*job)(void))
{
	int status;

	if (access(LBR_DEVICE, F_OK) && load_quickly())
		return errno == ENOMEM ? 1 : -1;
	status = reap(spawn(-1, job));
	return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

int main(void)
{
	static void (*const jobs[])(void) = {
		use_session, follow_crash, record_crash, arm_oops, probe_entry, probe_return,
		record_path,
	};
	int calls = 0;

	MUST(setrlimit(RLIMIT_CORE, &(struct rlimit){}));
	for (size_t i = 0; i < ARRAY_SIZE(jobs);) {
		const char *call;
		bool failed;
		int first;

		MUST(write_file(KNOBS "armed", "1"));
		first = try(jobs[i]);
		MUST(write_file(KNOBS "armed", "0"));
		call = read_file(KNOBS "failed");
		failed = *call != '\n';
		if (failed)
			fputs(call, stderr);
		if (first != failed)
			errx(1, "job %zu ended with %d", i, first);
		if (failed && try(jobs[i]))
			errx(1, "the next try of job %zu failed too", i);
		MUST(unload("lbr_mod"));
		calls += failed;
		i += !failed;
	}
	warnx("%d calls", calls);
	return !calls;
}
