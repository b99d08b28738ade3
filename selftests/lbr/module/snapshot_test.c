// SPDX-License-Identifier: GPL-2.0
/* A snapshot shows the true branches of its thread, and nothing else. */
#include <poll.h>
#include <pthread.h>
#include <sys/ptrace.h>
#include <sys/user.h>

#include "../../../lab/model/guest.h"
#include "cases.h"

static struct hwtell_lbr_history history;
static const struct lbr_record *const record = &history.record;
static const struct perf_branch_entry *const branch = history.branch;
static int *step;

/* One branch of each kind, at known places. */
void kinds(void);
extern const char k_call[], k_cond[], k_jump[], k_ind_jump[], k_ind_call[], k_leaf[], k_ret[];
asm(".pushsection .text\n"
	"kinds:	lea 3f(%rip), %rax; lea k_leaf(%rip), %rdx; cmp %eax, %eax\n"
	"k_call:	call k_leaf\n"
	"k_cond:	je k_jump; nop\n"
	"k_jump:	jmp k_ind_jump; nop\n"
	"k_ind_jump: jmp *%rax; nop\n"
	"3:\n"
	"k_ind_call: call *%rdx\n"
	"k_ret:	ret\n"
	"k_leaf:	ret\n"
	".popsection");

CASE(equals_the_known_sequence)
{
	int lbr = MUST(hwtell_lbr_open_self(0)), err;
	const char *const from[] = {
		k_ret, k_leaf, k_ind_call, k_ind_jump, k_jump, k_cond, k_leaf, k_call,
	};
	const int types[] = {
		PERF_BR_RET, PERF_BR_RET, PERF_BR_IND_CALL, PERF_BR_IND, PERF_BR_UNCOND,
		PERF_BR_COND, PERF_BR_RET, PERF_BR_CALL,
	};
	uint32_t features = info_of(lbr).features;

	kinds();
	err = hwtell_lbr_self(lbr, &history);
	ASSERT_EQ(0, err);
	ASSERT_GT(record->nr, 8);
	for (int i = 0; i < 8; i++) {
		EXPECT_EQ((uintptr_t)from[i], branch[i].from);
		EXPECT_EQ(1, branch[i].mispred + branch[i].predicted + 0);
		EXPECT_EQ(features & LBR_HAS_TYPE ? types[i] : 0, branch[i].type + 0);
		EXPECT_EQ(!!(features & LBR_HAS_CYCLES), branch[i].cycles > 0);
	}
	EXPECT_EQ((uintptr_t)k_leaf, branch[7].to);
	EXPECT_EQ((uintptr_t)kinds, branch[8].to);
	EXPECT_EQ(LBR_RECORD_SNAPSHOT, record->type);
	EXPECT_EQ(getpid(), record->pid);
	EXPECT_EQ(gettid(), record->tid);
	EXPECT_STREQ("snapshot_test", record->comm);
	EXPECT_EQ(record, hwtell_lbr_next(&history, sizeof(history), NULL));
}

CASE(each_filter_keeps_its_kinds)
{
	static const struct {
		const char *filter;
		const char *from[4];
	} cases[] = {
		{ "cond", { k_cond } },
		{ "ind_jmp", { k_ind_jump } },
		{ "ind_call", { k_ind_call } },
		{ "call", { k_call } },
		{ "any_call", { k_ind_call, k_call } },
		{ "any_ret", { k_ret, k_leaf, k_leaf } },
	};
	int keeper = MUST(START());

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint32_t filter;
		int lbr, err, n;

		MUST(hwtell_lbr_parse_filter(cases[i].filter, &filter));
		lbr = MUST(hwtell_lbr_open_self(filter));
		kinds();
		err = hwtell_lbr_self(lbr, &history);
		ASSERT_EQ(0, err);
		for (n = 0; cases[i].from[n]; n++)
			EXPECT_EQ((uintptr_t)cases[i].from[n], branch[n].from);
		EXPECT_EQ(n, count_from(record, (uintptr_t)kinds, (uintptr_t)k_leaf + 1));
		close(lbr);
	}
	close(keeper);
}

CASE(depth_and_addresses_only)
{
	int lbr = MUST(START(.depth = 5, .flags = LBR_START_NO_INFO)), err;

	MUST(hwtell_lbr_attach(lbr, 0, 0));
	theirs(0);
	err = hwtell_lbr_self(lbr, &history);
	ASSERT_EQ(0, err);
	EXPECT_EQ(5, record->nr);
	EXPECT_EQ(LBR_GAP_NONE, record->gap);
	EXPECT_TRUE(is_chain(record, 1, theirs_last, 4));
	EXPECT_EQ(0, branch[0].cycles + branch[0].predicted + branch[0].mispred + 0);
}

static int handler_session, handler_result;

static void snapshot_in_handler(int signo)
{
	handler_result = hwtell_lbr_self(handler_session, &history);
}

