// SPDX-License-Identifier: GPL-2.0
/*
 * Who may count more than user-mode cycles. The hardware opens all event counters or none, so a
 * thread with one can also watch whatever others count on its CPU. Hence the default.
 */

#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/moduleparam.h>
#include <linux/user_namespace.h>

#include "rights.h"

static int events_gid = -1;
module_param(events_gid, int, 0644);
MODULE_PARM_DESC(events_gid, "Group that may count user-mode events without CAP_PERFMON (-1: none)");

/* @user_only: the events count a task in user mode, and nothing else. */
bool armpmu_may_count(bool user_only)
{
	kgid_t group = make_kgid(&init_user_ns, READ_ONCE(events_gid));

	return (user_only && gid_valid(group) && in_egroup_p(group)) || perfmon_capable();
}
