// SPDX-License-Identifier: GPL-2.0
/* The maple tree stands for Linux 6.1, whatever version a kernel claims. */
#include <linux/maple_tree.h>

void *probe = mtree_load;
