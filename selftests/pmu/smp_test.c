// SPDX-License-Identifier: GPL-2.0
/*
 * Several CPUs, running at once. Needs three, where CPU 0 is one core type and CPUs 1 and 2
 * another: by two-core-types.sh, or by --little-core. Only cycles count there, at about one a
 * nanosecond.
 */

#include <stdatomic.h>
#include <sys/resource.h>

#include "harness.h"

#define GUEST_CPUS	3
#define CORE_TYPES	"/sys/class/misc/armpmu/core_types/"
#define ONLINE		"/sys/devices/system/cpu/cpu2/online"

/* Shared with the helper process. */
static struct {
	atomic_long rounds;
	atomic_bool done;
} *shared;

FIXTURE(smp) {
};

FIXTURE_SETUP(smp)
{
	shared = share_memory(sizeof(*shared));
	MUST(move_to(0));
}

FIXTURE_TEARDOWN(smp)
{
}

/* Waits until the helper has gone twice round its loop, or has died. */
static void await_rounds(pid_t helper)
{
	long target = shared->rounds + 2;
	siginfo_t info = {};

	while (shared->rounds < target && !info.si_pid) {
		usleep(1000);
		waitid(P_PID, helper, &info, WEXITED | WNOHANG | WNOWAIT);
	}
}

static int finish(pid_t helper)
{
	await_rounds(helper);
	shared->done = true;
	return wait_for(helper);
}

static int open_direct(unsigned int cores, pid_t pid, int cpu)
{
	struct perf_event_attr attr = user_event(armpmu_type(), HWTELL_PMU_CPU_CYCLES);

	attr.config1 = cores;
	return perf_open(attr, pid, cpu, -1);
}

/* Hops from CPU to CPU. Every count must grow, but never faster than time passes. */
static int hop_and_count(void)
{
	uint64_t start = now_ns(), last[3] = {}, count[3];
	struct hwtell_pmu *pmu = must_open(EVENTS, HWTELL_PMU_ALL_CORES);
	int direct = MUST(open_direct(3, 0, -1));

	if (hwtell_pmu_start_raw(HWTELL_PMU_USER))
		return 1;
	for (; !shared->done; shared->rounds++) {
		move_to(shared->rounds % GUEST_CPUS);
		last[0] = MAX(last[0], first_count(pmu));
		spin(20000);
		raw_cycles();
		if (hwtell_pmu_read(pmu, count, 2))
			return 2;
		count[2] = perf_count(direct);
		for (int i = 0; i < 3; i++) {
			if (count[i] <= last[i] || count[i] > now_ns() - start)
				return 3 + i;
			last[i] = count[i];
		}
	}
	return 0;
}

TEST_F(smp, migration_and_hotplug)
{
	pid_t helper;

	/* The counters are first borrowed while a CPU is away. */
	ASSERT_EQ(write_text(ONLINE, "0"), 0);
	helper = fork_helper();
	if (!helper)
		_exit(hop_and_count());
	await_rounds(helper);
	for (int i = 0; i < 7; i++) {
		EXPECT_EQ(write_text(ONLINE, i % 2 ? "0" : "1"), 0);
		for (int j = 0; j < 5; j++)
			await_rounds(helper);
	}
	EXPECT_EQ(finish(helper), 0);
}

/* Each count is of CPU 2 alone, so no other CPU can make up for one that has stopped. */
TEST_F(smp, a_cpu_counts_on_after_hotplug)
{
	uint64_t before[4], after[4];
	struct hwtell_pmu *pmu;
	int direct;

	MUST(move_to(2));
	pmu = must_open("cycles:uk,stall_backend", 0);
	direct = MUST(open_direct(0, 0, -1));
	ASSERT_EQ(hwtell_pmu_start_raw(HWTELL_PMU_USER), 0);
	ASSERT_EQ(write_text(PROBE "kernel_count", "0x11"), 0);
	spin(10000000);
	before[0] = raw_cycles();
	before[1] = read_number(PROBE "kernel_count");

	MUST(move_to(0));
	EXPECT_EQ(write_text(ONLINE, "0"), 0);
	EXPECT_EQ(write_text(ONLINE, "1"), 0);
	MUST(move_to(2));
	for (int round = 0; round < 2; round++) {
		before[2] = first_count(pmu);
		before[3] = perf_count(direct);
		spin(10000);
		after[0] = raw_cycles();
		after[1] = read_number(PROBE "kernel_count");
		after[2] = first_count(pmu);
		after[3] = perf_count(direct);
		for (int i = 0; i < 4; i++) {
			EXPECT_GT(after[i], before[i]) TH_LOG("count %d", i);
			before[i] = after[i];
		}
	}
	EXPECT_EQ(write_text(PROBE "kernel_count", "0"), 0);
}

