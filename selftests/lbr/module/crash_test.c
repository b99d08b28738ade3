// SPDX-License-Identifier: GPL-2.0
/* Crash records name the culprit, for a followed process and for the whole machine. */
#include <pthread.h>
#include <setjmp.h>

#include "device.h"

CHAIN(calls_it, 6, "call *%rdi; ret");
CHAIN(jumps_to_it, 6, "jmp *%rdi");
CHAIN(returns_to_it, 6, "mov %rdi, (%rsp); ret");
CHAIN(writes_it, 6, "movb $1, (%rdi); ret");
CHAIN(recurses, 0, "call recurses");

#define WILD 0x10000000UL

static const struct lbr_record *crash;
static const struct lbr_signal *struck;
static const struct perf_branch_entry *branch;

/* Every case runs both ways. */
FIXTURE(crash) {
	int lbr;
	int follow;
};

FIXTURE_VARIANT(crash) {
	enum lbr_scope scope;
};

FIXTURE_VARIANT_ADD(crash, followed) { LBR_SCOPE_ATTACHED };
FIXTURE_VARIANT_ADD(crash, machine) { LBR_SCOPE_MACHINE };

FIXTURE_SETUP(crash)
{
	self->lbr = MUST(START(.scope = variant->scope, .flags = LBR_START_CRASHES));
	self->follow = variant->scope == LBR_SCOPE_MACHINE ? -1 : self->lbr;
}

FIXTURE_TEARDOWN(crash)
{
	close(self->lbr);
}

#define BOTH(name) TEST_F_TIMEOUT(crash, name, 900)

/* Runs @body to its death by @signo. The record must be there at once. */
#define DIES(body, signo) do {							\
	pid_t child = spawn(self->follow, body);				\
	int status = reap(child);						\
										\
	ASSERT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == (signo));	\
	crash = next_record(self->lbr, 0);					\
	ASSERT_NE(NULL, crash);							\
	ASSERT_EQ(LBR_RECORD_CRASH, crash->type);				\
	ASSERT_EQ(child, crash->pid);						\
	ASSERT_EQ(signo, crash->value);						\
	ASSERT_EQ(0, count_kernel(crash));					\
	struck = hwtell_lbr_section(crash, LBR_SECTION_SIGNAL, NULL);		\
	branch = hwtell_lbr_branches(crash);					\
} while (0)

static void call_null(void)
{
	calls_it(0);
}

static void jump_to_null(void)
{
	jumps_to_it(0);
}

static void return_wild(void)
{
	returns_to_it(WILD);
}

static void write_wild(void)
{
	writes_it(WILD);
}

static void *call_null_in_thread(void *unused)
{
	prctl(PR_SET_NAME, "worker");
	calls_it(0);
	return NULL;
}

static void crash_in_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, call_null_in_thread, NULL);
	pause();
}

static void exhaust_stack(void)
{
	MUST(setrlimit(RLIMIT_STACK, &(struct rlimit){ 256 << 10, 256 << 10 }));
	recurses(0);
}

BOTH(names_the_culprit)
{
	const struct lbr_stack *stack;
	const struct lbr_map *map;
	char program[4096] = "";

	DIES(call_null, SIGSEGV);
	EXPECT_EQ((uintptr_t)calls_it_last, branch[0].from);
	EXPECT_EQ(0, branch[0].to + crash->ip + struck->addr);
	EXPECT_TRUE(is_chain(crash, 1, calls_it_last, 6));
	EXPECT_EQ(SEGV_MAPERR, struck->code);
	EXPECT_EQ(14, struck->trap);
	EXPECT_EQ(NULL, hwtell_lbr_fault(crash));
	EXPECT_EQ(NULL, hwtell_lbr_map(crash, 0));

	map = hwtell_lbr_map(crash, branch[0].from);
	ASSERT_NE(NULL, map);
	MUST(readlink("/proc/self/exe", program, sizeof(program) - 1));
	EXPECT_STREQ(program, map->path);
	EXPECT_EQ(LBR_MAP_READ | LBR_MAP_EXEC | LBR_MAP_MAIN, map->flags);
	stack = hwtell_lbr_section(crash, LBR_SECTION_STACK, NULL);
	ASSERT_NE(NULL, stack);
	EXPECT_EQ(struck->regs[LBR_REG_SP], stack->start);
	EXPECT_EQ((uintptr_t)calls_it_last + 2, *(const uint64_t *)stack->data);

	DIES(jump_to_null, SIGSEGV);
	EXPECT_EQ((uintptr_t)jumps_to_it_last, branch[0].from);

	DIES(return_wild, SIGSEGV);
	EXPECT_EQ((uintptr_t)returns_to_it_end - 1, branch[0].from);
	EXPECT_EQ(WILD, branch[0].to);

	DIES(write_wild, SIGSEGV);
	EXPECT_EQ((uintptr_t)writes_it_last, crash->ip);
	EXPECT_EQ(WILD, struck->addr);
	EXPECT_EQ(WILD, struck->regs[LBR_REG_DI]);

	DIES(crash_in_thread, SIGSEGV);
	EXPECT_NE(crash->pid, crash->tid);
	EXPECT_STREQ("worker", crash->comm);
	EXPECT_STREQ("crash_test", struck->process);
	EXPECT_EQ((uintptr_t)calls_it_last, branch[0].from);

	DIES(exhaust_stack, SIGSEGV);
	EXPECT_EQ((uintptr_t)recurses, crash->ip);
	EXPECT_EQ(NULL, hwtell_lbr_map(crash, struck->addr));
	map = hwtell_lbr_map(crash, struck->addr + 4096);
	ASSERT_NE(NULL, map);
	EXPECT_TRUE(map->flags & LBR_MAP_STACK);

	DIES(abort, SIGABRT);
	EXPECT_EQ(crash->pid, struck->sender);
	ASSERT_NE(NULL, hwtell_lbr_map(crash, crash->ip));
	EXPECT_NE(NULL, strstr(hwtell_lbr_map(crash, crash->ip)->path, "libc.so"));
}

