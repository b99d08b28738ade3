// SPDX-License-Identifier: GPL-2.0
/* Decides what a session may have, and who gives way when two want different filters. */
#include <linux/capability.h>
#include <linux/file.h>
#include <linux/magic.h>
#include <linux/poll.h>
#include <linux/sched/mm.h>
#include <linux/sched/task.h>
#include <linux/security.h>
#include <linux/slab.h>

#include "cpu.h"
#include "hooks.h"
#include "oops.h"
#include "session.h"

#define START_FLAGS	(LBR_START_CRASHES | LBR_START_NO_INFO | LBR_START_RET_INT |	\
			 LBR_START_KPROBE)
#define ATTACH_FLAGS	(LBR_ATTACH_THREADS | LBR_ATTACH_CHILDREN)
#define ATTACH_BATCH	64
#define MAX_OFFSET	U16_MAX

/* Serializes starting, attaching and ending. Nests inside a task's exec_update_lock. */
static DEFINE_MUTEX(sessions_lock);
static struct list_head sessions[] = {
	[LBR_SCOPE_ATTACHED] = LIST_HEAD_INIT(sessions[LBR_SCOPE_ATTACHED]),
	[LBR_SCOPE_MACHINE] = LIST_HEAD_INIT(sessions[LBR_SCOPE_MACHINE]),
};

static unsigned int nr_unprivileged, nr_privileged, nr_recorders;
static bool hooked;

/* Unhooking takes several RCU grace periods, which close() need not wait for. */
static struct workqueue_struct *undertaker;

static struct lbr_session *session_of(struct lbr_follower *follower)
{
	return container_of(follower, struct lbr_session, follower);
}

static bool is_privileged(const struct lbr_session *session)
{
	return session->follower.claim.mode.rank != LBR_RANK_UNPRIVILEGED;
}

static bool is_recorder(const struct lbr_session *session)
{
	return session->follower.claim.mode.rank == LBR_RANK_RECORDER;
}

static unsigned int *count_of(const struct lbr_session *session)
{
	return is_privileged(session) ? &nr_privileged : &nr_unprivileged;
}

static int check_config(const struct lbr_config *config)
{
	bool function = config->trigger == LBR_TRIGGER_FUNCTION;
	bool ret = config->trigger == LBR_TRIGGER_RETURN;
	bool machine = config->scope == LBR_SCOPE_MACHINE;
	bool crashes = config->flags & LBR_START_CRASHES;

	if (config->scope > LBR_SCOPE_MACHINE || config->trigger > LBR_TRIGGER_OOPS ||
	    config->flags & ~START_FLAGS || !memchr(config->symbol, 0, sizeof(config->symbol)))
		return -EINVAL;
	if (config->filter & ~lbr_hw.about.filters)
		return -EOPNOTSUPP;
	if (config->depth > LBR_MAX_DEPTH || config->buffer > LBR_MAX_BUFFER ||
	    config->offset > MAX_OFFSET)
		return -ERANGE;

	if ((function || ret) != !!config->symbol[0] || (!function && !ret && config->buffer))
		return -EINVAL;
	if (!function && (config->offset || config->flags & LBR_START_KPROBE))
		return -EINVAL;
	if (ret ? config->ret_min > config->ret_max :
		  config->ret_min || config->ret_max || config->flags & LBR_START_RET_INT)
		return -EINVAL;
	if (config->trigger ? crashes : machine && !crashes)
		return -EINVAL;
	if (config->trigger == LBR_TRIGGER_OOPS &&
	    (!machine || (config->filter & LBR_FILTER_LEVELS) == PERF_SAMPLE_BRANCH_USER))
		return -EINVAL;
	return 0;
}

