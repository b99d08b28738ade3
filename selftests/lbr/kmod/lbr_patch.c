// SPDX-License-Identifier: GPL-2.0
/* A live patch that makes getpgid() fail with EDOM. Only for a guest. */
#include <linux/livepatch.h>
#include <linux/module.h>

static long patched_getpgid(const struct pt_regs *regs)
{
	return -EDOM;
}

static struct klp_func functions[] = {
	{ .old_name = "__x64_sys_getpgid", .new_func = patched_getpgid },
	{}
};

static struct klp_object objects[] = { { .funcs = functions }, {} };
static struct klp_patch patch = { .mod = THIS_MODULE, .objs = objects };

static int __init patch_init(void)
{
	return klp_enable_patch(&patch);
}

static void __exit patch_exit(void)
{
}

module_init(patch_init);
module_exit(patch_exit);
MODULE_DESCRIPTION("A live patch for the tests of lbr_mod");
MODULE_LICENSE("GPL");
MODULE_INFO(livepatch, "Y");
