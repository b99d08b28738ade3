// SPDX-License-Identifier: GPL-2.0
/* Kernel code whose branches are known, and that oopses on request. Only for a guest. */
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/stringify.h>
#include <linux/uaccess.h>
#include <asm/msr.h>

#include "target.h"

#define NON_CANONICAL 0xdead000000000100UL

static unsigned long hops_end;

/* Ends in an instruction that is long enough for a kprobe to become a jump. */
static __always_inline void hop(void)
{
	asm volatile("lea 2f(%%rip), %%rax; mov %%rax, %0\n"
		     ".rept " __stringify(TARGET_HOPS) "\n"
		     "jmp 1f; nop\n1:\n"
		     ".endr\n"
		     "2: mov $0, %%eax"
		     : "=m"(hops_end) : : "rax", "memory");
}

/* Not static, and so not renamed or specialized. */
void lbr_target_entry(void);
long lbr_target_value(long value);

noinline void lbr_target_entry(void)
{
	barrier();
}

noinline long lbr_target_value(long value)
{
	hop();
	return value;
}

static noinline void lbr_target_die(unsigned int command)
{
	if (command == TARGET_BUG) {
		hop();
		BUG();
	} else if (command == TARGET_PANIC) {
		hop();
		panic("as the test asked");
	} else {
		unsigned long address = command == TARGET_GP ? NON_CANONICAL : 0;

		OPTIMIZER_HIDE_VAR(address);
		hop();
		asm volatile("mov (%0), %%rax" : : "r"(address) : "rax", "memory");
	}
}

static long target_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	struct target_places places = { hops_end, (unsigned long)lbr_target_value };

	if (command == TARGET_WHERE)
		return copy_to_user((void __user *)arg, &places, sizeof(places)) ? -EFAULT : 0;

	/* An interrupt would put its own branches among the known ones. */
	local_irq_disable();
	switch (command) {
	case TARGET_CALL:
		hop();
		lbr_target_entry();
		break;
	case TARGET_RETURN:
		arg = lbr_target_value(arg);
		OPTIMIZER_HIDE_VAR(arg);
		break;
	case TARGET_CLOBBER:
		native_wrmsr(arg, 0, 0);
		break;
	case TARGET_PAGE_FAULT ... TARGET_PANIC:
		lbr_target_die(command);
	}
	local_irq_enable();
	return 0;
}

static const struct file_operations target_ops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = target_ioctl,
};

static struct miscdevice target = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "lbr_target",
	.fops = &target_ops,
};

module_misc_device(target);
MODULE_DESCRIPTION("Known branches and oopses for the tests of lbr_mod");
MODULE_LICENSE("GPL");
