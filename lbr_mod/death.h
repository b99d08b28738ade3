/* SPDX-License-Identifier: GPL-2.0 */
/* Tells a crash from a signal that is survived. */
#ifndef LBR_DEATH_H
#define LBR_DEATH_H

#include <linux/signal.h>

#include "trail.h"

/* Valid until interrupts are enabled. */
struct lbr_death {
	const struct lbr_strike *fatal;
	const struct lbr_strike *handled;	/* that led to it, or NULL */
};

int lbr_death_init(void);
void lbr_death_exit(void);
bool lbr_death_examine(int signo, struct kernel_siginfo *info, struct k_sigaction *action,
		       struct lbr_death *death);

#endif