static int make_claim(struct lbr_claim *claim, const struct lbr_config *config, bool owned)
{
	u32 filter = lbr_filter_normalize(config->filter, config->trigger ?
					  PERF_SAMPLE_BRANCH_KERNEL : PERF_SAMPLE_BRANCH_USER);
	bool machine = config->scope == LBR_SCOPE_MACHINE;
	bool needed = machine || config->trigger || filter & PERF_SAMPLE_BRANCH_KERNEL;
	/* Asking only when it matters keeps refusals out of the audit log. */
	bool privileged = !owned || (needed ? perfmon_capable() :
				     ns_capable_noaudit(&init_user_ns, CAP_PERFMON));

	if (privileged && security_locked_down(LOCKDOWN_PERF))
		privileged = false;
	if (needed && !privileged)
		return -EACCES;

	claim->scope = config->scope;
	claim->trigger = config->trigger;
	claim->mode = (union lbr_mode){
		.select = lbr_hw_select(filter),
		.filter = filter,
		.depth = min_not_zero(config->depth, lbr_hw.about.depth),
		.rank = !privileged ? LBR_RANK_UNPRIVILEGED :
			machine && !config->trigger ? LBR_RANK_RECORDER : LBR_RANK_PRIVILEGED,
		.info = !(config->flags & LBR_START_NO_INFO),
		.keep = !config->trigger,
	};
	return 0;
}

static int refuse(struct lbr_session *session, const struct lbr_session *holder)
{
	const struct lbr_claim *claim = &holder->follower.claim;

	session->holder = (struct lbr_holder){
		.pid = pid_vnr(holder->owner), .scope = claim->scope, .trigger = claim->trigger,
		.filter = claim->mode.filter,
	};
	memcpy(session->holder.comm, holder->comm, sizeof(holder->comm));
	return -EBUSY;
}

static int check_admitted(struct lbr_session *session, enum lbr_scope scope)
{
	struct lbr_session *other;

	list_for_each_entry(other, &sessions[scope], node)
		if ((scope == LBR_SCOPE_MACHINE || READ_ONCE(other->follower.threads)) &&
		    !lbr_claim_admits(&other->follower.claim, &session->follower.claim))
			return refuse(session, other);
	return 0;
}

static void update_cpus(void)
{
	struct lbr_session *session;
	union lbr_mode mode = {};

	list_for_each_entry(session, &sessions[LBR_SCOPE_MACHINE], node)
		mode = lbr_mode_combine(mode, session->follower.claim.mode);
	lbr_cpus_set_machine_mode(mode);
	lbr_cpus_update();
}

static int enlist(struct lbr_session *session)
{
	enum lbr_scope scope = session->follower.claim.scope;
	int err;

	if (*count_of(session) == LBR_MAX_SESSIONS)
		return -EUSERS;
	err = check_admitted(session, LBR_SCOPE_MACHINE);
	if (!err && scope == LBR_SCOPE_MACHINE)
		err = check_admitted(session, LBR_SCOPE_ATTACHED);
	if (!err && !hooked)
		err = lbr_hooks_start();
	if (err)
		return err;
	hooked = true;
	if (is_recorder(session) && !nr_recorders) {
		err = lbr_spares_alloc();
		if (err)
			return err;
	}
	nr_recorders += is_recorder(session);
	++*count_of(session);
	list_add_tail_rcu(&session->node, &sessions[scope]);
	if (scope == LBR_SCOPE_MACHINE)
		update_cpus();
	return 0;
}

/* Hooks may still hold the session until an RCU grace period has passed. */
static void delist(struct lbr_session *session)
{
	lbr_follower_leave(&session->follower);
	list_del_rcu(&session->node);
	update_cpus();
	--*count_of(session);
	if (is_recorder(session) && !--nr_recorders)
		lbr_spares_free();
}

static void unhook_if_idle(void)
{
	if (hooked && !nr_privileged && !nr_unprivileged) {
		lbr_hooks_stop();
		hooked = false;
	}
}

static int arm(struct lbr_session *session, const struct lbr_config *config)
{
	if (config->trigger == LBR_TRIGGER_OOPS)
		return lbr_oops_arm(session->follower.claim.mode);
	if (config->trigger)
		return lbr_probe_arm(&session->probe, config, &session->follower, session->ns);
	return 0;
}

static void disarm(struct lbr_session *session)
{
	if (session->follower.claim.trigger == LBR_TRIGGER_OOPS)
		lbr_oops_disarm();
	lbr_probe_disarm(&session->probe);
}

