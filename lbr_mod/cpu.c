// SPDX-License-Identifier: GPL-2.0
/*
 * A context switch runs our tracepoint, then perf's two hooks, then the preempt
 * notifiers of the next task. We let go of the ring in the first and take it in
 * the last, so perf always has the first choice. It can also take the ring at any
 * time between, and we find out from the registers when we next look.
 */
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <linux/smp.h>

#include "cpu.h"
#include "thread.h"

DEFINE_PER_CPU_ALIGNED(struct lbr_cpu, lbr_cpu);

static union lbr_mode machine_mode __read_mostly;

static __always_inline bool records_kernel(union lbr_mode mode)
{
	return mode.filter & PERF_SAMPLE_BRANCH_KERNEL;
}

static __always_inline union lbr_mode mode_of(struct task_struct *task)
{
	union lbr_mode machine = { .word = READ_ONCE(machine_mode.word) }, own;
	struct lbr_thread *thread = lbr_thread_find(task);

	if (!records_kernel(machine) && task->flags & PF_KTHREAD)
		machine.word = 0;
	if (!thread)
		return machine;
	own.word = READ_ONCE(thread->mode.word);
	return lbr_mode_combine(own, machine);
}

/* KVM is the only other user of these, and has one on a thread for as long as it is a vCPU. */
static __always_inline bool is_vcpu(struct task_struct *task)
{
	return !hlist_empty(&task->preempt_notifiers);
}

static __always_inline void block(struct lbr_cpu *cpu, enum lbr_gap gap)
{
	cpu->state = LBR_BLOCKED;
	cpu->gap = gap;
}

static __always_inline enum lbr_gap why_lost(u64 control)
{
	return lbr_hw_is_taken(control) ? LBR_GAP_PERF : LBR_GAP_RESET;
}

/* Starts recording in @cpu->mode, if there is one and the ring is free. */
static __always_inline void take(struct lbr_cpu *cpu)
{
	u64 control;

	if (unlikely(!cpu->mode.filter)) {
		cpu->state = LBR_OFF;
		return;
	}
	if (unlikely(!cpu->online)) {
		block(cpu, LBR_GAP_RESET);
		return;
	}
	control = lbr_rdmsr(lbr_hw.control);
	if (unlikely(lbr_hw_in_use(control))) {
		if (lbr_hw_is_perfs(control)) {
			block(cpu, LBR_GAP_PERF);
			return;
		}
		lbr_hw_freeze();
	}
	cpu->select = cpu->mode.select;
	cpu->state = LBR_HELD;
	cpu->dirty = true;
	lbr_hw_thaw(lbr_hw_prepare(control, cpu->select, &cpu->top));
}

/* A ring that is not perf's may still be running, and with any filter. */
static noinline void lose(struct lbr_cpu *cpu, u64 control)
{
	block(cpu, why_lost(control));
	if (cpu->gap != LBR_GAP_PERF)
		lbr_hw_freeze();
}

/* Stops recording. True if the ring is ours, and has been since take(). */
static __always_inline bool stop(struct lbr_cpu *cpu)
{
	u64 control;

	if (cpu->state != LBR_HELD)
		return false;
	control = lbr_rdmsr(lbr_hw.control);
	if (unlikely(!lbr_hw_is_ours(control, cpu->select))) {
		lose(cpu, control);
		return false;
	}
	lbr_wrmsr(lbr_hw.control, control & ~(u64)lbr_hw.enable);
	return true;
}

static __always_inline void release(struct lbr_cpu *cpu)
{
	if (stop(cpu))
		lbr_hw_hand_back(cpu->top);
}

/*
 * Releases the ring, and brings @history up to date from it. @switches is the
 * count that the thread had when it came onto this CPU.
 */
