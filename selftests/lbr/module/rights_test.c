// SPDX-License-Identifier: GPL-2.0
/* Who may see what, who gives way to whom, and what a wrong request gets. */
#include "cases.h"

static struct hwtell_lbr_history history;
static const struct lbr_record *const record = &history.record;
static int *step;

/* A session that a member started, in a process that is root again afterwards. */
static int member_session(struct lbr_config config)
{
	int lbr = MUST(hwtell_lbr_open());

	MUST(seteuid(WHO_MEMBER_ID));
	MUST(hwtell_lbr_start(lbr, &config));
	MUST(seteuid(0));
	MUST(prctl(PR_SET_DUMPABLE, 1));
	return lbr;
}

#define MEMBER_SESSION(...) member_session((struct lbr_config){ __VA_ARGS__ })

static int attach_with(int lbr, pid_t target, pid_t owner, const char *file)
{
	struct lbr_attach attach = { .tid = target };
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", owner, file);
	attach.mem_fd = MUST(open(path, O_RDONLY));
	return ioctl(lbr, LBR_IOC_ATTACH, &attach) ? -errno : 0;
}

CASE(attaching_needs_the_right_to_trace)
{
	pid_t roots = getppid(), own, other;
	int lbr;

	become(WHO_MEMBER);
	own = spawn(-1, wait_around);
	other = spawn(-1, wait_around);
	lbr = MUST(START());
	EXPECT_EQ(-EPERM, hwtell_lbr_attach(lbr, roots, 0));
	EXPECT_EQ(-EPERM, hwtell_lbr_attach(lbr, 2, 0));
	EXPECT_EQ(-EPERM, attach_with(lbr, roots, own, "mem"));
	EXPECT_EQ(-EPERM, attach_with(lbr, other, own, "mem"));
	EXPECT_EQ(-EPERM, attach_with(lbr, own, own, "auxv"));
	EXPECT_EQ(-ESRCH, hwtell_lbr_snapshot(lbr, own, &history));
	EXPECT_EQ(0, hwtell_lbr_attach(lbr, own, 0));
	EXPECT_EQ(0, hwtell_lbr_snapshot(lbr, own, &history));
	EXPECT_EQ(-ESRCH, hwtell_lbr_snapshot(lbr, other, &history));
	finish(own);
	finish(other);
}

static const char *program;

static void exec_program(void)
{
	execl(program, program, "abort", NULL);
}

static void hide_then_abort(void)
{
	MUST(prctl(PR_SET_DUMPABLE, 0));
	POKE(step, 1);
	await(step, 2);
	abort();
}

CASE(a_member_loses_what_it_may_no_longer_trace)
{
	static const char *const programs[] = { "/tmp/lbr/plain", "/tmp/lbr/setuid",
						"/tmp/lbr/unreadable" };
	int lbr, root = MUST(START(.flags = LBR_START_CRASHES));
	pid_t child;

	ASSERT_EQ(0, shell("install -D /proc/$PPID/exe /tmp/lbr/plain"));
	ASSERT_EQ(0, shell("install -m 4755 /tmp/lbr/plain /tmp/lbr/setuid"));
	ASSERT_EQ(0, shell("install -m 711 /tmp/lbr/plain /tmp/lbr/unreadable"));
	MUST(hwtell_lbr_attach(root, 0, FAMILY));
	become(WHO_MEMBER);
	lbr = MUST(START(.flags = LBR_START_CRASHES));
	for (int i = 0; i < 3; i++) {
		program = programs[i];
		EXPECT_EQ(SIGABRT, WTERMSIG(reap(spawn(lbr, exec_program))));
		EXPECT_EQ(i == 0, !!next_record(lbr, 0));
		EXPECT_EQ(i, status_of(lbr).revoked);
		EXPECT_NE(NULL, next_record(root, 0));
	}

	step = shared_word();
	for (int ask = 0; ask < 2; ask++) {
		POKE(step, 0);
		child = spawn(lbr, hide_then_abort);
		await(step, 1);
		if (ask)
			EXPECT_EQ(-EPERM, hwtell_lbr_snapshot(lbr, child, &history));
		POKE(step, 2);
		reap(child);
		EXPECT_EQ(NULL, next_record(lbr, 0));
		EXPECT_EQ(3 + ask, status_of(lbr).revoked);
	}

	/* A process may always look at itself. */
	MUST(prctl(PR_SET_DUMPABLE, 0));
	MUST(hwtell_lbr_attach(lbr, 0, 0));
	EXPECT_EQ(0, hwtell_lbr_self(lbr, &history));
}

