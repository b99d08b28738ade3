// SPDX-License-Identifier: GPL-2.0
/*
 * A call's path is written once, into the session's pool, and the reader copies it from there.
 * A system call's record also says who made it. That is looked up as the call returns, since a
 * program that has failed is often gone before the reader wakes.
 */
#include <linux/capability.h>
#include <linux/memcontrol.h>
#include <linux/mm.h>
#include <linux/poll.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/user_namespace.h>

#include "calls.h"
#include "cpu.h"
#include "maps.h"
#include "record.h"
#include "tracker.h"

#define PAGES_PER_RECORD	(LBR_PATH_BUFFER_UNIT / LBR_PAGE_BYTES)
/* Before Linux 6.13 the system call tracepoints may not sleep. */
#define GFP_CALLER		(GFP_NOWAIT | __GFP_ACCOUNT | __GFP_NOWARN)

struct lbr_caller {
	struct lbr_maps maps;
	struct lbr_user_stack stack;
	struct lbr_regs regs;
	struct lbr_strings strings;
};

static void wake_reader(struct irq_work *work)
{
	wake_up_interruptible_poll(container_of(work, struct lbr_calls, wake)->wait, EPOLLIN);
}

static void free_pool(struct lbr_pool *pool)
{
	kvfree(pool->used);
	kvfree(pool->pages);
	pool->pages = NULL;
}

int lbr_calls_init(struct lbr_calls *calls, u32 buffer, wait_queue_head_t *wait)
{
	struct lbr_pool *pool = &calls->pool;
	int err = -ENOMEM;

	calls->wait = wait;
	calls->with_strings = ns_capable_noaudit(&init_user_ns, CAP_SYS_PTRACE);
	init_irq_work(&calls->wake, wake_reader);
	pool->size = buffer * PAGES_PER_RECORD;
	pool->used = kvcalloc(BITS_TO_LONGS(pool->size), sizeof(long), LBR_GFP_CHARGED);
	pool->pages = kvmalloc_array(pool->size, LBR_PAGE_BYTES, LBR_GFP_CHARGED);
	if (pool->used && pool->pages)
		err = lbr_tracker_get();
	if (err) {
		free_pool(pool);
		return err;
	}
	calls->memcg = get_mem_cgroup_from_mm(current->mm);
	return 0;
}

/* The oldest unread path, or NULL. */
static struct lbr_path *oldest(struct lbr_calls *calls)
{
	if (!calls->unread)
		WRITE_ONCE(calls->unread, llist_reverse_order(llist_del_all(&calls->finished)));
	return calls->unread ? llist_entry(calls->unread, struct lbr_path, queued) : NULL;
}

static void remove_oldest(struct lbr_calls *calls, struct lbr_path *path)
{
	WRITE_ONCE(calls->unread, path->queued.next);
	if (path->caller) {
		lbr_maps_free(&path->caller->maps);
		kfree(path->caller->stack.data);
		kfree(path->caller);
	}
	lbr_path_free(path);
}

/* After the last call has begun or ended. */
void lbr_calls_destroy(struct lbr_calls *calls)
{
	struct lbr_path *path;

	if (!calls->pool.pages)
		return;
	lbr_tracker_put(&calls->pool);
	irq_work_sync(&calls->wake);
	while ((path = oldest(calls)))
		remove_oldest(calls, path);
	mem_cgroup_put(calls->memcg);
	free_pool(&calls->pool);
}

/* Opens a path for the current thread, or returns NULL. */
struct lbr_path *lbr_calls_begin(struct lbr_calls *calls, u64 control)
{
	struct lbr_path *path = NULL;

	/* Anywhere but in an NMI it is our own call of the function, which is no event. */
	if (!lbr_cpu_enter()) {
		if (in_nmi())
			atomic64_inc(&calls->lost);
		return NULL;
	}
	/* The idle task may take its CPU offline, where nothing could reach the path. */
	if (!in_task() || !is_idle_task(current))
		path = lbr_path_alloc(&calls->pool);
	if (path)
		lbr_tracker_begin(path, control);
	else
		atomic64_inc(&calls->lost);
	lbr_cpu_leave();
	return path;
}

/* Closes the current thread's path. If that is @wanted, the caller must go on to commit it. */
struct lbr_path *lbr_calls_end(struct lbr_calls *calls, u64 control, bool wanted,
			       struct pid_namespace *ns)
{
	struct lbr_path *path;

	if (!lbr_cpu_enter())
		return NULL;
	path = lbr_tracker_end(&calls->pool, control);
	if (path && wanted) {
		lbr_record_identify(&path->record, current, ns);
		path->record.type = LBR_RECORD_RETURN;
		path->record.filter = LBR_PATH_FILTER;
	} else if (path) {
		lbr_path_free(path);
		path = NULL;
	}
	lbr_cpu_leave();
	return path;
}

/* Up to its NUL, and as far as it is in memory. @to is zeroes. */
static void copy_string(char *to, unsigned long address)
{
	size_t first = min_t(size_t, PAGE_SIZE - offset_in_page(address), LBR_MAX_STRING - 1);
	size_t length;

	if (!copy_from_user_nofault(to, (void __user *)address, first) && !memchr(to, 0, first))
		copy_from_user_nofault(to + first, (void __user *)address + first,
				       LBR_MAX_STRING - 1 - first);
	length = strlen(to);
	memset(to + length, 0, LBR_MAX_STRING - length);
}

