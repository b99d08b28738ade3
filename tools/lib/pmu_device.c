// SPDX-License-Identifier: MIT
/* The way to /dev/armpmu. */

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "pmu_internal.h"

int hwtell_pmu_open_device(void)
{
	int fd = open(HWTELL_PMU_DEVICE, O_RDONLY | O_CLOEXEC);

	if (fd >= 0)
		return fd;
	return errno == ENOENT || errno == ENXIO ? -ENODEV : -errno;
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
