// SPDX-License-Identifier: GPL-2.0
/*
 * Raw threads that work the PMU's controls, or read their own cycles. The tests of "exact" need
 * --icount and one CPU, where a cycle is an instruction. Those of "anywhere" need nothing.
 */

#include <stdatomic.h>
#include <sys/ptrace.h>

#include "harness.h"

#define CYCLES_BIT	(1UL << 31)
#define PMCR_E		0x1UL
#define PMCR_C		0x4UL
#define LOOPS		1000000
#define SLACK		500	/* instructions around a loop, with a sleep's */

#define MRS(name)		HWTELL_PMU_MRS_(#name)
#define MSR(name, value)	({ asm volatile("msr " #name ", %0" : : "r" ((uint64_t)(value))); })

/* They only group the tests, for -f to choose. */
FIXTURE(exact) {};
FIXTURE_SETUP(exact) {}
FIXTURE_TEARDOWN(exact) {}

FIXTURE(anywhere) {};
FIXTURE_SETUP(anywhere) {}
FIXTURE_TEARDOWN(anywhere) {}

static void must_start(int error)
{
	if (error)
		errx(1, "%s", hwtell_pmu_strerror(error));
}

static void start_raw(void)
{
	must_start(hwtell_pmu_start_raw(HWTELL_PMU_USER));
}

static void start_thread(void)
{
	must_start(hwtell_pmu_start_thread(HWTELL_PMU_USER, HWTELL_PMU_ALL_CORES));
}

/* A process that calls @step for ever, once it has run @start. */
static pid_t neighbour(void (*start)(void), void (*step)(void))
{
	pid_t pid = fork_helper();

	if (!pid) {
		start();
		raise(SIGSTOP);
		for (;; sched_yield())
			step();
	}
	MUST(waitpid(pid, NULL, WUNTRACED));
	kill(pid, SIGCONT);
	return pid;
}

static void work(void)
{
	spin(LOOPS / 10);
}

static void wreck_everything(void)
{
	MSR(pmcr_el0, PMCR_C | 0x2);
	MSR(pmcntenclr_el0, UINT32_MAX);
	MSR(pmccfiltr_el0, 0xc0000000);
	MSR(pmovsclr_el0, UINT32_MAX);
	usleep(100);
	MSR(pmccntr_el0, -100);
	MSR(pmcntenset_el0, UINT32_MAX);
	MSR(pmcr_el0, PMCR_E);
	work();
}

/* What the counter shows of two loops and a sleep, beyond the loops' true length. */
static uint64_t excess(void)
{
	uint64_t before = raw_cycles();

	spin(LOOPS);
	usleep(2000);
	spin(LOOPS);
	return raw_cycles() - before - 4 * LOOPS;
}

static void *excess_in_thread(void *gate)
{
	if (gate)
		pthread_barrier_wait(gate);
	return (void *)excess();
}

TEST_F(anywhere, the_controls_read_as_they_were_written)
{
	start_raw();
	EXPECT_EQ(MRS(pmcr_el0), 0x41);
	EXPECT_EQ(MRS(pmcntenset_el0), CYCLES_BIT);
	MSR(pmccfiltr_el0, 0x88000000);
	EXPECT_EQ(MRS(pmccfiltr_el0), 0x88000000);
	MSR(pmcntenclr_el0, UINT32_MAX);
	EXPECT_EQ(MRS(pmcntenclr_el0), 0);
	EXPECT_EQ(MRS(pmovsclr_el0), 0);
	EXPECT_EQ(IN_CHILD(MRS(pmcntenset_el0) >> 31), 1);
}

static void *last_address;

static void note_address(int signal, siginfo_t *info, void *context)
{
	last_address = info->si_addr;
	skip_instruction(signal, info, context);
}

TEST_F(anywhere, other_instructions_still_get_their_signal)
{
	struct sigaction action = { .sa_sigaction = note_address, .sa_flags = SA_SIGINFO };
	char text[512] = "";
	int ends[2];
	void *address;

	start_raw();
	MUST(pipe(ends));
	MUST(dup2(ends[1], STDERR_FILENO));
	for (int i = 0; i < 3; i++) {
		sigaction(SIGILL, &action, NULL);
		asm volatile("adr %0, 1f; 1: udf #0" : "=r" (address) : : "memory");
		EXPECT_EQ(last_address, address);
		EXPECT_TRUE(FAULTS("mrs x9, pmselr_el0"));
	}
	MUST(read(ends[0], text, sizeof(text) - 1));
	EXPECT_NE(strstr(text, "read of PMSELR_EL0"), NULL);
	EXPECT_EQ(strchr(text, '\n'), text + strlen(text) - 1);
}

