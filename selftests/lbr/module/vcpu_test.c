// SPDX-License-Identifier: GPL-2.0
/*
 * A thread that runs a virtual machine never gets its guest's branches. QEMU emulates
 * only SVM, and of the lab's kernels only the debug one can load kvm_amd.
 */
#include <linux/kvm.h>

#include "cases.h"

#define GUEST_SIZE 0x10000

static struct hwtell_lbr_history history;
static const struct lbr_record *const record = &history.record;

/* A guest that, for ever, takes three jumps and then exits to us. */
static int make_vcpu(void)
{
	static const uint8_t code[] = { 0xeb, 1, 0x90, 0xeb, 1, 0x90, 0xe6, 0x10, 0xeb, 0xf6 };
	int vm = MUST(ioctl(MUST(open("/dev/kvm", O_RDWR)), KVM_CREATE_VM, 0)), vcpu;
	uint8_t *memory = MUST(mmap(NULL, GUEST_SIZE, PROT_READ | PROT_WRITE,
				    MAP_SHARED | MAP_ANONYMOUS, -1, 0));
	struct kvm_userspace_memory_region region = {
		.memory_size = GUEST_SIZE, .userspace_addr = (uintptr_t)memory,
	};
	struct kvm_regs regs = { .rip = 0x1000, .rflags = 2 };
	struct kvm_sregs sregs;

	memcpy(memory + regs.rip, code, sizeof(code));
	MUST(ioctl(vm, KVM_SET_USER_MEMORY_REGION, &region));
	vcpu = MUST(ioctl(vm, KVM_CREATE_VCPU, 0));
	MUST(ioctl(vcpu, KVM_GET_SREGS, &sregs));
	sregs.cs.base = 0;
	sregs.cs.selector = 0;
	MUST(ioctl(vcpu, KVM_SET_SREGS, &sregs));
	MUST(ioctl(vcpu, KVM_SET_REGS, &regs));
	return vcpu;
}

static void check_vcpu(struct __test_metadata *_metadata, int lbr)
{
	int vcpu = make_vcpu(), marked = 0, err;

	for (int i = 0; i < 20; i++) {
		usleep(1000);
		theirs(0);
		MUST(ioctl(vcpu, KVM_RUN, 0));
		err = hwtell_lbr_self(lbr, &history);
		ASSERT_EQ(0, err);
		ASSERT_EQ(0, count_from(record, 0, GUEST_SIZE));
		ASSERT_EQ(0, COUNT(record, theirs));
		marked += record->gap == LBR_GAP_VCPU;
	}
	EXPECT_EQ(20, marked);

	usleep(1000);
	ours(0);
	err = hwtell_lbr_self(lbr, &history);
	ASSERT_EQ(0, err);
	EXPECT_TRUE(is_chain(record, 1, ours_last, 6));
}

CASE(kvm_loaded_after_the_session_began)
{
	int lbr = MUST(hwtell_lbr_open_self(0));

	ASSERT_EQ(0, shell("test -e /dev/kvm || modprobe kvm_amd"));
	check_vcpu(_metadata, lbr);
}

CASE(kvm_loaded_before_it)
{
	check_vcpu(_metadata, MUST(hwtell_lbr_open_self(0)));
}

int main(int argc, char **argv)
{
	return run_cases(argc, argv);
}
