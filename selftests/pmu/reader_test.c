// SPDX-License-Identifier: GPL-2.0
/* The library and the device as a program meets them. Needs --icount and one CPU. */

#include <linux/bpf.h>
#include <sys/resource.h>

#include "harness.h"

#define SIX "instructions,instructions:k,instructions:uk,stall_backend,cycles:uk,cycles:k"
#define LONG_SPIN 5000000

static bool refused(const char *events, int error, const char *words)
{
	int result = try_open(events);
	const char *text = hwtell_pmu_strerror(result);

	if (result == error && strstr(text, words))
		return true;
	printf("# '%s' gave %d: %s\n", events, result, text);
	return false;
}

TEST(names_and_numbers_as_people_type_them)
{
	struct hwtell_pmu *pmu =
		must_open(" Instructions , INST-RETIRED:U,r08,0x8,8,direct_inst_retired", 0);
	uint64_t before[6], after[6];

	ASSERT_EQ(hwtell_pmu_read_ordered(pmu, before, 6), 0);
	spin(1000);
	ASSERT_EQ(hwtell_pmu_read_ordered(pmu, after, 6), 0);
	for (int i = 0; i < 6; i++)
		EXPECT_LT(after[i] - before[i] - 2000, 200);
}

TEST(bad_lists_name_their_fault)
{
	char long_name[5000] = "";

	memset(long_name, 'a', sizeof(long_name) - 1);
	EXPECT_TRUE(refused("", -EINVAL, "event 1 is not"));
	EXPECT_TRUE(refused("cycles,", -EINVAL, "event 2 is not"));
	EXPECT_TRUE(refused("../type", -EINVAL, "event 1 is not"));
	EXPECT_TRUE(refused("\033[2J", -EINVAL, "event 1 is not"));
	EXPECT_TRUE(refused(long_name, -EINVAL, "event 1 is not"));
	EXPECT_TRUE(refused("cycles:x", -EINVAL, "u, k or uk"));
	EXPECT_TRUE(refused("r10000", -EINVAL, "0xffff"));
	EXPECT_TRUE(refused("99999999999999999999999", -EINVAL, "0xffff"));
	EXPECT_EQ(try_open("stalled-cycles-backend"), 0);
	EXPECT_TRUE(refused("cycles,bogus", -ENOENT, "'bogus'"));
	/* QEMU has no cache events, and CHAIN alone counts nothing. */
	EXPECT_TRUE(refused("cycles,r03", -EOPNOTSUPP, "event 2 of the list"));
	EXPECT_TRUE(refused("r1e", -EOPNOTSUPP, "event 1 of the list"));
	EXPECT_TRUE(all_given_back());
}

/* Stock perf is the judge of which of its names this CPU has. */
TEST(perfs_names_open_where_perf_opens_them)
{
	static const char *const hardware[] = {
		"cpu-cycles", "instructions", "cache-references", "cache-misses",
		"branch-instructions", "branch-misses", "bus-cycles", "idle-cycles-frontend",
		"stalled-cycles-backend", "ref-cycles",
	};
	static const char *const caches[] = {
		"L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node",
	};
	static const char *const ends[] = {
		"loads", "load-misses", "stores", "store-misses", "prefetches", "prefetch-misses",
	};
	char name[64];

	for (size_t i = 0; i < ARRAY_SIZE(hardware) + ARRAY_SIZE(caches) * ARRAY_SIZE(ends); i++) {
		struct perf_event_attr attr = user_event(PERF_TYPE_HARDWARE, i);
		size_t cache = (i - ARRAY_SIZE(hardware)) / ARRAY_SIZE(ends);
		size_t end = (i - ARRAY_SIZE(hardware)) % ARRAY_SIZE(ends);
		int fd;

		if (i < ARRAY_SIZE(hardware)) {
			snprintf(name, sizeof(name), "%s", hardware[i]);
		} else {
			snprintf(name, sizeof(name), "%s-%s", caches[cache], ends[end]);
			attr = user_event(PERF_TYPE_HW_CACHE, cache | end / 2 << 8 | end % 2 << 16);
		}
		fd = perf_open(attr, 0, -1, -1);
		close(fd);
		EXPECT_TRUE(fd < 0 ? refused(name, -ENOENT, "one of perf's events") : !try_open(name));
	}
	EXPECT_TRUE(refused("L1-dcache-loads-stores", -ENOENT, "no event named"));
}

