/* SPDX-License-Identifier: GPL-2.0 */
/* Prints the branches that led to an oops or a panic. */
#ifndef LBR_OOPS_H
#define LBR_OOPS_H

#include "history.h"

/* They nest. Under the roster's lock, which sees to it that the filters agree. */
int lbr_oops_arm(union lbr_mode mode);
void lbr_oops_disarm(void);

#endif
