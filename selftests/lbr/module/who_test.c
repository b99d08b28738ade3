// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: who_test [lockdown]
 * Each cell of the table of who may do what. Lockdown cannot be undone, so that run comes last.
 */
#include "cases.h"

#define LOCKDOWN "/sys/kernel/security/lockdown"

static bool locked_down;
static pid_t stranger;

static int follow(pid_t tid, uint32_t filter)
{
	struct hwtell_lbr_history history;
	int lbr = START(.filter = filter);

	return lbr < 0 ? lbr : hwtell_lbr_attach(lbr, tid, 0) ?:
			       hwtell_lbr_snapshot(lbr, tid, &history);
}

static int own_thread(void)
{
	return follow(0, USER);
}

static int own_process(void)
{
	return follow(spawn(-1, wait_around), USER);
}

static int other_user(void)
{
	return follow(stranger, USER);
}

static int kernel_branches(void)
{
	return follow(0, KERNEL | USER);
}

static int trigger(void)
{
	return START(ENTRY, .filter = USER);
}

static int recorder(void)
{
	return START(RECORDER);
}

static int oops_session(void)
{
	return START(OOPS);
}

static int oops_parameter(void)
{
	return write_file(HWTELL_LBR_OOPS_PARAMETER, "Y") ?:
	       write_file(HWTELL_LBR_OOPS_PARAMETER, "N");
}

/* The errors in the order of enum who, and then those of root under lockdown. */
static const struct action {
	const char *name;
	int (*try)(void);
	int errors[NR_WHO + 1];
} actions[] = {
#define ACTION(function, ...) { #function, function, { __VA_ARGS__ } }
	ACTION(own_thread,	EACCES, 0,	0,	0, 0,	   0),
	ACTION(own_process,	EACCES, 0,	0,	0, 0,	   0),
	ACTION(other_user,	EACCES, EPERM,	0,	0, EPERM,  0),
	ACTION(kernel_branches,	EACCES, EACCES, 0,	0, EACCES, EACCES),
	ACTION(trigger,		EACCES, EACCES, 0,	0, EACCES, EACCES),
	ACTION(recorder,	EACCES, EACCES, 0,	0, EACCES, EACCES),
	ACTION(oops_session,	EACCES, EACCES, 0,	0, EACCES, EACCES),
	ACTION(oops_parameter,	EACCES, EACCES, EACCES,	0, EACCES, EACCES),
};

static int error_of(const struct action *action, enum who who)
{
	pid_t child = MUST(fork());
	int result;

	if (child)
		return WEXITSTATUS(reap(child));
	become(who);
	result = action->try == oops_parameter ? 0 : hwtell_lbr_open();
	if (result >= 0)
		result = action->try();
	_exit(result < 0 ? -result : 0);
}

static int *ready;

static void be_a_stranger(void)
{
	become(WHO_OUTSIDER);
	POKE(ready, 1);
	pause();
}

CASE(every_cell)
{
	int keeper = MUST(START());

	ready = shared_word();
	stranger = spawn(-1, be_a_stranger);
	await(ready, 1);
	for (const struct action *action = actions; action < actions + ARRAY_SIZE(actions); action++)
		for (enum who who = 0; who < NR_WHO; who++) {
			/* Under lockdown CAP_PERFMON counts for nothing. */
			int column = !locked_down ? who : who == WHO_ROOT ? NR_WHO :
				     who == WHO_PERFMON ? WHO_MEMBER : who;

			EXPECT_EQ(action->errors[column], error_of(action, who))
				TH_LOG("%s by %s", action->name, who_name(who));
		}
	finish(stranger);
	close(keeper);
}

/* It owns the parameter's file, as root in a container may. */
CASE(user_0_without_capabilities_cannot_arm_oopses)
{
	MUST(unshare(CLONE_NEWUSER));
	EXPECT_EQ(-EACCES, oops_parameter());
	EXPECT_EQ(-EACCES, oops_session());
}

int main(int argc, char **argv)
{
	locked_down = argc > 1 && !strcmp(argv[1], "lockdown");
	if (locked_down) {
		load_modules();
		MUST(write_file(LOCKDOWN, "confidentiality"));
	}
	return run_cases(1, argv);
}
