/* SPDX-License-Identifier: GPL-2.0 */
/* The sending side of paths and flows. These take the path's lock, and the last two may sleep. */
#ifndef RXE_ECN_SEND_H
#define RXE_ECN_SEND_H

#include "queue.h"

unsigned int ecn_send(struct ecn_flow *flow, struct sk_buff *skb, const struct roce_hdr *hdr);
void ecn_send_watch(struct ecn_path *path);
void ecn_send_init_path(struct ecn_path *path);
void ecn_send_init_flow(struct ecn_flow *flow);
void ecn_send_end_path(struct ecn_path *path);
void ecn_send_end_flow(struct ecn_flow *flow, enum ecn_end how);

#endif
