/* SPDX-License-Identifier: GPL-2.0 */
/* Hands a path's tagged packets to rxe in order, and reports them to their sender. */
#ifndef RXE_ECN_RECEIVE_H
#define RXE_ECN_RECEIVE_H

#include <linux/netfilter.h>

#include "flow.h"

/* Looks at a packet when its turn has come, and gives a netfilter verdict. */
typedef unsigned int ecn_inspector(struct sk_buff *skb);

unsigned int ecn_receive(struct ecn_path *path, struct sk_buff *skb, const struct roce_tag *tag,
			 const struct nf_hook_state *state, ecn_inspector *inspect);
void ecn_receive_init(struct ecn_path *path);
void ecn_receive_expire(struct ecn_path *path);
void ecn_receive_end(struct ecn_path *path, enum ecn_end how);

#endif