TEST_F(anywhere, a_debugger_steps_over_one_access_at_a_time)
{
	pid_t child = fork_helper();
	int status, steps[2] = {};

	if (!child) {
		start_raw();
		MUST(ptrace(PTRACE_TRACEME, 0, 0, 0));
		for (int i = 0; i < 2; i++)
			asm volatile("mov x0, %0; mov x1, %1; mov x8, %2; svc #0\n"
				     "cbz %w3, 1f; nop; nop; b 2f\n"
				     "1: mrs x9, pmcr_el0; msr pmcr_el0, x9; nop\n"
				     "2: mov x0, %0; svc #0"
				     : : "r" ((long)getpid()), "i" (SIGUSR1), "i" (SYS_kill), "r" (i)
				     : "x0", "x1", "x8", "x9");
		_exit(0);
	}
	for (int i = 0; i < 2; i++) {
		MUST(waitpid(child, &status, 0));
		do {
			MUST(ptrace(PTRACE_SINGLESTEP, child, 0, 0));
			MUST(waitpid(child, &status, 0));
		} while (WSTOPSIG(status) == SIGTRAP && ++steps[i] < 100);
		MUST(ptrace(PTRACE_CONT, child, 0, 0));
	}
	EXPECT_EQ(wait_for(child), 0);
	EXPECT_EQ(steps[0], steps[1]);
}

static atomic_bool granted;

/* QEMU's cycles are nanoseconds at most. Returns how often the count was out of bounds. */
static void *hop_and_read(void *unused)
{
	uintptr_t faults = 0;
	uint64_t start, last;

	while (!granted)
		;
	start = now_ns();
	last = raw_cycles();
	for (int i = 0; i < 100; i++) {
		uint64_t count;

		move_to(i % get_nprocs_conf());
		spin(10000);
		count = raw_cycles();
		faults += count <= last || count - last > now_ns() - start;
		last = count;
	}
	return (void *)faults;
}

static int hop_in_old_and_new_threads(bool was_raw)
{
	uintptr_t faults = 0;
	pthread_t threads[3];
	void *result;

	if (was_raw)
		start_raw();
	pthread_create(&threads[0], NULL, hop_and_read, NULL);
	pthread_create(&threads[1], NULL, hop_and_read, NULL);
	start_thread();
	granted = true;
	pthread_create(&threads[2], NULL, hop_and_read, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(threads); i++) {
		pthread_join(threads[i], &result);
		faults += (uintptr_t)result;
	}
	return faults != 0;
}

TEST_F(anywhere, own_cycles_go_forwards_from_cpu_to_cpu)
{
	EXPECT_EQ(IN_CHILD(hop_in_old_and_new_threads(false)), 0);
	EXPECT_EQ(IN_CHILD(hop_in_old_and_new_threads(true)), 0);
	EXPECT_TRUE(all_given_back());
}

static void *start_and_leave(void *unused)
{
	start_thread();
	return NULL;
}

TEST_F(anywhere, the_process_keeps_its_grant_when_the_caller_exits)
{
	in_thread(start_and_leave, NULL);
	usleep(100000);
	EXPECT_EQ(IN_CHILD(can_read_cycles()), 1);
	EXPECT_TRUE(can_read_cycles());
	EXPECT_FALSE(can_read_events());
}

static void *count_allowed_cpus(void *gate)
{
	cpu_set_t allowed;

	if (gate)
		pthread_barrier_wait(gate);
	MUST(sched_getaffinity(0, sizeof(allowed), &allowed));
	return (void *)(intptr_t)CPU_COUNT(&allowed);
}

/* With two core types, CPU 0 is one of them. */
TEST_F(anywhere, threads_stay_on_one_core_type_unless_told_otherwise)
{
	intptr_t all = (intptr_t)count_allowed_cpus(NULL), one = all + 1 - get_info().nr_core_types;
	pthread_barrier_t gate;
	pthread_t thread;
	void *result;

	pthread_barrier_init(&gate, NULL, 2);
	ASSERT_EQ(pthread_create(&thread, NULL, count_allowed_cpus, &gate), 0);
	start_thread();
	EXPECT_EQ((intptr_t)count_allowed_cpus(NULL), all);
	ASSERT_EQ(hwtell_pmu_start_thread(HWTELL_PMU_USER, 0), 0);
	EXPECT_EQ((intptr_t)count_allowed_cpus(&gate), one);
	pthread_join(thread, &result);
	EXPECT_EQ((intptr_t)result, one);
}