CASE(a_privileged_session_displaces_a_member)
{
	int member = MEMBER_SESSION(), root, err;

	MUST(hwtell_lbr_attach(member, 0, 0));
	root = MUST(START(.filter = KERNEL));
	MUST(hwtell_lbr_attach(root, 0, 0));
	ASSERT_EQ(0, hwtell_lbr_self(root, &history));
	EXPECT_GT(count_kernel(record), 0);
	ASSERT_EQ(0, hwtell_lbr_self(member, &history));
	EXPECT_EQ(0, record->nr);
	EXPECT_EQ(LBR_GAP_DISPLACED, record->gap);

	close(root);
	ours(0);
	err = hwtell_lbr_self(member, &history);
	ASSERT_EQ(0, err);
	EXPECT_TRUE(is_chain(record, 1, ours_last, 6));
	EXPECT_EQ(0, count_kernel(record));
}

static void call_target_then_abort(void)
{
	ask_target(TARGET_CALL, 0);
	abort();
}

CASE(a_trigger_displaces_the_recorder)
{
	int recorder = MUST(START(RECORDER)), trigger = MUST(START(ENTRY));
	const struct lbr_record *found;

	reap(spawn(trigger, call_target_then_abort));
	found = next_record(trigger, 0);
	ASSERT_NE(NULL, found);
	EXPECT_GT(count_kernel(found), 0);
	found = next_record(recorder, 0);
	ASSERT_NE(NULL, found);
	EXPECT_EQ(0, found->nr);
	EXPECT_EQ(LBR_GAP_DISPLACED, found->gap);

	reap(spawn(-1, call_target_then_abort));
	found = next_record(recorder, 0);
	ASSERT_NE(NULL, found);
	EXPECT_GT(found->nr + (found->gap == LBR_GAP_SWITCH), 0);
}

CASE(and_an_armed_oops)
{
	int oops = MUST(START(OOPS)), trigger = MUST(START(ENTRY, .filter = COND));
	const struct lbr_record *found;

	reap(spawn(trigger, call_target_then_abort));
	found = next_record(trigger, 0);
	ASSERT_NE(NULL, found);
	EXPECT_GT(count_kernel(found), 0);
	close(oops);
}

CASE(otherwise_the_second_is_refused_and_told_who)
{
	struct lbr_config oops = { OOPS };
	int first = MUST(hwtell_lbr_open_self(0)), second = MUST(START(.filter = COND)), recorder;
	struct lbr_holder holder;

	EXPECT_EQ(-EBUSY, hwtell_lbr_attach(second, 0, 0));
	holder = status_of(second).holder;
	EXPECT_EQ(getpid(), holder.pid);
	EXPECT_EQ(USER | ANY, holder.filter);
	EXPECT_STREQ("rights_test", holder.comm);
	EXPECT_EQ(-EBUSY, START(RECORDER, .filter = COND));
	close(first);

	recorder = MUST(START(RECORDER));
	first = MUST(hwtell_lbr_open());
	EXPECT_EQ(-EBUSY, hwtell_lbr_start(first, &oops));
	EXPECT_EQ(LBR_SCOPE_MACHINE, status_of(first).holder.scope);
	EXPECT_EQ(-EBUSY, write_file(HWTELL_LBR_OOPS_PARAMETER, "Y"));
	EXPECT_EQ(-EBUSY, hwtell_lbr_attach(second, 0, 0));
	close(recorder);
	EXPECT_EQ(0, hwtell_lbr_start(first, &oops));
	EXPECT_EQ(-EBUSY, START(RECORDER));
}

CASE(members_cannot_take_every_place_on_a_thread)
{
	for (int i = 0; i < LBR_MAX_FOLLOWERS - 1; i++)
		ASSERT_EQ(0, hwtell_lbr_attach(MEMBER_SESSION(), 0, 0));
	EXPECT_EQ(-EUSERS, hwtell_lbr_attach(MEMBER_SESSION(), 0, 0));
	EXPECT_GE(hwtell_lbr_open_self(0), 0);
	EXPECT_EQ(-EUSERS, hwtell_lbr_open_self(0));
}

static int outsider;

