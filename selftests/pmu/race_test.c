// SPDX-License-Identifier: GPL-2.0
/*
 * Everything at once: open, close, fork, exec, exit, hotplug, perf, SIGKILL and rmmod.
 * Needs two CPUs or more. A worker that sees a wrong count or wrong access ends.
 */

#include <stdatomic.h>

#include "../fuzz.h"
#include "harness.h"

#define REPORT		"--report-access"
#define NR_WORKERS	4

#define REQUIRE(condition) do {					\
	if (!(condition))					\
		errx(1, "line %d: %s", __LINE__, #condition);	\
} while (0)

static struct {
	atomic_long counts;	/* taken from the module */
	atomic_int rest;	/* microseconds between a worker's jobs, at most */
} *shared;

static int pmu_type, nr_cpus, core_types;
static char last_cpu_online[64];

/* The module may be away, or the counters taken. */
static bool granted(int error)
{
	REQUIRE(!error || error == -ENODEV || error == -ENOSPC || error == -EBUSY);
	return !error;
}

static struct hwtell_pmu *open_reader(void)
{
	static const char *const lists[] = { "cycles", "cycles:uk", EVENTS, "cycles,r23,r24" };
	struct hwtell_pmu *pmu;

	return granted(hwtell_pmu_open(&pmu, FUZZ_PICK(lists), HWTELL_PMU_ALL_CORES)) ? pmu : NULL;
}

static void hop(void)
{
	move_to(fuzz_below(nr_cpus));
}

static void count_a_little(const struct hwtell_pmu *pmu)
{
	uint64_t start = now_ns(), before = first_count(pmu);

	hop();
	spin(10000);
	/* QEMU's cycles are nanoseconds. */
	REQUIRE(first_count(pmu) - before - 1 < now_ns() - start);
	shared->counts++;
}

static void read_and_close(void)
{
	struct hwtell_pmu *pmu = open_reader();

	if (pmu)
		count_a_little(pmu);
	hwtell_pmu_close(pmu);
	REQUIRE(!has_access());
}

static void *read_and_exit(void *unused)
{
	struct hwtell_pmu *pmu = open_reader();

	if (pmu)
		count_a_little(pmu);
	return pmu;
}

static void let_a_thread_exit(void)
{
	REQUIRE(!hwtell_pmu_close(in_thread(read_and_exit, NULL)));
}

static void close_from_another_thread(void)
{
	struct hwtell_pmu_request request = cycles_request();
	intptr_t fd = open(HWTELL_PMU_DEVICE, O_RDONLY | O_CLOEXEC);
	pthread_t closer;

	if (fd < 0)
		return;
	granted(ioctl(fd, HWTELL_PMU_START, &request) ? -errno : 0);
	REQUIRE(!pthread_create(&closer, NULL, close_fd, (void *)fd));
	while (pthread_tryjoin_np(closer, NULL))
		hop();
	REQUIRE(!has_access());
}

/* Says, through an exec, whether the cycle counter is open. */
static int fork_and_exec(bool raw)
{
	struct hwtell_pmu *pmu = open_reader();
	int access;

	raw = raw && granted(fuzz_one_in(2) ? hwtell_pmu_start_raw(HWTELL_PMU_USER) :
			     hwtell_pmu_start_thread(HWTELL_PMU_USER, HWTELL_PMU_ALL_CORES));
	access = IN_CHILD(has_access());
	if (access != raw)
		errx(1, "the child of a thread %s a raw grant gave %d", raw ? "with" : "without", access);
	if (pmu)
		count_a_little(pmu);
	execl("/proc/self/exe", "race_test", REPORT, raw ? "1" : "0", NULL);
	err(1, "exec");
}

static void start_programs(void)
{
	bool raw = fuzz_one_in(2);

	REQUIRE(IN_CHILD(fork_and_exec(raw)) == 0);
}

static int open_direct(int leader)
{
	struct perf_event_attr attr = user_event(pmu_type, HWTELL_PMU_CPU_CYCLES);

	attr.config1 = core_types;
	attr.inherit = leader < 0;
	attr.exclude_kernel = fuzz_below(2);
	return perf_open(attr, 0, -1, leader);
}

static void count_with_perf(void)
{
	int fd = open_direct(-1);
	uint64_t before;

	if (fd < 0)
		return;
	before = perf_count(fd);
	hop();
	IN_CHILD(0);
	REQUIRE(perf_count(fd) - before - 1 < 1ULL << 40);
	close(fd);
	shared->counts++;
}

/* It reads an armpmu event from the PMU's interrupt, which may be an NMI, and sits on a counter. */
static void sample_with_stock(void)
{
	struct perf_event_attr attr = user_event(PERF_TYPE_RAW, HWTELL_PMU_CPU_CYCLES);
	int leader, member;
	void *ring;

	attr.exclude_kernel = 0;
	attr.sample_period = 20000000 / scaled(10);
	attr.sample_type = PERF_SAMPLE_READ;
	attr.read_format = PERF_FORMAT_GROUP;
	leader = perf_open(attr, 0, -1, -1);
	if (leader < 0)
		return;
	member = open_direct(leader);
	ring = (void *)MUST(mmap(NULL, 2 * getpagesize(), PROT_READ, MAP_SHARED, leader, 0));
	read_and_close();
	munmap(ring, 2 * getpagesize());
	close(member);
	close(leader);
}

