/* SPDX-License-Identifier: GPL-2.0 */
/* kselftest's harness, with the modules loaded around it. */
#ifndef PMU_HARNESS_H
#define PMU_HARNESS_H

#include <pthread.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include "../who.h"
#include "common.h"
#include "kselftest_harness.h"

/* Seconds, for a debug kernel on a busy host. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT	3000

/* A list that every guest can count, and that needs event counters. */
#define EVENTS			"cycles,cycles:uk"
#define MAX_READERS		"/sys/module/armpmu_mod/parameters/max_readers"
#define PARANOID		"/proc/sys/kernel/perf_event_paranoid"

/* How often to repeat something that a stock kernel does @usual times. */
static inline int scaled(int usual)
{
	const char *slow = getenv("HWTELL_SLOW");

	return slow ? usual / strtol(slow, NULL, 10) : usual;
}

/* The group's grant is the udev rule, which guests do not run. */
static inline void open_to_group(void)
{
	MUST(chown(HWTELL_PMU_DEVICE, 0, WHO_GROUP_ID));
	MUST(chmod(HWTELL_PMU_DEVICE, 0660));
}

/* Some milliseconds, nearly all of them in the kernel. */
static inline void work_in_kernel(void)
{
	static char zeroes[1 << 20];
	int fd = MUST(open("/dev/zero", O_RDONLY));

	for (int i = 0; i < 8; i++)
		MUST(read(fd, zeroes, sizeof(zeroes)));
	close(fd);
}

static inline int try_open(const char *events)
{
	struct hwtell_pmu *pmu;
	int error = hwtell_pmu_open(&pmu, events, 0);

	hwtell_pmu_close(pmu);
	return error;
}

static inline struct hwtell_pmu_request cycles_request(void)
{
	return (struct hwtell_pmu_request) {
		.owner = HWTELL_PMU_SELF_(),
		.nr_events = 1,
		.events = { { HWTELL_PMU_CPU_CYCLES, HWTELL_PMU_USER } },
	};
}

static inline void *in_thread(void *(*fn)(void *), void *arg)
{
	pthread_t thread;
	void *result;

	if (pthread_create(&thread, NULL, fn, arg) || pthread_join(thread, &result))
		errx(1, "cannot run a thread");
	return result;
}

static inline void *close_fd(void *fd)
{
	return (void *)MUST(close((intptr_t)fd));
}

/* Gives MAP_FAILED if the page stays where it is. */
static inline void *try_to_move(void *page)
{
	size_t size = getpagesize();
	void *to = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return mremap(page, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, to);
}

static inline void *share_memory(size_t size)
{
	return (void *)MUST(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
				 -1, 0));
}

/* Much quicker than modprobe and rmmod. Both return 0 or an errno. */
static inline int insert_module(const char *name)
{
	struct utsname system;
	char path[256];
	int fd, error;

	MUST(uname(&system));
	snprintf(path, sizeof(path), "/lib/modules/%s/updates/%s.ko", system.release, name);
	fd = MUST(open(path, O_RDONLY | O_CLOEXEC));
	error = syscall(SYS_finit_module, fd, "", 0) ? errno : 0;
	close(fd);
	return error;
}

static inline int remove_module(const char *name)
{
	return syscall(SYS_delete_module, name, O_NONBLOCK) ? errno : 0;
}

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

static char state_before_load[2048];

/* The stock driver, registers and probes are as before. It asks nothing of the module. */
static inline bool nothing_is_armed(void)
{
	char state[sizeof(state_before_load)];

	for (int tries = 0; tries < 3000; tries++) {
		read_text(PROBE "stock_state", state, sizeof(state));
		if (!strcmp(state, state_before_load))
			return true;
		usleep(10000);
	}
	warnx("the state was\n%sand is\n%s", state_before_load, state);
	return false;
}

static pid_t harness_pid;

/* This is a test too: nothing may keep the module in use. */
static inline void unload_modules(void)
{
	if (getpid() != harness_pid)
		return;
	fflush(stdout);
	if (!nothing_is_armed() || remove_module("armpmu_mod") || remove_module("pmu_probe")) {
		warnx("armpmu_mod is still in use");
		_exit(1);
	}
}

static inline int run_with_modules(int argc, char **argv)
{
	if (insert_module("pmu_probe"))
		errx(1, "cannot load pmu_probe");
	read_text(PROBE "stock_state", state_before_load, sizeof(state_before_load));
	if (insert_module("armpmu_mod"))
		errx(1, "cannot load armpmu_mod");
	harness_pid = getpid();
	atexit(unload_modules);
	return test_harness_run(argc, argv);
}

#endif
