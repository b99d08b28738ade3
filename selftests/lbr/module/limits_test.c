// SPDX-License-Identifier: GPL-2.0
/*
 * What a session holds is charged and limited, and its cost grows no faster than its work.
 * Each case runs in a cgroup with a cap on memory. LBR_THREADS and LBR_RECORDS set the sizes.
 */
#include <limits.h>
#include <sys/mount.h>
#include <sys/param.h>

#include "../../../lab/model/guest.h"
#include "../../fuzz.h"
#include "cases.h"

#define CGROUPS		"/tmp/lbr-cgroups"
#define CAP		"768M"
#define CHARGE_STEP	(256 << 10)
#define BATCH		250
#define STACK_SIZE	4096

static char cgroup[64];

static const char *cgroup_file(const char *name)
{
	static char path[128];

	snprintf(path, sizeof(path), "%s/%s", cgroup, name);
	return path;
}

static void enter_cgroup(const char *cap)
{
	snprintf(cgroup, sizeof(cgroup), CGROUPS "/%d", getpid());
	MUST(mkdir(cgroup, 0755));
	MUST(write_file(cgroup_file("memory.max"), cap));
	MUST(write_file(cgroup_file("cgroup.procs"), "0"));
}

static void leave_cgroup(void)
{
	MUST(write_file(CGROUPS "/cgroup.procs", "0"));
}

/* Unlike memory.stat it is never stale, but it moves in steps of CHARGE_STEP on each CPU. */
static long charged(void)
{
	return strtol(read_file(cgroup_file("memory.current")), NULL, 10);
}

static long grown_since(long before)
{
	return charged() - before;
}

static int fill_account(void)
{
	int count = 0, lbr;

	while ((lbr = START()) >= 0)
		count++;
	return lbr == -EUSERS ? count : lbr;
}

static void start_in_user_namespace(void)
{
	MUST(who_enter_userns());
	_exit(START() != -EUSERS);
}

CASE(sessions_are_limited_for_each_user)
{
	long before;

	MUST(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 4096, 4096 }));
	enter_cgroup(CAP);
	before = charged();
	EXPECT_EQ(LBR_MAX_SESSIONS, fill_account());
	EXPECT_GT(grown_since(before), LBR_MAX_SESSIONS * 1024 - 2 * CHARGE_STEP);

	/* Neither those nor a user's own keep another user out. */
	MUST(setgroups(1, &(gid_t){ WHO_GROUP_ID }));
	MUST(setresuid(WHO_MEMBER_ID, WHO_MEMBER_ID, 0));
	MUST(prctl(PR_SET_DUMPABLE, 1));
	EXPECT_EQ(LBR_MAX_SESSIONS, fill_account());
	EXPECT_EQ(0, reap(spawn(-1, start_in_user_namespace)));
	MUST(seteuid(0));
	MUST(setresuid(WHO_MEMBER_ID + 1, WHO_MEMBER_ID + 1, 0));
	EXPECT_GE(START(), 0);
}

CASE(a_buffer_is_charged_and_refused_past_the_cap)
{
	long before;
	int lbr;

	enter_cgroup("8M");
	EXPECT_EQ(-ENOMEM, START(ENTRY, .buffer = LBR_MAX_BUFFER, .scope = LBR_SCOPE_MACHINE));
	EXPECT_NE(NULL, strstr(read_file(cgroup_file("memory.events")), "\noom 0\n"));
	MUST(write_file(cgroup_file("memory.max"), CAP));
	before = charged();
	lbr = START(ENTRY, .buffer = LBR_MAX_BUFFER, .depth = 8);
	EXPECT_GE(lbr, 0);
	EXPECT_GT(grown_since(before), (long)LBR_MAX_BUFFER * 200 * nr_cpus());
}

/* Its stack points to more pieces of code than a record lists. */
static void crash_among_many_mappings(void)
{
	char *code[2 * LBR_MAX_MAPS];
	char *area = MUST(mmap(NULL, sizeof(code) / sizeof(*code) * 8192, PROT_NONE,
			       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));

	for (size_t i = 0; i < ARRAY_SIZE(code); i++) {
		code[i] = area + i * 8192;
		MUST(mprotect(code[i], 4096, PROT_READ | PROT_EXEC));
	}
	asm volatile("ud2" : : "r"(code) : "memory");
}

CASE(unread_crashes_are_charged_to_their_session)
{
	enum { SESSIONS = 16, CRASHES = 16 };
	const struct lbr_record *crash;
	const void *map = NULL;
	int lbr = -1, maps = 0;
	long before;

	enter_cgroup(CAP);
	for (int i = 0; i < SESSIONS; i++)
		lbr = MUST(START(RECORDER));
	leave_cgroup();
	before = charged();
	for (int i = 0; i < CRASHES; i++)
		reap(spawn(-1, crash_among_many_mappings));
	while ((crash = next_record(lbr, 0)))
		for (maps = 0; (map = hwtell_lbr_section(crash, LBR_SECTION_MAP, map));)
			maps++;
	EXPECT_EQ(LBR_MAX_MAPS, maps);
	/* Without its mappings a crash is under 9 KB, and with all of them over 18. */
	for (int tries = 0; tries < 100 && grown_since(before) < 15000 * SESSIONS * CRASHES; tries++)
		usleep(100000);
	EXPECT_GE(grown_since(before), 15000 * SESSIONS * CRASHES);
}

static pid_t victim;

static void hold_maps(void)
{
	ask_target(TARGET_HOLD_MAPS, victim);
}