/* @owned: on behalf of the caller, and with its rights, rather than of the module. */
int lbr_session_start(struct lbr_session *session, const struct lbr_config *config, bool owned)
{
	struct lbr_claim claim;
	int err;

	err = check_config(config) ?: make_claim(&claim, config, owned) ?:
	      mutex_lock_killable(&sessions_lock);
	if (err)
		return err;
	err = -EALREADY;
	if (session->started)
		goto unlock;

	session->follower.claim = claim;
	session->wants_crashes = config->flags & LBR_START_CRASHES;
	session->ns = task_active_pid_ns(current);
	err = enlist(session);
	if (err)
		goto unlock;
	/* Last, so that the first record of the whole machine has branches. */
	err = arm(session, config);
	if (err) {
		delist(session);
		synchronize_rcu();
		goto unlock;
	}

	get_pid_ns(session->ns);
	if (owned) {
		session->owner = get_pid(task_tgid(current));
		session->follower.mm = current->mm;
		mmgrab(current->mm);
		lbr_copy_comm(session->comm, current);
	} else {
		strscpy(session->comm, KBUILD_MODNAME, sizeof(session->comm));
	}
	/* Pairs with lbr_session_started(). */
	smp_store_release(&session->started, true);
unlock:
	unhook_if_idle();
	mutex_unlock(&sessions_lock);
	return err;
}

struct lbr_session *lbr_session_alloc(void)
{
	struct lbr_session *session = kzalloc(sizeof(*session), GFP_KERNEL_ACCOUNT);

	if (!session)
		return NULL;
	init_waitqueue_head(&session->wait);
	mutex_init(&session->read_lock);
	lbr_crashes_init(&session->crashes, &session->wait);
	INIT_LIST_HEAD(&session->follower.links);
	session->follower.wait = &session->wait;
	return session;
}

static void bury(struct work_struct *work)
{
	struct lbr_session *session = container_of(to_rcu_work(work), struct lbr_session, burial);

	lbr_crashes_destroy(&session->crashes);
	if (session->follower.mm)
		mmdrop(session->follower.mm);
	put_pid(session->owner);
	put_pid_ns(session->ns);
	kfree(session);

	mutex_lock(&sessions_lock);
	unhook_if_idle();
	mutex_unlock(&sessions_lock);
}

void lbr_session_free(struct lbr_session *session)
{
	if (!session->started) {
		kfree(session);
		return;
	}
	mutex_lock(&sessions_lock);
	disarm(session);
	delist(session);
	mutex_unlock(&sessions_lock);
	INIT_RCU_WORK(&session->burial, bury);
	queue_rcu_work(undertaker, &session->burial);
}

int lbr_sessions_init(void)
{
	undertaker = alloc_workqueue("lbr_close", WQ_UNBOUND, 0);
	return undertaker ? 0 : -ENOMEM;
}

/* After the last lbr_session_free(). */
void lbr_sessions_exit(void)
{
	rcu_barrier();
	destroy_workqueue(undertaker);
}

static struct task_struct *find_task(struct lbr_session *session, pid_t tid)
{
	struct task_struct *task;

	if (!tid)
		return get_task_struct(current);
	rcu_read_lock();
	task = get_pid_task(find_pid_ns(tid, session->ns), PIDTYPE_PID);
	rcu_read_unlock();
	return task;
}

/*
 * The kernel's test for the right to trace is not exported, but opening
 * /proc/PID/mem applies it, and that file then points to the address space.
 */
static bool proves_access(int fd, struct mm_struct *mm)
{
	struct file *file = fget(fd);
	bool proves;

	if (!file)
		return false;
	proves = file_inode(file)->i_sb->s_magic == PROC_SUPER_MAGIC &&
		 !strcmp((const char *)file->f_path.dentry->d_name.name, "mem") &&
		 file->private_data == mm;
	fput(file);
	return proves;
}