static sigjmp_buf recovery;
static enum { FAULT_AGAIN, ABORT, RESET, RECOVER } reaction;
static bool own_stack;

static void react(int signo)
{
	theirs(0);
	if (reaction == FAULT_AGAIN)
		writes_it(WILD);
	if (reaction == ABORT)
		abort();
	if (reaction == RECOVER)
		siglongjmp(recovery, 1);
	signal(signo, SIG_DFL);
}

static void fault_with_handler(void)
{
	static char room[65536];
	struct sigaction action = { .sa_handler = react, .sa_flags = SA_ONSTACK };

	if (own_stack)
		MUST(sigaltstack(&(stack_t){ .ss_sp = room, .ss_size = sizeof(room) }, NULL));
	MUST(sigaction(SIGSEGV, &action, NULL));
	if (!sigsetjmp(recovery, 1))
		calls_it(0);
}

static void recover_then_crash(void)
{
	fault_with_handler();
	signal(SIGSEGV, SIG_DFL);
	writes_it(WILD);
}

BOTH(keeps_the_fault_behind_a_handler)
{
	for (int i = 0; i < 6; i++) {
		const struct lbr_record *fault;

		reaction = i / 2;
		own_stack = i % 2;
		DIES(fault_with_handler, reaction == ABORT ? SIGABRT : SIGSEGV);
		fault = hwtell_lbr_fault(crash);
		ASSERT_NE(NULL, fault);
		EXPECT_EQ(SIGSEGV, fault->value);
		EXPECT_EQ((uintptr_t)calls_it_last, hwtell_lbr_branches(fault)[0].from);
		EXPECT_TRUE(is_chain(fault, 1, calls_it_last, 6));
	}
	reaction = RECOVER;
	DIES(recover_then_crash, SIGSEGV);
	EXPECT_EQ(NULL, hwtell_lbr_fault(crash));
}

static void ignore_then_terminate(void)
{
	signal(SIGQUIT, SIG_IGN);
	raise(SIGQUIT);
	raise(SIGTERM);
}

BOTH(a_survived_or_plain_signal_is_no_crash)
{
	reaction = RECOVER;
	EXPECT_EQ(0, reap(spawn(self->follow, fault_with_handler)));
	EXPECT_EQ(SIGTERM, reap(spawn(self->follow, ignore_then_terminate)));
	EXPECT_EQ(NULL, next_record(self->lbr, 0));
}

BOTH(counts_what_does_not_fit)
{
	char small[sizeof(struct lbr_record)];
	int count = 0;

	for (int i = 0; i < LBR_MAX_CRASHES + 3; i++)
		reap(spawn(self->follow, call_null));
	EXPECT_EQ(3, status_of(self->lbr).lost);
	EXPECT_EQ(-EMSGSIZE, hwtell_lbr_read(self->lbr, small, sizeof(small), 0));
	while (next_record(self->lbr, 0))
		count++;
	EXPECT_EQ(LBR_MAX_CRASHES, count);
	DIES(call_null, SIGSEGV);
	EXPECT_EQ(3, crash->lost);
}

int main(int argc, char **argv)
{
	return run_cases(argc, argv);
}
