// SPDX-License-Identifier: MIT
/*
 * The job can be stuck anywhere: writing to a full pipe, or opening a file that never answers.
 * So signals are acted on in their handlers. Once the job is told to stop, a timer makes any
 * call that is still waiting fail with EINTR, and the job ends by its ordinary error paths.
 */
#include <err.h>
#include <errno.h>
#include <sys/eventfd.h>
#include <sys/wait.h>
#include <time.h>

#include "cli.h"
#include "job.h"
#include "signals.h"

#define PATIENCE_SECONDS	2
#define SIGNAL_OF_TIMER		SIGRTMIN

static const int passed_on[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM };

static sigset_t caught;
static timer_t timer;
static int stop_event;
/* The handlers exclude one another. */
static volatile sig_atomic_t child, child_status, last_signal, stopped;

static void stop(bool impatiently)
{
	static const struct itimerspec period = { { PATIENCE_SECONDS }, { PATIENCE_SECONDS } };
	struct itimerspec now;

	stopped = true;
	eventfd_write(stop_event, 1);
	if (impatiently && !timer_gettime(timer, &now) && !now.it_interval.tv_sec)
		timer_settime(timer, 0, &period, NULL);
}

static void reap_child(void)
{
	int status;

	if (!child || waitpid(child, &status, WNOHANG) <= 0)
		return;
	child = 0;
	child_status = status;
	/* The report of a program that ended by itself is worth any wait. */
	stop(WIFSIGNALED(status) && WTERMSIG(status) == last_signal);
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
	int saved_errno = errno;

	if (signal == SIGCHLD) {
		reap_child();
	} else if (!child) {
		stop(true);
	} else {
		last_signal = signal;
		/* What the terminal sends has reached the child already. */
		if (info->si_code != SI_KERNEL && info->si_pid != child)
			kill(child, signal);
	}
	errno = saved_errno;
}

static void interrupt(int signal)
{
}

void signals_block(sigset_t *before)
{
	struct sigevent tick = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGNAL_OF_TIMER };
	sigset_t blocked;

	sigemptyset(&caught);
	sigaddset(&caught, SIGCHLD);
	for (size_t i = 0; i < ARRAY_SIZE(passed_on); i++) {
		struct sigaction action;

		/* What our caller ignores, as nohup does, stays ignored. */
		if (!sigaction(passed_on[i], NULL, &action) && action.sa_handler != SIG_IGN)
			sigaddset(&caught, passed_on[i]);
	}
	blocked = caught;
	sigaddset(&blocked, SIGPIPE);
	sigprocmask(SIG_BLOCK, &blocked, before);

	stop_event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (stop_event < 0 || timer_create(CLOCK_MONOTONIC, &tick, &timer))
		err(EXIT_OWN_FAILURE, "cannot catch signals");
}

int signals_catch(pid_t pid)
{
	const struct sigaction action = {
		.sa_sigaction = on_signal, .sa_mask = caught, .sa_flags = SA_SIGINFO | SA_RESTART,
	};

	child = pid;
	for (int signal = 1; signal < SIGNAL_OF_TIMER; signal++)
		if (sigismember(&caught, signal))
			sigaction(signal, &action, NULL);
	sigaction(SIGNAL_OF_TIMER, &(struct sigaction){ .sa_handler = interrupt }, NULL);
	sigaddset(&caught, SIGNAL_OF_TIMER);
	sigprocmask(SIG_UNBLOCK, &caught, NULL);
	return stop_event;
}

bool signals_stopped(void)
{
	return stopped;
}

int signals_child_status(void)
{
	return child_status;
}