TEST(cycles_may_stand_anywhere_in_a_full_list)
{
	for (int place = 0; place <= NR_COUNTERS; place++) {
		uint64_t before[NR_COUNTERS + 1], after[NR_COUNTERS + 1], first;
		struct hwtell_pmu *pmu;
		char list[128] = "", *end = list;

		/* Stalls count nothing in QEMU. */
		for (int i = 0; i <= NR_COUNTERS; i++)
			end = stpcpy(end, i == place ? ",cycles" : ",stall_backend");
		pmu = must_open(list + 1, 0);
		ASSERT_EQ(hwtell_pmu_read(pmu, before, NR_COUNTERS + 1), 0);
		spin(1000);
		ASSERT_EQ(hwtell_pmu_read(pmu, after, NR_COUNTERS + 1), 0);
		for (int i = 0; i <= NR_COUNTERS; i++)
			EXPECT_EQ(after[i] - before[i] >= 2000, i == place);
		ASSERT_EQ(hwtell_pmu_read(pmu, &first, 1), 0);
		EXPECT_EQ(first > 0, place == 0);
		hwtell_pmu_close(pmu);
	}
}

TEST(questions_out_of_bounds_are_refused)
{
	struct hwtell_pmu_holders holders = { .room = HWTELL_PMU_MAX_HOLDERS + 1 };
	struct hwtell_pmu_name name = { .by = HWTELL_PMU_BY_CACHE + 1 };
	struct hwtell_pmu_cpus cpus = { .core_type = 1 };
	int fd = MUST(open(HWTELL_PMU_DEVICE, O_RDONLY));

	must_open("cycles", 0);
	EXPECT_TRUE(ioctl(fd, HWTELL_PMU_GET_CPUS, &cpus) && errno == EINVAL);
	EXPECT_TRUE(ioctl(fd, HWTELL_PMU_GET_HOLDERS, &holders) && errno == EINVAL);
	holders.room = 1;
	EXPECT_TRUE(ioctl(fd, HWTELL_PMU_GET_HOLDERS, &holders) && errno == EFAULT);
	EXPECT_TRUE(ioctl(fd, HWTELL_PMU_FIND_EVENT, &name) && errno == EINVAL);
	memset(name.name, 'a', sizeof(name.name));
	name.key = UINT32_MAX;
	for (name.by = 0; name.by <= HWTELL_PMU_BY_CACHE; name.by++)
		EXPECT_TRUE(ioctl(fd, HWTELL_PMU_FIND_EVENT, &name) && errno == ENOENT);
}

TEST(an_error_is_not_explained_by_an_earlier_one)
{
	struct hwtell_pmu *pmu;

	EXPECT_EQ(try_open("cycles:x"), -EINVAL);
	EXPECT_EQ(hwtell_pmu_open(&pmu, "cycles", 0x80), -EINVAL);
	EXPECT_NE(strstr(hwtell_pmu_strerror(-EINVAL), "the flags"), NULL);
}

TEST(one_event_too_many_says_how_many_fit)
{
	EXPECT_EQ(try_open(SIX), 0);
	EXPECT_TRUE(refused("8,8,8,8,8,8,cycles:k", -ENOSPC, "7 events asked for, but only 6 fit"));
	EXPECT_TRUE(refused(SIX ",8,cycles", -ENOSPC, "8 events asked for, but only 7 fit"));
	EXPECT_TRUE(refused(SIX "," SIX, -ENOSPC, "12 events asked for, but only 6 fit"));

	MUST(perf_open(user_event(armpmu_type(), HWTELL_PMU_INST_RETIRED), 0, -1, -1));
	EXPECT_TRUE(refused("8,8,8,8,8,8", -ENOSPC, "only 5 fit"));
}

