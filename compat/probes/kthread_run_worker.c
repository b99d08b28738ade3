// SPDX-License-Identifier: GPL-2.0
#include <linux/kthread.h>

#ifndef kthread_run_worker
#error
#endif
