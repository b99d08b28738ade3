/* SPDX-License-Identifier: GPL-2.0 */
/* A KVM guest with one vCPU, which has a PMU. */
#ifndef PMU_VCPU_H
#define PMU_VCPU_H

#include <stddef.h>
#include <linux/kvm.h>

#include "common.h"

#define GUEST_RAM	0x40000000
#define CORE_REG(name)	(KVM_REG_ARM64 | KVM_REG_SIZE_U64 | KVM_REG_ARM_CORE | \
			 KVM_REG_ARM_CORE_REG(name))

struct guest {
	int vm, vcpu;
	char *ram;
	struct kvm_run *run;
};

static inline void set_attribute(int fd, uint32_t group, uint64_t name, const void *value)
{
	struct kvm_device_attr attr = { .group = group, .attr = name, .addr = (uintptr_t)value };

	MUST(ioctl(fd, KVM_SET_DEVICE_ATTR, &attr));
}

static inline void set_register(const struct guest *guest, uint64_t id, uint64_t value)
{
	MUST(ioctl(guest->vcpu, KVM_SET_ONE_REG, &(struct kvm_one_reg) { id, (uintptr_t)&value }));
}

/* It will start at the beginning of its memory, once start_pmu() has been called. */
static inline void create_guest(struct guest *guest, size_t ram_size)
{
	struct kvm_userspace_memory_region region = {
		.guest_phys_addr = GUEST_RAM,
		.memory_size = ram_size,
	};
	int kvm = MUST(open("/dev/kvm", O_RDWR));
	struct kvm_vcpu_init init;

	guest->vm = MUST(ioctl(kvm, KVM_CREATE_VM, 0));
	guest->ram = (void *)MUST(mmap(NULL, ram_size, PROT_READ | PROT_WRITE,
				       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	region.userspace_addr = (uintptr_t)guest->ram;
	MUST(ioctl(guest->vm, KVM_SET_USER_MEMORY_REGION, &region));
	MUST(ioctl(guest->vm, KVM_ARM_PREFERRED_TARGET, &init));
	init.features[0] |= 1 << KVM_ARM_VCPU_PMU_V3 | 1 << KVM_ARM_VCPU_PSCI_0_2;
	guest->vcpu = MUST(ioctl(guest->vm, KVM_CREATE_VCPU, 0));
	MUST(ioctl(guest->vcpu, KVM_ARM_VCPU_INIT, &init));
	set_register(guest, CORE_REG(regs.pc), GUEST_RAM);
	guest->run = (void *)MUST(mmap(NULL, MUST(ioctl(kvm, KVM_GET_VCPU_MMAP_SIZE, 0)),
				       PROT_READ | PROT_WRITE, MAP_SHARED, guest->vcpu, 0));
}

static inline void start_pmu(const struct guest *guest)
{
	set_attribute(guest->vcpu, KVM_ARM_VCPU_PMU_V3_CTRL, KVM_ARM_VCPU_PMU_V3_INIT, NULL);
}

#endif