TEST(each_mode_counts_its_own)
{
	struct hwtell_pmu *pmu = must_open(SIX ",cycles", 0);
	struct hwtell_pmu_span span;
	uint64_t count[7];

	ASSERT_EQ(hwtell_pmu_begin(pmu, &span), 0);
	spin(10000);
	syscall(SYS_getppid);
	ASSERT_GE(hwtell_pmu_end(pmu, &span), 0);
	EXPECT_LT(span.count[0] - 20000, 1000);
	EXPECT_GT(span.count[1], 50);
	EXPECT_EQ(span.count[2], span.count[0] + span.count[1]);
	EXPECT_EQ(span.count[3], 0);
	EXPECT_GE(span.count[4], span.count[2] - 100);
	EXPECT_LT(span.count[6] - 20000, 1000);

	ASSERT_EQ(hwtell_pmu_read(pmu, count, 7), 0);
	EXPECT_GE(count[6], span.count[6]);
}

TEST(reading_more_than_was_opened_is_an_error)
{
	struct hwtell_pmu *pmu = must_open("cycles", 0);
	uint64_t count[HWTELL_PMU_MAX_EVENTS], first;

	EXPECT_EQ(hwtell_pmu_read(pmu, count, 2), -EINVAL);
	EXPECT_EQ(hwtell_pmu_read(pmu, count, 0), -EINVAL);
	EXPECT_EQ(hwtell_pmu_read(pmu, count, HWTELL_PMU_MAX_EVENTS + 1), -EINVAL);
	EXPECT_EQ(hwtell_pmu_read_core_type(pmu, 1, count, 1), -EOPNOTSUPP);
	ASSERT_EQ(hwtell_pmu_read_cycles(pmu, &first), 0);
	spin(1000);
	EXPECT_LT(first_count(pmu) - first - 2000, 200);
}

TEST(reads_make_no_system_call)
{
	pid_t child;

	if (prctl(PR_GET_SECCOMP) < 0)
		SKIP(return, "this kernel has no seccomp");
	child = fork_helper();
	if (!child) {
		struct hwtell_pmu *pmu = must_open("instructions", 0);
		struct hwtell_pmu_span span = {};
		uint64_t before;

		/* From here on, any call but read, write and exit kills. */
		MUST(prctl(PR_SET_SECCOMP, 1));
		before = first_count(pmu);
		hwtell_pmu_begin(pmu, &span);
		spin(LONG_SPIN);
		hwtell_pmu_end(pmu, &span);
		syscall(SYS_exit, first_count(pmu) - before < span.count[0] ||
				  span.count[0] < 2 * LONG_SPIN);
	}
	EXPECT_EQ(wait_for(child), 0);
}

static struct hwtell_pmu *signalled_pmu;
static volatile uint64_t count_in_handler, nr_signals;

static void read_in_handler(int signal)
{
	count_in_handler = first_count(signalled_pmu);
	nr_signals++;
	sched_yield();
}

/* The reads fill the loop, so signals and switches land at every point of one. */
TEST(interrupted_reads_never_go_backwards)
{
	pid_t other = fork_helper();
	uint64_t last = 0, armed = 0;

	if (!other)
		for (;;)
			sched_yield();
	signalled_pmu = must_open("instructions", 0);
	MUST(sigaction(SIGALRM, &(struct sigaction) { .sa_handler = read_in_handler }, NULL));
	while (nr_signals < 100) {
		uint64_t seen = count_in_handler, now = first_count(signalled_pmu);

		ASSERT_TRUE(now > last && now >= seen && now - last < 20000);
		last = now;
		if (armed == nr_signals)
			ualarm(300 + armed++, 0);
	}
	signal(SIGALRM, SIG_IGN);
	EXPECT_TRUE(stop_helper(other));
}

