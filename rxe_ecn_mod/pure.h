/* SPDX-License-Identifier: GPL-2.0 */
/* All that the laws and lanes take from the kernel. The link simulator supplies its own. */
#ifndef RXE_ECN_PURE_H
#define RXE_ECN_PURE_H

#include <linux/bitops.h>
#include <linux/compiler.h>
#include <linux/math.h>
#include <linux/math64.h>
#include <linux/minmax.h>
#include <linux/time64.h>
#include <linux/types.h>

#endif
