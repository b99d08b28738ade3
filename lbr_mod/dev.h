/* SPDX-License-Identifier: GPL-2.0 */
/* /dev/lbr */
#ifndef LBR_DEV_H
#define LBR_DEV_H

int lbr_dev_register(void);
void lbr_dev_unregister(void);

#endif
