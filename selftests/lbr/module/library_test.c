// SPDX-License-Identifier: GPL-2.0
/* The parts of the library that need no module: filters, errors, and records from outside. */
#include "device.h"

TEST(filters_as_people_type_them)
{
	char text[HWTELL_LBR_FILTER_SIZE];
	uint32_t filter = 0, all = LBR_FILTER_LEVELS | LBR_FILTER_KINDS;

	EXPECT_EQ(0, hwtell_lbr_parse_filter(" Any_Call, any_ret ,U", &filter));
	EXPECT_EQ(USER | CALLS, filter);
	EXPECT_STREQ("any_call,any_ret,u", hwtell_lbr_format_filter(filter, text, sizeof(text)));
	EXPECT_STREQ("any_", hwtell_lbr_format_filter(filter, text, 5));
	EXPECT_EQ(-EINVAL, hwtell_lbr_parse_filter("any,an", &filter));
	EXPECT_EQ(-EINVAL, hwtell_lbr_parse_filter(" ,", &filter));
	EXPECT_EQ(0, hwtell_lbr_parse_filter(hwtell_lbr_format_filter(all, text, sizeof(text)),
					     &filter));
	EXPECT_EQ(all, filter);
}

TEST(system_calls)
{
	struct lbr_config config = {};
	char name[LBR_MAX_SYMBOL] = "";

	EXPECT_EQ(0, hwtell_lbr_config_syscall(&config, "stat", ENOENT));
	EXPECT_STREQ("__x64_sys_newstat", config.symbol);
	EXPECT_TRUE(config.ret_min == -ENOENT && config.ret_max == -ENOENT);
	EXPECT_EQ(0, hwtell_lbr_config_syscall(&config, "openat", 0));
	EXPECT_TRUE(config.ret_min == -4095 && config.ret_max == -1);
	EXPECT_EQ(-EINVAL, hwtell_lbr_config_syscall(&config, "openat", -1));
	memset(name, 'x', sizeof(name) - 1);
	EXPECT_EQ(-ENXIO, hwtell_lbr_config_syscall(&config, name, 0));
}

TEST(errors_leave_errno_alone_and_have_words)
{
	struct hwtell_lbr_history history;
	int results[2], after;

	errno = EDOM;
	results[0] = hwtell_lbr_snapshot(-1, 0, &history);
	results[1] = hwtell_lbr_self(-1, &history);
	after = errno;
	EXPECT_EQ(-EBADF, results[0]);
	EXPECT_EQ(-EBADF, results[1]);
	EXPECT_EQ(EDOM, after);
	EXPECT_NE(NULL, strstr(hwtell_lbr_strerror(-ENODEV), "modprobe"));
	EXPECT_STREQ(strerror(EBADF), hwtell_lbr_strerror(-EBADF));
	EXPECT_STREQ("unknown error", hwtell_lbr_strerror(INT32_MIN));
	for (uint32_t gap = 0; gap <= LBR_GAP_RESET + 1; gap++)
		EXPECT_NE(NULL, hwtell_lbr_gap_text(gap));
}

struct moment {
	struct lbr_record record;
	struct perf_branch_entry branch[2];
	struct lbr_signal signal;
};

struct sample {
	struct moment crash;
	struct lbr_section fault_section;
	struct moment fault;
	uint64_t map[sizeof(struct lbr_map) / sizeof(uint64_t) + 1];
};

static void make_sample(struct sample *sample)
{
	struct lbr_map *map = (void *)sample->map;

	memset(sample, 0, sizeof(*sample));
	sample->fault.record = (struct lbr_record){ sizeof(struct moment), LBR_RECORD_FAULT, .nr = 2 };
	sample->fault.signal.section = (struct lbr_section){ LBR_SECTION_SIGNAL,
							     sizeof(struct lbr_signal) };
	sample->crash = sample->fault;
	sample->crash.record.type = LBR_RECORD_CRASH;
	sample->crash.record.size = sizeof(*sample);
	sample->fault_section = (struct lbr_section){ LBR_SECTION_FAULT, sizeof(struct moment) +
						      sizeof(struct lbr_section) };
	*map = (struct lbr_map){ { LBR_SECTION_MAP, sizeof(sample->map) }, 0x1000, 0x2000 };
	memcpy(map->path, "/bin/sh", 8);
}

/* Touches all that the accessors promise to be there. */
static size_t walk(const struct lbr_record *record)
{
	const struct lbr_signal *signal = hwtell_lbr_section(record, LBR_SECTION_SIGNAL, NULL);
	const struct lbr_map *map = NULL;
	size_t sum = strlen(record->comm) + (signal ? strlen(signal->process) : 0);

	for (int i = record->skip; i < record->nr; i++)
		sum += hwtell_lbr_branches(record)[i].cycles;
	while ((map = hwtell_lbr_section(record, LBR_SECTION_MAP, map)))
		sum += strlen(map->path);
	return sum;
}

/* The sample ends at a page that cannot be read, so a step too far is a crash. */
TEST(damaged_records_are_refused_or_safe)
{
	char *pages = MUST(mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
				-1, 0));
	struct sample *sample = (struct sample *)(pages + 4096) - 1;
	const struct lbr_record *record;
	unsigned int seed = 3, refused = 0;
	size_t sum = 0;

	MUST(mprotect(pages + 4096, 4096, PROT_NONE));
	make_sample(sample);
	record = hwtell_lbr_next(sample, sizeof(*sample), NULL);
	ASSERT_EQ(&sample->crash.record, record);
	EXPECT_EQ(&sample->fault.record, hwtell_lbr_fault(record));
	EXPECT_STREQ("/bin/sh", hwtell_lbr_map(record, 0x1fff)->path);
	EXPECT_EQ(NULL, hwtell_lbr_map(record, 0x2000));
	EXPECT_EQ(NULL, hwtell_lbr_next(sample, sizeof(*sample), record));
	for (size_t size = 0; size < sizeof(*sample); size++)
		ASSERT_EQ(NULL, hwtell_lbr_next(sample, size, NULL));

	for (int round = 0; round < 50000; round++) {
		make_sample(sample);
		for (int i = 0; i < 3; i++)
			((char *)sample)[rand_r(&seed) % sizeof(*sample)] = (char)rand_r(&seed);
		record = hwtell_lbr_next(sample, sizeof(*sample), NULL);
		refused += !record;
		if (record)
			sum += walk(record);
		if (record && hwtell_lbr_fault(record))
			sum += walk(hwtell_lbr_fault(record));
	}
	EXPECT_GT(refused, 1000);
	EXPECT_GT(sum, 1000);
}

TEST_HARNESS_MAIN
