// SPDX-License-Identifier: GPL-2.0
/*
 * /dev/armpmu. Whoever can open it may count user-mode cycles, on the cycle counter alone.
 * rights.c decides on the rest.
 */

#include <linux/arm-smccc.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/sched/topology.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <asm/hypervisor.h>

#include "dev.h"
#include "names.h"
#include "pool.h"
#include "raw.h"
#include "reader.h"
#include "rights.h"
#include "stock.h"

/* A file starts one reader, and maps it once. */
struct armpmu_file {
	unsigned long starting;		/* bit 0 is taken by the one HWTELL_PMU_START */
	struct armpmu_thread *thread;	/* set once */
	struct mm_struct *mm;		/* that mapped the page; only ever compared */
	atomic_t nr_vmas;		/* there: two while mremap() is being refused */
};

/* What a forked child finds in place of its parent's page. */
static struct page *blank_page;

static int get_info(struct hwtell_pmu_info __user *arg)
{
	struct hwtell_pmu_info info = { .nr_core_types = armpmu_nr_cores };
	unsigned int type;

	for (type = 0; type < armpmu_nr_cores; type++) {
		const struct armpmu_core *core = &armpmu_cores[type];
		struct hwtell_pmu_core_type *out = &info.core_types[type];

		strscpy(out->name, core->name, sizeof(out->name));
		out->version = core->version;
		out->nr_counters = core->nr_counters;
		out->counter_bits = core->version >= ARMPMU_V3P5 ? 64 : 32;
	}
	armpmu_thread_reap();
	armpmu_pool_info(&info);
	info.nr_threads = armpmu_thread_count();
	return copy_to_user(arg, &info, sizeof(info)) ? -EFAULT : 0;
}

static int get_cpus(struct hwtell_pmu_cpus __user *arg)
{
	struct hwtell_pmu_cpus cpus;
	unsigned int cpu;

	if (copy_from_user(&cpus, arg, offsetof(struct hwtell_pmu_cpus, mask)))
		return -EFAULT;
	if (cpus.core_type >= armpmu_nr_cores)
		return -EINVAL;
	cpus.capacity = 0;
	memset(cpus.mask, 0, sizeof(cpus.mask));
	for_each_cpu(cpu, armpmu_stock_cpus(cpus.core_type)) {
		if (cpu >= HWTELL_PMU_MAX_CPUS)
			break;
		cpus.mask[cpu / 64] |= BIT_ULL(cpu % 64);
		cpus.capacity = max_t(u32, cpus.capacity, arch_scale_cpu_capacity(cpu));
	}
	return copy_to_user(arg, &cpus, sizeof(cpus)) ? -EFAULT : 0;
}

static int find_event(struct hwtell_pmu_name __user *arg)
{
	struct hwtell_pmu_name name;
	int err;

	if (copy_from_user(&name, arg, sizeof(name)))
		return -EFAULT;
	err = armpmu_find_event(&name);
	return !err && copy_to_user(arg, &name, sizeof(name)) ? -EFAULT : err;
}

static int get_holders(struct hwtell_pmu_holders __user *arg)
{
	struct hwtell_pmu_holders request;
	struct hwtell_pmu_holder *list;
	int err = 0;

	if (copy_from_user(&request, arg, sizeof(request)))
		return -EFAULT;
	if (request.room > HWTELL_PMU_MAX_HOLDERS)
		return -EINVAL;
	/* By way of a copy, so that a page fault cannot keep the list locked. */
	list = kvcalloc(request.room, sizeof(*list), GFP_KERNEL_ACCOUNT);
	if (!list)
		return -ENOMEM;
	request.nr = armpmu_holder_list(list, request.room);
	if (put_user(request.nr, &arg->nr) ||
	    copy_to_user(u64_to_user_ptr(request.list), list,
			 min(request.nr, request.room) * sizeof(*list)))
		err = -EFAULT;
	kvfree(list);
	return err;
}

