/* SPDX-License-Identifier: GPL-2.0 */
/* kselftest's harness, with the modules loaded around it. */
#ifndef PMU_HARNESS_H
#define PMU_HARNESS_H

#include "common.h"
#include "kselftest_harness.h"

static __thread volatile bool faulted;

static inline void skip_instruction(int signal, siginfo_t *info, void *context)
{
	faulted = true;
	((ucontext_t *)context)->uc_mcontext.pc += 4;
}

/* Whether an instruction raises SIGILL in this very thread. */
#define FAULTS(instruction) ({							\
	struct sigaction skip_ = { .sa_sigaction = skip_instruction, .sa_flags = SA_SIGINFO }; \
										\
	faulted = false;							\
	sigaction(SIGILL, &skip_, NULL);					\
	asm volatile(instruction : : : "x9", "memory");				\
	signal(SIGILL, SIG_DFL);						\
	faulted;								\
})

static inline bool can_read_cycles(void)
{
	return !FAULTS("mrs x9, pmccntr_el0");
}

static inline bool can_read_events(void)
{
	return !FAULTS("mrs x9, pmevcntr0_el0");
}

static inline bool has_access(void)
{
	return can_read_cycles() || can_read_events();
}

/* A task that has just been waited for may still be on its way out, on another CPU. */
static inline bool all_given_back(void)
{
	for (int tries = 0; tries < 1000; tries++) {
		struct hwtell_pmu_info info = get_info();

		if (!info.borrowed && !info.cycles_borrowed && !info.nr_threads)
			return true;
		usleep(10000);
	}
	return false;
}

static pid_t harness_pid;

/* This is a test too: nothing may keep the module in use. */
static inline void unload_modules(void)
{
	if (getpid() != harness_pid)
		return;
	fflush(stdout);
	if (!all_given_back() || system("rmmod armpmu_mod pmu_probe")) {
		warnx("armpmu_mod is still in use");
		_exit(1);
	}
}

static inline int run_with_modules(int argc, char **argv)
{
	if (system("modprobe -a pmu_probe armpmu_mod"))
		errx(1, "cannot load the modules");
	harness_pid = getpid();
	atexit(unload_modules);
	return test_harness_run(argc, argv);
}

#endif
