// SPDX-License-Identifier: GPL-2.0
/* Runs a command as one of the callers in who.h. */
#include <string.h>

#include "../who.h"

int main(int argc, char **argv)
{
	for (enum who who = 0; argc > 2 && who < NR_WHO; who++) {
		if (strcmp(argv[1], who_name(who)) != 0)
			continue;
		become(who);
		execvp(argv[2], argv + 2);
		err(127, "%s", argv[2]);
	}
	errx(2, "usage: as outsider|member|perfmon|root|userns COMMAND...");
}
