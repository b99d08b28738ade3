/* SPDX-License-Identifier: MIT */
#ifndef HWTELL_PMU_INTERNAL_H
#define HWTELL_PMU_INTERNAL_H

#include <stdbool.h>
#include <hwtell/pmu.h>

#pragma GCC visibility push(hidden)

/* Returns @err, and has hwtell_pmu_strerror() of it give this text in this thread. */
int hwtell_pmu_fail(int err, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* For the start of a call, so that its error is not explained by an earlier one's text. */
void hwtell_pmu_forget_failure(void);

/* Fills in the request's events. More than it has room for are only counted. */
int hwtell_pmu_parse_events(int fd, const char *list, struct hwtell_pmu_request *request);

/* An event's number, or a negative errno. @name is in lower case, with no hyphen. */
long hwtell_pmu_named_event(int fd, const char *name, unsigned int flags);

/* pmu_device.c. The first returns a descriptor, and the others 0, or all a negative errno. */
int hwtell_pmu_open_device(void);
int hwtell_pmu_call(int fd, unsigned long command, void *arg);
int hwtell_pmu_call_once(unsigned long command, void *arg);

/* Narrows each thread's affinity to the fastest core type that it allows. */
int hwtell_pmu_keep_core_type(int fd);

bool hwtell_pmu_is_profiled(void);

/* pmu_exit.c */
int hwtell_pmu_before_open(void);
int hwtell_pmu_watch_thread(struct hwtell_pmu *pmu);
int hwtell_pmu_before_close(const struct hwtell_pmu *pmu);

/* Fails under valgrind, or a hypervisor under which reads would raise SIGILL. @fd is the device. */
int hwtell_pmu_check_host(int fd);

/* Fails on one that loses counts when the cycle counter is written. */
int hwtell_pmu_check_writes(int fd);

#pragma GCC visibility pop

/* In the profiler's library. It begins a region whose caller has that @stack, or with no @name ends one. */
void hwtell_pmu_mark_(const char *name, uint64_t stack);

#endif
