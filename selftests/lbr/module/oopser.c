// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: oopser page_fault|gp|bug|panic
 * Has lbr_target take its known jumps and then do that, under a name that must not reach our lines.
 */
#include <err.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>

#include "../kmod/target.h"

int main(int argc, char **argv)
{
	static const char *const names[] = { "page_fault", "gp", "bug", "panic" };

	prctl(PR_SET_NAME, "hostile%n\033[2J\n");
	for (int i = 0; argc == 2 && i < 4; i++)
		if (!strcmp(argv[1], names[i]))
			ioctl(open(TARGET_PATH, O_RDONLY), TARGET_PAGE_FAULT + i, 0);
	errx(1, "no oops");
}
