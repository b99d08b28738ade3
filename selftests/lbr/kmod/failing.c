// SPDX-License-Identifier: GPL-2.0
/* Functions that fail in each of the shapes that kernel code has. "at:" marks what decides. */
#include <linux/delay.h>
#include <linux/errno.h>
#include <linux/preempt.h>

#include "target.h"

#define LONG_LOOP 100

/* The compiler cannot know that these never change. */
static int yes = 1, no, stored = -EDOM, cleaned;

#define YES READ_ONCE(yes)
#define NO READ_ONCE(no)

static noinline void tidy(void)
{
	if (YES)
		WRITE_ONCE(cleaned, 1);
}

/* More branches than any ring holds, with no function entered. */
static noinline void tidy_at_length(void)
{
	for (int i = 0; i < LONG_LOOP * YES; i++)
		WRITE_ONCE(cleaned, i);
}

static noinline int before_clean_up(void)
{
	tidy();
	if (YES) {	/* at: before_clean_up */
		if (YES)
			tidy();
		return -EINVAL;
	}
	return NO;
}

static noinline int in_a_row(void)
{
	int err = -EPERM;

	tidy();
	if (NO)
		goto out;
	if (YES)	/* at: in_a_row */
		goto out;
	if (NO)
		goto out;
	err = before_clean_up();
out:
	if (YES)
		tidy();
	preempt_disable();
	preempt_enable();
	return err;
}

static noinline void *find(int *err)
{
	if (YES) {	/* at: through_memory */
		*err = -ENOENT;
		tidy();
		return NULL;
	}
	tidy();
	return &cleaned;
}

static noinline int through_memory(void)
{
	int err = 0;

	if (find(&err))
		return 0;
	tidy();
	return err;
}

static noinline int without_a_branch(void)
{
	return YES ? -ENOSPC : 0;	/* at: without_a_branch */
}

static noinline int across_gaps(void)
{
	int err = in_a_row();

	tidy_at_length();
	msleep(20);
	if (YES)
		tidy_at_length();
	return err;
}

static noinline int from_elsewhere(void)
{
	if (YES)
		tidy();
	return READ_ONCE(stored);	/* at: from_elsewhere */
}

/* The test itself is overwritten in the ring, so no other may be named in its place. */
static noinline int lost_in_a_gap(void)
{
	if (NO)
		return 0;
	tidy();
	if (NO)
		return 1;
	for (int i = 0; i < LONG_LOOP * YES; i++)
		WRITE_ONCE(cleaned, i);
	return -ERANGE;
}

static noinline int gives_no(void)
{
	return NO;
}

/* The last test could have changed the error, but did not cause it. */
static noinline int with_failing_clean_up(void)
{
	int err = -EBUSY, late;

	if (NO)
		err = gives_no();
	OPTIMIZER_HIDE_VAR(err);
	late = gives_no();
	if (late) {
		tidy();
		return late;
	}
	tidy();
	return err;
}

/* Any error of the callee's would have done. */
static noinline int replacing_an_error(void)
{
	if (before_clean_up() < 0) {	/* at: replacing_an_error */
		tidy();
		return -EINVAL;
	}
	return NO;
}

noinline int lbr_target_fail(unsigned int shape)
{
	static int (*const shapes[TARGET_SHAPES])(void) = {
		before_clean_up, in_a_row, through_memory, without_a_branch, across_gaps,
		replacing_an_error, from_elsewhere, lost_in_a_gap, with_failing_clean_up,
	};
	int err = shapes[shape % TARGET_SHAPES]();

	if (err)
		tidy();
	return err;
}
