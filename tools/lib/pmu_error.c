// SPDX-License-Identifier: MIT
/* Errors of the counter calls, in words. */

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pmu_internal.h"

static __thread int last_error;
static __thread char last_text[256];

int hwtell_pmu_fail(int err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(last_text, sizeof(last_text), format, args);
	va_end(args);
	last_error = err;
	return err;
}

void hwtell_pmu_forget_failure(void)
{
	last_error = 0;
}

const char *hwtell_pmu_strerror(int err)
{
	int code = abs(err);

	/* The details describe one failure, so they are not kept for a later one. */
	if (code && code == -last_error) {
		hwtell_pmu_forget_failure();
		return last_text;
	}

	switch (code) {
	case ENODEV:
		return "armpmu_mod is not loaded: run 'modprobe armpmu_mod', and if that fails see the reason in dmesg";
	case EACCES:
		return "no access to " HWTELL_PMU_DEVICE ": run as root, or join the hwtell group";
	case EPERM:
		return "anything but user-mode cycles alone needs CAP_PERFMON: run as root (in a container, with --cap-add PERFMON), or count just 'cycles'; for user-mode events, root can also set /sys/module/armpmu_mod/parameters/events_gid";
	case ESRCH:
		return "the handle belongs to another thread or to the parent process: open one in this thread";
	case EEXIST:
		return "this thread already has a handle: close it, or count all events with one";
	case ENOSPC:
		return "too few counters are free: count fewer events, and see 'hwtell pmu info'";
	case EUSERS:
		return "this user has as many handles as allowed: close some, or raise /sys/module/armpmu_mod/parameters/max_readers";
	case EBUSY:
		return "a pinned perf event took a counter at the same moment: try again";
	case EOPNOTSUPP:
		return "this core type cannot count the event: see 'hwtell pmu info' for those it can";
	case ENOENT:
		return "no event has that name: see 'hwtell pmu info' for the list";
	case EINVAL:
		return "bad argument: check the event list, the flags, and that no more counts are read than were opened";
	case EAGAIN:
		return "every run ended on another core type: the function must not move its thread, or open with HWTELL_PMU_ALL_CORES";
	default:
		return strerror(code);
	}
}
