// SPDX-License-Identifier: GPL-2.0
/* Looks at each signal as it is delivered, under the signal lock and with interrupts off. */
#include <linux/percpu.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <linux/timekeeping.h>
#include <linux/uaccess.h>

#include "cpu.h"
#include "death.h"
#include "record.h"

/* A signal frame is no larger, even with the registers of AMX. */
#define MAX_SIGNAL_FRAME	(16 * 1024UL)

struct lbr_strikes {
	struct lbr_strike fatal;
	struct lbr_strike handled;
};

/* Too big for the stack. */
static struct lbr_strikes __percpu *scratch;

int lbr_death_init(void)
{
	scratch = alloc_percpu(struct lbr_strikes);
	return scratch ? 0 : -ENOMEM;
}

void lbr_death_exit(void)
{
	free_percpu(scratch);
}

static void note(struct lbr_strike *strike, int signo, const struct kernel_siginfo *info,
		 const struct lbr_history *history)
{
	bool sent = SI_FROMUSER(info);
	bool fault = !sent && signo != SIGSYS && sig_specific_sicodes(signo);

	strike->time = ktime_get_mono_fast_ns();
	strike->cpu = smp_processor_id();
	strike->signo = signo;
	strike->code = info->si_code;
	strike->sender = sent && info->si_code != SI_TIMER ? info->si_pid : 0;
	strike->addr = fault ? (unsigned long)info->si_addr : 0;
	strike->trap = fault ? current->thread.trap_nr : 0;
	strike->error = fault ? current->thread.error_code : 0;
	lbr_copy_regs(strike->regs, current_pt_regs());
	strike->history = *history;
}

/* Whether the live part of the stack holds the frame in which @strike's registers were saved. */
static bool frame_is_live(const struct lbr_strike *strike)
{
	unsigned long sp = current_pt_regs()->sp, top = strike->regs[LBR_REG_SP];
	u64 pair[2];

	if (on_sig_stack(sp) && !on_sig_stack(top))
		top = current->sas_ss_sp + current->sas_ss_size;
	if (top < MAX_SIGNAL_FRAME || top > TASK_SIZE_MAX || sp >= top)
		return false;

	/* In struct sigcontext the instruction pointer comes right after the stack pointer. */
	for (sp = ALIGN(max(sp, top - MAX_SIGNAL_FRAME), sizeof(*pair)); sp < top;
	     sp += sizeof(*pair)) {
		if (copy_from_user_nofault(pair, (void __user *)sp, sizeof(pair)))
			sp = ALIGN(sp + 1, PAGE_SIZE) - sizeof(*pair);
		else if (pair[0] == strike->regs[LBR_REG_SP] && pair[1] == strike->regs[LBR_REG_IP])
			return true;
	}
	return false;
}

/* Programs survive many faults. One matters if its handler has not coped with it. */
static bool led_to(const struct lbr_strike *handled, const struct lbr_strike *fatal)
{
	return (handled->regs[LBR_REG_IP] == fatal->regs[LBR_REG_IP] &&
		handled->regs[LBR_REG_SP] == fatal->regs[LBR_REG_SP]) || frame_is_live(handled);
}

/* True if the current thread is about to dump core or die as if it had, and is being recorded. */
bool lbr_death_examine(int signo, struct kernel_siginfo *info, struct k_sigaction *action,
		       struct lbr_death *death)
{
	bool fatal = action->sa.sa_handler == SIG_DFL;
	struct lbr_strikes *strikes;
	struct lbr_strike *handled;
	struct lbr_trail *trail;

	if (!sig_kernel_coredump(signo) || action->sa.sa_handler == SIG_IGN ||
	    (fatal && current->signal->flags & SIGNAL_UNKILLABLE))
		return false;
	trail = lbr_cpu_trail();
	if (!trail)
		return false;

	raw_spin_lock(&trail->lock);
	lbr_cpu_flush(trail);
	handled = &trail->handled;
	if (!fatal) {
		/* A handler that aborts overwrites the ring. Its signal is blocked while it runs. */
		if (!handled->signo || !sigismember(&current->blocked, handled->signo))
			note(handled, signo, info, &trail->history);
		raw_spin_unlock(&trail->lock);
		return false;
	}
	strikes = this_cpu_ptr(scratch);
	note(&strikes->fatal, signo, info, &trail->history);
	strikes->handled = *handled;
	raw_spin_unlock(&trail->lock);

	handled = &strikes->handled;
	death->fatal = &strikes->fatal;
	death->handled = handled->signo && led_to(handled, death->fatal) ? handled : NULL;
	return true;
}
