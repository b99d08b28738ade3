// SPDX-License-Identifier: GPL-2.0
/* Loading and unloading, and the parameter that arms the oops trigger without a process. */
#include <linux/capability.h>
#include <linux/kstrtox.h>
#include <linux/module.h>

#include "dev.h"
#include "hw.h"
#include "perf.h"
#include "session.h"

/* Under the module's parameter lock. */
static bool oops, loaded;
static struct lbr_session *oops_session;

static int set_armed(bool armed)
{
	static const struct lbr_config config = {
		.scope = LBR_SCOPE_MACHINE, .trigger = LBR_TRIGGER_OOPS, .flags = LBR_START_NO_INFO,
	};
	int err = 0;

	if (armed && !oops_session) {
		oops_session = lbr_session_alloc();
		err = oops_session ? lbr_session_start(oops_session, &config, false) : -ENOMEM;
	}
	if ((!armed || err) && oops_session) {
		lbr_session_free(oops_session);
		oops_session = NULL;
	}
	oops = oops_session;
	return err;
}

static int oops_set(const char *text, const struct kernel_param *param)
{
	bool armed;

	if (kstrtobool(text ?: "1", &armed))
		return -EINVAL;
	/* The file's mode lets in user 0 without capabilities, as in a user namespace. */
	if (loaded)
		return perfmon_capable() ? set_armed(armed) : -EACCES;
	oops = armed;
	return 0;
}

static const struct kernel_param_ops oops_ops = {
	.flags = KERNEL_PARAM_OPS_FL_NOARG,
	.set = oops_set,
	.get = param_get_bool,
};

module_param_cb(oops, &oops_ops, &oops, 0644);
MODULE_PARM_DESC(oops, "print the last branches at an oops or panic (default: N)");

static int set_loaded(bool now)
{
	int err;

	kernel_param_lock(THIS_MODULE);
	err = set_armed(now && oops);
	loaded = now && !err;
	kernel_param_unlock(THIS_MODULE);
	return err;
}

static const char *why_not(void)
{
	/* The hooks allocate and take sleeping locks where such a kernel forbids it. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		return "this is a PREEMPT_RT kernel; boot the ordinary one";
	return lbr_hw_detect() ?: lbr_hw_selfcheck();
}

static int __init lbr_init(void)
{
	const char *reason = why_not();
	int err;

	if (reason) {
		pr_err("cannot work here: %s\n", reason);
		return -ENODEV;
	}
	err = lbr_death_init();
	if (err)
		return err;
	err = lbr_crash_init();
	if (err)
		goto exit_death;
	err = lbr_threads_init();
	if (err)
		goto exit_crash;
	err = lbr_sessions_init();
	if (err)
		goto exit_threads;
	err = set_loaded(true);
	if (err)
		goto exit_sessions;
	err = lbr_dev_register();
	if (err)
		goto disarm;
	return 0;

disarm:
	set_loaded(false);
exit_sessions:
	lbr_sessions_exit();
	lbr_perf_exit();
exit_threads:
	lbr_threads_exit();
exit_crash:
	lbr_crash_exit();
exit_death:
	lbr_death_exit();
	return err;
}

static void __exit lbr_exit(void)
{
	lbr_dev_unregister();
	set_loaded(false);
	lbr_sessions_exit();
	lbr_perf_exit();
	lbr_threads_exit();
	lbr_crash_exit();
	lbr_death_exit();
}

module_init(lbr_init);
module_exit(lbr_exit);

MODULE_DESCRIPTION("The last taken branches of any thread, crash, kernel function or oops");
MODULE_LICENSE("GPL");
MODULE_VERSION(HWTELL_VERSION);
