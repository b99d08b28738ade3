/* SPDX-License-Identifier: GPL-2.0 */
/* Whose limits a request counts against. */
#ifndef HWTELL_KERNEL_PAYER_H
#define HWTELL_KERNEL_PAYER_H

#include <linux/cred.h>
#include <linux/user_namespace.h>

/* The caller's user. All the IDs in a user namespace count as the user who made it. */
static inline kuid_t hwtell_current_payer(void)
{
	kuid_t user = current_uid();

	for (const struct user_namespace *ns = current_user_ns(); ns->parent; ns = ns->parent)
		user = ns->owner;
	return user;
}

#endif
