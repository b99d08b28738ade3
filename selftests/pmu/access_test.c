// SPDX-License-Identifier: GPL-2.0
/* Who gets access to the counters, and that it ends with the grant. */

#include <limits.h>
#include <sys/sendfile.h>
#include <ucontext.h>

#include "harness.h"

#define REPORT		"--report-access"
#define SETUID_COPY	"/setuid-access-test"

/* Every call gives ESRCH, and the registers are shut. */
static void *is_foreign(void *pmu)
{
	struct hwtell_pmu_span span;
	uint64_t count[2];

	return (void *)(uintptr_t)(hwtell_pmu_read(pmu, count, 1) == -ESRCH &&
				   hwtell_pmu_read(pmu, count, 2) == -ESRCH &&
				   hwtell_pmu_read_cycles(pmu, count) == -ESRCH &&
				   hwtell_pmu_begin(pmu, &span) == -ESRCH &&
				   hwtell_pmu_end(pmu, &span) == -ESRCH && !has_access());
}

static void *close_handle(void *pmu)
{
	return (void *)(intptr_t)hwtell_pmu_close(pmu);
}

static void *open_handle(void *events)
{
	return must_open(events, 0);
}

static int exec_report(const char *program)
{
	execl(program, program, REPORT, NULL);
	err(2, "cannot run %s", program);
}

TEST(loading_the_module_opens_nothing)
{
	EXPECT_FALSE(has_access());
}

TEST(access_ends_at_close)
{
	struct hwtell_pmu *pmu = must_open(EVENTS, 0), *second;

	EXPECT_TRUE(can_read_events());
	EXPECT_EQ(hwtell_pmu_open(&second, "cycles", 0), -EEXIST);
	EXPECT_EQ(hwtell_pmu_close(pmu), 0);
	EXPECT_FALSE(has_access());
	EXPECT_EQ(get_info().borrowed, 0);
}

TEST(nothing_can_be_written)
{
	struct hwtell_pmu *pmu = must_open(EVENTS, 0);
	int memory = MUST(open("/proc/self/mem", O_RDWR));

	/* Without HWTELL_PMU_RAW_CONTROLS. */
	MUST(ioctl(MUST(open(HWTELL_PMU_DEVICE, O_RDONLY)), HWTELL_PMU_START_RAW,
		   &(struct hwtell_pmu_raw_request) { HWTELL_PMU_USER }));
	EXPECT_TRUE(FAULTS("msr pmevcntr0_el0, xzr"));
	EXPECT_TRUE(FAULTS("msr pmevtyper0_el0, xzr"));
	EXPECT_TRUE(FAULTS("msr pmccntr_el0, xzr"));
	EXPECT_TRUE(FAULTS("msr pmcntenclr_el0, xzr"));
	EXPECT_TRUE(FAULTS("msr pmcr_el0, xzr"));
	EXPECT_EQ(mprotect(pmu, 1, PROT_READ | PROT_WRITE), -1);
	EXPECT_EQ(pwrite(memory, "x", 1, (uintptr_t)pmu), -1);
}

TEST(a_handle_outlives_mremap_and_madvise)
{
	struct hwtell_pmu *pmu = must_open(EVENTS, 0);
	uint64_t before = first_count(pmu);

	EXPECT_EQ(in_thread(try_to_move, pmu), MAP_FAILED);
	EXPECT_GT(first_count(pmu), before);
	EXPECT_EQ(try_to_move(pmu), MAP_FAILED);
	EXPECT_EQ(madvise(pmu, getpagesize(), MADV_DONTNEED), 0);
	EXPECT_GT(first_count(pmu), before);
	EXPECT_EQ(hwtell_pmu_close(pmu), 0);
	EXPECT_FALSE(has_access());
}

static int use_in_child(struct hwtell_pmu *pmu)
{
	return !is_foreign(pmu) || hwtell_pmu_close(pmu) || !first_count(must_open(EVENTS, 0));
}

