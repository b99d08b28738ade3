// SPDX-License-Identifier: MIT
/* Opening the cycle counter to a bare "mrs pmccntr_el0". */

#include <unistd.h>

#include "pmu_internal.h"

static int request_grant(int fd, unsigned int modes, unsigned int flags)
{
	struct hwtell_pmu_raw_request request = { .modes = modes, .flags = flags };
	int err = hwtell_pmu_call(fd, HWTELL_PMU_START_RAW, &request);

	if (err == -ENOSPC)
		return hwtell_pmu_fail(err,
				       modes & HWTELL_PMU_KERNEL && !(flags & HWTELL_PMU_RAW_THREAD) ?
				       "counting the kernel takes the cycle counter and an event counter, and one is not free: see 'hwtell pmu info'" :
				       "a pinned perf event holds the cycle counter and has nowhere to move: stop it first");
	if (err == -EOPNOTSUPP)
		return hwtell_pmu_fail(err,
				       "raw mode has to probe the kernel's force_sig_fault(), and cannot: use a kernel with CONFIG_KPROBES");
	if (err == -EINVAL)
		return hwtell_pmu_fail(err,
				       "the modes must include HWTELL_PMU_USER; if they do, the loaded armpmu_mod is older than this library: reload it");
	return err;
}

int hwtell_pmu_start_raw(unsigned int modes)
{
	int fd, err;

	hwtell_pmu_forget_failure();
	fd = hwtell_pmu_open_device();
	if (fd < 0)
		return fd;
	err = hwtell_pmu_check_host(fd) ?: request_grant(fd, modes, HWTELL_PMU_RAW_CONTROLS);
	close(fd);
	return err;
}

int hwtell_pmu_start_thread(unsigned int modes, unsigned int flags)
{
	int fd, err;

	hwtell_pmu_forget_failure();
	if (flags & ~HWTELL_PMU_ALL_CORES)
		return -EINVAL;
	fd = hwtell_pmu_open_device();
	if (fd < 0)
		return fd;
	err = hwtell_pmu_check_host(fd) ?: hwtell_pmu_check_writes(fd) ?:
	      request_grant(fd, modes, HWTELL_PMU_RAW_THREAD);
	if (!err && !flags)
		err = hwtell_pmu_keep_core_type(fd);
	close(fd);
	return err;
}