TEST(a_span_reports_preemption)
{
	struct hwtell_pmu *pmu = must_open("instructions", 0);
	struct hwtell_pmu_span span;

	usleep(1000);
	ASSERT_EQ(hwtell_pmu_begin(pmu, &span), 0);
	EXPECT_EQ(hwtell_pmu_end(pmu, &span), 0);
	ASSERT_EQ(hwtell_pmu_begin(pmu, &span), 0);
	usleep(1000);
	EXPECT_EQ(hwtell_pmu_end(pmu, &span), HWTELL_PMU_PREEMPTED);
}

/* A short sleep can be over before a slow kernel has switched, so this makes sure. */
static void leave_the_cpu(void)
{
	struct rusage before, now;

	getrusage(RUSAGE_THREAD, &before);
	do {
		usleep(100);
		getrusage(RUSAGE_THREAD, &now);
	} while (now.ru_nvcsw == before.ru_nvcsw);
}

/* Of each 100 calls, two are long, and those are the ones that sleep. */
static void uneven(void *arg)
{
	unsigned int call = (*(unsigned int *)arg)++ % 100;

	if (call < 2)
		leave_the_cpu();
	spin(call < 2 ? 100000 : call < 20 ? 100 : 1000);
}

static void always_sleeps(void *arg)
{
	leave_the_cpu();
	spin(100000);
}

static void two_hundred(void *arg)
{
	asm volatile(".rept 200; nop; .endr");
}

TEST(bench_gives_order_statistics_less_the_overhead)
{
	struct hwtell_pmu *pmu = must_open("instructions,stall_backend", 0);
	struct hwtell_pmu_result result;
	unsigned int calls = 0;

	ASSERT_EQ(hwtell_pmu_bench(pmu, two_hundred, NULL, 50, &result), 0);
	EXPECT_EQ(result.event[0].min, 200);
	EXPECT_EQ(result.event[0].median, 200);
	EXPECT_GT(result.event[0].overhead, 0);
	EXPECT_EQ(result.event[1].p99, 0);

	ASSERT_EQ(hwtell_pmu_bench(pmu, uneven, &calls, 500, &result), 0);
	EXPECT_LT(result.event[0].min - 200, 50);
	EXPECT_LT(result.event[0].median - 2000, 50);
	EXPECT_LT(result.event[0].p99 - 200000, 1000);
	EXPECT_EQ(result.kept, 500);
	EXPECT_EQ(result.dropped, 0);

	ASSERT_EQ(hwtell_pmu_bench(pmu, always_sleeps, NULL, 5, &result), 0);
	EXPECT_LT(result.event[0].median - 200000, 1000);
	EXPECT_EQ(result.kept, 5);
	EXPECT_EQ(hwtell_pmu_bench(pmu, two_hundred, NULL, 0, &result), -EINVAL);
	EXPECT_EQ(hwtell_pmu_bench(pmu, two_hundred, NULL, HWTELL_PMU_MAX_RUNS + 1, &result),
		  -EINVAL);
}

static int start_changed(void (*change)(struct hwtell_pmu_request *request))
{
	struct hwtell_pmu_request request = cycles_request();
	int fd = MUST(open(HWTELL_PMU_DEVICE, O_RDWR));

	if (change)
		change(&request);
	if (!ioctl(fd, HWTELL_PMU_START, &request))
		return fd;
	close(fd);
	return -errno;
}

static void set_reserved(struct hwtell_pmu_request *request)
{
	request->reserved[4] = 1;
}

static int map_error(int fd, int prot, size_t pages, off_t offset)
{
	void *page = mmap(NULL, pages * getpagesize(), prot, MAP_SHARED, fd, offset);

	return page == MAP_FAILED ? errno : 0;
}

