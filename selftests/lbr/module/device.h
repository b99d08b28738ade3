/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests of /dev/lbr share: code whose branches are known, children, and rights. */
#ifndef SELFTESTS_LBR_DEVICE_H
#define SELFTESTS_LBR_DEVICE_H

#include <err.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include <hwtell/lbr.h>

#include "../../helper.h"
#include "../../who.h"
#include "../kmod/target.h"
#include "kselftest_harness.h"

#define USER		PERF_SAMPLE_BRANCH_USER
#define KERNEL		PERF_SAMPLE_BRANCH_KERNEL
#define ANY		PERF_SAMPLE_BRANCH_ANY
#define COND		PERF_SAMPLE_BRANCH_COND
#define CALLS		(PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_ANY_RETURN)
#define FAMILY		(LBR_ATTACH_THREADS | LBR_ATTACH_CHILDREN)

/* For set-up, also in a child, where the harness's assertions do not reach. */
#define MUST(call) ({								\
	__auto_type result_ = (call);						\
										\
	if ((long)result_ < 0)							\
		errx(99, "line %d: %s gave %ld (%m)", __LINE__, #call,		\
		     (long)result_);						\
	result_;								\
})

/* A function of @hops jumps, each over one byte, and then the instruction @last. */
#define HOP 3
#define CHAIN(name, hops, last)							\
	void name(long arg);							\
	extern const char name##_last[], name##_end[];				\
	asm(".pushsection .text\n" #name ":\n"					\
	    ".rept " #hops "\njmp 1f\nnop\n1:\n.endr\n"				\
	    #name "_last:\n" last "\n" #name "_end:\nint3\n.popsection")

/* ours() is for the thread under test, and theirs() for all that it must never see. */
CHAIN(ours, 6, "ret");
CHAIN(theirs, 40, "ret");

#define INSIDE(name, address) \
	((uintptr_t)(address) >= (uintptr_t)(name) && (uintptr_t)(address) < (uintptr_t)name##_end)

/* How many branches of @record begin in the chain @name. */
#define COUNT(record, name) count_from(record, (uintptr_t)(name), (uintptr_t)name##_end)

static inline int count_from(const struct lbr_record *record, uint64_t start, uint64_t end)
{
	int count = 0;

	for (int i = 0; i < record->nr; i++)
		count += hwtell_lbr_branches(record)[i].from - start < end - start;
	return count;
}

static inline int count_kernel(const struct lbr_record *record)
{
	const struct perf_branch_entry *branch = hwtell_lbr_branches(record);
	int count = 0;

	for (int i = 0; i < record->nr; i++)
		count += (int64_t)(branch[i].from | branch[i].to) < 0;
	return count;
}

/* Whether branches @first onwards are exactly the last @hops of the chain that ends at @last. */
static inline bool is_chain(const struct lbr_record *record, int first, const char *last, int hops)
{
	const struct perf_branch_entry *branch = hwtell_lbr_branches(record) + first;
	uintptr_t to = (uintptr_t)last;

	if (first + hops > record->nr)
		return false;
	for (int i = 0; i < hops; i++, to -= HOP)
		if (branch[i].to != to || branch[i].from != to - HOP)
			return false;
	return true;
}

/* Whether the whole of a call of ours() is somewhere in @record. */
static inline bool has_ours(const struct lbr_record *record)
{
	for (int i = 0; i < record->nr; i++)
		if (is_chain(record, i, ours_last, 6))
			return true;
	return false;
}

static inline int start(struct lbr_config config)
{
	int lbr = MUST(hwtell_lbr_open()), err = hwtell_lbr_start(lbr, &config);

	if (err)
		close(lbr);
	return err ?: lbr;
}

#define START(...) start((struct lbr_config){ __VA_ARGS__ })
#define RECORDER .scope = LBR_SCOPE_MACHINE, .flags = LBR_START_CRASHES
#define OOPS	.scope = LBR_SCOPE_MACHINE, .trigger = LBR_TRIGGER_OOPS
#define ENTRY	.trigger = LBR_TRIGGER_FUNCTION, .symbol = "lbr_target:lbr_target_entry"

static inline struct lbr_status status_of(int lbr)
{
	struct lbr_status status;

	MUST(hwtell_lbr_status(lbr, &status));
	return status;
}

static inline struct lbr_info info_of(int lbr)
{
	struct lbr_info info;

	MUST(hwtell_lbr_info(lbr, &info));
	return info;
}

/* The session's next record, valid until the next call, or NULL if there is none in time. */
static inline const struct lbr_record *next_record(int lbr, int timeout_ms)
{
	static uint64_t buffer[LBR_MAX_RECORD / sizeof(uint64_t)];
	static const struct lbr_record *record;
	static ssize_t size;

	if (record)
		record = hwtell_lbr_next(buffer, size, record);
	if (record)
		return record;
	size = hwtell_lbr_read(lbr, buffer, sizeof(buffer), timeout_ms);
	if (size > 0)
		record = hwtell_lbr_next(buffer, size, NULL);
	if (size > 0 && !record)
		errx(99, "the module gave a malformed record");
	return record;
}

static inline int nr_cpus(void)
{
	return (int)sysconf(_SC_NPROCESSORS_ONLN);
}

static inline void run_on(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	MUST(sched_setaffinity(0, sizeof(set), &set));
}

/* Runs @body in a child, which @lbr (unless it is -1) follows from before its first branch. */
static inline pid_t spawn(int lbr, void (*body)(void))
{
	int gate[2];
	pid_t child;
	char byte;

	MUST(pipe(gate));
	child = fork_helper();
	if (!child) {
		close(gate[1]);
		MUST(read(gate[0], &byte, 1));
		close(gate[0]);
		body();
		_exit(0);
	}
	if (lbr >= 0)
		MUST(hwtell_lbr_attach(lbr, child, FAMILY));
	close(gate[0]);
	close(gate[1]);
	return child;
}

static inline int reap(pid_t child)
{
	int status;

	MUST(waitpid(child, &status, 0));
	return status;
}

static inline void finish(pid_t child)
{
	kill(child, SIGKILL);
	reap(child);
}

static inline void wait_around(void)
{
	pause();
}

/* A neighbour that fills the ring with theirs() whenever it gets the CPU. */
static inline void make_noise(void)
{
	for (;;) {
		theirs(0);
		usleep(200);
	}
}

/* A word that parent and children share. */
static inline int *shared_word(void)
{
	return MUST(mmap(NULL, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			 -1, 0));
}

#define PEEK(word) __atomic_load_n(word, __ATOMIC_ACQUIRE)
#define POKE(word, value) __atomic_store_n(word, value, __ATOMIC_RELEASE)

static inline void await(const int *word, int value)
{
	while (PEEK(word) < value)
		usleep(1000);
}

static inline int write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);
	int err = fd < 0 || write(fd, text, strlen(text)) < 0 ? -errno : 0;

	if (fd >= 0)
		close(fd);
	return err;
}