TEST_F(smp, a_core_type_that_was_away_at_load_is_refused)
{
	const char *const cpu1 = "/sys/devices/system/cpu/cpu1/online";
	struct hwtell_pmu *pmu;

	ASSERT_TRUE(nothing_is_armed());
	ASSERT_EQ(remove_module("armpmu_mod"), 0);
	EXPECT_EQ(write_text(cpu1, "0") | write_text(ONLINE, "0"), 0);
	EXPECT_EQ(insert_module("armpmu_mod"), 0);
	pmu = must_open(EVENTS, 0);
	EXPECT_EQ(write_text(cpu1, "1"), -ENODEV);
	hwtell_pmu_close(pmu);
	EXPECT_EQ(write_text(cpu1, "1") | write_text(ONLINE, "1"), 0);
	EXPECT_EQ(try_open(EVENTS), -ENODEV);
	EXPECT_NE(strstr(hwtell_pmu_strerror(-ENODEV), "reload"), NULL);

	EXPECT_EQ(remove_module("armpmu_mod") | insert_module("armpmu_mod"), 0);
	EXPECT_EQ(try_open(EVENTS), 0);
}

TEST_F(smp, counters_go_back_while_a_cpu_is_offline)
{
	struct hwtell_pmu *pmu = must_open(EVENTS, 0);

	ASSERT_EQ(write_text(ONLINE, "0"), 0);
	hwtell_pmu_close(pmu);
	ASSERT_EQ(write_text(ONLINE, "1"), 0);

	/* If one were still marked there, the last of these would die. */
	MUST(move_to(2));
	for (int i = 0; i <= NR_COUNTERS; i++) {
		struct perf_event_attr attr = user_event(PERF_TYPE_RAW, HWTELL_PMU_CPU_CYCLES);

		attr.pinned = 1;
		perf_count(MUST(perf_open(attr, 0, 2, -1)));
	}
}

/* Nothing preempts it, so no context switch can mend its access by luck. */
static int read_without_pause(void)
{
	struct hwtell_pmu *pmu;

	MUST(move_to(1));
	pmu = must_open(EVENTS, 0);
	MUST(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param) { 1 }));
	for (; !shared->done; shared->rounds++)
		first_count(pmu);
	return 0;
}

TEST_F(smp, readers_outlive_perf_user_access)
{
	pid_t helper = fork_helper();

	if (!helper)
		_exit(read_without_pause());
	for (int i = 0; i < 3; i++) {
		await_rounds(helper);
		EXPECT_EQ(write_text(USER_ACCESS, "0"), 0);
	}
	EXPECT_EQ(finish(helper), 0);
}

TEST_F(smp, a_reader_may_clear_perf_user_access_itself)
{
	struct hwtell_pmu *pmu = must_open(EVENTS, 0);

	EXPECT_EQ(write_text(USER_ACCESS, "0"), 0);
	EXPECT_GT(first_count(pmu), 0);
}

static int keep_pinned_events(void)
{
	struct perf_event_attr attr = user_event(PERF_TYPE_RAW, 0x23);	/* stall_frontend */
	int fds[NR_COUNTERS - 2];

	MUST(move_to(1));
	/* Not SCHED_FIFO, which on PREEMPT_RT would starve the kernel's own RCU thread. */
	MUST(sched_setscheduler(0, SCHED_RR, &(struct sched_param) { 1 }));
	attr.pinned = 1;
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		fds[i] = MUST(perf_open(attr, 0, 1, -1));
	for (; !shared->done; shared->rounds++)
		for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
			perf_count(fds[i]);
	return 0;
}

static long preemptions_of(pid_t task)
{
	static const char label[] = "nonvoluntary_ctxt_switches:";
	char path[32], status[4096];
	const char *line;

	snprintf(path, sizeof(path), "/proc/%d/status", task);
	line = strstr(read_text(path, status, sizeof(status)), label);
	if (!line)
		errx(1, "%s lacks %s", path, label);
	return strtol(line + strlen(label), NULL, 10);
}

/*
 * Only a task that is on its CPU shows its events, and the scheduler preempts even a real-time
 * one now and then. A try that fails after it did so says nothing, and is made again.
 */
TEST_F(smp, running_pinned_task_events_survive)
{
	int three, two, status, tries = 0;
	bool preempted;

	do {
		struct hwtell_pmu *wide, *narrow;
		pid_t helper;
		long before;

		shared->done = false;
		helper = fork_helper();
		if (!helper)
			_exit(keep_pinned_events());
		await_rounds(helper);
		before = preemptions_of(helper);
		await_rounds(helper);
		three = hwtell_pmu_open(&wide, "r23,r23,r23", 0);
		two = hwtell_pmu_open(&narrow, "r23,r23", 0);
		preempted = preemptions_of(helper) != before;
		status = finish(helper);
		hwtell_pmu_close(wide);
		hwtell_pmu_close(narrow);
	} while (preempted && (three != -ENOSPC || two || status) && ++tries < 10);
	EXPECT_EQ(three, -ENOSPC);
	EXPECT_EQ(two, 0);
	EXPECT_EQ(status, 0);
}

