// SPDX-License-Identifier: MIT
/* Runs the user's command so that neither it nor our caller can tell that we stand between them. */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli.h"
#include "job.h"

#define EXIT_SIGNAL_BASE	128
#define MIRROR_NAME		"hwtell (mirror)"

static _Noreturn void execute(int gate, char **command, const sigset_t *mask)
{
	char go;

	if (read(gate, &go, 1) != 1)
		_exit(EXIT_OWN_FAILURE);
	sigprocmask(SIG_SETMASK, mask, NULL);
	command_execute(command);
}

/* The command starts with the signal mask @mask, and only once it is followed. */
pid_t child_start(int lbr, char **command, const sigset_t *mask)
{
	/* If our caller ignores SIGCHLD, there would be no status to wait for. */
	sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
	bool followed;
	int gate[2];
	pid_t pid = pipe2(gate, O_CLOEXEC) ? -1 : fork();

	if (pid < 0) {
		warn("cannot start a process");
		return -1;
	}
	if (!pid) {
		close(gate[1]);
		signal(SIGCHLD, inherited);
		execute(gate[0], command, mask);
	}
	followed = !session_attach(lbr, pid, LBR_ATTACH_THREADS | LBR_ATTACH_CHILDREN) &&
		   write(gate[1], "", 1) == 1;
	close(gate[0]);
	close(gate[1]);
	if (followed)
		return pid;
	waitpid(pid, NULL, 0);
	return -1;
}

/* Ends as the command did: with its exit status, or by its signal, though with no second core. */
int child_mirror(int status)
{
	sigset_t fatal;

	if (WIFEXITED(status))
		return WEXITSTATUS(status);
	fflush(NULL);
	prctl(PR_SET_DUMPABLE, 0);
	prctl(PR_SET_NAME, MIRROR_NAME);
	signal(WTERMSIG(status), SIG_DFL);
	sigemptyset(&fatal);
	sigaddset(&fatal, WTERMSIG(status));
	sigprocmask(SIG_UNBLOCK, &fatal, NULL);
	kill(getpid(), WTERMSIG(status));
	return EXIT_SIGNAL_BASE + WTERMSIG(status);
}

/* Such an end is not a second crash. */
bool child_is_mirror(const struct lbr_record *record)
{
	const struct lbr_signal *signal = signal_of(record);

	return signal && signal->code == SI_USER && signal->sender == record->pid &&
	       !strcmp(record->comm, MIRROR_NAME);
}