TEST_F(exact, a_thread_resets_sets_and_stops_its_own_count)
{
	pid_t other = neighbour(start_raw, work);
	uint64_t stopped;

	start_raw();
	MSR(pmcr_el0, PMCR_E | PMCR_C);
	EXPECT_LT(excess(), SLACK);
	MSR(pmcntenclr_el0, CYCLES_BIT);
	stopped = raw_cycles();
	EXPECT_LT(stopped - 4 * LOOPS, 2 * SLACK);
	EXPECT_EQ(excess(), -4ULL * LOOPS);
	MSR(pmcntenset_el0, CYCLES_BIT);
	EXPECT_LT(raw_cycles() - stopped, 5);
	MSR(pmccntr_el0, 1ULL << 40);
	EXPECT_LT(raw_cycles() - (1ULL << 40), 5);
	EXPECT_TRUE(stop_helper(other));
}

TEST_F(exact, the_controls_reach_no_one_else)
{
	pid_t other = neighbour(start_raw, wreck_everything);
	int stock = open_pinned_stock(HWTELL_PMU_CPU_CYCLES);
	struct hwtell_pmu *pmu = must_open("cycles", 0);
	uint64_t ours, theirs, start;

	start_raw();
	start = now_ns();
	ours = first_count(pmu);
	theirs = perf_count(stock);
	/* The CPU's count has this thread's loops, and no more than has passed. */
	EXPECT_LT(excess(), now_ns() - start);
	EXPECT_LT(first_count(pmu) - ours - 4 * LOOPS, 4 * SLACK);
	EXPECT_LT(perf_count(stock) - theirs - 4 * LOOPS, 4 * SLACK);
	EXPECT_TRUE(stop_helper(other));
}

TEST_F(exact, every_thread_counts_its_own_cycles)
{
	pid_t others[] = { neighbour(start_raw, work), neighbour(start_thread, work) };
	pthread_barrier_t gate;
	pthread_t old;
	void *result;

	pthread_barrier_init(&gate, NULL, 2);
	ASSERT_EQ(pthread_create(&old, NULL, excess_in_thread, &gate), 0);
	start_thread();
	EXPECT_LT((uintptr_t)excess_in_thread(&gate), SLACK);
	pthread_join(old, &result);
	EXPECT_LT((uintptr_t)result, SLACK);
	EXPECT_LT((uintptr_t)in_thread(excess_in_thread, NULL), SLACK);
	EXPECT_EQ(IN_CHILD(raw_cycles() > LOOPS || excess() > SLACK), 0);
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		EXPECT_TRUE(stop_helper(others[i]));
}

TEST_F(exact, own_cycles_outlast_a_power_down)
{
	long losses = read_number(PROBE "losses");

	start_thread();
	for (int i = 0; i < 8; i++)
		EXPECT_LT(excess(), SLACK);
	EXPECT_GT(read_number(PROBE "losses"), losses);
}

TEST_F(exact, own_cycles_beside_a_reader_in_the_same_thread)
{
	pid_t other = neighbour(start_thread, work);
	struct hwtell_pmu *pmu;
	uint64_t before;

	start_thread();
	pmu = must_open("cycles", 0);
	before = first_count(pmu);
	EXPECT_LT(excess(), SLACK);
	EXPECT_LT(first_count(pmu) - before - 4 * LOOPS, 2 * SLACK);
	before = raw_cycles();
	hwtell_pmu_close(pmu);
	EXPECT_LT(raw_cycles() - before, LOOPS / 10);
	EXPECT_TRUE(stop_helper(other));
}

TEST_F(exact, own_cycles_take_in_the_kernel_if_asked)
{
	uint64_t start, before;

	must_start(hwtell_pmu_start_thread(HWTELL_PMU_USER | HWTELL_PMU_KERNEL, 0));
	start = now_ns();
	before = raw_cycles();
	work_in_kernel();
	EXPECT_GT(raw_cycles() - before, (now_ns() - start) / 2);
	before = raw_cycles();
	usleep(50000);
	EXPECT_LT(raw_cycles() - before, LOOPS);
}

/* The CPU's count takes in the cycles of a thread that had its own in the register. */
TEST_F(exact, the_cpus_count_runs_on_beneath)
{
	pid_t other = neighbour(start_thread, work);
	uint64_t start, before;

	start_raw();
	start = now_ns();
	before = raw_cycles();
	usleep(50000);
	EXPECT_GT(raw_cycles() - before, (now_ns() - start) * 9 / 10);
	EXPECT_LT(raw_cycles() - before, now_ns() - start);
	EXPECT_TRUE(stop_helper(other));
}

int main(int argc, char **argv)
{
	return run_with_modules(argc, argv);
}