TEST_F(smp, core_types_are_counted_apart)
{
	struct hwtell_pmu *pmu = must_open(EVENTS, 0);
	uint64_t home, count, away, back;
	struct hwtell_pmu_span span;
	char cpus[16];

	ASSERT_EQ(get_info().nr_core_types, 2);
	EXPECT_STREQ(read_text(CORE_TYPES "0", cpus, sizeof(cpus)), "0\n");
	EXPECT_STREQ(read_text(CORE_TYPES "1", cpus, sizeof(cpus)), "1-2\n");
	ASSERT_EQ(hwtell_pmu_begin(pmu, &span), 0);
	MUST(move_to(1));
	ASSERT_EQ(hwtell_pmu_read(pmu, &home, 1), HWTELL_PMU_MOVED);
	spin(1000000);
	ASSERT_EQ(hwtell_pmu_read(pmu, &count, 1), HWTELL_PMU_MOVED);
	EXPECT_EQ(count, home);
	EXPECT_EQ(hwtell_pmu_end(pmu, &span), HWTELL_PMU_PREEMPTED | HWTELL_PMU_MOVED);
	EXPECT_LE(span.count[0], home);

	/* A move within a core type is only a preemption. */
	ASSERT_EQ(hwtell_pmu_begin(pmu, &span), 0);
	MUST(move_to(2));
	EXPECT_EQ(hwtell_pmu_end(pmu, &span), HWTELL_PMU_PREEMPTED);
	EXPECT_EQ(span.core_type, 1);
	EXPECT_GT(span.count[0], 0);

	MUST(move_to(0));
	ASSERT_EQ(hwtell_pmu_read_core_type(pmu, 1, &away, 1), 0);
	EXPECT_GT(away, span.count[0]);
	ASSERT_EQ(hwtell_pmu_read(pmu, &back, 1), 0);
	EXPECT_GT(back, home);
	ASSERT_EQ(hwtell_pmu_read_core_type(pmu, 1, &count, 1), 0);
	EXPECT_EQ(count, away);
}

static void allow_all_cpus(void)
{
	cpu_set_t all;

	memset(&all, 0xff, sizeof(all));
	MUST(sched_setaffinity(0, sizeof(all), &all));
}

/* An open sleeps, and so can end on another core type than it began on. */
TEST_F(smp, a_new_handle_counts_where_its_open_ends)
{
	struct hwtell_pmu_request request = cycles_request();
	int fd = MUST(open(HWTELL_PMU_DEVICE, O_RDONLY));
	struct hwtell_pmu *pmu;
	uint64_t before, after;

	MUST(ioctl(fd, HWTELL_PMU_START, &request));
	MUST(move_to(1));
	pmu = (void *)MUST(mmap(NULL, sizeof(*pmu), PROT_READ, MAP_SHARED, fd, 0));
	ASSERT_EQ(hwtell_pmu_read(pmu, &before, 1), 0);
	spin(100000);
	ASSERT_EQ(hwtell_pmu_read_cycles(pmu, &after), 0);
	EXPECT_GT(after, before);
	MUST(move_to(0));
	EXPECT_EQ(hwtell_pmu_read(pmu, &after, 1), HWTELL_PMU_MOVED);
}

/* As the scheduler might after a sleep: to the other core type, where the affinity allows it. */
static void stray(void *unused)
{
	cpu_set_t allowed;

	MUST(sched_getaffinity(0, sizeof(allowed), &allowed));
	if (CPU_COUNT(&allowed) > 1)
		MUST(move_to(!sched_getcpu()) ?: sched_setaffinity(0, sizeof(allowed), &allowed));
}

TEST_F(smp, a_benchmark_stays_on_its_core_type)
{
	struct hwtell_pmu *pmu = must_open("cycles", 0);
	struct hwtell_pmu_result result;
	cpu_set_t allowed;

	allow_all_cpus();
	ASSERT_EQ(hwtell_pmu_bench(pmu, stray, NULL, 50, &result), 0);
	EXPECT_LE(result.dropped, 1);
	MUST(sched_getaffinity(0, sizeof(allowed), &allowed));
	EXPECT_EQ(CPU_COUNT(&allowed), GUEST_CPUS);

	hwtell_pmu_close(pmu);
	ASSERT_EQ(hwtell_pmu_bench(must_open("cycles", HWTELL_PMU_ALL_CORES), stray, NULL, 50,
				   &result), 0);
	EXPECT_EQ(result.dropped, 0);
}