/* The main thread of a process may have exited, and then another stands for it. */
static struct mm_struct *process_mm(struct task_struct *task)
{
	struct mm_struct *mm = NULL;
	struct task_struct *thread;

	rcu_read_lock();
	for_each_thread(task, thread) {
		mm = get_task_mm(thread);
		if (mm)
			break;
	}
	rcu_read_unlock();
	return mm;
}

/* Under @task's exec_update_lock, so that the answer holds until it is attached. */
static int check_access(struct lbr_session *session, struct task_struct *task, int mem_fd)
{
	struct mm_struct *mm;
	bool allowed;

	if (is_privileged(session))
		return 0;
	mm = process_mm(task);
	if (!mm)
		return task->flags & PF_KTHREAD ? -EPERM : -ESRCH;
	allowed = mm == current->mm || proves_access(mem_fd, mm);
	mmput(mm);
	return allowed ? 0 : -EPERM;
}

static int attach_thread(struct lbr_session *session, struct task_struct *task, u32 flags)
{
	struct lbr_follower *holder;
	int err = lbr_thread_attach(&session->follower, task, flags, &holder);

	return err == -EBUSY ? refuse(session, session_of(holder)) : err;
}

static bool needs_attaching(struct lbr_session *session, struct task_struct *task, u32 flags)
{
	struct lbr_thread *thread = lbr_thread_find(task);
	int i = lbr_thread_index(thread, &session->follower);

	return !(task->flags & PF_EXITING) && (i < 0 || flags & ~READ_ONCE(thread->inherit[i]));
}

/* Goes round until no thread is left, as those not yet attached can make more. */
static int attach_process(struct lbr_session *session, struct task_struct *task, u32 flags)
{
	struct task_struct *batch[ATTACH_BATCH], *thread;
	bool alive = false;
	int nr, err = 0;

	do {
		nr = 0;
		rcu_read_lock();
		for_each_thread(task, thread) {
			alive |= !(thread->flags & PF_EXITING);
			if (needs_attaching(session, thread, flags))
				batch[nr++] = get_task_struct(thread);
			if (nr == ATTACH_BATCH)
				break;
		}
		rcu_read_unlock();

		for (int i = 0; i < nr; i++) {
			if (!err)
				err = attach_thread(session, batch[i], flags);
			if (err == -ESRCH)
				err = 0;
			put_task_struct(batch[i]);
		}
		if (!err && fatal_signal_pending(current))
			err = -EINTR;
		cond_resched();
	} while (nr && !err);
	return alive ? err : -ESRCH;
}

int lbr_session_attach(struct lbr_session *session, const struct lbr_attach *attach)
{
	struct task_struct *task;
	int err;

	if (attach->flags & ~ATTACH_FLAGS || attach->reserved ||
	    session->follower.claim.scope != LBR_SCOPE_ATTACHED)
		return -EINVAL;
	task = find_task(session, attach->tid);
	if (!task)
		return -ESRCH;
	err = down_read_killable(&task->signal->exec_update_lock);
	if (err)
		goto put;
	err = check_access(session, task, attach->mem_fd) ?: mutex_lock_killable(&sessions_lock);
	if (err)
		goto up;

	err = check_admitted(session, LBR_SCOPE_MACHINE);
	if (!err) {
		err = attach->flags & LBR_ATTACH_THREADS ?
		      attach_process(session, task, attach->flags) :
		      attach_thread(session, task, attach->flags);
		lbr_cpus_update();
	}
	mutex_unlock(&sessions_lock);
up:
	up_read(&task->signal->exec_update_lock);
put:
	put_task_struct(task);
	return err;
}

static int snapshot_task(struct lbr_session *session, struct task_struct *task,
			 union lbr_mode mode, struct lbr_record *record)
{
	bool allowed;
	int err;

	rcu_read_lock();
	allowed = lbr_follows(&session->follower, task);
	rcu_read_unlock();
	if (!allowed)
		return -ESRCH;
	if (lbr_cpu_flush_task(task) && task != current)
		record->flags |= LBR_RECORD_RUNNING;
	err = lbr_thread_export(&session->follower, task, mode, record);
	if (err)
		return err;