static noinline void release_into(struct lbr_cpu *cpu, struct lbr_history *history, u32 switches,
				  bool wanted)
{
	struct lbr_branch newer[LBR_MAX_DEPTH];
	bool held = stop(cpu);

	if (history->filter && history->filter != cpu->mode.filter)
		lbr_history_reset(history, LBR_GAP_DISPLACED);
	else if (history->switches != switches || !wanted)
		lbr_history_reset(history, LBR_GAP_SWITCH);
	if (cpu->gap != LBR_GAP_SWITCH)
		lbr_history_reset(history, cpu->gap);
	history->filter = cpu->mode.filter;
	history->switches = switches;
	if (!held)
		return;

	if (wanted)
		lbr_history_push(history, newer, lbr_hw_read(newer, cpu->mode), cpu->mode.depth);
	lbr_hw_hand_back(cpu->top);
	cpu->gap = LBR_GAP_SWITCH;
}

/* A thread that was interrupted, or has faulted, may crash before it takes another branch. */
static __always_inline bool may_be_crashing(struct task_struct *task)
{
	return !(task->flags & (PF_KTHREAD | PF_EXITING)) &&
	       ((long)task_pt_regs(task)->orig_ax < 0 || task_sigpending(task));
}

static struct lbr_trail *trail_of(struct lbr_thread *thread, struct task_struct *task)
{
	return thread ? &thread->trail : lbr_spare_find(task);
}

static noinline void save(struct lbr_cpu *cpu, struct lbr_thread *thread, struct task_struct *prev)
{
	struct lbr_trail *trail = trail_of(thread, prev);

	if (!trail) {
		release(cpu);
		return;
	}
	raw_spin_lock(&trail->lock);
	lbr_trail_claim(trail, prev);
	/* The scheduler has counted this switch already. */
	release_into(cpu, &trail->history, lbr_task_switches(prev) - 1, cpu->mode.keep);
	/* The switch itself is a hole in the kernel's branches, but not in the user's. */
	if (!records_kernel(cpu->mode))
		trail->history.switches++;
	raw_spin_unlock(&trail->lock);
}

/* The sched_switch tracepoint. */
void lbr_cpu_switch(void *data, bool preempt, struct task_struct *prev, struct task_struct *next,
		    unsigned int prev_state)
{
	struct lbr_cpu *cpu = raw_cpu_ptr(&lbr_cpu);

	lbr_cpu_enter();
	if (cpu->state != LBR_OFF) {
		struct lbr_thread *thread = lbr_thread_find(prev);

		if (thread || (cpu->mode.keep && may_be_crashing(prev)))
			save(cpu, thread, prev);
		else
			release(cpu);
	}

	cpu->mode = mode_of(next);
	cpu->gap = LBR_GAP_SWITCH;
	if (!cpu->mode.filter) {
		cpu->state = LBR_OFF;
	} else if (unlikely(is_vcpu(next))) {
		block(cpu, LBR_GAP_VCPU);
	} else {
		/* Nothing else looks at the list of a task that is on its way onto a CPU. */
		hlist_add_head(&cpu->notifier.link, &next->preempt_notifiers);
		cpu->state = LBR_PENDING;
	}
	lbr_cpu_leave();
}

static void switched_in(struct preempt_notifier *notifier, int cpu_number)
{
	struct lbr_cpu *cpu = container_of(notifier, struct lbr_cpu, notifier);
	unsigned long flags;

	local_irq_save(flags);
	lbr_cpu_enter();
	/* It is alone on the list, so this ends the scheduler's walk and skips nothing. */
	hlist_del_init(&notifier->link);
	if (unlikely(cpu->gap == LBR_GAP_VCPU))
		cpu->state = LBR_BLOCKED;
	else
		take(cpu);
	lbr_cpu_leave();
	local_irq_restore(flags);
}

/* No sched_out: the notifier is never on a task that long. */
static struct preempt_ops switch_ops = { .sched_in = switched_in };

/* KVM does not switch the ring, so a thread that has been a vCPU waits for its next turn. */
static void retake(struct lbr_cpu *cpu)
{
	if (cpu->mode.filter && (is_vcpu(current) || cpu->gap == LBR_GAP_VCPU))
		block(cpu, LBR_GAP_VCPU);
	else
		take(cpu);
}

