/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's events that recording depends on. Hooked only while there is a session. */
#ifndef LBR_HOOKS_H
#define LBR_HOOKS_H

int lbr_hooks_start(void);
void lbr_hooks_stop(void);

#endif
