/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ARMPMU_READER_H
#define ARMPMU_READER_H

#include "thread.h"

struct armpmu_thread *armpmu_reader_start(struct hwtell_pmu_request *request, bool cycles_only);
void armpmu_reader_end(struct armpmu_thread *thread);
void armpmu_reader_mapped(struct armpmu_thread *thread);
void armpmu_reader_forked(struct task_struct *child);
void armpmu_reader_executed(void);
unsigned long armpmu_reader_needs(struct preempt_notifier *notifier);

#endif
