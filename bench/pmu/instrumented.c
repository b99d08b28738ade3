// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: instrumented NAME
 * Marked calls of an empty function that is built with -finstrument-functions.
 */

#include "measure.h"

static __attribute__((noipa)) void leaf(void)
{
}

int main(int argc, char **argv)
{
	MEASURE(argv[1], 1, leaf());
	return 0;
}
