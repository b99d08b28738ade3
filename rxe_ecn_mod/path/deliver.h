/* SPDX-License-Identifier: GPL-2.0 */
/* Hands packets that are back in order to rxe. Needs the path's receive_lock, and RCU. */
#ifndef RXE_ECN_DELIVER_H
#define RXE_ECN_DELIVER_H

#include "flow.h"

void ecn_deliver_init(struct ecn_path *path);
bool ecn_deliver_later(struct ecn_path *path, struct sk_buff *skb);
void ecn_deliver(struct ecn_path *path, struct sk_buff *skb);
void ecn_deliver_end(struct ecn_path *path, enum ecn_end how);

#endif
