// SPDX-License-Identifier: GPL-2.0
#include <trace/events/sched.h>

static_assert(__same_type(&trace_sched_process_exit, (void (*)(struct task_struct *, bool))NULL));
