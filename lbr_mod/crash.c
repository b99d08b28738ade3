// SPDX-License-Identifier: GPL-2.0
/*
 * A crash record is made in three steps, and the dying thread waits only for the
 * first. It copies its own registers, branches and stack. A worker then looks up
 * the mappings, holding the address space just that long. The reader adds their
 * paths, as they look from its own root.
 */
#include <linux/completion.h>
#include <linux/cred.h>
#include <linux/memcontrol.h>
#include <linux/mm.h>
#include <linux/poll.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#include "crash.h"
#include "maps.h"
#include "record.h"

/* Under the signal lock nothing can be reclaimed, so a cgroup full of cache must not refuse. */
#define GFP_DYING	(GFP_ATOMIC | __GFP_ACCOUNT | __GFP_NOWARN)

#define LOCK_WAIT_MS	3000

struct moment {
	struct lbr_full_record full;
	struct lbr_signal signal;
};

struct crash {
	struct list_head node;
	struct work_struct work;
	struct completion mapped;	/* after which the worker leaves this alone */
	struct mm_struct *mm;
	struct mem_cgroup *memcg;	/* its queue's */
	struct lbr_maps maps;
	struct lbr_user_stack stack;
	struct moment fatal;
	struct moment handled;		/* of size 0 if there is none */
};

static struct workqueue_struct *workers;

int lbr_crash_init(void)
{
	workers = alloc_workqueue("lbr_crash", WQ_UNBOUND, 0);
	return workers ? 0 : -ENOMEM;
}

void lbr_crash_exit(void)
{
	destroy_workqueue(workers);
}

static void add_mappings_of(struct crash *crash, const struct moment *moment)
{
	const u64 places[] = {
		moment->signal.regs[LBR_REG_IP], moment->signal.regs[LBR_REG_SP], moment->signal.addr,
	};

	if (!moment->full.record.size)
		return;
	for (unsigned int i = 0; i < ARRAY_SIZE(places); i++)
		lbr_maps_add(&crash->maps, crash->mm, places[i], false);
	for (u32 i = 0; i < moment->full.record.nr; i++) {
		lbr_maps_add(&crash->maps, crash->mm, moment->full.branch[i].from, false);
		lbr_maps_add(&crash->maps, crash->mm, moment->full.branch[i].to, false);
	}
}

/* A process can keep this lock for ever, say with FUSE, and must not stop the reader that way. */
static bool lock_mappings(struct mm_struct *mm)
{
	unsigned long limit = jiffies + msecs_to_jiffies(LOCK_WAIT_MS);

	while (!mmap_read_trylock(mm)) {
		if (time_after(jiffies, limit))
			return false;
		schedule_timeout_idle(1);
	}
	return true;
}

static void find_mappings(struct work_struct *work)
{
	struct crash *crash = container_of(work, struct crash, work);
	struct mm_struct *mm = crash->mm;

	if (lock_mappings(mm)) {
		struct mem_cgroup *before = set_active_memcg(crash->memcg);

		add_mappings_of(crash, &crash->fatal);
		add_mappings_of(crash, &crash->handled);
		lbr_maps_add(&crash->maps, mm, crash->stack.start, false);
		lbr_maps_add_callers(&crash->maps, mm, &crash->stack);
		set_active_memcg(before);
		mmap_read_unlock(mm);
	} else {
		crash->maps.incomplete = true;
	}
	complete_all(&crash->mapped);
	mmput(mm);
}

static void crash_free(struct crash *crash)
{
	lbr_maps_free(&crash->maps);
	kfree(crash->stack.data);
	kfree(crash);
}

static void describe(struct moment *moment, const struct lbr_strike *strike, u16 type,
		     union lbr_mode mode, struct pid_namespace *ns)
{
	struct lbr_record *record = &moment->full.record;
	struct lbr_signal *signal = &moment->signal;

	lbr_history_export(&strike->history, mode, record);
	lbr_record_identify(record, current, ns);
	record->type = type;
	record->flags = mode.filter & PERF_SAMPLE_BRANCH_KERNEL ? LBR_RECORD_UNTRIMMED : 0;
	record->time = strike->time;
	record->cpu = strike->cpu;
	record->ip = strike->regs[LBR_REG_IP];
	record->value = strike->signo;

	lbr_put_section(signal, LBR_SECTION_SIGNAL, sizeof(*signal));
	signal->signo = strike->signo;
	signal->code = strike->code;
	signal->addr = strike->addr;
	signal->trap = strike->trap;
	signal->error = strike->error;
	memcpy(signal->regs, strike->regs, sizeof(signal->regs));
	rcu_read_lock();
	signal->sender = task_active_pid_ns(current) == ns ? strike->sender :
			 pid_nr_ns(find_vpid(strike->sender), ns);
	lbr_copy_comm(signal->process, current->group_leader);
	rcu_read_unlock();
	/* The reader turns this into an ID of its own user namespace. */
	signal->uid = __kuid_val(current_uid());
}

static struct crash *crash_alloc(const struct lbr_death *death, union lbr_mode mode,
				 struct pid_namespace *ns)
{
	struct crash *crash = kzalloc(sizeof(*crash), GFP_DYING);

	if (!crash)
		return NULL;
	describe(&crash->fatal, death->fatal, LBR_RECORD_CRASH, mode, ns);
	if (death->handled)
		describe(&crash->handled, death->handled, LBR_RECORD_FAULT, mode, ns);
	lbr_user_stack_copy(&crash->stack, GFP_DYING);
	lbr_maps_init(&crash->maps, LBR_GFP_CHARGED);
	init_completion(&crash->mapped);
	INIT_WORK(&crash->work, find_mappings);
	return crash;
}

