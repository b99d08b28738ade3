// SPDX-License-Identifier: GPL-2.0
/*
 * An administrator can switch off both ftrace and kprobes, and either then takes
 * a probe and never fires it. A permanent ftrace hook is safe from that: it is
 * refused while ftrace is off, and keeps it on afterwards. Kprobes have no such
 * thing, so we keep one on a function of our own, and call that to find out.
 */
#include <linux/kallsyms.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "tracing.h"

#define COLD_SUFFIX	".cold"

unsigned long lbr_return_trampoline __read_mostly;

static struct kretprobe canary;

static int refusal(int ftrace_error)
{
	/* EBUSY comes of kernel.ftrace_enabled=0, and ENODEV of a fault that ftrace has had. */
	if (ftrace_error == -EBUSY || ftrace_error == -ENODEV)
		return -ESHUTDOWN;
	return ftrace_error == -EINVAL ? -ENXIO : ftrace_error;
}

/* Also for a hook that was unregistered, and has kept its filter. */
int lbr_ftrace_register(struct ftrace_ops *ops)
{
	return refusal(register_ftrace_function(ops));
}

/* Hooks every function named @symbol. Gives -ENXIO if ftrace knows none, and -ESHUTDOWN if off. */
int lbr_ftrace_hook(struct ftrace_ops *ops, ftrace_func_t handler, char *symbol)
{
	int err;

	*ops = (struct ftrace_ops){ .func = handler, .flags = FTRACE_OPS_FL_PERMANENT };
	err = refusal(ftrace_set_filter(ops, (unsigned char *)symbol, strlen(symbol), true)) ?:
	      lbr_ftrace_register(ops);
	if (err) {
		ftrace_free_filter(ops);
		ops->func = NULL;
	}
	return err;
}

void lbr_ftrace_unhook(struct ftrace_ops *ops)
{
	unregister_ftrace_function(ops);
	ftrace_free_filter(ops);
}

/* Too big for the stack. */
struct place {
	char name[KSYM_SYMBOL_LEN];		/* of the function that it is in */
	char name_at_start[KSYM_SYMBOL_LEN];	/* of the one that the offset counts from */
	struct kprobe entry;			/* never enabled */
};

static int check_place(struct place *place, const struct kprobe *kprobe)
{
	unsigned long address = (unsigned long)kprobe->addr;
	int err;

	sprint_symbol_no_offset(place->name, address);
	sprint_symbol_no_offset(place->name_at_start, address - kprobe->offset);
	if (strcmp(place->name, place->name_at_start) != 0)
		return -EILSEQ;

	/* The unlikely paths of a function have a name of their own, and no call to ftrace. */
	strscpy(place->name, kprobe->symbol_name, sizeof(place->name));
	if (strstr(place->name, COLD_SUFFIX))
		*strchr(place->name, '.') = '\0';
	place->entry = (struct kprobe){ .symbol_name = place->name, .flags = KPROBE_FLAG_DISABLED };
	err = register_kprobe(&place->entry);
	if (err)
		return err == -ENOMEM ? err : -EILSEQ;
	err = kprobe_ftrace(&place->entry) ? 0 : -EILSEQ;
	unregister_kprobe(&place->entry);
	return err;
}

/*
 * Whether it is safe to enable @kprobe, which is registered. The kernel's blacklist is not
 * enough: code that is hidden from ftrace may switch tasks, or be what a probe itself runs.
 * So, like tracefs, we probe only inside functions that begin with a call to ftrace.
 */
int lbr_kprobe_check_place(struct kprobe *kprobe)
{
	struct place *place;
	int err;

	if (!kprobe->offset && kprobe_ftrace(kprobe))
		return 0;
	place = kzalloc(sizeof(*place), GFP_KERNEL);
	if (!place)
		return -ENOMEM;
	err = check_place(place, kprobe);
	kfree(place);
	return err;
}

static noinline unsigned long own_return_address(void)
{
	return _RET_IP_;
}

/* Gives -ENOLINK while kprobes are switched off. */
int lbr_kprobes_check(void)
{
	unsigned long (*ask)(void) = own_return_address;
	unsigned long address;

	if (!canary.kp.addr) {
		int err;

		canary = (struct kretprobe){ .kp.addr = (kprobe_opcode_t *)own_return_address };
		err = register_kretprobe(&canary);
		if (err) {
			canary.kp.addr = NULL;
			return err == -ENOMEM ? err : -EOPNOTSUPP;
		}
	}
	OPTIMIZER_HIDE_VAR(ask);
	address = ask();
	if (within_module(address, THIS_MODULE))
		return -ENOLINK;
	/* The trampoline has no exported name, so this is also how we find it. */
	lbr_return_trampoline = address;
	return 0;
}

void lbr_kprobes_stop_checking(void)
{
	if (canary.kp.addr)
		unregister_kretprobe(&canary);
	canary.kp.addr = NULL;
}
