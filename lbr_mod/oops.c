// SPDX-License-Identifier: GPL-2.0
/*
 * By the time the kernel knows that a trap is an oops, it has overwritten the
 * ring. So we stash the ring at the earliest hook of each kind of trap, and print
 * the stash if that trap turns out to be fatal.
 */
#include <linux/kdebug.h>
#include <linux/module.h>
#include <asm/trapnr.h>
#include <hwtell/kernel/tracepoint.h>

#include "cpu.h"
#include "oops.h"
#include "record.h"
#include "tracing.h"

enum stash_kind { STASH_PAGE_FAULT, STASH_BUG, STASH_TRAP, STASH_PANIC, NR_STASHES };

struct stash {
	struct task_struct *task;	/* only compared */
	struct lbr_full_record full;
};

struct lbr_stashes {
	struct stash of[NR_STASHES];
};

static struct lbr_stashes __percpu *stashes;
static union lbr_mode oops_mode;
static unsigned int users;

static struct tracepoint *page_fault;
static struct kprobe bug_probe;
static struct ftrace_ops trap_ops, panic_ops;

/* @ip is 0 where the hook does not know it. */
static noinline struct lbr_record *stash(enum stash_kind kind, u64 control, u64 ip)
{
	struct stash *stash = &raw_cpu_ptr(stashes)->of[kind];
	struct lbr_record *record = &stash->full.record;

	/* The kernel prints the oops before it tells us, and can fault again as it does. */
	if (oops_in_progress && stash->task == current && kind != STASH_PANIC)
		return NULL;
	if (!lbr_cpu_enter()) {
		stash->task = NULL;
		return NULL;
	}
	stash->task = current;
	*record = (struct lbr_record){ .ip = ip, .time = ktime_get_mono_fast_ns() };
	lbr_capture_read(control, oops_mode, record);
	lbr_cpu_leave();
	return record;
}

static const char *const gap_text[] = {
	[LBR_GAP_START] = "recording began",
	[LBR_GAP_EXEC] = "exec",
	[LBR_GAP_SWITCH] = "context switch",
	[LBR_GAP_PERF] = "perf had the hardware",
	[LBR_GAP_DISPLACED] = "another filter was in use",
	[LBR_GAP_VCPU] = "a virtual machine ran",
	[LBR_GAP_RESET] = "the hardware was stopped or cleared",
};

/* At the level of an oops's first line, so that it reaches the same consoles. */
static void print(const char *event, struct lbr_record *record, enum lbr_way_in way, u64 ip)
{
	const struct lbr_branch *branch = lbr_record_branches(record);

	lbr_record_trim(record, way, ip, way == LBR_BY_TRAP ? lbr_hw_sees_traps(record->filter) :
							      lbr_hw_sees_all(record->filter));
	if (record->flags & LBR_RECORD_UNTRIMMED)
		pr_alert("%u branches before the %s, newest first (the first may be the capture's):\n",
			 record->nr, event);
	else
		pr_alert("%u branches before the %s, newest first (%u more lost to the capture):\n",
			 record->nr - record->skip, event, record->skip);
	for (int i = record->skip; i < record->nr; i++)
		pr_alert("%3d %pS -> %pS\n", record->skip - i, (void *)branch[i].from,
			 (void *)branch[i].to);
	if (record->gap)
		pr_alert("    gap: %s\n", gap_text[record->gap]);
	else if (record->skip == record->nr)
		pr_alert("    a narrower filter, such as cond, would reach further\n");
	if (!(record->filter & PERF_SAMPLE_BRANCH_ANY))
		pr_alert("    some kinds of branch are left out: by default, direct calls and jumps\n");
}

static void lbr_capture_page_fault(void *data, unsigned long address, struct pt_regs *regs,
				   unsigned long error_code)
{
	struct lbr_capture capture = lbr_capture_begin();

	/* Copies to and from user space fault all the time, and with SMAP they say so. */
	if (address >= TASK_SIZE_MAX || !(regs->flags & X86_EFLAGS_AC) ||
	    !cpu_feature_enabled(X86_FEATURE_SMAP))
		stash(STASH_PAGE_FAULT, capture.control, regs->ip);
	lbr_capture_end(capture);
}

static int lbr_capture_bug(struct kprobe *kprobe, struct pt_regs *regs)
{
	struct lbr_capture capture = lbr_capture_begin();

	stash(STASH_BUG, capture.control, regs_get_kernel_argument(regs, 0));
	lbr_capture_end(capture);
	return 0;
}

