// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: asker shapes|walk N|missing N
 * Has the module lbr_target fail in each shape, or walk N calls; or opens N files that are missing.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "../kmod/target.h"

int main(int argc, char **argv)
{
	int target = open(TARGET_PATH, O_RDONLY), opened = 0;
	long count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	char name[32];

	if (target < 0 || argc < 2)
		errx(2, "load lbr_target, and say shapes, walk or missing");
	if (!strcmp(argv[1], "walk"))
		return ioctl(target, TARGET_WALK, count) >= 0;
	if (!strcmp(argv[1], "shapes")) {
		for (long shape = 0; shape < TARGET_SHAPES; shape++)
			ioctl(target, TARGET_FAIL, shape);	/* at: asks */
		return 0;
	}
	for (long i = 0; i < count; i++) {
		snprintf(name, sizeof(name), "/dev/missing%ld", i);
		opened += open(name, O_RDONLY) >= 0;
	}
	return opened + (open("/dev/\033[2J", O_RDONLY) >= 0);
}
