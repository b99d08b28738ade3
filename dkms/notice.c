// SPDX-License-Identifier: GPL-2.0
/* Stands where a module would be that did not compile, and tells modprobe and modinfo why. */
#include <linux/module.h>

#include "reason.h"

static int __init notice_init(void)
{
	pr_err(KBUILD_MODNAME ": cannot work here: it did not build: " REASON "\n");
	return -ENODEV;
}
module_init(notice_init);

MODULE_INFO(not_built, REASON);
MODULE_DESCRIPTION("Not built for this kernel; run hwtell doctor");
MODULE_LICENSE("GPL");
