// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: boot_guest IMAGE DTB INITRAMFS
 * Boots Linux under KVM, on the machine that guest.dts describes, until it powers off.
 */

#include "../../selftests/pmu/vcpu.h"

#define RAM_SIZE	0x18000000
#define DTB_OFFSET	0x08000000
#define INITRD_OFFSET	0x09000000
#define UART_DATA	0x09000000
#define PMU_INTERRUPT	23

static void load(const struct guest *guest, size_t offset, const char *path)
{
	int fd = MUST(open(path, O_RDONLY));
	long length;

	while ((length = MUST(read(fd, guest->ram + offset, RAM_SIZE - offset))))
		offset += length;
	close(fd);
}

static void add_gic(const struct guest *guest)
{
	struct kvm_create_device gic = { .type = KVM_DEV_TYPE_ARM_VGIC_V3 };
	const uint64_t distributor = 0x08000000, redistributor = 0x080a0000;

	MUST(ioctl(guest->vm, KVM_CREATE_DEVICE, &gic));
	set_attribute(gic.fd, KVM_DEV_ARM_VGIC_GRP_ADDR, KVM_VGIC_V3_ADDR_TYPE_DIST, &distributor);
	set_attribute(gic.fd, KVM_DEV_ARM_VGIC_GRP_ADDR, KVM_VGIC_V3_ADDR_TYPE_REDIST,
		      &redistributor);
	set_attribute(gic.fd, KVM_DEV_ARM_VGIC_GRP_CTRL, KVM_DEV_ARM_VGIC_CTRL_INIT, NULL);
}

int main(int argc, char **argv)
{
	const int interrupt = PMU_INTERRUPT;
	struct guest guest;

	if (argc != 4)
		errx(2, "usage: boot_guest IMAGE DTB INITRAMFS");
	create_guest(&guest, RAM_SIZE);
	add_gic(&guest);
	set_attribute(guest.vcpu, KVM_ARM_VCPU_PMU_V3_CTRL, KVM_ARM_VCPU_PMU_V3_IRQ, &interrupt);
	start_pmu(&guest);
	load(&guest, 0, argv[1]);
	load(&guest, DTB_OFFSET, argv[2]);
	load(&guest, INITRD_OFFSET, argv[3]);
	set_register(&guest, CORE_REG(regs.regs[0]), GUEST_RAM + DTB_OFFSET);

	/* The early console needs only a data register, and flags that read as zero. */
	while (!MUST(ioctl(guest.vcpu, KVM_RUN, 0)) && guest.run->exit_reason == KVM_EXIT_MMIO) {
		if (guest.run->mmio.is_write && guest.run->mmio.phys_addr == UART_DATA)
			putchar(guest.run->mmio.data[0]);
		memset(guest.run->mmio.data, 0, sizeof(guest.run->mmio.data));
	}
	return guest.run->exit_reason != KVM_EXIT_SYSTEM_EVENT ||
	       guest.run->system_event.type != KVM_SYSTEM_EVENT_SHUTDOWN;
}
