// SPDX-License-Identifier: MIT
#include <hwtell/version.h>

const char *hwtell_version(void)
{
	return HWTELL_VERSION;
}
