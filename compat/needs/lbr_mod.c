// SPDX-License-Identifier: GPL-2.0
/* Tracepoints are found by name, so nothing else checks their arguments. These are Linux 5.18's. */
#include <linux/module.h>
#include <trace/events/sched.h>

static_assert(__same_type(&trace_sched_switch,
			  (void (*)(bool, struct task_struct *, struct task_struct *, unsigned int))NULL),
	      "sched_switch lacks the arguments of Linux 5.18");
