// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: cli_victim FATE [ARGUMENT]
 * Crashes, or does something else worth a report, in the way named. The tests find the line that
 * a report must name by its "at:" comment.
 */
#include <assert.h>
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART		__attribute__((noipa))
#define THREAD_STACK	(64 << 10)
#define LARGE_FRAME	9000
#define BURST		10000

static void (*volatile hook)(void);
static int *volatile nowhere;
static volatile int work;
static const char *argument;
static sigjmp_buf recovery;

static APART void null_call(void)
{
	hook();						/* at: null_call */
	work++;
}

static APART void null_jump(void)
{
	work++;
	hook();						/* at: null_jump */
}

/* Asking for the frame's address gives it a frame pointer, with the return address above. */
static APART void bad_return(void)
{
	((volatile uintptr_t *)__builtin_frame_address(0))[1] = strtoull(argument, NULL, 16);
}							/* at: bad_return */

static APART int recurse(int depth)
{
	volatile char frame[4000];

	frame[0] = (char)depth;
	return depth < 0 ? 0 : recurse(depth + 1) + frame[0];
}

static APART void exhaust_stack(void)
{
	work = recurse(0);
}

static APART void aborts(void)
{
	if (!work)
		abort();				/* at: aborts */
}

static APART void asserts(void)
{
	assert(work);					/* at: asserts */
}

static APART void frees_twice(void)
{
	void *volatile block = malloc(1);

	free(block);
	free(block);	/* NOLINT */			/* at: frees_twice */
	work++;
}

static APART void writes(void)
{
	*nowhere = 1;					/* at: writes */
}

static APART void divides(void)
{
	work = 100 / work;				/* at: divides */
}

static APART void loops(void)
{
	while (work < 100)
		work++;
	*nowhere = 1;
}

static inline __attribute__((always_inline)) void inner(void)
{
	hook();						/* at: inner */
	work++;
}

static APART void inlines(void)
{
	inner();					/* at: inlines */
	work++;
}

static APART void faulty_handler(int signal)
{
	while (work < 100)
		work++;
	work = nowhere[2];				/* at: faulty_handler */
}

static APART void faults_twice(void)
{
	signal(SIGSEGV, faulty_handler);
	null_call();
}

static void recover(int signal)
{
	siglongjmp(recovery, 1);
}

static APART void survives(void)
{
	signal(SIGSEGV, recover);
	if (!sigsetjmp(recovery, 1))
		null_call();
}

static void *run_thread(void *function)
{
	prctl(PR_SET_NAME, argument ?: "worker");
	((void (*)(void))function)();
	return NULL;
}

static pthread_t start_thread(void (*function)(void))
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK);
	if (pthread_create(&thread, &attributes, run_thread, function))
		exit(EXIT_FAILURE);
	return thread;
}

static APART void in_thread(void)
{
	pthread_join(start_thread(null_call), NULL);
}

static APART void exhaust_thread(void)
{
	pthread_join(start_thread(exhaust_stack), NULL);
}

static APART void in_child(void)
{
	if (!fork())
		null_call();
	wait(NULL);
}

static APART void in_plugin(void)
{
	hook = dlsym(dlopen(argument, RTLD_NOW), "plugin_entry");
	hook();
	work++;
}

static APART void throws(void)
{
	hook = dlsym(dlopen(argument, RTLD_NOW), "plugin_throw");
	hook();
	work++;
}

static APART void spin(void)
{
	for (;;)
		work++;
}

static APART void nap(void)
{
	for (;;)
		usleep(10000);
}

/* With a frame pointer, so that its caller cannot be found from the stack pointer alone. */
static APART void sleep_for_ever(void)
{
	volatile char frame[argument ? 1 : LARGE_FRAME];

	for (frame[0] = 1; frame[0];)
		pause();				/* at: sleep_for_ever */
}

/* One thread each that spins, wakes often and never wakes. */
static APART void lives(void)
{
	start_thread(spin);
	start_thread(nap);
	puts("ready");
	fflush(stdout);
	sleep_for_ever();				/* at: lives */
	work++;
}

static APART void awaits_signal(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	sigprocmask(SIG_BLOCK, &set, NULL);
	puts("ready");
	fflush(stdout);
	sigwaitinfo(&set, NULL);
	null_call();
}

static APART void crowd(void)
{
	for (long n = strtol(argument, NULL, 0); n > 1; n--)
		start_thread(sleep_for_ever);
	awaits_signal();
}

/* EINVAL for a bad size of set, a bad signal, and a signal that cannot be caught. */
static APART void fails_three_ways(void)
{
	static const long action[4];

	syscall(SYS_rt_sigaction, SIGUSR1, action, NULL, 1);
	syscall(SYS_rt_sigaction, SIGUSR1, action, NULL, sizeof(long));
	syscall(SYS_rt_sigaction, 1000, action, NULL, sizeof(long));
	syscall(SYS_rt_sigaction, SIGKILL, action, NULL, sizeof(long));
}

static APART void keeps_failing(void)
{
	for (long n = argument ? strtol(argument, NULL, 0) : -1; n; n--) {
		fails_three_ways();
		usleep(10000);
	}
}

static APART void asks_group(void)
{
	pid_t self = getpid();

	/* Between two bursts, it waits for a byte of input. */
	for (long n = 0, count = strtol(argument, NULL, 0); n < count; n++) {
		if (n && n % BURST == 0)
			getchar();
		getpgid(self);
	}
}

#define FATE(function) { #function, function }

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*function)(void);
	} fates[] = {
		FATE(null_call), FATE(null_jump), FATE(bad_return), FATE(exhaust_stack),
		FATE(exhaust_thread), FATE(aborts), FATE(asserts), FATE(frees_twice), FATE(writes),
		FATE(divides), FATE(loops), FATE(inlines), FATE(faults_twice), FATE(survives),
		FATE(in_thread), FATE(in_child), FATE(in_plugin), FATE(lives), FATE(awaits_signal),
		FATE(fails_three_ways), FATE(keeps_failing), FATE(asks_group), FATE(throws),
		FATE(crowd),
	};

	for (size_t i = 0; argc > 1 && i < sizeof(fates) / sizeof(*fates); i++) {
		if (!strcmp(argv[1], fates[i].name)) {
			argument = argv[2];
			fates[i].function();		/* at: main */
			return 0;
		}
	}
	fprintf(stderr, "usage: cli_victim FATE [ARGUMENT]\n");
	return 2;
}
