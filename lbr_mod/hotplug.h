/* SPDX-License-Identifier: GPL-2.0 */
#ifndef LBR_HOTPLUG_H
#define LBR_HOTPLUG_H

/* These sleep. */
int lbr_cpus_start(void);
void lbr_cpus_stop(void);

#endif