static int start_reader(struct armpmu_file *state, struct hwtell_pmu_request __user *arg)
{
	struct hwtell_pmu_request request;
	struct armpmu_thread *thread;
	bool cycles_only;

	if (copy_from_user(&request, arg, sizeof(request)))
		return -EFAULT;
	if (!armpmu_request_valid(&request))
		return -EINVAL;
	cycles_only = armpmu_request_is_user_cycles(&request);
	if (!cycles_only && !armpmu_may_count(armpmu_request_is_user_only(&request)))
		return -EPERM;
	if (armpmu_raw_claim_own())
		return -ENOMEM;
	if (test_and_set_bit(0, &state->starting))
		return -EEXIST;

	thread = armpmu_reader_start(&request, cycles_only);
	if (IS_ERR(thread)) {
		clear_bit(0, &state->starting);
		return copy_to_user(arg, &request, sizeof(request)) ? -EFAULT : PTR_ERR(thread);
	}
	/* Pairs with armpmu_mmap(). */
	smp_store_release(&state->thread, thread);
	return 0;
}

static int start_raw(const struct hwtell_pmu_raw_request __user *arg)
{
	struct hwtell_pmu_raw_request request;

	if (copy_from_user(&request, arg, sizeof(request)))
		return -EFAULT;
	if (!armpmu_modes_valid(request.modes) || !(request.modes & HWTELL_PMU_USER) ||
	    request.flags & ~(HWTELL_PMU_RAW_CONTROLS | HWTELL_PMU_RAW_THREAD) ||
	    memchr_inv(request.reserved, 0, sizeof(request.reserved)))
		return -EINVAL;
	if (request.modes != HWTELL_PMU_USER && !armpmu_may_count(false))
		return -EPERM;
	return armpmu_raw_start(request.modes, request.flags);
}

/* Only user mode can find out what the host makes of this: see the ABI. */
static int restart_if_kvm(void)
{
	if (!kvm_arm_hyp_service_available(ARM_SMCCC_KVM_FUNC_FEATURES))
		return 0;
	local_irq_disable();
	if (__this_cpu_read(armpmu_cpus.access))
		armpmu_stock_restart();
	local_irq_enable();
	return 1;
}

static long armpmu_ioctl(struct file *file, unsigned int command, unsigned long arg)
{
	switch (command) {
	case HWTELL_PMU_GET_INFO:
		return get_info((void __user *)arg);
	case HWTELL_PMU_START:
		return start_reader(file->private_data, (void __user *)arg);
	case HWTELL_PMU_START_RAW:
		return start_raw((void __user *)arg);
	case HWTELL_PMU_RESTART_IF_KVM:
		return restart_if_kvm();
	case HWTELL_PMU_GET_CPUS:
		return get_cpus((void __user *)arg);
	case HWTELL_PMU_FIND_EVENT:
		return find_event((void __user *)arg);
	case HWTELL_PMU_GET_HOLDERS:
		return get_holders((void __user *)arg);
	default:
		return -ENOTTY;
	}
}

/* A child's wiped copy faults, and so does the owner's after MADV_DONTNEED. */
static vm_fault_t armpmu_vm_fault(struct vm_fault *vmf)
{
	struct armpmu_file *state = vmf->vma->vm_file->private_data;
	bool own = vmf->vma->vm_mm == state->mm;

	vmf->page = own ? virt_to_page(state->thread->reader.page) : blank_page;
	get_page(vmf->page);
	return 0;
}

static void armpmu_vm_open(struct vm_area_struct *vma)
{
	struct armpmu_file *state = vma->vm_file->private_data;

	if (vma->vm_mm == state->mm)
		atomic_inc(&state->nr_vmas);
}

