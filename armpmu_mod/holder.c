// SPDX-License-Identifier: GPL-2.0
/* Which processes hold counters, for "hwtell pmu info". */

#include <linux/mutex.h>
#include <linux/pid.h>
#include <linux/sched/signal.h>

#include "holder.h"

static LIST_HEAD(holders);
static DEFINE_MUTEX(holders_mutex);

/* In the name of the current process. */
void armpmu_holder_add(struct armpmu_holder *holder, u32 kind, unsigned long counters)
{
	holder->process = get_pid(task_tgid(current));
	holder->kind = kind;
	holder->counters = counters;
	mutex_lock(&holders_mutex);
	list_add_tail(&holder->link, &holders);
	mutex_unlock(&holders_mutex);
}

void armpmu_holder_remove(struct armpmu_holder *holder)
{
	if (!holder->process)
		return;
	mutex_lock(&holders_mutex);
	list_del(&holder->link);
	mutex_unlock(&holders_mutex);
	put_pid(holder->process);
}

/* Returns how many there are, and stores as many as fit. */
unsigned int armpmu_holder_list(struct hwtell_pmu_holder *list, unsigned int room)
{
	const struct armpmu_holder *holder;
	unsigned int nr = 0;

	mutex_lock(&holders_mutex);
	list_for_each_entry(holder, &holders, link) {
		u32 counters = READ_ONCE(holder->counters);

		if (counters && nr++ < room)
			*list++ = (struct hwtell_pmu_holder) {
				.pid = pid_vnr(holder->process),
				.kind = holder->kind,
				.counters = counters,
				.exited = !pid_has_task(holder->process, PIDTYPE_TGID),
			};
	}
	mutex_unlock(&holders_mutex);
	return nr;
}
