// SPDX-License-Identifier: GPL-2.0
/* What one user can make the kernel hold, and that its cost grows no faster than it does. */

#include <sys/mount.h>
#include <sys/resource.h>

#include "harness.h"

#define CGROUP		"/sys/fs/cgroup/pmu_limits"
#define FEW		20
#define MANY		10000

static void *start_in_file(void *fd)
{
	struct hwtell_pmu_request request = cycles_request();

	return (void *)(intptr_t)(ioctl((intptr_t)fd, HWTELL_PMU_START, &request) ? errno : 0);
}

/* Leaves readers that have lost their threads and keep their pages. Says how many it could. */
static int hoard(int wanted)
{
	for (int held = 0; held < wanted; held++) {
		intptr_t fd = MUST(open(HWTELL_PMU_DEVICE, O_RDONLY));
		intptr_t error = (intptr_t)in_thread(start_in_file, (void *)fd);

		if (error)
			return error == EUSERS ? held : -1;
	}
	return wanted;
}

/* Every ID that the member has in a namespace counts as the member. */
static int hoard_as_another_id(void)
{
	int ready[2], mapped[2];
	char path[64], byte;
	pid_t child;

	MUST(pipe(ready) | pipe(mapped));
	child = fork_helper();
	if (!child) {
		become(WHO_MEMBER);
		MUST(unshare(CLONE_NEWUSER));
		MUST(write(ready[1], "", 1));
		MUST(read(mapped[0], &byte, 1));
		MUST(setuid(1));
		_exit(hoard(1));
	}
	MUST(read(ready[0], &byte, 1));
	snprintf(path, sizeof(path), "/proc/%d/uid_map", child);
	if (write_text(path, "1 100000 1"))
		errx(1, "cannot write %s", path);
	MUST(write(mapped[1], "", 1));
	return wait_for(child);
}

TEST(each_user_has_a_limit_of_readers)
{
	pid_t hoarder;

	open_to_group();
	EXPECT_EQ(read_number(MAX_READERS), 16384);
	ASSERT_EQ(write_text(MAX_READERS, "20"), 0);
	hoarder = fork_helper();
	if (!hoarder) {
		become(WHO_MEMBER);
		if (hoard(2 * FEW) != FEW || try_open("cycles") != -EUSERS ||
		    !strstr(hwtell_pmu_strerror(-EUSERS), "max_readers"))
			_exit(1);
		raise(SIGSTOP);
	}
	MUST(waitpid(hoarder, NULL, WUNTRACED));
	EXPECT_EQ(IN_CHILD((become(WHO_MEMBER), hoard(1))), 0);
	EXPECT_EQ(hoard_as_another_id(), 0);
	EXPECT_EQ(try_open("cycles"), 0);
	EXPECT_TRUE(stop_helper(hoarder));

	EXPECT_TRUE(all_given_back());
	EXPECT_EQ(hoard_as_another_id(), 1);
	EXPECT_TRUE(all_given_back());
	EXPECT_EQ(IN_CHILD((become(WHO_MEMBER), hoard(2 * FEW))), FEW);
	EXPECT_EQ(write_text(MAX_READERS, "16384"), 0);
}

static void enter_cgroup(void)
{
	mount("none", "/sys/fs/cgroup", "cgroup2", 0, NULL);
	mkdir(CGROUP, 0755);
	if (write_text(CGROUP "/../cgroup.subtree_control", "+memory") ||
	    write_text(CGROUP "/cgroup.procs", "0"))
		errx(1, "cannot enter " CGROUP);
}

static long charged(void)
{
	return read_number(CGROUP "/memory.current");
}

/* A refused request costs a thread and a file too, but no page. */
static long pages_for_hoard(int readers, bool refused)
{
	long before;

	write_text(MAX_READERS, refused ? "0" : "16384");
	before = charged();
	for (int i = 0; i < readers; i++)
		hoard(1);
	all_given_back();
	sleep(1);	/* for RCU to free the threads */
	return (charged() - before) / getpagesize();
}

TEST(readers_are_charged_to_the_cgroup)
{
	long without, with;

	enter_cgroup();
	MUST(move_to(0));
	without = pages_for_hoard(200, true);
	with = pages_for_hoard(200, false);
	TH_LOG("200 readers take %ld pages; as many refusals, %ld", with, without);
	/* The kernel charges in batches of 64 pages a CPU. */
	EXPECT_GT(with - without, 100);
	EXPECT_LT(with - without, 400);
}

static pthread_barrier_t step;
static int orders[2], answers[2];