/* Queues the death of the current thread, as a session with @mode and @ns may see it. */
void lbr_crashes_add(struct lbr_crashes *crashes, const struct lbr_death *death,
		     union lbr_mode mode, struct pid_namespace *ns)
{
	struct mem_cgroup *before = set_active_memcg(crashes->memcg);
	struct crash *crash = NULL;

	spin_lock(&crashes->lock);
	if (crashes->count < LBR_MAX_CRASHES)
		crash = crash_alloc(death, mode, ns);
	if (crash) {
		crash->fatal.full.record.lost = crashes->lost - crashes->reported;
		crashes->reported = crashes->lost;
		crash->memcg = crashes->memcg;
		crash->mm = current->mm;
		mmget(crash->mm);
		queue_work(workers, &crash->work);
		list_add_tail(&crash->node, &crashes->list);
		WRITE_ONCE(crashes->count, crashes->count + 1);
	} else {
		WRITE_ONCE(crashes->lost, crashes->lost + 1);
	}
	spin_unlock(&crashes->lock);
	set_active_memcg(before);
	wake_up_interruptible_poll(crashes->wait, EPOLLIN);
}

/* All but the paths always fits, so they alone are checked against the room. */
#define FIXED_SIZE (2 * sizeof(struct moment) + sizeof(struct lbr_section) +		\
		    sizeof(struct lbr_stack) + LBR_MAX_STACK +				\
		    LBR_MAX_MAPS * (sizeof(struct lbr_map) + sizeof(u64)))
static_assert(FIXED_SIZE + PATH_MAX < LBR_MAX_RECORD);

static void *put_moment(void *at, const struct moment *moment)
{
	struct lbr_signal *signal = at + moment->full.record.size;

	memcpy(at, &moment->full, moment->full.record.size);
	*signal = moment->signal;
	signal->uid = from_kuid_munged(current_user_ns(), KUIDT_INIT(signal->uid));
	((struct lbr_record *)at)->size += sizeof(*signal);
	return signal + 1;
}

/* @record is LBR_MAX_RECORD bytes of zeroes, and then PATH_MAX for scratch. */
static void put_crash(struct lbr_record *record, const struct crash *crash)
{
	void *at = put_moment(record, &crash->fatal);

	if (crash->handled.full.record.size) {
		void *end = put_moment(at + sizeof(struct lbr_section), &crash->handled);

		at = lbr_put_section(at, LBR_SECTION_FAULT, end - at);
	}
	at = lbr_user_stack_put(at, &crash->stack);
	at = lbr_maps_put(at, &crash->maps, (char *)record + LBR_MAX_RECORD,
			  LBR_MAX_RECORD - FIXED_SIZE);
	record->size = at - (void *)record;
}

static struct crash *first_crash(struct lbr_crashes *crashes)
{
	struct crash *crash;

	spin_lock_irq(&crashes->lock);
	crash = list_first_entry_or_null(&crashes->list, struct crash, node);
	spin_unlock_irq(&crashes->lock);
	return crash;
}

static void remove_crash(struct lbr_crashes *crashes, struct crash *crash, bool lost)
{
	spin_lock_irq(&crashes->lock);
	list_del(&crash->node);
	WRITE_ONCE(crashes->count, crashes->count - 1);
	if (lost) {
		WRITE_ONCE(crashes->lost, crashes->lost + 1);
		/* A later record must tell of the losses that this one would have. */
		crashes->reported -= crash->fatal.full.record.lost;
	}
	spin_unlock_irq(&crashes->lock);
	crash_free(crash);
}

static ssize_t read_crash(const struct crash *crash, char __user *buffer, size_t size)
{
	struct lbr_record *record = kvzalloc(LBR_MAX_RECORD + PATH_MAX, GFP_KERNEL);
	ssize_t result;

	if (!record)
		return -ENOMEM;
	put_crash(record, crash);
	result = record->size;
	if (record->size > size)
		result = -EMSGSIZE;
	else if (copy_to_user(buffer, record, record->size))
		result = -EFAULT;
	kvfree(record);
	return result;
}

/* One reader at a time. Copies whole records, and returns their size or why not even one fits. */
ssize_t lbr_crashes_read(struct lbr_crashes *crashes, char __user *buffer, size_t size)
{
	struct crash *crash;
	ssize_t done = 0;

	while ((crash = first_crash(crashes))) {
		ssize_t result = wait_for_completion_killable(&crash->mapped);

		/* Without its mappings, a record would say that every address was wild. */
		if (!result && !crash->maps.incomplete)
			result = read_crash(crash, buffer + done, size - done);
		if (result < 0)
			return done ?: result;
		done += result;
		remove_crash(crashes, crash, !result);
	}
	return done;
}

void lbr_crashes_init(struct lbr_crashes *crashes, wait_queue_head_t *wait)
{
	spin_lock_init(&crashes->lock);
	INIT_LIST_HEAD(&crashes->list);
	crashes->wait = wait;
}

/* Before the first lbr_crashes_add(). Who leaves records unread pays, not who crashed. */
void lbr_crashes_charge_caller(struct lbr_crashes *crashes)
{
	crashes->memcg = get_mem_cgroup_from_mm(current->mm);
}

/* After the last lbr_crashes_add(). */
void lbr_crashes_destroy(struct lbr_crashes *crashes)
{
	struct crash *crash;

	while ((crash = first_crash(crashes))) {
		wait_for_completion(&crash->mapped);
		remove_crash(crashes, crash, false);
	}
	mem_cgroup_put(crashes->memcg);
}