static void lbr_capture_trap(unsigned long ip, unsigned long parent, struct ftrace_ops *ops,
			     struct ftrace_regs *regs)
{
	struct lbr_capture capture = lbr_capture_begin();

	stash(STASH_TRAP, capture.control, 0);
	lbr_capture_end(capture);
}

/* Prints at once, since kdump does not wait for the panic notifiers. */
static void lbr_capture_panic(unsigned long ip, unsigned long parent, struct ftrace_ops *ops,
			      struct ftrace_regs *regs)
{
	struct lbr_capture capture = lbr_capture_begin();
	struct lbr_record *record = stash(STASH_PANIC, capture.control, ip);

	preempt_disable_notrace();
	lbr_capture_end(capture);
	if (record)
		print("panic", record, LBR_BY_PROBE, ip);
	preempt_enable_notrace();
}

/* The newest of its kind by this task at @ip. A fault can move to another CPU before it dies. */
static struct stash *find_stash(enum stash_kind kind, u64 ip)
{
	struct stash *found = NULL;
	int cpu;

	for_each_possible_cpu(cpu) {
		struct stash *stash = &per_cpu_ptr(stashes, cpu)->of[kind];

		if (stash->task == current && stash->full.record.ip == ip &&
		    (!found || stash->full.record.time > found->full.record.time))
			found = stash;
	}
	return found;
}

static int on_die(struct notifier_block *block, unsigned long event, void *data)
{
	/* Oopses take turns, under the kernel's die_lock. */
	static struct stash copy;
	struct die_args *args = data;
	struct stash *stash;

	if (event != DIE_OOPS)
		return NOTIFY_DONE;
	/* The kernel does not set the trap's number for most oopses, so the address decides. */
	stash = find_stash(STASH_BUG, args->regs->ip) ?:
		find_stash(STASH_PAGE_FAULT, args->regs->ip);
	/* Every other trap but a double fault has just been through fixup_exception(). */
	if (!stash && args->trapnr != X86_TRAP_DF)
		stash = find_stash(STASH_TRAP, 0);
	if (stash) {
		copy = *stash;
		/* Its own CPU may have begun to reuse it. */
		smp_rmb();
		if (cmpxchg(&stash->task, current, NULL) == current) {
			print("oops", &copy.full.record, LBR_BY_TRAP, args->regs->ip);
			return NOTIFY_DONE;
		}
	}
	pr_alert("no branches were captured before this oops\n");
	return NOTIFY_DONE;
}

static struct notifier_block die_block = { .notifier_call = on_die };

int lbr_oops_arm(union lbr_mode mode)
{
	int err = -EOPNOTSUPP;

	if (users) {
		users++;
		return 0;
	}
	oops_mode = mode;
	page_fault = hwtell_find_tracepoint("page_fault_kernel");
	if (!page_fault)
		return err;
	stashes = alloc_percpu(struct lbr_stashes);
	if (!stashes)
		return -ENOMEM;

	err = tracepoint_probe_register(page_fault, lbr_capture_page_fault, NULL);
	if (err)
		goto free;
	/* ftrace cannot trace it. With kprobes off, the trap's stash stands in. */
	bug_probe = (struct kprobe){ .symbol_name = "report_bug", .pre_handler = lbr_capture_bug };
	err = register_kprobe(&bug_probe);
	if (err)
		goto unhook_page_fault;
	err = lbr_ftrace_hook(&trap_ops, lbr_capture_trap, "fixup_exception");
	if (err)
		goto unhook_bug;
	err = lbr_ftrace_hook(&panic_ops, lbr_capture_panic, "panic");
	if (err)
		goto unhook_trap;
	err = register_die_notifier(&die_block);
	if (err)
		goto unhook_panic;
	users = 1;
	return 0;

unhook_panic:
	lbr_ftrace_unhook(&panic_ops);
unhook_trap:
	lbr_ftrace_unhook(&trap_ops);
unhook_bug:
	unregister_kprobe(&bug_probe);
unhook_page_fault:
	tracepoint_probe_unregister(page_fault, lbr_capture_page_fault, NULL);
	tracepoint_synchronize_unregister();
free:
	free_percpu(stashes);
	return err == -ENOMEM ? err : -EOPNOTSUPP;
}

void lbr_oops_disarm(void)
{
	if (--users)
		return;
	unregister_die_notifier(&die_block);
	lbr_ftrace_unhook(&panic_ops);
	lbr_ftrace_unhook(&trap_ops);
	unregister_kprobe(&bug_probe);
	tracepoint_probe_unregister(page_fault, lbr_capture_page_fault, NULL);
	tracepoint_synchronize_unregister();
	free_percpu(stashes);
}