static void report_own_id(void)
{
	int lbr = MUST(hwtell_lbr_open_self(0));

	MUST(hwtell_lbr_snapshot(lbr, 1, &history));
	POKE(step, record->pid * 1000 + record->tid);
	/* Nothing outside the namespace has a number here. */
	if (hwtell_lbr_attach(lbr, outsider, 0) != -ESRCH)
		_exit(1);
}

CASE(ids_are_those_of_the_namespace)
{
	step = shared_word();
	outsider = getpid();
	MUST(unshare(CLONE_NEWPID));
	EXPECT_EQ(0, reap(spawn(-1, report_own_id)));
	EXPECT_EQ(1001, PEEK(step));
}

CASE(wrong_requests)
{
	struct { struct lbr_config config; uint64_t more; } longer = { .more = 1 };
	struct { struct lbr_info info; uint64_t more; } info = { .more = 1 };
	struct lbr_snapshot request = { 0, sizeof(history), 0 };
	int lbr = MUST(hwtell_lbr_open());

	EXPECT_EQ(-ENOTCONN, hwtell_lbr_attach(lbr, 0, 0));
	EXPECT_EQ(-ENOTCONN, hwtell_lbr_self(lbr, &history));
	EXPECT_EQ(-ENOTCONN, hwtell_lbr_read(lbr, &history, sizeof(history), 0));
	EXPECT_EQ(-EINVAL, START(.scope = 2));
	EXPECT_EQ(-EINVAL, START(.trigger = 4));
	EXPECT_EQ(-EINVAL, START(.flags = 1U << 31));
	EXPECT_EQ(-EINVAL, START(.scope = LBR_SCOPE_MACHINE));
	EXPECT_EQ(-EINVAL, START(.trigger = LBR_TRIGGER_FUNCTION));
	EXPECT_EQ(-EINVAL, START(.trigger = LBR_TRIGGER_OOPS));
	EXPECT_EQ(-EINVAL, START(ENTRY, .flags = LBR_START_CRASHES));
	EXPECT_EQ(-EINVAL, START(ENTRY, .ret_max = 1));
	EXPECT_EQ(-EOPNOTSUPP, START(.filter = PERF_SAMPLE_BRANCH_CALL_STACK));
	EXPECT_EQ(-ERANGE, START(.depth = LBR_MAX_DEPTH + 1));
	EXPECT_EQ(-ERANGE, START(ENTRY, .buffer = LBR_MAX_BUFFER + 1));

	/* A later program's structures. */
	EXPECT_EQ(0, hwtell_lbr_info_sized(lbr, &info.info, sizeof(info)));
	EXPECT_EQ(LBR_ABI_VERSION, info.info.abi_version);
	EXPECT_EQ(0, info.more);
	EXPECT_EQ(-EINVAL, hwtell_lbr_start_sized(lbr, &longer.config, 8));
	EXPECT_EQ(-E2BIG, hwtell_lbr_start_sized(lbr, &longer.config, sizeof(longer)));
	longer.more = 0;
	ASSERT_EQ(0, hwtell_lbr_start_sized(lbr, &longer.config, sizeof(longer)));
	EXPECT_EQ(-EALREADY, hwtell_lbr_start(lbr, &longer.config));

	EXPECT_EQ(-EINVAL, hwtell_lbr_attach(lbr, 0, 1U << 31));
	EXPECT_EQ(-ESRCH, hwtell_lbr_attach(lbr, -5, 0));
	EXPECT_EQ(-ESRCH, hwtell_lbr_self(lbr, &history));
	ASSERT_EQ(0, hwtell_lbr_attach(lbr, 0, 0));
	EXPECT_EQ(EFAULT, ioctl(lbr, LBR_IOC_SNAPSHOT, &request) ? errno : 0);
	request = (struct lbr_snapshot){ (uintptr_t)&history, sizeof(*record) - 1, 0 };
	EXPECT_EQ(EMSGSIZE, ioctl(lbr, LBR_IOC_SNAPSHOT, &request) ? errno : 0);
	request.size += 1 + 2 * sizeof(*history.branch);
	EXPECT_EQ(0, ioctl(lbr, LBR_IOC_SNAPSHOT, &request));
	EXPECT_EQ(request.size, record->size);
	EXPECT_EQ(ENOTTY, ioctl(lbr, _IO(LBR_IOC_MAGIC, 0)) ? errno : 0);
}

int main(int argc, char **argv)
{
	if (argc > 1 && !strcmp(argv[1], "abort"))
		abort();
	return run_cases(argc, argv);
}
