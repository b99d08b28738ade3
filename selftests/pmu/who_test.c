// SPDX-License-Identifier: GPL-2.0
/* Who may do what: a test for each caller, which tries every row. Lockdown lasts, so run it last. */

#include <sys/mount.h>

#include "harness.h"

#define EVENTS_GID	"/sys/module/armpmu_mod/parameters/events_gid"
#define LOCKDOWN	"/sys/kernel/security/lockdown"

static int see_info(void)
{
	struct hwtell_pmu_info info;

	return -hwtell_pmu_get_info(&info);
}

/* A refusal must leave the registers shut, and a grant must open no more than was asked. */
static int count(const char *events, bool on_event_counters)
{
	struct hwtell_pmu *pmu;
	int error = hwtell_pmu_open(&pmu, events, 0);
	uint64_t before;

	if (error)
		return has_access() ? EIO : -error;
	before = first_count(pmu);
	spin(10000);
	return first_count(pmu) > before && can_read_events() == on_event_counters ? 0 : EIO;
}

static int count_user_cycles(void)
{
	return count("cycles", false);
}

static int count_kernel_cycles(void)
{
	return count("cycles:uk", false);
}

static int count_events(void)
{
	return count("cycles,cycles", true);
}

static int go_raw(unsigned int modes)
{
	int error = hwtell_pmu_start_raw(modes);

	return can_read_cycles() == !error && !can_read_events() ? -error : EIO;
}

static int raw_user_cycles(void)
{
	return go_raw(HWTELL_PMU_USER);
}

static int raw_kernel_cycles(void)
{
	return go_raw(HWTELL_PMU_USER | HWTELL_PMU_KERNEL);
}

static int perf_event(void)
{
	/* Anyone may open a stock event here, so a refusal is the module's own. */
	MUST(perf_open(user_event(PERF_TYPE_RAW, HWTELL_PMU_CPU_CYCLES), 0, -1, -1));
	return perf_open(user_event(armpmu_type(), HWTELL_PMU_CPU_CYCLES), 0, -1, -1) < 0 ? errno : 0;
}

static int write_a_counter(void)
{
	if (count_events())
		count_user_cycles();
	return FAULTS("msr pmccntr_el0, xzr") && FAULTS("msr pmevcntr0_el0, xzr") ? EPERM : 0;
}

static int change_the_limit(void)
{
	return open(MAX_READERS, O_WRONLY) < 0 ? errno : write_text(MAX_READERS, "16384");
}

static const struct row {
	const char *name;
	int (*try)(void);
	int error[NR_WHO];
} rows[] = {
#define ROW(try, ...) { #try, try, { __VA_ARGS__ } }
	/*				outsider member	perfmon	root	userns */
	ROW(see_info,			EACCES,	0,	0,	0,	0),
	ROW(count_user_cycles,		EACCES,	0,	0,	0,	0),
	ROW(raw_user_cycles,		EACCES,	0,	0,	0,	0),
	ROW(count_kernel_cycles,	EACCES,	EPERM,	0,	0,	EPERM),
	ROW(raw_kernel_cycles,		EACCES,	EPERM,	0,	0,	EPERM),
	ROW(count_events,		EACCES,	EPERM,	0,	0,	EPERM),
	ROW(perf_event,			EACCES,	EACCES,	0,	0,	EACCES),
	ROW(write_a_counter,		EPERM,	EPERM,	EPERM,	EPERM,	EPERM),
	ROW(change_the_limit,		EACCES,	EACCES,	EACCES,	0,	EACCES),
};

static void try_all(struct __test_metadata *_metadata, enum who who)
{
	open_to_group();
	ASSERT_EQ(write_text(PARANOID, "2"), 0);
	for (const struct row *row = rows; row < rows + ARRAY_SIZE(rows); row++) {
		int error = IN_CHILD((become(who), row->try()));

		EXPECT_EQ(error, row->error[who]) TH_LOG("%s", row->name);
	}
}

TEST(outsider)
{
	try_all(_metadata, WHO_OUTSIDER);
}

TEST(member)
{
	try_all(_metadata, WHO_MEMBER);
}

TEST(perfmon)
{
	try_all(_metadata, WHO_PERFMON);
}

TEST(root)
{
	try_all(_metadata, WHO_ROOT);
}

TEST(userns)
{
	try_all(_metadata, WHO_USERNS);
}

/* It opens user-mode events to that group, and nothing else to anyone. */
TEST(the_setting_for_a_group)
{
	open_to_group();
	ASSERT_EQ(write_text(PARANOID, "2"), 0);
	ASSERT_EQ(write_text(EVENTS_GID, "998"), 0);
	EXPECT_EQ(IN_CHILD((become(WHO_MEMBER), count_events())), EPERM);
	ASSERT_EQ(write_text(EVENTS_GID, "999"), 0);
	EXPECT_EQ(IN_CHILD((become(WHO_MEMBER), count_events())), 0);
	EXPECT_EQ(IN_CHILD((become(WHO_MEMBER), perf_event())), 0);
	EXPECT_EQ(IN_CHILD((become(WHO_MEMBER), count(EVENTS, true))), EPERM);
	EXPECT_EQ(IN_CHILD((become(WHO_MEMBER), raw_kernel_cycles())), EPERM);
	EXPECT_EQ(IN_CHILD((become(WHO_OUTSIDER), count_events())), EACCES);
	EXPECT_EQ(IN_CHILD((become(WHO_OUTSIDER), perf_event())), EACCES);
	EXPECT_EQ(IN_CHILD((become(WHO_PERFMON), open(EVENTS_GID, O_WRONLY) < 0)), 1);
	EXPECT_EQ(write_text(EVENTS_GID, "-1"), 0);
}

/* As with stock perf, it does not stop counting, which shows no kernel memory or register. */
TEST(lockdown)
{
	mount("none", "/sys/kernel/security", "securityfs", 0, NULL);
	ASSERT_EQ(write_text(LOCKDOWN, "confidentiality"), 0);
	try_all(_metadata, WHO_ROOT);
}

int main(int argc, char **argv)
{
	return run_with_modules(argc, argv);
}
