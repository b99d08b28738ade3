/* SPDX-License-Identifier: GPL-2.0 */
/* The generic netlink family. */
#ifndef RXE_ECN_NETLINK_H
#define RXE_ECN_NETLINK_H

int ecn_netlink_start(void);
void ecn_netlink_stop(void);

#endif
