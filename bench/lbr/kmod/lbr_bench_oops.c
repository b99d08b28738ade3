// SPDX-License-Identifier: GPL-2.0
/* Reading /proc/lbr_bench_oops makes the kernel read through NULL. For guests only. */
#include <linux/module.h>
#include <linux/proc_fs.h>

static int *nowhere;

static ssize_t oops_read(struct file *file, char __user *buffer, size_t size, loff_t *position)
{
	return *READ_ONCE(nowhere);
}

static const struct proc_ops oops_ops = { .proc_read = oops_read };

/* There is no way back: a reader that has died still counts as using the file. */
static int __init oops_init(void)
{
	return proc_create(KBUILD_MODNAME, 0400, NULL, &oops_ops) ? 0 : -ENOMEM;
}
module_init(oops_init);

MODULE_DESCRIPTION("An oops on request, for the benchmark of lbr_mod");
MODULE_LICENSE("GPL");
