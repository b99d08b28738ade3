/* SPDX-License-Identifier: GPL-2.0 */
/* Reads what arriving packets say. Each function returns a netfilter verdict. */
#ifndef RXE_ECN_SIGNAL_H
#define RXE_ECN_SIGNAL_H

#include <linux/netfilter.h>

#include "flow.h"

unsigned int ecn_signal_receive(struct sk_buff *skb, const struct nf_hook_state *state);
unsigned int ecn_signal_receive_plain(struct ecn_flow *flow, struct sk_buff *skb,
				      const struct roce_hdr *hdr);
unsigned int ecn_signal_receive_rival(const struct sk_buff *skb);

#endif
