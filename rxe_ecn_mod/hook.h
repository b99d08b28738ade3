/* SPDX-License-Identifier: GPL-2.0 */
/* The netfilter hooks. Only a namespace with an rxe device has them. */
#ifndef RXE_ECN_HOOK_H
#define RXE_ECN_HOOK_H

struct net;

int ecn_hooks_add(struct net *net);
void ecn_hooks_remove(struct net *net);
void ecn_hooks_forget_rxe(void);

#endif
