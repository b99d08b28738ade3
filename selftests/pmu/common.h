/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests and benchmarks of armpmu_mod share. */
#ifndef PMU_COMMON_H
#define PMU_COMMON_H

#include <err.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <hwtell/pmu.h>

#include "../helper.h"

#define PROBE			"/sys/module/pmu_probe/parameters/"
#define USER_ACCESS		"/proc/sys/kernel/perf_user_access"
#define CONFIG1_RDPMC		0x2
#define NR_COUNTERS		6	/* of every CPU that QEMU has */

/* For steps that are not under test. */
#define MUST(call) ({						\
	long result_ = (long)(call);				\
	if (result_ == -1)					\
		err(1, "%s:%d: %s", __FILE__, __LINE__, #call);	\
	result_;						\
})

/* Two instructions a loop. */
static inline __attribute__((always_inline)) void spin(uint64_t loops)
{
	asm volatile("1: subs %0, %0, #1; b.ne 1b" : "+r" (loops) : : "cc");
}

static inline uint64_t raw_cycles(void)
{
	return HWTELL_PMU_MRS_("pmccntr_el0");
}

static inline char *read_text(const char *path, char *text, size_t size)
{
	int fd = MUST(open(path, O_RDONLY));

	text[MUST(read(fd, text, size - 1))] = '\0';
	close(fd);
	return text;
}

static inline long read_number(const char *path)
{
	char text[32];

	return strtol(read_text(path, text, sizeof(text)), NULL, 0);
}

static inline uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

static inline int write_text(const char *path, const char *text)
{
	int fd = MUST(open(path, O_WRONLY));
	int result = write(fd, text, strlen(text)) < 0 ? -errno : 0;

	close(fd);
	return result;
}

static inline int move_to(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	return sched_setaffinity(0, sizeof(set), &set);
}

static inline int armpmu_type(void)
{
	return read_number("/sys/bus/event_source/devices/armpmu/type");
}

/* @type is PERF_TYPE_RAW for the stock PMU, or armpmu_type(). */
static inline struct perf_event_attr user_event(int type, int number)
{
	return (struct perf_event_attr) {
		.type = type,
		.size = sizeof(struct perf_event_attr),
		.config = number,
		.exclude_kernel = 1,
		.exclude_hv = 1,
	};
}

static inline int perf_open(struct perf_event_attr attr, pid_t pid, int cpu, int leader)
{
	return syscall(SYS_perf_event_open, &attr, pid, cpu, leader, PERF_FLAG_FD_CLOEXEC);
}

static inline int open_pinned_stock(int number)
{
	struct perf_event_attr attr = user_event(PERF_TYPE_RAW, number);

	attr.pinned = 1;
	return MUST(perf_open(attr, 0, -1, -1));
}

/* A pinned event that has lost its counter reads as end of file. */
static inline uint64_t perf_count(int fd)
{
	uint64_t count;

	if (MUST(read(fd, &count, sizeof(count))) != sizeof(count))
		errx(1, "a perf event has died");
	return count;
}

static inline struct hwtell_pmu *must_open(const char *events, unsigned int flags)
{
	struct hwtell_pmu *pmu;
	int error = hwtell_pmu_open(&pmu, events, flags);

	if (error)
		errx(1, "%s: %s", events, hwtell_pmu_strerror(error));
	return pmu;
}

static inline uint64_t first_count(const struct hwtell_pmu *pmu)
{
	uint64_t count;
	int status = hwtell_pmu_read(pmu, &count, 1);

	if (status < 0)
		errx(1, "read: %s", hwtell_pmu_strerror(status));
	return count;
}

static inline struct hwtell_pmu_info get_info(void)
{
	struct hwtell_pmu_info info;
	int error = hwtell_pmu_get_info(&info);

	if (error)
		errx(1, "info: %s", hwtell_pmu_strerror(error));
	return info;
}

/* The exit status, or minus the signal. */
static inline int wait_for(pid_t pid)
{
	int status;

	MUST(waitpid(pid, &status, 0));
	return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

/* True if the helper was still at work. */
static inline bool stop_helper(pid_t pid)
{
	int status;

	kill(pid, SIGKILL);
	status = wait_for(pid);
	if (status != -SIGKILL)
		warnx("a helper had ended with %d", status);
	return status == -SIGKILL;
}

/* Evaluates an expression in a child, and gives what wait_for() does. */
#define IN_CHILD(expression) ({		\
	pid_t child_ = fork_helper();	\
	if (!child_)			\
		_exit(expression);	\
	wait_for(child_);		\
})

#endif
