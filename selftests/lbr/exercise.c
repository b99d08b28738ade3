// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: exercise session|crash|recorder|oops|kprobe|return
 * Does that job for faults_test.sh. It fails if the module refuses or admits a loss, and aborts
 * if an error has another cause than memory, or a result is silently missing.
 */
#include "device.h"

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

int main(int argc, char **argv)
{
	const char *job = argc == 2 ? argv[1] : "";

	MUST(setrlimit(RLIMIT_CORE, &(struct rlimit){}));
	if (!strcmp(job, "session"))
		begin((struct lbr_config){});
	else if (!strcmp(job, "crash"))
		crash((struct lbr_config){ .flags = LBR_START_CRASHES });
	else if (!strcmp(job, "recorder"))
		crash((struct lbr_config){ RECORDER });
	else if (!strcmp(job, "oops"))
		works(write_file(HWTELL_LBR_OOPS_PARAMETER, "Y"));
	else if (!strcmp(job, "kprobe"))
		trigger((struct lbr_config){ ENTRY }, TARGET_CALL);
	else if (!strcmp(job, "return"))
		trigger((struct lbr_config){ .trigger = LBR_TRIGGER_RETURN,
					     .symbol = "lbr_target_value" }, TARGET_RETURN);
	else
		abort();
	return 0;
}