CHAIN(trapping, 6, "int3; ret");

CASE(from_a_signal_handler)
{
	handler_session = MUST(hwtell_lbr_open_self(0));
	signal(SIGTRAP, snapshot_in_handler);
	trapping(0);
	ASSERT_EQ(0, handler_result);
	EXPECT_TRUE(is_chain(record, 0, trapping_last, 6));
	EXPECT_EQ(0, count_kernel(record));
}

/* A system call that adds no branch. */
static __always_inline void raw_syscall(long number, long a, long b, const void *c)
{
	asm volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory");
}

static void check_across_switches(struct __test_metadata *_metadata, int rounds)
{
	int lbr = MUST(hwtell_lbr_open_self(0)), cpus = nr_cpus();
	int neighbours = MUST(START());
	pid_t noise[2] = { spawn(neighbours, make_noise), spawn(neighbours, make_noise) };

	for (int i = 0; i < rounds; i++) {
		struct timespec nap = { .tv_nsec = 500000 };
		unsigned long mask = 1UL << (i % cpus);
		int err;

		ours(0);
		raw_syscall(SYS_nanosleep, (long)&nap, 0, NULL);
		raw_syscall(SYS_sched_setaffinity, 0, sizeof(mask), &mask);
		err = hwtell_lbr_self(lbr, &history);
		ASSERT_EQ(0, err);
		ASSERT_TRUE(is_chain(record, 1, ours_last, 6));
		ASSERT_EQ(0, COUNT(record, theirs));
		ASSERT_EQ(0, count_kernel(record));
		ASSERT_EQ(i % cpus, record->cpu);
	}
	finish(noise[0]);
	finish(noise[1]);
}

CASE(across_sleep_and_migration)
{
	check_across_switches(_metadata, 100);
}

CASE(across_deep_idle)
{
	ASSERT_TRUE(model_set_option("deep_idle=on"));
	check_across_switches(_metadata, 30);
	model_set_option("deep_idle=off");
}

static void spin_in_ours(void)
{
	for (;;) {
		ours(0);
		POKE(step, 1);
	}
}

static void spin_in_theirs(void)
{
	for (;;)
		theirs(0);
}

CASE(of_a_spinning_process_under_preemption)
{
	int lbr = MUST(START()), running = 0;
	pid_t child, noise;

	step = shared_word();
	run_on(nr_cpus() - 1);
	noise = spawn(lbr, spin_in_theirs);
	child = spawn(-1, spin_in_ours);
	run_on(0);
	await(step, 1);
	MUST(hwtell_lbr_attach(lbr, child, 0));
	for (int i = 0; i < 3; i++) {
		POKE(step, 0);
		await(step, 1);
	}
	for (int i = 0; i < 100 || (nr_cpus() > 1 && !running); i++) {
		ASSERT_EQ(0, hwtell_lbr_snapshot(lbr, child, &history));
		ASSERT_TRUE(has_ours(record));
		ASSERT_EQ(0, COUNT(record, theirs) + count_kernel(record));
		ASSERT_EQ(child, record->tid);
		running += !!(record->flags & LBR_RECORD_RUNNING);
		usleep(1000);
	}
	finish(child);
	finish(noise);
}

CHAIN(stopping, 6, "mov $62, %eax; mov $19, %esi; syscall; ret");	/* kill(arg, SIGSTOP) */

static void stop_twice(void)
{
	stopping(getpid());
	stopping(getpid());
}

CASE(of_a_sleeping_process)
{
	int lbr = MUST(START());
	pid_t child = spawn(-1, stop_twice);

	MUST(waitpid(child, NULL, WUNTRACED));
	MUST(hwtell_lbr_attach(lbr, child, 0));
	ASSERT_EQ(0, hwtell_lbr_snapshot(lbr, child, &history));
	EXPECT_EQ(0, record->nr);
	EXPECT_EQ(LBR_GAP_START, record->gap);
	EXPECT_TRUE(INSIDE(stopping, record->ip));

	kill(child, SIGCONT);
	MUST(waitpid(child, NULL, WUNTRACED));
	ASSERT_EQ(0, hwtell_lbr_snapshot(lbr, child, &history));
	EXPECT_TRUE(is_chain(record, 0, stopping_last, 6));
	finish(child);
	EXPECT_EQ(-ESRCH, hwtell_lbr_snapshot(lbr, child, &history));
}

CHAIN(parks, 0, "mov %rdi, %rbx; mov $62, %eax; mov $19, %esi; syscall; ud2");

static void park(void)
{
	parks(getpid());
}