TEST(a_child_gets_errors_and_may_open_its_own)
{
	struct hwtell_pmu *pmu = must_open(EVENTS, 0);
	uint64_t before = first_count(pmu);
	pid_t child;

	EXPECT_EQ(IN_CHILD(use_in_child(pmu)), 0);
	/* Without the C library's fork handlers. */
	child = MUST(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
	if (!child)
		_exit(!is_foreign(pmu));
	EXPECT_EQ(wait_for(child), 0);
	EXPECT_GT(first_count(pmu), before);
}

TEST(a_child_does_not_keep_the_counters)
{
	struct hwtell_pmu *pmu = must_open(EVENTS, 0);
	pid_t child = fork_helper();

	if (!child)
		pause();
	EXPECT_EQ(hwtell_pmu_close(pmu), 0);
	EXPECT_FALSE(has_access());
	EXPECT_TRUE(all_given_back());
	EXPECT_TRUE(stop_helper(child));
}

TEST(another_thread_gets_errors)
{
	struct hwtell_pmu *pmu = must_open(EVENTS, 0);
	uint64_t before = first_count(pmu);

	EXPECT_TRUE(in_thread(is_foreign, pmu));
	EXPECT_EQ((intptr_t)in_thread(close_handle, pmu), -ESRCH);
	EXPECT_GT(first_count(pmu), before);
}

/* The C library gives the second thread the stack, and thread pointer, of the first. */
TEST(a_handle_dies_with_its_thread)
{
	for (int i = 0; i < 5; i++) {
		struct hwtell_pmu *pmu = in_thread(open_handle, EVENTS);

		ASSERT_TRUE(in_thread(is_foreign, pmu));
		EXPECT_TRUE(all_given_back());
		EXPECT_EQ(hwtell_pmu_close(pmu), 0);
	}
}

static int leave_handles_behind(int count)
{
	while (count--) {
		in_thread(open_handle, EVENTS);
		if (!all_given_back())
			return 1;
	}
	return 0;
}

/* Each still has a page, which would use up its user's limit. */
TEST(handles_that_nobody_closes_do_not_pile_up)
{
	ASSERT_EQ(write_text(MAX_READERS, "8"), 0);
	EXPECT_EQ(IN_CHILD(leave_handles_behind(40)), 0);
	EXPECT_EQ(write_text(MAX_READERS, "16384"), 0);
}

static pthread_key_t late_key;
static int rounds_read;

/* Sets its key again, so that the C library calls it in every round of destructors. */
static void read_in_destructor(void *pmu)
{
	uint64_t count;

	rounds_read += !hwtell_pmu_read(pmu, &count, 1) && count;
	pthread_setspecific(late_key, pmu);
}

static void *open_and_leave(void *unused)
{
	struct hwtell_pmu *pmu = must_open(EVENTS, 0);

	/* After the library's own key, so its destructor runs later. */
	pthread_key_create(&late_key, read_in_destructor);
	pthread_setspecific(late_key, pmu);
	return pmu;
}

TEST(a_handle_works_in_its_threads_destructors)
{
	EXPECT_EQ(hwtell_pmu_close(in_thread(open_and_leave, NULL)), 0);
	EXPECT_EQ(rounds_read, PTHREAD_DESTRUCTOR_ITERATIONS);
}

static ucontext_t fiber, first_worker, second_worker;
static int fiber_status[2];

/* Both reads are inline in one function, where a compiler would load the thread pointer once. */
static void read_around_a_yield(void)
{
	const struct hwtell_pmu *pmu = must_open(EVENTS, 0);
	uint64_t count;

	fiber_status[0] = hwtell_pmu_read(pmu, &count, 1);
	swapcontext(&fiber, &first_worker);
	fiber_status[1] = hwtell_pmu_read(pmu, &count, 1);
}

static void *resume_fiber(void *events)
{
	if (events)
		must_open(events, 0);
	swapcontext(&second_worker, &fiber);
	return NULL;
}

static int move_a_fiber(char *events_of_second_worker)
{
	static char stack[1 << 18];

	getcontext(&fiber);
	fiber.uc_stack = (stack_t) { .ss_sp = stack, .ss_size = sizeof(stack) };
	fiber.uc_link = &second_worker;
	makecontext(&fiber, read_around_a_yield, 0);
	swapcontext(&first_worker, &fiber);
	in_thread(resume_fiber, events_of_second_worker);
	return fiber_status[0] || fiber_status[1] != -ESRCH;
}

TEST(a_fiber_that_changes_threads_gets_an_error)
{
	EXPECT_EQ(IN_CHILD(move_a_fiber(NULL)), 0);
	EXPECT_EQ(IN_CHILD(move_a_fiber("cycles:uk,cycles")), 0);
}

static void *start_unmapped(void *unused)
{
	struct hwtell_pmu_request request = cycles_request();
	/* Not closed on exec. */
	intptr_t fd = MUST(open(HWTELL_PMU_DEVICE, O_RDONLY));

	MUST(ioctl(fd, HWTELL_PMU_START, &request));
	return (void *)fd;
}

TEST(a_reader_ends_with_its_thread_or_its_file)
{
	void *fd = in_thread(start_unmapped, NULL);

	EXPECT_TRUE(all_given_back());
	close_fd(fd);

	fd = start_unmapped(NULL);
	EXPECT_TRUE(can_read_cycles());
	in_thread(close_fd, fd);
	EXPECT_FALSE(has_access());
	EXPECT_TRUE(all_given_back());
}

TEST(a_reader_ends_at_exec)
{
	EXPECT_EQ(IN_CHILD((start_unmapped(NULL), exec_report("/proc/self/exe"))), 0);
}

static void *report_access(void *unused)
{
	return (void *)(uintptr_t)(can_read_cycles() + 2 * can_read_events());
}

TEST(raw_reaches_threads_children_and_exec_and_no_one_else)
{
	int go[2];
	pid_t earlier;
	uint64_t before;

	MUST(pipe(go));
	earlier = fork_helper();
	if (!earlier)
		_exit(read(go[0], &before, 1) != 1 || has_access());

	ASSERT_EQ(hwtell_pmu_start_raw(HWTELL_PMU_USER), 0);
	before = raw_cycles();
	EXPECT_EQ((uintptr_t)report_access(NULL), 1);
	EXPECT_EQ((uintptr_t)in_thread(report_access, NULL), 1);
	EXPECT_EQ(IN_CHILD(IN_CHILD((uintptr_t)report_access(NULL))), 1);
	EXPECT_EQ(IN_CHILD(exec_report("/proc/self/exe")), 1);
	MUST(write(go[1], "", 1));
	EXPECT_EQ(wait_for(earlier), 0);

	/* A reader comes and goes without taking the grant with it. */
	hwtell_pmu_close(must_open(EVENTS, 0));
	EXPECT_EQ((uintptr_t)report_access(NULL), 1);
	EXPECT_GT(raw_cycles(), before);
}

TEST(raw_gets_its_modes_back_from_a_reader)
{
	uint64_t before, start;

	MUST(move_to(0));
	ASSERT_EQ(hwtell_pmu_start_raw(HWTELL_PMU_USER), 0);
	MUST(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param) { 1 }));
	hwtell_pmu_close(must_open("cycles:k", 0));
	before = raw_cycles();
	spin(10000);
	EXPECT_GT(raw_cycles() - before, 1000);

	hwtell_pmu_close(must_open("cycles:uk", 0));
	start = now_ns();
	before = raw_cycles();
	work_in_kernel();
	EXPECT_LT(raw_cycles() - before, (now_ns() - start) / 2);
}

