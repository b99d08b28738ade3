// SPDX-License-Identifier: GPL-2.0
/*
 * Every branch between an event and the freeze pushes an older one out of the
 * ring. So each handler here freezes first and asks questions later, and
 * function entry uses a bare ftrace_ops, whose trampoline calls us directly.
 */
#include <linux/ctype.h>
#include <linux/delay.h>
#include <linux/uaccess.h>
#include <asm/syscall.h>
#include <asm/text-patching.h>
#include <hwtell/kernel/tracepoint.h>

#include "cpu.h"
#include "record.h"
#include "tracker.h"
#include "trigger.h"

/* Calls that may be on their way to a probed return at once, besides those on a CPU. */
#define SLEEPING_CALLS	1024

#define JUMP_WAIT_MS	1000
#define JUMP_POLL_MS	20

static __always_inline bool in_scope(const struct lbr_probe *probe)
{
	if (probe->follower->claim.scope == LBR_SCOPE_MACHINE)
		return true;
	/* Nobody follows the idle task, and RCU may not be watching it. */
	return !is_idle_task(current) && lbr_follows(probe->follower, current);
}

static noinline void emit(struct lbr_probe *probe, u64 control, u64 ip, s64 value)
{
	struct lbr_record *record;

	if (!in_scope(probe))
		return;
	if (!lbr_cpu_enter()) {
		/* Anywhere else it is our own call of the function, which is no event. */
		if (in_nmi())
			lbr_stream_drop(&probe->stream);
		return;
	}
	record = lbr_stream_reserve(&probe->stream);
	if (unlikely(!record))
		goto leave;

	lbr_capture_read(control, probe->follower->claim.mode, record);
	lbr_record_identify(record, current, probe->ns);
	record->ip = ip;
	if (probe->kind == LBR_PROBE_RETURN) {
		struct lbr_branch *last;

		record->type = LBR_RECORD_RETURN;
		record->value = value;
		lbr_record_trim(record, LBR_BY_RETURN, lbr_return_trampoline, probe->complete);
		last = &lbr_record_branches(record)[record->skip];
		if (record->skip < record->nr && last->to == lbr_return_trampoline)
			last->to = ip;
	} else {
		record->type = LBR_RECORD_FUNCTION;
		lbr_record_trim(record, LBR_BY_PROBE, ip, probe->complete);
	}
	lbr_stream_commit(&probe->stream);
leave:
	lbr_cpu_leave();
}

static void lbr_capture_function(unsigned long ip, unsigned long parent, struct ftrace_ops *ops,
				 struct ftrace_regs *regs)
{
	struct lbr_capture capture = lbr_capture_begin();

	emit(container_of(ops, struct lbr_probe, ops), capture.control, ip, 0);
	lbr_capture_end(capture);
}

static int lbr_capture_kprobe(struct kprobe *kprobe, struct pt_regs *regs)
{
	struct lbr_capture capture = lbr_capture_begin();

	emit(container_of(kprobe, struct lbr_probe, kprobe), capture.control,
	     (unsigned long)kprobe->addr, 0);
	lbr_capture_end(capture);
	return 0;
}

/* NULL once the probe is being removed. */
static __always_inline struct lbr_probe *probe_of(struct kretprobe_instance *instance)
{
	struct kretprobe *kretprobe = get_kretprobe(instance);

	return kretprobe ? container_of(kretprobe, struct lbr_probe, kretprobe) : NULL;
}

/* Whether a call that has returned *@value is to be reported. */
static __always_inline bool is_wanted(const struct lbr_probe *probe, s64 *value)
{
	if (probe->ret_int)
		*value = (s32)*value;
	return *value >= probe->ret_min && *value <= probe->ret_max;
}

static int lbr_capture_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct lbr_capture capture = lbr_capture_begin();
	struct lbr_probe *probe = probe_of(instance);
	s64 value = regs_return_value(regs);

	if (probe && is_wanted(probe, &value))
		emit(probe, capture.control, instruction_pointer(regs), value);
	lbr_capture_end(capture);
	return 0;
}

