// SPDX-License-Identifier: MIT
/*
 * What may stand between a program and the counters: valgrind, or a hypervisor.
 *
 * A KVM host of Linux 5.17 to 6.3 shuts its guests' user mode out of the PMU whenever it starts
 * a counter ("KVM: arm64: PMU: Don't overwrite PMUSERENR with vcpu loaded" mended that). Only a
 * read from user mode shows it, by SIGILL. So in a KVM guest, a child with its own signal
 * handlers tries one, once for each process.
 *
 * A thread's own cycles rest on writing the counter, which a host must emulate without losing
 * count. Such a child tests that too.
 */

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "pmu_internal.h"

#define STACK_BYTES	(256 << 10)	/* a signal frame can hold SVE and SME registers */
#define TRIES		8		/* the host undoes the harm whenever it reschedules the vCPU */
#define RUNNING_ON_VALGRIND	0x1001
#define STEPS		1000		/* each waits for the last, and so takes a cycle at least */

/* The child's exit status, too. */
enum verdict { UNKNOWN, SOUND, FAULTY };

static void on_sigill(int signal)
{
	_exit(FAULTY);
}

static int try_reads(void *arg)
{
	const struct hwtell_pmu_raw_request request = { .modes = HWTELL_PMU_USER };
	int fd = *(const int *)arg;
	sigset_t sigill;

	sigemptyset(&sigill);
	sigaddset(&sigill, SIGILL);
	signal(SIGILL, on_sigill);
	sigprocmask(SIG_UNBLOCK, &sigill, NULL);
	if (ioctl(fd, HWTELL_PMU_START_RAW, &request))
		return UNKNOWN;
	for (int i = 0; i < TRIES; i++) {
		ioctl(fd, HWTELL_PMU_RESTART_IF_KVM);
		(void)HWTELL_PMU_MRS_("pmccntr_el0");
	}
	return SOUND;
}

static int try_writes(void *arg)
{
	const struct hwtell_pmu_raw_request request = { HWTELL_PMU_USER, HWTELL_PMU_RAW_THREAD };

	if (ioctl(*(const int *)arg, HWTELL_PMU_START_RAW, &request))
		return UNKNOWN;
	for (uint64_t i = 1; i <= TRIES; i++) {
		uint64_t before;

#ifdef __aarch64__
		__asm__ __volatile__("msr pmccntr_el0, %0; isb" : : "r" (i << 32));
#endif
		before = hwtell_pmu_read_thread();
		for (int step = 0; step < 2 * STEPS; step++)
			__asm__ __volatile__("" : "+r" (step));
		HWTELL_PMU_ISB_();
		if (hwtell_pmu_read_thread() - before < STEPS)
			return FAULTY;
	}
	return SOUND;
}

/* The child shares our memory, sends no SIGCHLD and runs none of the program's handlers. */
static enum verdict ask_child(int (*try)(void *fd), int fd)
{
	char *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
	sigset_t all, before;
	int status = 0;
	pid_t child;

	if (stack == MAP_FAILED)
		return UNKNOWN;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	child = clone(try, stack + STACK_BYTES, CLONE_VM | CLONE_VFORK | CLONE_FILES, &fd);
	if (child > 0)
		waitpid(child, &status, __WCLONE);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	munmap(stack, STACK_BYTES);
	return WIFEXITED(status) ? WEXITSTATUS(status) : UNKNOWN;
}

static bool is_faulty(_Atomic enum verdict *verdict, int (*try)(void *fd), int fd)
{
	if (*verdict == UNKNOWN)
		*verdict = ioctl(fd, HWTELL_PMU_RESTART_IF_KVM) == 1 ? ask_child(try, fd) : SOUND;
	return *verdict == FAULTY;
}

int hwtell_pmu_check_writes(int fd)
{
	static _Atomic enum verdict verdict;

	if (!is_faulty(&verdict, try_writes, fd))
		return 0;
	return hwtell_pmu_fail(-ENODEV,
			       "this machine's KVM host stops counting when the cycle counter is written: update the host, or read a thread's cycles with hwtell_pmu_open()");
}

/* Instructions that do nothing on a CPU are how a program asks valgrind a question. */
static bool under_valgrind(void)
{
	uint64_t answer = 0;
#ifdef __aarch64__
	const uint64_t question[6] = { RUNNING_ON_VALGRIND };

	__asm__ __volatile__("mov x3, #0; mov x4, %1\n"
			     ".irp bits, 3, 13, 51, 61; ror x12, x12, #\\bits; .endr\n"
			     "orr x10, x10, x10; mov %0, x3"
			     : "=r" (answer) : "r" (question) : "x3", "x4", "memory");
#endif
	return answer;
}

int hwtell_pmu_check_host(int fd)
{
	static _Atomic enum verdict verdict;

	if (under_valgrind())
		return hwtell_pmu_fail(-ENODEV,
				       "valgrind cannot execute a counter read: run the program without it to count");
	if (!is_faulty(&verdict, try_reads, fd))
		return 0;
	return hwtell_pmu_fail(-ENODEV,
			       "this machine's KVM host makes counter reads raise SIGILL, as Linux 5.17 to 6.3 do: run Linux 6.4 or later on the host, or count with perf");
}