	/* After the copy, so that none of it can be newer than the permission. */
	task_lock(task);
	allowed = lbr_follower_may_see(&session->follower, task);
	err = task->mm ? -EPERM : -ESRCH;
	task_unlock(task);
	if (allowed)
		return 0;
	if (err == -EPERM)
		lbr_follower_revoke(&session->follower, task);
	return err;
}

/* @record has room for LBR_MAX_DEPTH branches, and gets at most @room. */
int lbr_session_snapshot(struct lbr_session *session, pid_t tid, u32 room,
			 struct lbr_record *record)
{
	union lbr_mode mode = session->follower.claim.mode;
	struct task_struct *task = find_task(session, tid);
	int err;

	if (!task)
		return -ESRCH;
	*record = (struct lbr_record){
		.type = LBR_RECORD_SNAPSHOT,
		.flags = mode.filter & PERF_SAMPLE_BRANCH_KERNEL ? LBR_RECORD_UNTRIMMED : 0,
	};
	mode.depth = min_t(u32, mode.depth, room);
	err = snapshot_task(session, task, mode, record);
	rcu_read_lock();
	lbr_record_identify(record, task, session->ns);
	rcu_read_unlock();
	put_task_struct(task);
	return err;
}

void lbr_session_status(struct lbr_session *session, struct lbr_status *status)
{
	struct lbr_follower *follower = &session->follower;

	mutex_lock(&sessions_lock);
	*status = (struct lbr_status){ .holder = session->holder };
	mutex_unlock(&sessions_lock);
	if (!lbr_session_started(session))
		return;
	status->lost = READ_ONCE(session->crashes.lost) + lbr_probe_lost(&session->probe);
	status->threads = READ_ONCE(follower->threads);
	status->revoked = READ_ONCE(follower->revoked);
	status->missed = READ_ONCE(follower->missed);
	status->filter = follower->claim.mode.filter;
}

static bool has_ended(struct lbr_session *session)
{
	/* Both pair with thread.c, so that what the threads left behind is seen after this. */
	return smp_load_acquire(&session->follower.attached) &&
	       !smp_load_acquire(&session->follower.threads);	/* as above */
}

__poll_t lbr_session_poll(struct lbr_session *session)
{
	bool ended = has_ended(session);

	if (READ_ONCE(session->crashes.count) || lbr_stream_poll(&session->probe.stream))
		return EPOLLIN | EPOLLRDNORM;
	return ended ? EPOLLHUP : 0;
}

/* Returns 0 at the end, and -EAGAIN if there may be more. */
ssize_t lbr_session_read(struct lbr_session *session, char __user *buffer, size_t size)
{
	bool ended = has_ended(session);
	ssize_t done = mutex_lock_interruptible(&session->read_lock);

	if (done)
		return -ERESTARTSYS;
	if (session->probe.stream.rings)
		done = lbr_stream_read(&session->probe.stream, buffer, size);
	else
		done = lbr_crashes_read(&session->crashes, buffer, size);
	mutex_unlock(&session->read_lock);
	return done || ended ? done : -EAGAIN;
}

static void report(struct lbr_session *session, const struct lbr_death *death)
{
	if (!session->wants_crashes || !lbr_session_started(session))
		return;
	if (lbr_follower_may_see(&session->follower, current))
		lbr_crashes_add(&session->crashes, death, session->follower.claim.mode,
				session->ns);
	else
		lbr_follower_revoke(&session->follower, current);
}

void lbr_sessions_report(const struct lbr_death *death)
{
	struct lbr_session *session;
	struct lbr_thread *thread;

	rcu_read_lock();
	thread = lbr_thread_find(current);
	for (int i = 0; thread && i < LBR_MAX_FOLLOWERS; i++) {
		struct lbr_follower *follower = READ_ONCE(thread->followers[i]);

		if (follower)
			report(session_of(follower), death);
	}
	list_for_each_entry_rcu(session, &sessions[LBR_SCOPE_MACHINE], node)
		report(session, death);
	rcu_read_unlock();
}