/* Spares other threads the detour on their return. */
static int skip_unless_in_scope(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct lbr_probe *probe = probe_of(instance);

	return !probe || !in_scope(probe);
}

static void describe_syscall(struct lbr_call *call)
{
	unsigned long args[LBR_MAX_ARGS];

	syscall_get_arguments(current, current_pt_regs(), args);
	memcpy(call->args, args, sizeof(call->args));
	call->number = syscall_get_nr(current, current_pt_regs());
	call->flags = LBR_CALL_SYSCALL | (in_ia32_syscall() ? LBR_CALL_32BIT : 0);
}

/* @regs are those at the entry of @function, or NULL at the start of any system call. */
static bool begin_path(struct lbr_probe *probe, const struct kprobe *function, struct pt_regs *regs)
{
	struct lbr_capture capture = lbr_capture_begin();
	struct lbr_path *path = NULL;

	/* A system call has one end, so it gets one path, whatever function was named. */
	if (probe->syscall)
		lbr_calls_end(&probe->calls, capture.control, false, NULL);
	if (in_scope(probe))
		path = lbr_calls_begin(&probe->calls, capture.control);
	/* An NMI may add to the path from here on, but only as an interrupt that it closes. */
	if (path && lbr_cpu_enter()) {
		if (probe->syscall)
			describe_syscall(&path->call);
		else
			for (int i = 0; i < LBR_MAX_ARGS; i++)
				path->call.args[i] = regs_get_kernel_argument(regs, i);
		if (function) {
			path->call.function = (unsigned long)function->addr;
			lbr_path_add_entry(path, path->call.function, *(unsigned long *)regs->sp,
					   regs->sp);
		} else {
			lbr_path_add_gap(path, LBR_GAP_START);
		}
		lbr_cpu_leave();
	}
	lbr_capture_end(capture);
	return path;
}

static noinline struct lbr_path *end_path(struct lbr_probe *probe, u64 control, u64 ip, s64 value)
{
	bool wanted = is_wanted(probe, &value);
	struct lbr_path *path = lbr_calls_end(&probe->calls, control, wanted, probe->ns);

	if (path) {
		path->record.ip = ip;
		path->record.value = value;
	}
	return path;
}

static int begin_function(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct lbr_probe *probe = probe_of(instance);

	return !probe || !begin_path(probe, &probe->kretprobe.kp, regs);
}

static int lbr_capture_function_end(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct lbr_capture capture = lbr_capture_begin();
	struct lbr_probe *probe = probe_of(instance);
	struct lbr_path *path = NULL;

	if (probe)
		path = end_path(probe, capture.control, instruction_pointer(regs),
				regs_return_value(regs));
	lbr_capture_end(capture);
	if (path) {
		path->call.detour = lbr_return_trampoline;
		lbr_calls_commit(&probe->calls, path);
	}
	return 0;
}

static int begin_named_syscall(struct kprobe *kprobe, struct pt_regs *regs)
{
	/* Any function can be named, but only a thread in a system call will come to its end. */
	if (in_task() && !(current->flags & (PF_KTHREAD | PF_IO_WORKER)) &&
	    syscall_get_nr(current, current_pt_regs()) >= 0)
		begin_path(container_of(kprobe, struct lbr_probe, kprobe), kprobe, regs);
	return 0;
}

static void begin_any_syscall(void *data, struct pt_regs *regs, long number)
{
	bool wanted;

	/* Every task comes here, and most should not pay for stopping the ring. */
	rcu_read_lock();
	wanted = in_scope(data);
	rcu_read_unlock();
	if (wanted)
		begin_path(data, NULL, NULL);
}