static void clear_user_access(void)
{
	REQUIRE(!write_text(USER_ACCESS, "0"));
	REQUIRE(!has_access());
}

static void replug(void)
{
	if (fuzz_one_in(4)) {
		write_text(last_cpu_online, "0");
		write_text(last_cpu_online, "1");
	}
}

static void (*const jobs[])(void) = {
	read_and_close, read_and_close, let_a_thread_exit, close_from_another_thread,
	start_programs, count_with_perf, sample_with_stock, clear_user_access, replug,
};

static pid_t start_worker(void)
{
	uint64_t seed = fuzz_u64();
	pid_t pid = fork_helper();

	if (pid)
		return pid;
	for (fuzz_state = seed;; usleep(fuzz_below(shared->rest)))
		FUZZ_PICK(jobs)();
}

static unsigned long begin(unsigned long rounds)
{
	shared = share_memory(sizeof(*shared));
	shared->rest = 1;
	pmu_type = armpmu_type();
	core_types = (1 << get_info().nr_core_types) - 1;
	nr_cpus = get_nprocs();
	snprintf(last_cpu_online, sizeof(last_cpu_online), "/sys/devices/system/cpu/cpu%d/online",
		 nr_cpus - 1);
	fuzz_begin(0, 0);
	return fuzz_setting("ROUNDS", rounds);
}

/* Until the workers have used the module, or one has ended. */
static void await_work(void)
{
	long before = shared->counts;
	siginfo_t info = {};

	while (shared->counts == before && !info.si_pid) {
		usleep(5000);
		waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT);
	}
}

TEST(load_and_unload_under_work)
{
	const int rest = 1000000 / scaled(50);
	unsigned long cycles = begin(200), refusals = 0;
	pid_t workers[NR_WORKERS];
	int error;

	for (int i = 0; i < NR_WORKERS; i++)
		workers[i] = start_worker();
	/* A few rounds can all find a gap at once, and then nothing has raced. */
	for (unsigned long cycle = 0; cycle < cycles || (!refusals && cycle < 100); cycle++) {
		pid_t *victim = &workers[cycle % NR_WORKERS];

		shared->rest = rest;
		await_work();
		ASSERT_TRUE(stop_helper(*victim));
		*victim = start_worker();
		/* The workers slow down until there is a gap. */
		while ((error = remove_module("armpmu_mod")) == EWOULDBLOCK) {
			shared->rest = MIN(shared->rest + rest / 2, 50 * rest);
			refusals++;
			usleep(rest / 8);
		}
		ASSERT_EQ(error, 0);
		ASSERT_EQ(insert_module("armpmu_mod"), 0);
	}
	for (int i = 0; i < NR_WORKERS; i++)
		EXPECT_TRUE(stop_helper(workers[i]));
	EXPECT_EQ(write_text(last_cpu_online, "1"), 0);
	TH_LOG("%lu cycles, %lu refusals to unload, %ld counts", cycles, refusals, shared->counts);
	EXPECT_GT(refusals, 0);
}

static pid_t start_command(void)
{
	bool info = fuzz_one_in(2);
	pid_t pid = fork_helper();

	if (pid)
		return pid;
	MUST(dup2(MUST(open("/dev/null", O_WRONLY)), STDOUT_FILENO));
	if (info)
		execlp("hwtell", "hwtell", "pmu", "info", NULL);
	else
		execlp("hwtell", "hwtell", "pmu", "run", "--raw", "sh", "-c", "sleep 0; true", NULL);
	err(1, "hwtell");
}

TEST(a_kill_at_any_moment_leaves_nothing_armed)
{
	unsigned long rounds = begin(scaled(100));
	uint64_t start = now_ns(), lifetime;

	ASSERT_EQ(wait_for(start_command()), 0);
	lifetime = (now_ns() - start) / 1000;
	while (rounds--) {
		pid_t command = start_command(), worker = start_worker();
		int status;

		usleep(fuzz_below(lifetime));
		kill(command, SIGKILL);
		ASSERT_TRUE(stop_helper(worker));
		status = wait_for(command);
		ASSERT_TRUE(!status || status == -SIGKILL);

		ASSERT_EQ(write_text(last_cpu_online, "1"), 0);
		for (int cpu = 0; cpu < nr_cpus; cpu++) {
			MUST(move_to(cpu));
			ASSERT_FALSE(has_access());
		}
		ASSERT_TRUE(nothing_is_armed());
	}
}

int main(int argc, char **argv)
{
	if (argc == 3 && !strcmp(argv[1], REPORT))
		return can_read_events() || can_read_cycles() != (argv[2][0] == '1');
	return run_with_modules(argc, argv);
}