/* Each has events of its own, which is the most that the module can be made to keep. */
static void *hold_reader(void *index)
{
	struct hwtell_pmu *pmu;
	char events[32], byte;

	snprintf(events, sizeof(events), "cycles,%lu,%lu", 0x100 + (uintptr_t)index % 0x100,
		 0x100 + (uintptr_t)index / 0x100);
	pthread_barrier_wait(&step);
	MUST(read(orders[0], &byte, 1));
	pmu = must_open(events, 0);
	MUST(write(answers[1], "", 1));
	pthread_barrier_wait(&step);
	MUST(read(orders[0], &byte, 1));
	if (!first_count(pmu) || hwtell_pmu_close(pmu))
		errx(1, "a reader has stopped");
	MUST(write(answers[1], "", 1));
	for (;;)
		pause();
}

/* Lets the threads take their next step one by one, once all wait. Returns the time of each. */
static double step_each(int threads)
{
	uint64_t start;
	char byte;

	pthread_barrier_wait(&step);
	sleep(1);
	start = now_ns();
	for (int i = 0; i < threads; i++) {
		MUST(write(orders[1], "", 1));
		MUST(read(answers[0], &byte, 1));
	}
	return (double)(now_ns() - start) / threads;
}

/* For each thread or event. Under --icount a nanosecond is an instruction. */
struct cost {
	double open, close, bytes;
};

static int measure_readers(int count, struct cost *cost)
{
	pthread_attr_t attr;
	pthread_t thread;
	long before;

	MUST(pipe(orders) | pipe(answers));
	pthread_barrier_init(&step, NULL, count + 1);
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, PTHREAD_STACK_MIN);
	for (uintptr_t i = 0; i < (uintptr_t)count; i++)
		if (pthread_create(&thread, &attr, hold_reader, (void *)i))
			errx(1, "cannot start a thread");
	sleep(1);
	before = charged();
	cost->open = step_each(count);
	cost->bytes = (double)(charged() - before) / count;
	if (get_info().nr_threads != (unsigned int)count)
		return 1;
	cost->close = step_each(count);
	return 0;
}

/* Disabled, because perf itself walks all enabled events whenever one is added. */
static int measure_events(int count, struct cost *cost)
{
	struct perf_event_attr attr = user_event(armpmu_type(), HWTELL_PMU_CPU_CYCLES);
	int first = MUST(perf_open(attr, -1, 0, -1));
	long before = charged();
	uint64_t start = now_ns();

	attr.disabled = 1;
	for (int i = 1; i <= count; i++)
		MUST(perf_open(attr, -1, 0, -1));
	cost->open = (double)(now_ns() - start) / count;
	cost->bytes = (double)(charged() - before) / count;
	if (get_info().borrowed != 1)
		return 1;
	start = now_ns();
	for (int i = 1; i <= count; i++)
		MUST(close(first + i));
	cost->close = (double)(now_ns() - start) / count;
	return 0;
}

/* Under a cap on memory. The costs are judged on one CPU with --icount, where they are exact. */
static void compare_sizes(struct __test_metadata *_metadata, int (*measure)(int, struct cost *))
{
	struct cost *cost = share_memory(2 * sizeof(*cost));
	const int sizes[] = { scaled(scaled(MANY)) / 10, scaled(scaled(MANY)) };

	enter_cgroup();
	ASSERT_EQ(write_text(CGROUP "/memory.max", "600M"), 0);
	ASSERT_EQ(write_text("/proc/sys/kernel/threads-max", "30000"), 0);
	MUST(setrlimit(RLIMIT_NOFILE, &(struct rlimit) { 2 * MANY, 2 * MANY }));
	for (int i = 0; i < 2; i++) {
		ASSERT_EQ(IN_CHILD(measure(sizes[i], &cost[i])), 0);
		ASSERT_TRUE(nothing_is_armed());
		TH_LOG("%d: each takes %.0f ns to open, %.0f to close, and %.0f bytes", sizes[i],
		       cost[i].open, cost[i].close, cost[i].bytes);
	}
	if (sizes[1] == MANY && get_nprocs() == 1 && !try_open("instructions")) {
		EXPECT_LT(cost[1].bytes, 2 * getpagesize());
		EXPECT_LT(cost[1].open, 1.5 * cost[0].open);
		EXPECT_LT(cost[1].close, 1.5 * cost[0].close);
	}
}

TEST(ten_times_the_readers)
{
	compare_sizes(_metadata, measure_readers);
}

TEST(ten_times_the_perf_events)
{
	compare_sizes(_metadata, measure_events);
}

int main(int argc, char **argv)
{
	return run_with_modules(argc, argv);
}
