// SPDX-License-Identifier: GPL-2.0
/* Kernel code whose branches are known, and that oopses on request. Only for a guest. */
#include <linux/delay.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/reboot.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/stringify.h>
#include <linux/uaccess.h>
#include <asm/msr.h>

#include "target.h"

#define NON_CANONICAL 0xdead000000000100UL
#define EXCLUSIVE_BTS 1		/* x86_lbr_exclusive_bts */

static unsigned long hops_end;
static bool holds_maps;

/* Ends in an instruction that is long enough for a kprobe to become a jump. */
static __always_inline void hop(void)
{
	asm volatile("lea 2f(%%rip), %%rax; mov %%rax, %0; cmp %%eax, %%eax; nop\n"
		     ".rept " __stringify(TARGET_HOPS) "\n"
		     "je 1f; nop\n1:\n"
		     ".endr\n"
		     "2: mov $0, %%eax"
		     : "=m"(hops_end) : : "rax", "cc", "memory");
}

/* Not static, and so not renamed or specialized. */
void lbr_target_entry(void);
long lbr_target_value(long value);
long lbr_target_walk(long calls);

noinline void lbr_target_entry(void)
{
	barrier();
}

noinline long lbr_target_value(long value)
{
	hop();
	return value;
}

noinline long lbr_target_walk(long calls)
{
	for (long i = 0; i < abs(calls); i++) {
		long value = lbr_target_value(i);

		OPTIMIZER_HIDE_VAR(value);
		if (calls < 0) {
			schedule_timeout_uninterruptible(1);
			set_cpus_allowed_ptr(current, cpumask_of(i % num_online_cpus()));
		}
	}
	return -E2BIG;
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
		/* Without SMAP, the kernel would first warn that interrupts are off. */
		pagefault_disable();
		hop();
		asm volatile("mov (%0), %%rax" : : "r"(address) : "rax", "memory");
	}
}

static void count_if_recording(void *count)
{
	u64 on = __rdmsr(MSR_IA32_DEBUGCTLMSR) & DEBUGCTLMSR_LBR;

	if (boot_cpu_has(X86_FEATURE_ARCH_LBR))
		on = __rdmsr(MSR_ARCH_LBR_CTL) & ARCH_LBR_CTL_LBREN;
	else if (boot_cpu_has(X86_FEATURE_AMD_LBR_V2))
		on = __rdmsr(MSR_AMD_DBG_EXTN_CFG) & DBG_EXTN_CFG_LBRV2EN;
	atomic_add(!!on, count);
}

static int cpus_recording(void)
{
	atomic_t count = ATOMIC_INIT(0);

	on_each_cpu(count_if_recording, &count, true);
	return atomic_read(&count);
}

static int on_reboot(struct notifier_block *block, unsigned long event, void *data)
{
	pr_alert("lbr_target: %d CPUs are recording at the reboot\n", cpus_recording());
	return NOTIFY_DONE;
}

static struct notifier_block reboot_block = { .notifier_call = on_reboot, .priority = INT_MIN };

static int hold_maps(pid_t number)
{
	struct pid *pid = find_get_pid(number);
	struct task_struct *task = get_pid_task(pid, PIDTYPE_PID);
	struct mm_struct *mm = task ? get_task_mm(task) : NULL;

	put_pid(pid);
	if (task)
		put_task_struct(task);
	if (!mm)
		return -ESRCH;
	mmap_write_lock(mm);
	WRITE_ONCE(holds_maps, true);
	while (!signal_pending(current))
		schedule_timeout_interruptible(MAX_SCHEDULE_TIMEOUT);
	WRITE_ONCE(holds_maps, false);
	mmap_write_unlock(mm);
	mmput(mm);
	return 0;
}

/* Takes the ring for the caller as KVM does for a guest, and sets that guest's filter. */
static int lend_ring(struct file *file, unsigned long select)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_RAW, .size = sizeof(attr), .config = INTEL_FIXED_VLBR_EVENT,
		.pinned = true, .exclude_host = true, .sample_type = PERF_SAMPLE_BRANCH_STACK,
		.branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK,
	};
	struct perf_event *event = perf_event_create_kernel_counter(&attr, -1, current, NULL, NULL);

	if (IS_ERR(event))
		return PTR_ERR(event);
	file->private_data = event;
	native_wrmsr(MSR_LBR_SELECT, select, 0);
	return 0;
}

static int target_open(struct inode *inode, struct file *file)
{
	file->private_data = NULL;
	return 0;
}

static int target_release(struct inode *inode, struct file *file)
{
	return file->private_data ? perf_event_release_kernel(file->private_data) : 0;
}

static long target_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	struct target_places places = {
		hops_end, (unsigned long)lbr_target_value, (unsigned long)lbr_target_entry,
	};

	switch (command) {
	case TARGET_WHERE:
		return copy_to_user((void __user *)arg, &places, sizeof(places)) ? -EFAULT : 0;
	case TARGET_RECORDING:
		return cpus_recording();
	case TARGET_CALLS:
		while (arg--)
			lbr_target_entry();
		return 0;
	case TARGET_WALK:
		return lbr_target_walk(arg);
	case TARGET_FAIL:
		return lbr_target_fail(arg);
	case TARGET_HOLD_MAPS:
		return hold_maps(arg);
	case TARGET_HOLDS_MAPS:
		return READ_ONCE(holds_maps);
	case TARGET_AS_KVM:
		return lend_ring(file, arg);
	case TARGET_FILTER:
		return __rdmsr(MSR_LBR_SELECT);
	case TARGET_AS_BTS:
		return !!((int (*)(unsigned int))arg)(EXCLUSIVE_BTS);
	}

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
	.open = target_open,
	.release = target_release,
	.unlocked_ioctl = target_ioctl,
};

static struct miscdevice target = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "lbr_target",
	.fops = &target_ops,
};

static int __init target_init(void)
{
	int err = misc_register(&target);

	return err ?: register_reboot_notifier(&reboot_block);
}

static void __exit target_exit(void)
{
	unregister_reboot_notifier(&reboot_block);
	misc_deregister(&target);
}

module_init(target_init);
module_exit(target_exit);
MODULE_DESCRIPTION("Known branches and oopses for the tests of lbr_mod");
MODULE_LICENSE("GPL");