/* Forked children hold the file too, so the reader cannot wait for its release. */
static void armpmu_vm_close(struct vm_area_struct *vma)
{
	struct armpmu_file *state = vma->vm_file->private_data;

	if (vma->vm_mm == state->mm && atomic_dec_and_test(&state->nr_vmas))
		armpmu_reader_end(state->thread);
}

/* The address is the handle, and the library unmaps it when the thread ends. */
static int armpmu_vm_may_move(struct vm_area_struct *vma)
{
	return -EINVAL;
}

static const struct vm_operations_struct armpmu_vm_ops = {
	.fault = armpmu_vm_fault,
	.open = armpmu_vm_open,
	.close = armpmu_vm_close,
	.mremap = armpmu_vm_may_move,
};

static int armpmu_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct armpmu_file *state = file->private_data;
	/* Pairs with start_reader(). */
	struct armpmu_thread *thread = smp_load_acquire(&state->thread);
	int err;

	if (vma->vm_flags & (VM_WRITE | VM_EXEC))
		return -EACCES;
	if (!thread || vma->vm_pgoff || vma_pages(vma) != 1)
		return -EINVAL;
	if (this_cpu_read(armpmu_cpus.reader) != &thread->reader || state->mm)
		return -EPERM;

	vm_flags_mod(vma, VM_WIPEONFORK | VM_DONTEXPAND, VM_MAYWRITE | VM_MAYEXEC);
	err = vm_insert_page(vma, vma->vm_start, virt_to_page(thread->reader.page));
	if (err)
		return err;
	state->mm = vma->vm_mm;
	atomic_set(&state->nr_vmas, 1);
	vma->vm_ops = &armpmu_vm_ops;
	armpmu_reader_mapped(thread);
	return 0;
}

static int armpmu_open(struct inode *inode, struct file *file)
{
	file->private_data = kzalloc(sizeof(struct armpmu_file), GFP_KERNEL_ACCOUNT);
	return file->private_data ? 0 : -ENOMEM;
}

static int armpmu_release(struct inode *inode, struct file *file)
{
	struct armpmu_file *state = file->private_data;

	if (state->thread) {
		armpmu_reader_end(state->thread);
		armpmu_thread_put(state->thread);
		armpmu_thread_reap();
	}
	kfree(state);
	return 0;
}

static const struct file_operations armpmu_fops = {
	.owner = THIS_MODULE,
	.open = armpmu_open,
	.release = armpmu_release,
	.unlocked_ioctl = armpmu_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = armpmu_mmap,
};

static ssize_t show_cpus(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%*pbl\n", cpumask_pr_args(armpmu_stock_cpus(*attr->attr.name - '0')));
}

/* core_types/N lists the CPUs of core type N. */
static struct device_attribute cpus_attrs[HWTELL_PMU_MAX_CORE_TYPES] = {
	__ATTR(0, 0444, show_cpus, NULL), __ATTR(1, 0444, show_cpus, NULL),
	__ATTR(2, 0444, show_cpus, NULL), __ATTR(3, 0444, show_cpus, NULL),
};

static struct attribute *core_types_attrs[HWTELL_PMU_MAX_CORE_TYPES + 1];

static const struct attribute_group core_types_group = {
	.name = "core_types",
	.attrs = core_types_attrs,
};

__ATTRIBUTE_GROUPS(core_types);

static struct miscdevice armpmu_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "armpmu",
	.fops = &armpmu_fops,
	.groups = core_types_groups,
	.mode = 0600,
};

int armpmu_dev_init(void)
{
	unsigned int type;
	int err;

	for (type = 0; type < armpmu_nr_cores; type++)
		core_types_attrs[type] = &cpus_attrs[type].attr;
	blank_page = alloc_page(GFP_KERNEL | __GFP_ZERO);
	if (!blank_page)
		return -ENOMEM;
	err = misc_register(&armpmu_device);
	if (err)
		put_page(blank_page);
	return err;
}

void armpmu_dev_exit(void)
{
	misc_deregister(&armpmu_device);
	put_page(blank_page);
}
