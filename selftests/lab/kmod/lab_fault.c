// SPDX-License-Identifier: GPL-2.0
/*
 * Makes one call from another module into the kernel fail, each time a call that has not failed
 * before. Unlike the kernel's fault injection, it reaches registrations, and works on any kernel.
 */
#include <linux/kallsyms.h>
#include <linux/kprobes.h>
#include <linux/module.h>

#define MAX_FUNCTIONS	48
#define MAX_SITES	128

static char *target;
module_param(target, charp, 0);
MODULE_PARM_DESC(target, "the module whose calls fail");

static char *nulls[MAX_FUNCTIONS], *errors[MAX_FUNCTIONS];
static unsigned int nr_nulls, nr_errors;
module_param_array(nulls, charp, &nr_nulls, 0);
MODULE_PARM_DESC(nulls, "functions that fail with NULL");
module_param_array(errors, charp, &nr_errors, 0);
MODULE_PARM_DESC(errors, "functions that fail with -ENOMEM, as a number or a pointer");

static unsigned int depth = 4;
module_param(depth, uint, 0);
MODULE_PARM_DESC(depth, "how many of the calls from one place get their turn");

static char failed[KSYM_SYMBOL_LEN + 128];
module_param_string(failed, failed, sizeof(failed), 0444);
MODULE_PARM_DESC(failed, "the call that failed since arming");

/* A place that calls. It goes by name, as the target has a new address at each load. */
static struct site {
	char name[KSYM_SYMBOL_LEN];
	unsigned int calls;
	unsigned int failures;
} sites[MAX_SITES];

static struct kprobe probes[2 * MAX_FUNCTIONS];
static unsigned int nr_probes;
static DEFINE_RAW_SPINLOCK(lock);
static struct module *victim;
static bool armed;

static int set_armed(const char *value, const struct kernel_param *param)
{
	unsigned long flags;
	int err;

	raw_spin_lock_irqsave(&lock, flags);
	err = param_set_bool(value, param);
	if (armed) {
		failed[0] = '\0';
		for (int i = 0; i < MAX_SITES; i++)
			sites[i].calls = 0;
	}
	raw_spin_unlock_irqrestore(&lock, flags);
	return err;
}

module_param_call(armed, set_armed, param_get_bool, &armed, 0644);
MODULE_PARM_DESC(armed, "fail the next new call");

static bool has_its_turn(const char *function, unsigned long caller)
{
	static char name[KSYM_SYMBOL_LEN];
	struct site *site = sites;

	if (!armed || !victim || !within_module(caller, victim))
		return false;
	sprint_symbol(name, caller);
	while (site->name[0] && strcmp(site->name, name) != 0)
		if (WARN_ON_ONCE(++site == sites + MAX_SITES))
			return false;
	strscpy(site->name, name, sizeof(site->name));
	if (site->calls++ != site->failures || site->failures == depth)
		return false;
	snprintf(failed, sizeof(failed), "call %u of %s from %s", ++site->failures, function, name);
	armed = false;
	return true;
}

static long return_null(void)
{
	return 0;
}

static long return_error(void)
{
	return -ENOMEM;
}

/* Nothing of the function has run yet, so another can take its place. */
static int divert(struct kprobe *probe, struct pt_regs *regs)
{
#ifdef CONFIG_ARM64
	unsigned long caller = procedure_link_pointer(regs);
#else
	unsigned long caller = regs_get_kernel_stack_nth(regs, 0);
#endif
	unsigned long flags;
	bool fail;

	/* To lockdep an int3 is an NMI, but this one cannot strike under the lock. */
	while (!raw_spin_trylock_irqsave(&lock, flags))
		cpu_relax();
	fail = has_its_turn(probe->symbol_name, caller);
	raw_spin_unlock_irqrestore(&lock, flags);
	if (fail)
		instruction_pointer_set(regs, (unsigned long)(probe < probes + nr_nulls ?
							      return_null : return_error));
	return fail;
}

/* With this, a probe is not made into a jump, which would ignore the diversion. */
static void stay_unoptimized(struct kprobe *probe, struct pt_regs *regs, unsigned long flags)
{
}

static int module_changed(struct notifier_block *block, unsigned long state, void *data)
{
	struct module *module = data;
	unsigned long flags;

	if (strcmp(module->name, target) != 0)
		return NOTIFY_DONE;
	raw_spin_lock_irqsave(&lock, flags);
	victim = state == MODULE_STATE_GOING ? NULL : module;
	raw_spin_unlock_irqrestore(&lock, flags);
	return NOTIFY_OK;
}

static struct notifier_block watcher = { .notifier_call = module_changed };

static void stop(void)
{
	while (nr_probes)
		unregister_kprobe(&probes[--nr_probes]);
	unregister_module_notifier(&watcher);
}

static int __init start(void)
{
	int err = target ? register_module_notifier(&watcher) : -EINVAL;

	while (!err && nr_probes < nr_nulls + nr_errors) {
		struct kprobe *probe = &probes[nr_probes];

		probe->symbol_name = nr_probes < nr_nulls ? nulls[nr_probes] :
							    errors[nr_probes - nr_nulls];
		probe->pre_handler = divert;
		probe->post_handler = stay_unoptimized;
		err = register_kprobe(probe);
		if (err) {
			pr_err("lab_fault: cannot probe %s: %d\n", probe->symbol_name, err);
			stop();
		} else {
			nr_probes++;
		}
	}
	return err;
}

module_init(start);
module_exit(stop);
MODULE_DESCRIPTION("Fails another module's calls into the kernel, in turn");
MODULE_LICENSE("GPL");
