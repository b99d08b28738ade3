// SPDX-License-Identifier: GPL-2.0
/* The module shares PMUSERENR_EL0 with arm_pmuv3, which has managed it since Linux 5.17. */
#include <linux/module.h>
#include <linux/perf_event.h>

#ifndef PERF_EVENT_FLAG_USER_READ_CNT
#error "perf lacks the user access to counters of Linux 5.17"
#endif