/* The way here takes fewer branches than a kretprobe's, and no lock is held. */
static void lbr_capture_syscall_end(void *data, struct pt_regs *regs, long value)
{
	struct lbr_probe *probe = data;
	struct lbr_capture capture;
	struct lbr_path *path;

	if (unlikely(!this_cpu_read(lbr_open_paths.first)))
		return;
	capture = lbr_capture_begin();
	path = end_path(probe, capture.control, instruction_pointer(regs), value);
	lbr_capture_end(capture);
	if (path) {
		lbr_calls_add_caller(&probe->calls, path);
		lbr_calls_commit(&probe->calls, path);
	}
}

static int hook_syscalls(struct lbr_probe *probe, const char *name, void *handler,
			 struct tracepoint **hooked)
{
	struct tracepoint *tracepoint = hwtell_find_tracepoint(name);
	int err = tracepoint ? tracepoint_probe_register(tracepoint, handler, probe) : -EOPNOTSUPP;

	if (!err)
		*hooked = tracepoint;
	return err;
}

static void unhook_syscalls(struct lbr_probe *probe)
{
	if (!probe->exit)
		return;
	if (probe->enter)
		tracepoint_probe_unregister(probe->enter, begin_any_syscall, probe);
	tracepoint_probe_unregister(probe->exit, lbr_capture_syscall_end, probe);
	tracepoint_synchronize_unregister();
	probe->enter = NULL;
	probe->exit = NULL;
}

static void unregister(struct lbr_probe *probe)
{
	if (probe->kind == LBR_PROBE_FTRACE)
		lbr_ftrace_unhook(&probe->ops);
	else if (probe->kind == LBR_PROBE_KPROBE)
		unregister_kprobe(&probe->kprobe);
	else if (probe->kind == LBR_PROBE_RETURN)
		unregister_kretprobe(&probe->kretprobe);
}

/*
 * A kprobe begins as an int3, whose handling overwrites the whole ring. Where it
 * can, the kernel turns it into a jump a little later.
 */
static void wait_for_jump(const struct kprobe *kprobe)
{
	for (int waited = 0; waited < JUMP_WAIT_MS; waited += JUMP_POLL_MS) {
		u8 opcode;

		if (copy_from_kernel_nofault(&opcode, kprobe->addr, 1) || opcode != INT3_INSN_OPCODE)
			return;
		msleep(JUMP_POLL_MS);
	}
}

static int refusal(int kprobe_error)
{
	if (kprobe_error == -ENOENT)
		return -ENXIO;
	return kprobe_error == -ENOMEM ? -ENOMEM : -EILSEQ;
}

static int register_as_kprobe(struct lbr_probe *probe, const struct lbr_config *config)
{
	struct kprobe where = {
		.symbol_name = probe->symbol, .offset = config->offset,
		.flags = KPROBE_FLAG_DISABLED,
	};
	struct kprobe *kprobe;
	int err;

	err = lbr_kprobes_check();
	if (err)
		return err;
	if (config->trigger == LBR_TRIGGER_RETURN && !probe->syscall) {
		bool path = config->flags & LBR_START_PATH;

		probe->kind = LBR_PROBE_RETURN;
		probe->kretprobe = (struct kretprobe){
			.kp = where, .handler = path ? lbr_capture_function_end : lbr_capture_return,
			.entry_handler = path ? begin_function : skip_unless_in_scope,
			.maxactive = SLEEPING_CALLS + num_possible_cpus(),
		};
		kprobe = &probe->kretprobe.kp;
		err = register_kretprobe(&probe->kretprobe);
	} else {
		probe->kind = LBR_PROBE_KPROBE;
		kprobe = &probe->kprobe;
		*kprobe = where;
		kprobe->pre_handler = probe->syscall ? begin_named_syscall : lbr_capture_kprobe;
		err = register_kprobe(kprobe);
	}
	if (err)
		return refusal(err);

	/* Only at a call to ftrace is the top of the stack sure to be a return address. */
	if (config->trigger == LBR_TRIGGER_RETURN && !kprobe_ftrace(kprobe))
		err = -EILSEQ;
	else
		err = lbr_kprobe_check_place(kprobe) ?: enable_kprobe(kprobe);
	if (err) {
		unregister(probe);
		return refusal(err);
	}
	wait_for_jump(kprobe);
	return 0;
}

