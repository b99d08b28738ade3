// SPDX-License-Identifier: GPL-2.0
/*
 * Entry, offset and return triggers all over the kernel. Whatever the module accepts as a
 * kprobe, tracefs must accept too, and the kernel must go on working with it armed.
 * LBR_SAMPLE functions that ftrace can trace are chosen by FUZZ_SEED. Of those that it
 * cannot, every LBR_STRIDE-th is tried.
 */
#include <search.h>
#include <sys/socket.h>

#include "../../fuzz.h"
#include "cases.h"

#define TRACEFS		"/sys/kernel/tracing/"
#define MAX_FUNCTIONS	400000
#define SWEEP_SECONDS	5000

static struct function {
	char *name;
	uint64_t address, size;
} functions[MAX_FUNCTIONS];
static int nr_functions;

static FILE *must_read(const char *path)
{
	FILE *file = fopen(path, "re");

	if (!file)
		err(99, "%s", path);
	return file;
}

static bool is_traceable(char *name)
{
	return hsearch((struct entry){ name }, FIND);
}

/* The kernel proper, without its padding symbols. */
static void read_functions(void)
{
	FILE *file = must_read(TRACEFS "available_filter_functions");
	char line[1024];

	hcreate(2 * MAX_FUNCTIONS);
	while (fgets(line, sizeof(line), file))
		hsearch((struct entry){ strndup(line, strcspn(line, "\n ")) }, ENTER);
	fclose(file);

	file = must_read("/proc/kallsyms");
	while (fgets(line, sizeof(line), file) && nr_functions < MAX_FUNCTIONS) {
		char *rest, *name;
		uint64_t address = strtoull(line, &rest, 16);

		name = rest + strlen(" t ");
		if (nr_functions && !functions[nr_functions - 1].size)
			functions[nr_functions - 1].size = address - functions[nr_functions - 1].address;
		if (strchr("tTW", rest[1]) && !strchr(name, '[') && strstr(name, "__pfx_") != name)
			functions[nr_functions++] =
				(struct function){ strndup(name, strcspn(name, "\n")), address };
	}
	fclose(file);
}

/* A little of the scheduler, memory, files, signals, timers and the network. */
static void work(void)
{
	int pair[2];
	char byte;

	reap(spawn(-1, abort));
	read_file("/proc/self/stat");
	MUST(socketpair(AF_UNIX, SOCK_DGRAM, 0, pair));
	MUST(write(pair[0], "", 1));
	MUST(read(pair[1], &byte, 1));
	close(pair[0]);
	close(pair[1]);
	usleep(5000);
}

static int tracefs_accepts(const struct lbr_config *config)
{
	char text[2 * LBR_MAX_SYMBOL];
	int err;

	snprintf(text, sizeof(text), "%c:sweep %s+%llu",
		 config->trigger == LBR_TRIGGER_RETURN ? 'r' : 'p', config->symbol, config->offset);
	err = write_file(TRACEFS "kprobe_events", text);
	if (!err)
		MUST(write_file(TRACEFS "kprobe_events", "-:sweep"));
	/* It refuses a name that several functions have, which is left to our library. */
	return !err || start(*config) == -ENOTUNIQ;
}

/* Not through the library, which would read all of /proc/kallsyms each time. */
static bool try(struct __test_metadata *_metadata, const char *name, struct lbr_config config)
{
	int lbr = MUST(hwtell_lbr_open()), error;

	/* Recording slows the emulator, so the many that will be refused record no thread. */
	config.scope = is_traceable((char *)name) ? LBR_SCOPE_MACHINE : LBR_SCOPE_ATTACHED;
	config.buffer = 8;
	snprintf(config.symbol, sizeof(config.symbol), "%s", name);
	error = ioctl(lbr, LBR_IOC_START, &config) ? errno : 0;
	if (!error) {
		if (config.scope == LBR_SCOPE_ATTACHED)
			MUST(hwtell_lbr_attach(lbr, 0, FAMILY));
		work();
		while (next_record(lbr, 0) && random() % 16)
			;
	}
	close(lbr);

	EXPECT_TRUE(!error || error == EILSEQ || error == ENXIO)
		TH_LOG("%s+%llu: %s", name, config.offset, strerror(error));
	if (!error && (config.trigger == LBR_TRIGGER_RETURN || config.flags & LBR_START_KPROBE))
		EXPECT_TRUE(tracefs_accepts(&config))
			TH_LOG("tracefs refuses %s+%llu", name, config.offset);
	return !error;
}

struct tally {
	int tried, entries, offsets, returns;
};

static void try_kprobes(struct __test_metadata *_metadata, const struct function *function,
			struct tally *tally)
{
	struct lbr_config config = { .trigger = LBR_TRIGGER_FUNCTION, .flags = LBR_START_KPROBE };
	uint64_t size = function->size && function->size < UINT16_MAX ? function->size : 1;

	tally->tried++;
	tally->entries += try(_metadata, function->name, config);
	tally->returns += try(_metadata, function->name,
			      (struct lbr_config){ .trigger = LBR_TRIGGER_RETURN,
						   .ret_min = INT64_MIN, .ret_max = INT64_MAX });
	/* Of a few bytes in a row, one mostly begins an instruction. */
	config.offset = 1 + random() % size;
	for (int i = 0; i < 4; i++, config.offset++) {
		if (try(_metadata, function->name, config)) {
			tally->offsets++;
			break;
		}
	}
}

static void begin(void)
{
	/* A session with no threads keeps the module's hooks in place. */
	MUST(START());
	srandom(fuzz_setting("FUZZ_SEED", 1));
	read_functions();
}

static void report(struct __test_metadata *_metadata, struct tally tally)
{
	TH_LOG("%d functions: %d entries, %d offsets and %d returns were armed", tally.tried,
	       tally.entries, tally.offsets, tally.returns);
}

TEST_F_TIMEOUT(lbr, functions_that_ftrace_cannot_trace, SWEEP_SECONDS)
{
	struct tally tally = {};

	begin();
	for (int i = 0, seen = 0; i < nr_functions; i++)
		if (!is_traceable(functions[i].name) && seen++ % (int)fuzz_setting("LBR_STRIDE", 1) == 0)
			try_kprobes(_metadata, &functions[i], &tally);
	report(_metadata, tally);
	EXPECT_GT(tally.tried, 0);
}

TEST_F_TIMEOUT(lbr, a_sample_of_the_others, SWEEP_SECONDS)
{
	struct tally tally = {};
	int traced = 0;

	begin();
	while (tally.tried < (int)fuzz_setting("LBR_SAMPLE", 100)) {
		const struct function *function = &functions[random() % nr_functions];

		if (!is_traceable(function->name))
			continue;
		traced += try(_metadata, function->name,
			      (struct lbr_config){ .trigger = LBR_TRIGGER_FUNCTION });
		try_kprobes(_metadata, function, &tally);
	}
	report(_metadata, tally);
	EXPECT_EQ(tally.tried, traced);
	EXPECT_GT(tally.returns, tally.tried / 2);
	EXPECT_GT(tally.offsets, 0);
}

int main(int argc, char **argv)
{
	return run_cases(argc, argv);
}