static void describe_caller(struct lbr_caller *caller, const struct lbr_call *call, bool strings)
{
	struct mm_struct *mm = current->mm;

	lbr_maps_init(&caller->maps, GFP_CALLER);
	lbr_put_section(&caller->regs, LBR_SECTION_REGS, sizeof(caller->regs));
	lbr_copy_regs(caller->regs.regs, current_pt_regs());
	lbr_put_section(&caller->strings, LBR_SECTION_STRINGS, sizeof(caller->strings));
	for (int i = 0; strings && i < LBR_MAX_ARGS; i++)
		copy_string(caller->strings.text[i], call->args[i]);
	lbr_user_stack_copy(&caller->stack, GFP_CALLER);
	if (!mmap_read_trylock(mm))
		return;
	lbr_maps_add(&caller->maps, mm, caller->regs.regs[LBR_REG_IP], true);
	lbr_maps_add_callers(&caller->maps, mm, &caller->stack);
	mmap_read_unlock(mm);
}

/* On the way out of a system call, where no lock is held. A record can do without this. */
void lbr_calls_add_caller(struct lbr_calls *calls, struct lbr_path *path)
{
	struct mem_cgroup *before = set_active_memcg(calls->memcg);

	path->caller = current->mm ? kzalloc(sizeof(*path->caller), GFP_CALLER) : NULL;
	if (path->caller)
		describe_caller(path->caller, &path->call, calls->with_strings);
	set_active_memcg(before);
}

void lbr_calls_commit(struct lbr_calls *calls, struct lbr_path *path)
{
	/* We may be inside the scheduler, or an NMI. */
	if (llist_add(&path->queued, &calls->finished))
		irq_work_queue(&calls->wake);
}

bool lbr_calls_poll(struct lbr_calls *calls)
{
	return READ_ONCE(calls->unread) || !llist_empty(&calls->finished);
}

/* All but the steps and the mappings' paths. */
#define FIXED_SIZE (sizeof(struct lbr_record) + sizeof(struct lbr_call) + sizeof(struct lbr_regs) + \
		    sizeof(struct lbr_strings) + sizeof(struct lbr_stack) + LBR_MAX_STACK +	\
		    LBR_MAX_MAPS * (sizeof(struct lbr_map) + sizeof(u64)) + sizeof(struct lbr_steps))
static_assert(FIXED_SIZE + PATH_MAX < LBR_MAX_RECORD);
static_assert(LBR_MAX_RECORD + LBR_MAX_PATH * sizeof(struct lbr_step) <= LBR_MAX_PATH_RECORD);

/* @record is LBR_MAX_RECORD bytes of zeroes, and then PATH_MAX. Returns where the steps go. */
static size_t put_head(struct lbr_record *record, const struct lbr_path *path)
{
	const struct lbr_caller *caller = path->caller;
	void *at = record + 1;

	*record = path->record;
	memcpy(at, &path->call, sizeof(path->call));
	at = lbr_put_section(at, LBR_SECTION_CALL, sizeof(path->call));
	if (caller) {
		at = memcpy(at, &caller->regs, sizeof(caller->regs)) + sizeof(caller->regs);
		at = memcpy(at, &caller->strings, sizeof(caller->strings)) + sizeof(caller->strings);
		at = lbr_user_stack_put(at, &caller->stack);
		at = lbr_maps_put(at, &caller->maps, (char *)record + LBR_MAX_RECORD,
				  LBR_MAX_RECORD - FIXED_SIZE);
	}
	record->size = lbr_put_section(at, LBR_SECTION_PATH, sizeof(struct lbr_steps) +
				       lbr_path_length(path) * sizeof(struct lbr_step)) - (void *)record;
	return at + sizeof(struct lbr_steps) - (void *)record;
}

static int copy_steps(const struct lbr_step *steps, u32 nr, void *data)
{
	char __user **at = data;

	if (copy_to_user(*at, steps, nr * sizeof(*steps)))
		return -EFAULT;
	*at += nr * sizeof(*steps);
	return 0;
}

static ssize_t read_path(struct lbr_calls *calls, const struct lbr_path *path, char __user *buffer,
			 size_t size)
{
	struct lbr_record *record = kvzalloc(LBR_MAX_RECORD + PATH_MAX, GFP_KERNEL);
	u64 lost = atomic64_read(&calls->lost);
	char __user *steps;
	ssize_t result;

	if (!record)
		return -ENOMEM;
	steps = buffer + put_head(record, path);
	record->lost = min_t(u64, lost - calls->reported, U32_MAX);
	if (record->size > size)
		result = -EMSGSIZE;
	else if (copy_to_user(buffer, record, steps - buffer))
		result = -EFAULT;
	else
		result = lbr_path_for_each(path, copy_steps, &steps) ?: (ssize_t)record->size;
	if (result > 0)
		calls->reported = lost;
	kvfree(record);
	return result;
}

/* One reader at a time. Copies whole records, and returns their size or why not even one fits. */
ssize_t lbr_calls_read(struct lbr_calls *calls, char __user *buffer, size_t size)
{
	struct lbr_path *path;
	ssize_t done = 0;

	while ((path = oldest(calls))) {
		ssize_t result = read_path(calls, path, buffer + done, size - done);

		if (result < 0)
			return done ?: result;
		done += result;
		remove_oldest(calls, path);
		cond_resched();
	}
	return done;
}