/* Makes the ring agree with what the current thread's sessions now want. */
void lbr_cpu_update(void *unused)
{
	struct lbr_cpu *cpu = this_cpu_ptr(&lbr_cpu);
	union lbr_mode mode = mode_of(current);
	bool same = mode.filter == cpu->mode.filter;

	lbr_cpu_enter();
	cpu->mode = mode;
	if (cpu->state == LBR_PENDING)
		goto out;
	if (cpu->state == LBR_HELD && same &&
	    lbr_hw_is_ours(lbr_rdmsr(lbr_hw.control), cpu->select))
		goto out;

	if (cpu->state == LBR_OFF && cpu->gap != LBR_GAP_VCPU)
		cpu->gap = LBR_GAP_START;
	else if (cpu->state == LBR_HELD)
		cpu->gap = LBR_GAP_DISPLACED;
	release(cpu);
	retake(cpu);
out:
	lbr_cpu_leave();
}

void lbr_cpus_update(void)
{
	on_each_cpu(lbr_cpu_update, NULL, true);
}

void lbr_cpus_set_machine_mode(union lbr_mode mode)
{
	WRITE_ONCE(machine_mode.word, mode.word);
}

/* The current thread's trail, if it has or can have one. */
struct lbr_trail *lbr_cpu_trail(void)
{
	return trail_of(lbr_thread_find(current), current);
}

/* Brings that trail, which is locked, up to date. */
void lbr_cpu_flush(struct lbr_trail *trail)
{
	struct lbr_cpu *cpu = this_cpu_ptr(&lbr_cpu);

	lbr_cpu_enter();
	lbr_trail_claim(trail, current);
	if (cpu->state == LBR_HELD || cpu->state == LBR_BLOCKED) {
		release_into(cpu, &trail->history, lbr_task_switches(current), true);
		retake(cpu);
	}
	lbr_cpu_leave();
}

static void flush_if_current(void *data)
{
	struct task_struct **task = data;
	struct lbr_trail *trail;

	if (*task != current)
		return;
	*task = NULL;
	trail = lbr_cpu_trail();
	if (!trail)
		return;
	raw_spin_lock(&trail->lock);
	lbr_cpu_flush(trail);
	raw_spin_unlock(&trail->lock);
}

/* Brings the saved history of @task up to date. True if that meant interrupting it. */
bool lbr_cpu_flush_task(struct task_struct *task)
{
	/* Pairs with finish_task(): a task that has left the CPU has passed our tracepoint. */
	while (task && smp_load_acquire(&task->on_cpu)) {
		smp_call_function_single(task_cpu(task), flush_if_current, &task, true);
		if (task)
			cond_resched();
	}
	return !task;
}

/* Whether the ring that a capture has stopped is recording in @mode. If not, *@gap says why. */
static __always_inline bool holds(struct lbr_cpu *cpu, u64 control, union lbr_mode mode, u8 *gap)
{
	if (unlikely(cpu->state != LBR_HELD))
		*gap = cpu->state == LBR_OFF ? LBR_GAP_START : cpu->gap;
	else if (unlikely(cpu->mode.filter != mode.filter))
		*gap = LBR_GAP_DISPLACED;
	else if (unlikely(!lbr_hw_is_ours(control, cpu->select)))
		*gap = why_lost(control);
	else
		return true;
	return false;
}

static __always_inline bool read_held(struct lbr_cpu *cpu, u64 control, union lbr_mode mode,
				      struct lbr_record *record)
{
	struct lbr_reading reading;

	record->nr = 0;
	if (!holds(cpu, control, mode, &record->gap))
		return false;
	reading = lbr_hw_read(lbr_record_branches(record), mode);
	record->gap = lbr_reading_gap(reading, cpu->gap);
	record->nr = reading.nr;
	return true;
}

/* Fills in the branches of @record from the ring alone, which lbr_capture_begin() has stopped. */
void lbr_capture_read(u64 control, union lbr_mode mode, struct lbr_record *record)
{
	read_held(raw_cpu_ptr(&lbr_cpu), control, mode, record);
	record->size = lbr_record_size(record->nr);
	record->filter = mode.filter;
}

/* @cpu->top stays: the slot that lbr_hw_hand_back() must empty is that of the first marker. */
static __always_inline void mark(struct lbr_cpu *cpu)
{
	lbr_hw_mark();
	cpu->gap = LBR_GAP_TRACER;
}