static int exec_setuid_as_raw_member(void)
{
	open_to_group();
	become(WHO_MEMBER);
	if (hwtell_pmu_start_raw(HWTELL_PMU_USER) || !can_read_cycles())
		return 2;
	return exec_report(SETUID_COPY);
}

TEST(raw_ends_at_a_setuid_exec)
{
	int from = MUST(open("/proc/self/exe", O_RDONLY));
	int to = MUST(creat(SETUID_COPY, 0755));

	while (MUST(sendfile(to, from, NULL, 1 << 20)))
		;
	close(to);
	EXPECT_EQ(IN_CHILD(exec_setuid_as_raw_member()), 1);
	MUST(chmod(SETUID_COPY, 04755));
	EXPECT_EQ(IN_CHILD(exec_setuid_as_raw_member()), 0);
	unlink(SETUID_COPY);
}

TEST(rmmod_is_refused_while_anyone_counts)
{
	struct hwtell_pmu *pmu = must_open(EVENTS, 0);
	int fd;

	EXPECT_EQ(remove_module("armpmu_mod"), EWOULDBLOCK);
	hwtell_pmu_close(pmu);
	fd = MUST(perf_open(user_event(armpmu_type(), HWTELL_PMU_CPU_CYCLES), 0, 0, -1));
	EXPECT_EQ(remove_module("armpmu_mod"), EWOULDBLOCK);
	close(fd);
	ASSERT_EQ(hwtell_pmu_start_raw(HWTELL_PMU_USER), 0);
	EXPECT_EQ(remove_module("armpmu_mod"), EWOULDBLOCK);
}

/* Linux 6.1 keeps a pointer to the PMU of a task's first event until the task has gone. */
TEST(a_task_that_had_a_perf_event_outlives_rmmod)
{
	pid_t child = fork_helper();

	if (!child) {
		close(MUST(perf_open(user_event(armpmu_type(), HWTELL_PMU_CPU_CYCLES), 0, -1, -1)));
		raise(SIGSTOP);
	}
	MUST(waitpid(child, NULL, WUNTRACED));
	ASSERT_TRUE(nothing_is_armed());
	ASSERT_EQ(remove_module("armpmu_mod"), 0);
	EXPECT_TRUE(stop_helper(child));
	EXPECT_EQ(insert_module("armpmu_mod"), 0);
}

int main(int argc, char **argv)
{
	if (argc == 2 && !strcmp(argv[1], REPORT))
		return (uintptr_t)report_access(NULL);
	return run_with_modules(argc, argv);
}