TEST(the_device_refuses_misuse)
{
	struct hwtell_pmu_raw_request raw = { .modes = HWTELL_PMU_KERNEL };
	int idle = MUST(open(HWTELL_PMU_DEVICE, O_RDWR)), fd;

	EXPECT_TRUE(ioctl(idle, HWTELL_PMU_START, NULL) && errno == EFAULT);
	EXPECT_TRUE(ioctl(idle, HWTELL_PMU_GET_INFO, NULL) && errno == EFAULT);
	EXPECT_TRUE(ioctl(idle, HWTELL_PMU_START_RAW, &raw) && errno == EINVAL);
	EXPECT_TRUE(ioctl(idle, HWTELL_PMU_START_RAW + 1, &raw) && errno == ENOTTY);
	EXPECT_EQ(map_error(idle, PROT_READ, 1, 0), EINVAL);
	EXPECT_EQ(start_changed(set_reserved), -EINVAL);

	fd = start_changed(NULL);
	ASSERT_GE(fd, 0);
	EXPECT_EQ(start_changed(NULL), -EEXIST);
	EXPECT_EQ(map_error(fd, PROT_READ | PROT_WRITE, 1, 0), EACCES);
	EXPECT_EQ(map_error(fd, PROT_READ, 2, 0), EINVAL);
	EXPECT_EQ(map_error(fd, PROT_READ, 1, getpagesize()), EINVAL);
	EXPECT_EQ(IN_CHILD(map_error(fd, PROT_READ, 1, 0)), EPERM);
	EXPECT_EQ(map_error(fd, PROT_READ, 1, 0), 0);
	EXPECT_EQ(map_error(fd, PROT_READ, 1, 0), EPERM);
}

/* The stock driver puts these on the lowest counters and the cycle counter: all must move. */
TEST(pinned_stock_events_move_aside_or_the_open_fails)
{
	int fds[] = {
		open_pinned_stock(HWTELL_PMU_INST_RETIRED),
		open_pinned_stock(HWTELL_PMU_INST_RETIRED),
		open_pinned_stock(HWTELL_PMU_CPU_CYCLES),
	};
	struct hwtell_pmu *pmu;

	EXPECT_EQ(get_info().fit, NR_COUNTERS - 2);
	EXPECT_TRUE(refused("8,8,8,8,8", -ENOSPC, "only 4 fit"));
	EXPECT_TRUE(refused("8,8,8,8,cycles", -ENOSPC, "only 4 fit"));
	EXPECT_EQ(try_open("cycles"), 0);
	pmu = must_open("8,8,8,8", 0);

	for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
		uint64_t ours = first_count(pmu), theirs = perf_count(fds[i]);

		spin(100000);
		EXPECT_LT(perf_count(fds[i]) - theirs - 200000, 1000);
		EXPECT_LT(first_count(pmu) - ours - 200000, 1000);
	}
}

TEST(perf_events_share_counters_and_say_when_none_is_left)
{
	int type = armpmu_type();

	for (int i = 0; i < 3 * NR_COUNTERS; i++)
		ASSERT_GE(perf_open(user_event(type, 0x100 + i % NR_COUNTERS), 0, -1, -1), 0);
	EXPECT_EQ(get_info().borrowed, NR_COUNTERS);
	EXPECT_TRUE(perf_open(user_event(type, 0x200), 0, -1, -1) < 0 && errno == ENOSPC);
	EXPECT_TRUE(perf_open(user_event(type, 0x03), 0, -1, -1) < 0 && errno == EOPNOTSUPP);
	EXPECT_TRUE(perf_open(user_event(type, 0x10008), 0, -1, -1) < 0 && errno == EINVAL);
}

TEST(a_disabled_perf_event_counts_nothing)
{
	int fd = MUST(perf_open(user_event(armpmu_type(), HWTELL_PMU_INST_RETIRED), 0, -1, -1));

	MUST(ioctl(fd, PERF_EVENT_IOC_DISABLE, 0));
	MUST(ioctl(fd, PERF_EVENT_IOC_RESET, 0));
	spin(100000);
	EXPECT_EQ(perf_count(fd), 0);
	MUST(ioctl(fd, PERF_EVENT_IOC_ENABLE, 0));
	spin(100000);
	EXPECT_LT(perf_count(fd) - 200000, 1000);
}