/* The same, and the next reading ends here, with LBR_GAP_TRACER. */
void lbr_capture_drain(u64 control, union lbr_mode mode, struct lbr_record *record)
{
	struct lbr_cpu *cpu = raw_cpu_ptr(&lbr_cpu);

	if (!read_held(cpu, control, mode, record))
		return;
	/* That the ring was taken anew says more than that it has overflowed since. */
	if (unlikely(cpu->gap != LBR_GAP_TRACER))
		record->gap = cpu->gap;
	mark(cpu);
}

/* Likewise, without reading. */
void lbr_capture_discard(u64 control, union lbr_mode mode)
{
	struct lbr_cpu *cpu = raw_cpu_ptr(&lbr_cpu);
	u8 gap;

	if (holds(cpu, control, mode, &gap) && cpu->gap == LBR_GAP_TRACER)
		mark(cpu);
}

/* The old program's addresses mean nothing in the new one. */
void lbr_cpu_exec(void)
{
	struct lbr_cpu *cpu = this_cpu_ptr(&lbr_cpu);

	lbr_cpu_enter();
	release(cpu);
	cpu->mode = mode_of(current);
	cpu->gap = LBR_GAP_EXEC;
	take(cpu);
	lbr_cpu_leave();
}

/* A #DB clears the enable bit. One from user space hides none of the user's branches. */
void lbr_cpu_debug_trap(void)
{
	struct lbr_cpu *cpu = this_cpu_ptr(&lbr_cpu);
	u64 control;

	if (cpu->state != LBR_HELD)
		return;
	control = lbr_rdmsr(lbr_hw.control) | lbr_hw.enable;
	if (!records_kernel(cpu->mode) && lbr_hw_is_ours(control, cpu->select))
		lbr_hw_thaw(control);
	else
		lbr_cpu_update(NULL);
}

/* Clears what we recorded, unless perf has come since. We are not recording. */
static void wipe(struct lbr_cpu *cpu)
{
	if (cpu->dirty && !lbr_hw_is_taken(lbr_rdmsr(lbr_hw.control))) {
		lbr_hw_freeze();
		lbr_hw_wipe();
	}
	cpu->dirty = false;
}

/* A guest must neither add to the ring nor find the host's addresses in it. */
void lbr_cpu_enter_guest(void)
{
	struct lbr_cpu *cpu = this_cpu_ptr(&lbr_cpu);

	if (cpu->state == LBR_OFF)
		return;
	lbr_cpu_enter();
	if (stop(cpu)) {
		wipe(cpu);
		/* After a VM exit, KVM may put back a DEBUGCTL that starts the ring again. */
		cpu->dirty = true;
	}
	block(cpu, LBR_GAP_VCPU);
	lbr_cpu_leave();
}

/*
 * perf is about to record, and does not always clear the ring first. @for_guest: the current
 * thread is a vCPU with LBR passed through. The registers then hold its guest's filter and
 * branches for as long as it is on this CPU, though the ring is stopped outside the guest.
 */
void lbr_cpu_yield_to_perf(bool for_guest)
{
	struct lbr_cpu *cpu = this_cpu_ptr(&lbr_cpu);

	if (!lbr_cpu_enter())
		return;
	if (cpu->dirty) {
		if (stop(cpu))
			block(cpu, LBR_GAP_PERF);
		wipe(cpu);
	}
	if (for_guest)
		cpu->gap = LBR_GAP_VCPU;
	lbr_cpu_leave();
}

/* Leaves this CPU's ring stopped and empty, until it is marked online again. */
void lbr_cpu_retire(void *unused)
{
	struct lbr_cpu *cpu = this_cpu_ptr(&lbr_cpu);

	lbr_cpu_enter();
	cpu->online = false;
	release(cpu);
	wipe(cpu);
	if (cpu->state == LBR_HELD)
		block(cpu, LBR_GAP_RESET);
	lbr_cpu_leave();
}

/* While nothing is hooked */
void lbr_cpus_reset(void)
{
	int number;

	for_each_possible_cpu(number) {
		struct lbr_cpu *cpu = per_cpu_ptr(&lbr_cpu, number);

		preempt_notifier_init(&cpu->notifier, &switch_ops);
		cpu->state = LBR_OFF;
		cpu->gap = LBR_GAP_START;
	}
}
