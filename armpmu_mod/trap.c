// SPDX-License-Identifier: GPL-2.0
/*
 * A raw thread's undefined instructions, which include its accesses to the PMU's controls.
 *
 * hooks.c diverts the thread to serve_trap() just before the kernel would send it SIGILL, so
 * its signal mask and handlers play no part. An instruction that is not served is simply
 * executed again, and that time the kernel has its way.
 */

#include <linux/bitfield.h>
#include <linux/compat.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/ptrace.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>
#include <asm/debug-monitors.h>

#include "cpu.h"
#include "raw.h"
#include "trap.h"

#define STANDARD_ERROR	2

/* The command has become the program, so no one else is left to tell its user. */
static void write_to_stderr(const char *line, size_t length)
{
	struct file *file = fget(STANDARD_ERROR);
	loff_t position;

	if (!file)
		return;
	position = file->f_pos;
	/* kernel_write() complains of any other file. */
	if (file->f_mode & FMODE_WRITE && file->f_op->write_iter && !file->f_op->write &&
	    kernel_write(file, line, length, &position) > 0 && S_ISREG(file_inode(file)->i_mode))
		file->f_pos = position;
	fput(file);
}

static void report(struct armpmu_shadow *shadow, u32 insn)
{
	char name[ARMPMU_REGISTER_NAME], line[200];
	int length;

	insn &= ~ARMPMU_INSN_OPERAND;
	if (insn == shadow->named || !armpmu_controls_name(insn, name))
		return;
	shadow->named = insn;
	length = scnprintf(line, sizeof(line),
			   "hwtell: a %s %s gets SIGILL: raw mode serves only the cycle counter; for other events see hwtell_pmu_open(3)\n",
			   insn & ARMPMU_INSN_READS ? "read of" : "write to", name);
	write_to_stderr(line, length);
	pr_info_ratelimited("thread %d: %s is not served\n", task_pid_nr(current), name);
}

static void skip_instruction(struct pt_regs *regs)
{
	regs->pc += AARCH64_INSN_SIZE;
	regs->pstate &= ~PSR_BTYPE_MASK;
	/* A debugger's step is over. */
	if (test_thread_flag(TIF_SINGLESTEP))
		regs->pstate &= ~DBG_SPSR_SS;
}

static bool execute(struct armpmu_shadow *shadow, struct pt_regs *regs)
{
	unsigned int operand;
	__le32 word;
	u64 value;
	u32 insn;

	if (get_user(word, (__le32 __user *)regs->pc))
		return false;
	insn = le32_to_cpu(word);
	operand = FIELD_GET(ARMPMU_INSN_OPERAND, insn);
	value = pt_regs_read_reg(regs, operand);
	if (!armpmu_raw_serve(insn, &value)) {
		report(shadow, insn);
		return false;
	}
	pt_regs_write_reg(regs, operand, value);
	skip_instruction(regs);
	return true;
}

static int serve_trap(void)
{
	struct armpmu_shadow *shadow = armpmu_raw_shadow();
	struct pt_regs *regs = current_pt_regs();

	if (!shadow)
		force_sig(SIGILL);
	else if (!execute(shadow, regs))
		shadow->refused_pc = regs->pc;
	return 0;
}

/* For a task that is about to get SIGILL: what to run instead, or NULL. Cannot sleep. */
armpmu_trap_t armpmu_trap_handler(void)
{
	struct armpmu_shadow *shadow = __this_cpu_read(armpmu_cpus.shadow);

	if (is_compat_task() || !armpmu_raw_is_served())
		return NULL;
	if (shadow && shadow->refused_pc == current_pt_regs()->pc) {
		shadow->refused_pc = 0;
		return NULL;
	}
	return serve_trap;
}
