// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>

void *probe = vm_flags_mod;