/* A short text file, valid until the next call. */
static inline const char *read_file(const char *path)
{
	static char text[16384];
	int fd = MUST(open(path, O_RDONLY));
	ssize_t size = 0, more;

	while ((more = MUST(read(fd, text + size, sizeof(text) - 1 - size))))
		size += more;
	close(fd);
	text[size] = '\0';
	return text;
}

static inline int shell(const char *command)
{
	return system(command);	/* NOLINT(cert-env33-c): the commands are constants */
}

static inline int ask_target(enum target_command command, long arg)
{
	static int target;

	if (!target)
		target = MUST(open(TARGET_PATH, O_RDONLY | O_CLOEXEC));
	return MUST(ioctl(target, command, arg));
}

static inline bool on_debug_kernel(void)
{
	return getenv("HWTELL_SLOW");
}

/* Without starting modprobe, which takes longer than the load. */
static inline int load_quickly(void)
{
	struct utsname system;
	static int file;
	char path[128];

	uname(&system);
	snprintf(path, sizeof(path), "/lib/modules/%s/updates/lbr_mod.ko", system.release);
	if (!file)
		file = MUST(open(path, O_RDONLY | O_CLOEXEC));
	return (int)syscall(SYS_finit_module, file, "", 0);
}

/* A child that was killed with its parent may not have closed the device yet. */
static inline int unload(const char *module)
{
	for (int tries = 0; syscall(SYS_delete_module, module, O_NONBLOCK); tries++) {
		if (errno != EWOULDBLOCK || tries == 600)
			return -1;
		usleep(100000);
	}
	return 0;
}

/* Loads the modules, and gives the device the rights that udev would. */
static inline void load_modules(void)
{
	if ((access(LBR_DEVICE, F_OK) || access(TARGET_PATH, F_OK)) &&
	    shell("modprobe -a lbr_mod lbr_target"))
		errx(1, "cannot load the modules");
	MUST(chown(LBR_DEVICE, 0, WHO_GROUP_ID));
	MUST(chmod(LBR_DEVICE, 0660));
}

/* @prepare, unless NULL, runs in the process from which each case is forked. */
static inline int run_prepared_cases(int argc, char **argv, void (*prepare)(void))
{
	bool was_loaded = !access(LBR_DEVICE, F_OK);
	pid_t harness;
	int result;

	load_modules();
	MUST(setrlimit(RLIMIT_CORE, &(struct rlimit){}));
	/* The harness ends by exiting. */
	harness = MUST(fork());
	if (!harness) {
		if (prepare)
			prepare();
		exit(test_harness_run(argc, argv));
	}
	result = reap(harness);
	if (unload("lbr_target") || (!was_loaded && unload("lbr_mod")))
		err(1, "cannot unload the modules");
	return !!result;
}

static inline int run_cases(int argc, char **argv)
{
	return run_prepared_cases(argc, argv, NULL);
}

#endif
