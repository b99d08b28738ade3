// SPDX-License-Identifier: GPL-2.0
/* A session's way to a thread: the right to it, attaching it, and its snapshots. */
#include <linux/file.h>
#include <linux/magic.h>
#include <linux/sched/mm.h>
#include <linux/sched/task.h>

#include "cpu.h"
#include "roster.h"

#define ATTACH_FLAGS	(LBR_ATTACH_THREADS | LBR_ATTACH_CHILDREN)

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

	if (lbr_follower_privileged(&session->follower))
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

	return err == -EBUSY ? lbr_roster_refuse(session, holder) : err;
}

static bool needs_attaching(struct lbr_session *session, struct task_struct *task, u32 flags)
{
	struct lbr_thread *thread = lbr_thread_find(task);
	int i = lbr_thread_index(thread, &session->follower);

	return !(task->flags & PF_EXITING) && (i < 0 || flags & ~READ_ONCE(thread->inherit[i]));
}

/* The next thread of @task's process to attach. Trades the reference to @last for one to it. */
static struct task_struct *next_to_attach(struct lbr_session *session, struct task_struct *task,
					  struct task_struct *last, u32 flags)
{
	struct list_head *head = &task->signal->thread_head;
	struct task_struct *thread, *next = NULL;

	rcu_read_lock();
	/* A thread that has been released is no way into the list, so that means starting over. */
	thread = last && pid_alive(last) ? last : list_entry(head, struct task_struct, thread_node);
	list_for_each_entry_continue_rcu(thread, head, thread_node)
		if (needs_attaching(session, thread, flags)) {
			next = get_task_struct(thread);
			break;
		}
	rcu_read_unlock();
	if (last)
		put_task_struct(last);
	return next;
}

/* One pass is enough: a new thread goes to the end of the list, behind the one that made it. */
static int attach_process(struct lbr_session *session, struct task_struct *task, u32 flags)
{
	struct task_struct *thread = NULL;

	while ((thread = next_to_attach(session, task, thread, flags))) {
		int err = fatal_signal_pending(current) ? -EINTR :
							  attach_thread(session, thread, flags);

		if (err && err != -ESRCH) {
			put_task_struct(thread);
			return err;
		}
		cond_resched();
	}
	return atomic_read(&task->signal->live) ? 0 : -ESRCH;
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
	err = check_access(session, task, attach->mem_fd) ?:
	      mutex_lock_killable(&lbr_roster_lock);
	if (err)
		goto up;

	err = lbr_roster_admits(session, LBR_SCOPE_MACHINE);
	if (!err) {
		err = attach->flags & LBR_ATTACH_THREADS ?
		      attach_process(session, task, attach->flags) :
		      attach_thread(session, task, attach->flags);
		lbr_cpus_update();
	}
	mutex_unlock(&lbr_roster_lock);
up:
	up_read(&task->signal->exec_update_lock);
put:
	put_task_struct(task);
	return err;
}

static int snapshot_task(struct lbr_session *session, struct task_struct *task,
			 union lbr_mode mode, bool regs, struct lbr_record *record)
{
	bool allowed;
	int err;

	rcu_read_lock();
	allowed = lbr_follows(&session->follower, task);
	rcu_read_unlock();
	if (!allowed)
		return -ESRCH;
	if (lbr_cpu_flush_task(task) && task != current) {
		record->flags |= LBR_RECORD_RUNNING;
		regs = false;
	}
	err = lbr_thread_export(&session->follower, task, mode, regs, record);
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

/* Fills in no more than @size bytes, which is at least that of a record's header. */
int lbr_session_snapshot(struct lbr_session *session, pid_t tid, u32 size,
			 struct lbr_snapshot_record *snapshot)
{
	struct lbr_record *record = &snapshot->full.record;
	union lbr_mode mode = session->follower.claim.mode;
	struct task_struct *task = find_task(session, tid);
	int err;

	if (!task)
		return -ESRCH;
	*record = (struct lbr_record){
		.type = LBR_RECORD_SNAPSHOT,
		.flags = mode.filter & PERF_SAMPLE_BRANCH_KERNEL ? LBR_RECORD_UNTRIMMED : 0,
	};
	mode.depth = min_t(u32, mode.depth, (size - sizeof(*record)) / sizeof(struct lbr_branch));
	err = snapshot_task(session, task, mode, size >= sizeof(*snapshot), record);
	rcu_read_lock();
	lbr_record_identify(record, task, session->ns);
	rcu_read_unlock();
	put_task_struct(task);
	return err;
}
