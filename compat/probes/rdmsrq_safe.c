// SPDX-License-Identifier: GPL-2.0
#include <linux/kernel.h>
#include <asm/msr.h>

static_assert(__same_type(&rdmsrq_safe, &rdmsrq_safe));
