// SPDX-License-Identifier: GPL-2.0
/*
 * Every branch between an event and the freeze pushes an older one out of the
 * ring. So each handler here freezes first and asks questions later, and
 * function entry uses a bare ftrace_ops, whose trampoline calls us directly.
 */
#include <linux/ctype.h>
#include <linux/delay.h>
#include <linux/uaccess.h>
#include <asm/text-patching.h>

#include "cpu.h"
#include "record.h"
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

static int lbr_capture_return(struct kretprobe_instance *instance, struct pt_regs *regs)
{
	struct lbr_capture capture = lbr_capture_begin();
	struct lbr_probe *probe = probe_of(instance);
	s64 value = regs_return_value(regs);

	if (probe && probe->ret_int)
		value = (s32)value;
	if (probe && value >= probe->ret_min && value <= probe->ret_max)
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
	if (config->trigger == LBR_TRIGGER_RETURN) {
		probe->kind = LBR_PROBE_RETURN;
		probe->kretprobe = (struct kretprobe){
			.kp = where, .handler = lbr_capture_return,
			.entry_handler = skip_unless_in_scope,
			.maxactive = SLEEPING_CALLS + num_possible_cpus(),
		};
		kprobe = &probe->kretprobe.kp;
		err = register_kretprobe(&probe->kretprobe);
	} else {
		probe->kind = LBR_PROBE_KPROBE;
		kprobe = &probe->kprobe;
		*kprobe = where;
		kprobe->pre_handler = lbr_capture_kprobe;
		err = register_kprobe(kprobe);
	}
	if (err)
		return refusal(err);

	/* Only at a call to ftrace is the top of the stack sure to be a return address. */
	if (probe->kind == LBR_PROBE_RETURN && !kprobe_ftrace(kprobe))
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
	int err;

	probe->follower = follower;
	probe->ns = ns;
	probe->complete = lbr_hw_sees_all(mode.filter);
	probe->ret_int = config->flags & LBR_START_RET_INT;
	probe->ret_min = config->ret_min;
	probe->ret_max = config->ret_max;
	strscpy(probe->symbol, config->symbol, sizeof(probe->symbol));

	err = lbr_stream_init(&probe->stream, config->buffer ?: LBR_DEFAULT_BUFFER, mode.depth,
			      follower->wait);
	if (err)
		return err;
	err = register_probe(probe, config);
	if (err) {
		probe->kind = LBR_PROBE_NONE;
		lbr_stream_destroy(&probe->stream);
	}
	return err;
}

void lbr_probe_disarm(struct lbr_probe *probe)
{
	unregister(probe);
	probe->kind = LBR_PROBE_NONE;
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
	u64 lost = lbr_stream_lost(&probe->stream);

	if (probe->kind == LBR_PROBE_KPROBE)
		lost += READ_ONCE(probe->kprobe.nmissed);
	if (probe->kind == LBR_PROBE_RETURN)
		lost += READ_ONCE(probe->kretprobe.nmissed) + READ_ONCE(probe->kretprobe.kp.nmissed);
	return lost;
}
