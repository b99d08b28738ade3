/* SPDX-License-Identifier: GPL-2.0 */
/* Holds each CPU's ring for the thread that runs on it, and yields it to perf. */
#ifndef LBR_CPU_H
#define LBR_CPU_H

#include <linux/percpu.h>
#include <linux/preempt.h>
#include <linux/timer.h>
#include <asm/irqflags.h>

#include "hw.h"
#include "trail.h"

enum lbr_state {
	LBR_OFF,		/* nobody wants this thread's branches */
	LBR_PENDING,		/* in a context switch, after which we take the ring */
	LBR_HELD,		/* we are recording, unless perf has taken over unnoticed */
	LBR_BLOCKED,		/* we should be recording, and @gap says why not */
};

/* Only its own CPU touches it, with interrupts off. */
struct lbr_cpu {
	union lbr_mode mode;	/* of the current thread */
	u32 select;		/* what we last wrote to the filter */
	u32 top;		/* the slot of our marker */
	u32 state;		/* enum lbr_state */
	/* What lies behind the marker. Only LBR_GAP_SWITCH can be bridged by a saved history. */
	u8 gap;
	bool online;		/* a CPU on its way down must not be left recording */
	bool busy;		/* keeps out a trigger in an NMI, or in a function that we call */
	bool dirty;		/* the ring may hold what we recorded */
	struct preempt_notifier notifier;
	struct timer_list timer;
};

DECLARE_PER_CPU_ALIGNED(struct lbr_cpu, lbr_cpu);

/* A capture in any context. It stops the ring before it does anything else. */
struct lbr_capture {
	unsigned long flags;
	u64 control;		/* 0 if the ring was not ours to stop */
};

static __always_inline struct lbr_capture lbr_capture_begin(void)
{
	struct lbr_capture capture = { .flags = native_save_fl() };

	native_irq_disable();
	if (likely(raw_cpu_read(lbr_cpu.state) == LBR_HELD))
		capture.control = lbr_hw_freeze();
	return capture;
}

static __always_inline void lbr_capture_end(struct lbr_capture capture)
{
	if (likely(capture.control))
		lbr_hw_thaw(capture.control);
	if (capture.flags & X86_EFLAGS_IF)
		native_irq_enable();
}

/* False in a capture that has interrupted the module on this CPU, and so must not go on. */
static __always_inline bool lbr_cpu_enter(void)
{
	if (unlikely(raw_cpu_read(lbr_cpu.busy)))
		return false;
	raw_cpu_write(lbr_cpu.busy, true);
	barrier();
	return true;
}

static __always_inline void lbr_cpu_leave(void)
{
	barrier();
	raw_cpu_write(lbr_cpu.busy, false);
}

void lbr_capture_read(u64 control, union lbr_mode mode, struct lbr_record *record);
void lbr_capture_drain(u64 control, union lbr_mode mode, struct lbr_record *record);
void lbr_capture_discard(u64 control, union lbr_mode mode);

void lbr_cpus_reset(void);

/* These sleep. */
void lbr_cpus_update(void);
void lbr_cpus_set_machine_mode(union lbr_mode mode);
bool lbr_cpu_flush_task(struct task_struct *task);

/* These are for the current thread, with interrupts off. */
void lbr_cpu_switch(void *data, bool preempt, struct task_struct *prev, struct task_struct *next,
		    unsigned int prev_state);
struct lbr_trail *lbr_cpu_trail(void);
void lbr_cpu_flush(struct lbr_trail *trail);
void lbr_cpu_update(void *unused);
void lbr_cpu_retire(void *unused);
void lbr_cpu_exec(void);
void lbr_cpu_debug_trap(void);
void lbr_cpu_enter_guest(void);
void lbr_cpu_yield_to_perf(bool for_guest);

#endif
