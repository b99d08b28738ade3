// SPDX-License-Identifier: GPL-2.0
/* Linked into each module of suites. */
#include <linux/module.h>

MODULE_DESCRIPTION("KUnit suites of hwtell");
MODULE_LICENSE("GPL");