CASE(has_the_registers_of_a_thread_at_rest)
{
	struct { struct hwtell_lbr_history history; struct lbr_regs room; } longer;
	const struct lbr_record *answer = &longer.history.record;
	int lbr = MUST(hwtell_lbr_open_self(0));
	pid_t child = spawn(lbr, park);
	struct lbr_snapshot request = { (uintptr_t)&longer, sizeof(longer), child };
	const struct lbr_regs *regs = NULL;

	MUST(waitpid(child, NULL, WUNTRACED));
	/* It tells us that it has stopped a moment before it leaves the CPU. */
	for (int tries = 0; !regs && tries < 1000; tries++) {
		usleep(1000);
		MUST(ioctl(lbr, LBR_IOC_SNAPSHOT, &request));
		ASSERT_EQ(answer, hwtell_lbr_next(answer, answer->size, NULL));
		regs = hwtell_lbr_section(answer, LBR_SECTION_REGS, NULL);
	}
	ASSERT_NE(NULL, regs);
	EXPECT_EQ(child, regs->regs[LBR_REG_BX]);
	EXPECT_EQ((uintptr_t)parks_end - 2, regs->regs[LBR_REG_IP]);

	/* Not without room, and not of the caller. */
	request.size--;
	MUST(ioctl(lbr, LBR_IOC_SNAPSHOT, &request));
	EXPECT_EQ(NULL, hwtell_lbr_section(answer, LBR_SECTION_REGS, NULL));
	request = (struct lbr_snapshot){ (uintptr_t)&longer, sizeof(longer), 0 };
	MUST(ioctl(lbr, LBR_IOC_SNAPSHOT, &request));
	EXPECT_EQ(NULL, hwtell_lbr_section(answer, LBR_SECTION_REGS, NULL));
	finish(child);
}

static void be_traced(void)
{
	MUST(ptrace(PTRACE_TRACEME, 0, 0, 0));
	stopping(getpid());
	ours(0);
}

CASE(while_a_debugger_steps)
{
	int lbr = MUST(START());
	pid_t child = spawn(lbr, be_traced);
	struct user_regs_struct regs = {};

	ASSERT_TRUE(WIFSTOPPED(reap(child)));
	while (regs.rip != (uintptr_t)ours_last) {
		MUST(ptrace(PTRACE_SINGLESTEP, child, 0, 0));
		ASSERT_TRUE(WIFSTOPPED(reap(child)));
		MUST(ptrace(PTRACE_GETREGS, child, 0, &regs));
	}
	ASSERT_EQ(0, hwtell_lbr_snapshot(lbr, child, &history));
	EXPECT_TRUE(is_chain(record, 0, ours_last, 6));
	EXPECT_TRUE(is_chain(record, 8, stopping_last, 6));
	finish(child);
}

static void exec_traced(void)
{
	MUST(ptrace(PTRACE_TRACEME, 0, 0, 0));
	theirs(0);
	execl("/bin/true", "true", NULL);
}

CASE(exec_forgets_the_old_program)
{
	int lbr = MUST(START());
	pid_t child = spawn(lbr, exec_traced);

	ASSERT_TRUE(WIFSTOPPED(reap(child)));
	ASSERT_EQ(0, hwtell_lbr_snapshot(lbr, child, &history));
	EXPECT_EQ(0, record->nr);
	EXPECT_EQ(LBR_GAP_EXEC, record->gap);
	finish(child);
}

static void *nap(void *unused)
{
	__atomic_add_fetch(step, 1, __ATOMIC_RELEASE);
	pause();
	return NULL;
}

static void start_threads(int count)
{
	pthread_t thread;

	while (count--)
		MUST(-pthread_create(&thread, NULL, nap, NULL));
}

static void threads_then_a_child(void)
{
	start_threads(70);
	await(step, 71);
	start_threads(2);
	if (!fork_helper())
		nap(NULL);
	pause();
}

CASE(follows_threads_and_children_as_asked)
{
	int one = MUST(START()), process = MUST(START()), family = MUST(START());
	struct pollfd end = { .fd = family, .events = POLLIN };
	pid_t child;

	step = shared_word();
	child = spawn(-1, threads_then_a_child);
	await(step, 70);
	MUST(hwtell_lbr_attach(one, child, 0));
	MUST(hwtell_lbr_attach(process, child, LBR_ATTACH_THREADS));
	MUST(hwtell_lbr_attach(family, child, FAMILY));
	POKE(step, 71);
	await(step, 74);
	EXPECT_EQ(1, status_of(one).threads);
	EXPECT_EQ(73, status_of(process).threads);
	EXPECT_EQ(74, status_of(family).threads);
	EXPECT_EQ(0, poll(&end, 1, 0));

	finish(child);
	EXPECT_EQ(1, poll(&end, 1, -1));
	EXPECT_EQ(POLLHUP, end.revents);
	EXPECT_EQ(0, hwtell_lbr_read(family, &history, sizeof(history), -1));
	EXPECT_EQ(0, status_of(family).threads);
}

int main(int argc, char **argv)
{
	return run_cases(argc, argv);
}