/* The perf tool would split such a group. It stops and starts as one, so the counts agree. */
TEST(groups_mix_armpmu_and_stock_events)
{
	const int types[] = { armpmu_type(), PERF_TYPE_RAW };

	for (int first = 0; first < 2; first++) {
		struct perf_event_attr attr = user_event(types[first], HWTELL_PMU_INST_RETIRED);
		struct { uint64_t nr, count[3]; } group;
		int leader;

		attr.read_format = PERF_FORMAT_GROUP;
		attr.disabled = 1;
		leader = MUST(perf_open(attr, 0, -1, -1));
		for (int i = 0; i < 2; i++)
			MUST(perf_open(user_event(types[i], HWTELL_PMU_INST_RETIRED), 0, -1, leader));
		MUST(ioctl(leader, PERF_EVENT_IOC_ENABLE, 0));
		spin(100000);
		usleep(1000);
		ASSERT_EQ(read(leader, &group, sizeof(group)), sizeof(group));
		EXPECT_GT(group.count[0], 200000);
		EXPECT_EQ(group.count[1], group.count[0]);
		EXPECT_EQ(group.count[2], group.count[0]);
	}
}

static int bpf(int command, union bpf_attr *attr)
{
	return MUST(syscall(SYS_bpf, command, attr, sizeof(*attr)));
}

/* A program that returns bpf_perf_event_read() of the event. */
static int load_bpf_reader(int event)
{
	union bpf_attr map = {
		.map_type = BPF_MAP_TYPE_PERF_EVENT_ARRAY,
		.key_size = 4, .value_size = 4, .max_entries = 1,
	};
	int map_fd = bpf(BPF_MAP_CREATE, &map), key = 0;
	const struct bpf_insn code[] = {
		{ BPF_LD | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_FD, 0, map_fd }, {},
		{ BPF_ALU64 | BPF_MOV, BPF_REG_2 },
		{ BPF_JMP | BPF_CALL, .imm = BPF_FUNC_perf_event_read },
		{ BPF_JMP | BPF_EXIT },
	};
	static union bpf_attr update, load;

	update.map_fd = map_fd;
	update.key = (uintptr_t)&key;
	update.value = (uintptr_t)&event;
	bpf(BPF_MAP_UPDATE_ELEM, &update);
	load.prog_type = BPF_PROG_TYPE_RAW_TRACEPOINT;
	load.insns = (uintptr_t)code;
	load.insn_cnt = ARRAY_SIZE(code);
	load.license = (uintptr_t)"GPL";
	return bpf(BPF_PROG_LOAD, &load);
}

static __attribute__((noipa)) uint32_t count_by_bpf(int program, uint64_t loops)
{
	static union bpf_attr before, after;

	before.test.prog_fd = program;
	after.test.prog_fd = program;
	bpf(BPF_PROG_TEST_RUN, &before);
	spin(loops);
	bpf(BPF_PROG_TEST_RUN, &after);
	return after.test.retval - before.test.retval;
}

TEST(bpf_reads_a_perf_event)
{
	int event = MUST(perf_open(user_event(armpmu_type(), HWTELL_PMU_INST_RETIRED), 0, -1, -1));
	int program;

	if (access("/proc/sys/kernel/unprivileged_bpf_disabled", F_OK))
		SKIP(return, "this kernel has no BPF");
	program = load_bpf_reader(event);
	count_by_bpf(program, 1);
	EXPECT_EQ(count_by_bpf(program, 50001) - count_by_bpf(program, 1), 100000);
}

TEST(another_module_reads_inline)
{
	EXPECT_EQ(write_text(PROBE "kernel_read", "0x08"), 0);
	EXPECT_EQ(write_text(PROBE "kernel_read", "0x03"), -EOPNOTSUPP);
	EXPECT_TRUE(all_given_back());
}

int main(int argc, char **argv)
{
	return run_with_modules(argc, argv);
}
