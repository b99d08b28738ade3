/* SPDX-License-Identifier: GPL-2.0 */
/* Makes older kernels look like the newest, for lbr_mod. */
#ifndef HWTELL_COMPAT_LBR_H
#define HWTELL_COMPAT_LBR_H

#include <linux/fs.h>
#include <linux/sched.h>
#include <linux/sched/coredump.h>
#include <asm/msr.h>

/* Older kernels declare cpuid_eax() and its siblings in <asm/processor.h>. */
#ifdef HAVE_CPUID_API
#include <asm/cpuid/api.h>
#endif

/* Linux 6.16, "x86/msr: Rename 'rdmsrl_safe()' to 'rdmsrq_safe()'" and its siblings */
#ifndef HAVE_RDMSRQ_SAFE
#define rdmsrq_safe rdmsrl_safe
#define wrmsrq_safe wrmsrl_safe
#endif

/* Linux 6.8, "fs/proc: show correct device and inode numbers in /proc/pid/maps" */
#ifndef HAVE_FILE_USER_INODE
#define file_user_path(file) (&(file)->f_path)
#define file_user_inode(file) file_inode(file)
#endif

/* Linux 6.2, "ftrace: abstract DYNAMIC_FTRACE_WITH_ARGS accesses" */
#ifndef HAVE_FTRACE_REGS_ARGUMENT
#define ftrace_regs_get_argument(fregs, n) regs_get_kernel_argument(&(fregs)->regs, n)
#define ftrace_regs_get_stack_pointer(fregs) ((fregs)->regs.sp)
#endif

/*
 * Whether its owner may trace @task, which is current or under task_lock().
 * The flag has moved from the mm to the task, whose accessor is not exported.
 */
#ifdef HAVE_TASK_EXEC_STATE
#include <linux/sched/exec_state.h>

static inline bool task_is_dumpable(struct task_struct *task)
{
	guard(rcu)();
	return task->mm &&
	       READ_ONCE(rcu_dereference(task->exec_state)->dumpable) == TASK_DUMPABLE_OWNER;
}
#else
static inline bool task_is_dumpable(struct task_struct *task)
{
	return task->mm && get_dumpable(task->mm) == SUID_DUMP_USER;
}
#endif

#endif
