// SPDX-License-Identifier: GPL-2.0
/* The headers are complete, and the compiler suits them. */
#include <linux/module.h>