CASE(a_locked_address_space_does_not_stop_the_recorder)
{
	int lbr = MUST(START(RECORDER));
	const struct lbr_record *crash;
	pid_t holder, other;

	victim = spawn(-1, wait_around);
	kill(victim, SIGSTOP);
	MUST(waitpid(victim, NULL, WUNTRACED));
	holder = spawn(-1, hold_maps);
	while (!ask_target(TARGET_HOLDS_MAPS, 0))
		usleep(1000);
	kill(victim, SIGQUIT);
	kill(victim, SIGCONT);
	while (!status_of(lbr).lost)
		EXPECT_EQ(NULL, next_record(lbr, 100));

	other = spawn(-1, abort);
	reap(other);
	crash = next_record(lbr, 0);
	ASSERT_NE(NULL, crash);
	EXPECT_EQ(other, crash->pid);
	EXPECT_EQ(1, crash->lost);
	finish(holder);
	reap(victim);
}

static int *started, nr_threads;

static int rest(void *unused)
{
	return pause();
}

static void make_threads(void)
{
	char *stacks = MUST(mmap(NULL, (size_t)nr_threads * STACK_SIZE, PROT_READ | PROT_WRITE,
				 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));

	for (long i = 1; i < nr_threads; i++)
		MUST(clone(rest, stacks + i * STACK_SIZE,
			   CLONE_VM | CLONE_THREAD | CLONE_SIGHAND | CLONE_FILES | CLONE_FS, NULL));
	POKE(started, 1);
	pause();
}

static uint32_t instructions(void)
{
	return model_read_meter().instructions;
}

struct cost {
	long attach, close, bytes;
};

/* For each thread; the best of a few tries, since interrupts and other tasks count too. */
static struct cost cost_of_following(int threads)
{
	struct cost least = { LONG_MAX, LONG_MAX };
	pid_t child;

	nr_threads = threads;
	POKE(started, 0);
	child = spawn(-1, make_threads);
	for (; !PEEK(started); usleep(10000))
		if (waitpid(child, NULL, WNOHANG))
			errx(1, "cannot make %d threads", threads);
	MUST(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
	for (int try = 0; try < 2; try++) {
		int lbr = MUST(START(.flags = LBR_START_CRASHES));
		long bytes = charged();
		uint32_t before = instructions();

		MUST(hwtell_lbr_attach(lbr, child, FAMILY));
		least.attach = MIN(least.attach, (instructions() - before) / threads);
		least.bytes = least.bytes ?: grown_since(bytes) / threads;
		if (status_of(lbr).threads != (uint32_t)threads)
			errx(1, "%u of %d threads are followed", status_of(lbr).threads, threads);
		before = instructions();
		close(lbr);
		least.close = MIN(least.close, (instructions() - before) / threads);
	}
	MUST(sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){}));
	finish(child);
	printf("# %d threads, each: %ld instructions to attach, %ld to close, %ld bytes\n", threads,
	       least.attach, least.close, least.bytes);
	return least;
}

CASE(threads_cost_the_same_each)
{
	int threads = (int)fuzz_setting("LBR_THREADS", 0);
	struct cost few, many;

	if (!threads)
		SKIP(return, "LBR_THREADS is not set");
	enter_cgroup(CAP);
	run_on(0);
	MUST(write_file("/proc/sys/kernel/threads-max", "100000"));
	started = shared_word();
	few = cost_of_following(threads / 10);
	many = cost_of_following(threads);
	EXPECT_LT(many.attach, few.attach * 13 / 10);
	EXPECT_LT(many.close, few.close * 13 / 10);
	EXPECT_GT(many.bytes, 1500 - CHARGE_STEP / threads);
	EXPECT_LT(many.bytes, 2500 + CHARGE_STEP / threads);
}

CASE(a_long_stream_loses_nothing_and_costs_the_same)
{
	long records = (long)fuzz_setting("LBR_RECORDS", 5000), seen = 0, before = 0;
	uint32_t least[10];
	uint64_t time = 0;
	int lbr;

	enter_cgroup(CAP);
	run_on(0);
	lbr = MUST(START(ENTRY, .depth = 4, .filter = COND));
	MUST(hwtell_lbr_attach(lbr, 0, 0));
	memset(least, 0xff, sizeof(least));
	while (seen < records) {
		uint32_t start = instructions(), *tenth = &least[seen * 10 / records];
		const struct lbr_record *record;
		long expected = seen + BATCH;

		ask_target(TARGET_CALLS, BATCH);
		for (; (record = next_record(lbr, 0)); seen++) {
			ASSERT_GE(record->time, time);
			time = record->time;
		}
		ASSERT_EQ(expected, seen);
		*tenth = MIN(*tenth, (instructions() - start) / BATCH);
		before = before ?: charged();
	}
	TH_LOG("%ld records, each %u instructions at first and %u at last; %ld more bytes", seen,
	       least[0], least[9], grown_since(before));
	EXPECT_EQ(0, status_of(lbr).lost);
	EXPECT_LT(least[9], least[0] * 13 / 10);
	EXPECT_LT(grown_since(before), 1 << 20);
}

int main(int argc, char **argv)
{
	mkdir(CGROUPS, 0755);
	if (access(CGROUPS "/cgroup.procs", F_OK))
		MUST(mount("none", CGROUPS, "cgroup2", 0, NULL));
	MUST(write_file(CGROUPS "/cgroup.subtree_control", "+memory"));
	return run_cases(argc, argv);
}
