// SPDX-License-Identifier: MIT
/* The way to /dev/armpmu. */

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "pmu_internal.h"

#define PASS_IT_IN	"start a container with --device " HWTELL_PMU_DEVICE

int hwtell_pmu_open_device(void)
{
	int fd = open(HWTELL_PMU_DEVICE, O_RDONLY | O_CLOEXEC);

	if (fd >= 0)
		return fd;
	if (errno == EPERM)
		return hwtell_pmu_fail(-EACCES,
				       "a device cgroup or a security policy denies " HWTELL_PMU_DEVICE ": " PASS_IT_IN);
	if (errno != ENOENT && errno != ENXIO && errno != ENODEV)
		return -errno;
	if (!access("/sys/module/armpmu_mod/initstate", F_OK))
		return hwtell_pmu_fail(-ENODEV,
				       "armpmu_mod is loaded, but " HWTELL_PMU_DEVICE " is missing here or older than the module: " PASS_IT_IN);
	if (access("/sys/module", F_OK))
		return hwtell_pmu_fail(-ENODEV,
				       HWTELL_PMU_DEVICE " is missing: run 'modprobe armpmu_mod' on the host; " PASS_IT_IN);
	return -ENODEV;
}

int hwtell_pmu_call(int fd, unsigned long command, void *arg)
{
	if (!ioctl(fd, command, arg))
		return 0;
	if (errno == ENODEV)
		return hwtell_pmu_fail(-ENODEV,
				       "a CPU's core type was offline when armpmu_mod loaded: reload the module");
	if (errno == ENOTTY)
		return hwtell_pmu_fail(-ENODEV,
				       "the loaded armpmu_mod is older than this library: reload the module");
	return -errno;
}

int hwtell_pmu_call_once(unsigned long command, void *arg)
{
	int fd = hwtell_pmu_open_device(), err;

	if (fd < 0)
		return fd;
	err = hwtell_pmu_call(fd, command, arg);
	close(fd);
	return err;
}