/* ftrace would take anything else for a pattern, or for an index. */
static bool is_plain_name(const char *symbol)
{
	for (const char *c = symbol; *c; c++)
		if (!isalnum(*c) && !strchr("_.:", *c))
			return false;
	return *symbol && !isdigit(*symbol);
}

static int register_probe(struct lbr_probe *probe, const struct lbr_config *config)
{
	int err;

	if (probe->syscall) {
		err = hook_syscalls(probe, "sys_exit", lbr_capture_syscall_end, &probe->exit);
		if (err || !probe->symbol[0])
			return err ?: hook_syscalls(probe, "sys_enter", begin_any_syscall, &probe->enter);
	}
	if (!is_plain_name(probe->symbol))
		return -ENXIO;
	if (config->trigger == LBR_TRIGGER_FUNCTION && !config->offset &&
	    !(config->flags & LBR_START_KPROBE) && !strchr(probe->symbol, ':')) {
		probe->kind = LBR_PROBE_FTRACE;
		err = lbr_ftrace_hook(&probe->ops, lbr_capture_function, probe->symbol);
		/* A kprobe can reach the cold part of a function, or say why not. */
		if (err != -ENXIO)
			return err;
	}
	return register_as_kprobe(probe, config);
}

int lbr_probe_arm(struct lbr_probe *probe, const struct lbr_config *config,
		  const struct lbr_follower *follower, struct pid_namespace *ns)
{
	union lbr_mode mode = follower->claim.mode;
	u32 buffer = config->buffer ?: LBR_DEFAULT_BUFFER;
	int err;

	probe->follower = follower;
	probe->ns = ns;
	probe->complete = lbr_hw_sees_all(mode.filter);
	probe->ret_int = config->flags & LBR_START_RET_INT;
	probe->syscall = config->flags & LBR_START_SYSCALL;
	probe->ret_min = config->ret_min;
	probe->ret_max = config->ret_max;
	strscpy(probe->symbol, config->symbol, sizeof(probe->symbol));

	if (config->flags & LBR_START_PATH)
		err = lbr_calls_init(&probe->calls, buffer, follower->wait);
	else
		err = lbr_stream_init(&probe->stream, buffer, mode.depth, follower->wait);
	if (err)
		return err;
	err = register_probe(probe, config);
	if (err) {
		probe->kind = LBR_PROBE_NONE;
		lbr_probe_disarm(probe);
	}
	return err;
}

void lbr_probe_disarm(struct lbr_probe *probe)
{
	unregister(probe);
	probe->kind = LBR_PROBE_NONE;
	unhook_syscalls(probe);
	lbr_calls_destroy(&probe->calls);
	lbr_stream_destroy(&probe->stream);
}

/* Why an armed probe cannot fire now, or 0. */
int lbr_probe_obstacle(const struct lbr_probe *probe)
{
	bool is_kprobe = probe->kind == LBR_PROBE_KPROBE || probe->kind == LBR_PROBE_RETURN;

	return is_kprobe ? lbr_kprobes_check() : 0;
}

u64 lbr_probe_lost(struct lbr_probe *probe)
{
	u64 lost = lbr_stream_lost(&probe->stream) + atomic64_read(&probe->calls.lost);

	if (probe->kind == LBR_PROBE_KPROBE)
		lost += READ_ONCE(probe->kprobe.nmissed);
	if (probe->kind == LBR_PROBE_RETURN)
		lost += READ_ONCE(probe->kretprobe.nmissed) + READ_ONCE(probe->kretprobe.kp.nmissed);
	return lost;
}