/* A thread can be joined before it closes its own files, and nothing preempts this one. */
static void *open_and_exit_slowly(void *unused)
{
	struct rlimit files = { 20000, 20000 };

	MUST(move_to(1) | unshare(CLONE_FILES) | setrlimit(RLIMIT_NOFILE, &files));
	while (dup(STDIN_FILENO) >= 0 && --files.rlim_cur > 100)
		;
	MUST(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param) { 1 }));
	return must_open(EVENTS, HWTELL_PMU_ALL_CORES);
}

static void *read_handle(void *pmu)
{
	uint64_t count;

	return (void *)(intptr_t)hwtell_pmu_read(pmu, &count, 1);
}

/* The C library gives the second thread the thread pointer of the first. Closing works at once too. */
TEST_F(smp, a_new_thread_does_not_pass_for_one_that_is_still_exiting)
{
	for (int i = 0; i < 10; i++) {
		struct hwtell_pmu *pmu = in_thread(open_and_exit_slowly, NULL);

		if (i % 2)
			ASSERT_EQ((intptr_t)in_thread(read_handle, pmu), -ESRCH);
		EXPECT_EQ(hwtell_pmu_close(pmu), 0);
	}
}

TEST_F(smp, perf_adds_core_types_only_when_asked)
{
	int here = MUST(open_direct(0, 0, -1)), there = MUST(open_direct(2, 0, -1));
	int both = MUST(open_direct(3, 0, -1));
	uint64_t on_first, on_second;

	spin(100000);
	EXPECT_EQ(perf_count(there), 0);
	MUST(move_to(1));
	on_first = perf_count(here);
	spin(100000);
	EXPECT_EQ(perf_count(here), on_first);
	on_second = perf_count(there);
	EXPECT_TRUE(on_first && on_second);
	EXPECT_GT(perf_count(both), on_second);

	allow_all_cpus();
	EXPECT_TRUE(open_direct(0, 0, -1) < 0 && errno == EINVAL);
	EXPECT_TRUE(open_direct(4, 0, -1) < 0 && errno == EINVAL);
	EXPECT_GE(open_direct(0, -1, 2), 0);
}

/* The sum of one CPU's column over the PMU's lines. */
static long pmu_interrupts(int cpu)
{
	FILE *file = fopen("/proc/interrupts", "r");
	char line[256], *field;
	long sum = 0, count = 0;

	if (!file)
		err(1, "/proc/interrupts");
	while (fgets(line, sizeof(line), file)) {
		if (!strstr(line, "arm-pmu"))
			continue;
		field = strchr(line, ':') + 1;
		for (int i = 0; i <= cpu; i++)
			count = strtol(field, &field, 10);
		sum += count;
	}
	fclose(file);
	return sum;
}

/* Kernel cycles pass in QEMU's idle too, so a counter left running there would wrap. */
TEST_F(smp, wrap_leaves_other_cpus_alone)
{
	long never = pmu_interrupts(2), once = pmu_interrupts(1), here = pmu_interrupts(0);
	struct hwtell_pmu *pmu = must_open("cycles:uk,stall_backend", HWTELL_PMU_ALL_CORES);
	uint64_t last = 0, count;

	MUST(move_to(1));
	MUST(move_to(0));
	while (last < 5 * (1ULL << 30)) {
		count = first_count(pmu);
		ASSERT_GE(count, last);
		last = count;
		spin(100000);
	}
	EXPECT_GE(pmu_interrupts(0), here + 2);
	EXPECT_LE(pmu_interrupts(1), once + 1);
	EXPECT_EQ(pmu_interrupts(2), never);
}

static void *open_and_close(void *arg)
{
	static const char *const lists[] = { "cycles", EVENTS, "cycles:uk,r23,r24", "cycles:uk" };
	uintptr_t id = (uintptr_t)arg;

	move_to(id % GUEST_CPUS);
	for (int i = 0; i < 12; i++) {
		struct hwtell_pmu *pmu = must_open(lists[(id + i) % 4], HWTELL_PMU_ALL_CORES);
		int fd = MUST(open_direct(3, 0, -1));
		uint64_t before = first_count(pmu);

		move_to((id + i) % GUEST_CPUS);
		spin(10000);
		if (first_count(pmu) <= before || !perf_count(fd))
			errx(1, "a counter stood still");
		close(fd);
		hwtell_pmu_close(pmu);
	}
	return NULL;
}

TEST_F(smp, opens_and_closes_race)
{
	pthread_t threads[4];

	for (uintptr_t i = 0; i < ARRAY_SIZE(threads); i++)
		ASSERT_EQ(pthread_create(&threads[i], NULL, open_and_close, (void *)i), 0);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
		pthread_join(threads[i], NULL);
	EXPECT_TRUE(all_given_back());
}

int main(int argc, char **argv)
{
	return run_with_modules(argc, argv);
}
