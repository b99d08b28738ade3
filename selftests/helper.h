/* SPDX-License-Identifier: GPL-2.0 */
/* A child that outlived its test would keep a module in use, and fail every later test. */
#ifndef SELFTESTS_HELPER_H
#define SELFTESTS_HELPER_H

#include <err.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

/* Forks a child that ends with its parent. */
static inline pid_t fork_helper(void)
{
	pid_t parent = getpid(), pid = fork();

	if (pid < 0)
		err(1, "cannot fork");
	if (pid)
		return pid;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	/* The parent may be gone already. One in another PID namespace reads as 0. */
	if (getppid() && getppid() != parent)
		_exit(1);
	return 0;
}

#endif
