// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: cli_cut N COMMAND...
 * Kills the command just after its Nth ioctl or fork: those are where it arms something.
 * Exits with 0 if it did, and with 1 if the command ended first.
 */
#include <err.h>
#include <hwtell/lbr.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#define AT_SYSCALL (SIGTRAP | 0x80)

/* The command stops on its way into each system call, and again on its way out. */
static bool has_taken_a_step(pid_t pid)
{
	struct user_regs_struct regs;
	static bool inside;

	if (ptrace(PTRACE_GETREGS, pid, NULL, &regs))
		err(2, "ptrace");
	inside = !inside;
	return !inside && (regs.orig_rax == SYS_clone ||
			   (regs.orig_rax == SYS_ioctl && _IOC_TYPE(regs.rsi) == LBR_IOC_MAGIC));
}

int main(int argc, char **argv)
{
	long steps = argc > 2 ? strtol(argv[1], NULL, 10) : 0, signal = 0;
	int status;
	pid_t pid;

	if (steps < 1)
		errx(2, "usage: cli_cut N COMMAND...");
	pid = fork();
	if (!pid) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execvp(argv[2], argv + 2);
		err(2, "%s", argv[2]);
	}
	if (pid < 0 || waitpid(pid, &status, 0) < 0 ||
	    ptrace(PTRACE_SETOPTIONS, pid, NULL, PTRACE_O_TRACESYSGOOD))
		err(2, "cannot trace %s", argv[2]);
	while (steps) {
		ptrace(PTRACE_SYSCALL, pid, NULL, signal);
		if (waitpid(pid, &status, 0) < 0 || !WIFSTOPPED(status))
			return 1;
		signal = WSTOPSIG(status) == AT_SYSCALL ? 0 : WSTOPSIG(status);
		steps -= !signal && has_taken_a_step(pid);
	}
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
	return 0;
}
