// SPDX-License-Identifier: GPL-2.0
/* Readers beside KVM, which has its own use for PMUSERENR_EL0. Needs virtualization=on. */

#include <stddef.h>
#include <linux/kvm.h>

#include "harness.h"

#define EVENTS		"cycles,cycles:uk"
#define NO_MEMORY_HERE	0x100000
#define CORE_REG(name)	(KVM_REG_ARM64 | KVM_REG_SIZE_U64 | KVM_REG_ARM_CORE | \
			 KVM_REG_ARM_CORE_REG(name))
#define PMCR_N(pmcr)	((pmcr) >> 11 & 0x1f)

/* The guest: x1 loops, and then PMCR_EL0 goes to the host by a store to x2. */
asm(".pushsection .rodata\n"
    ".globl guest_start, guest_end\n"
    ".balign 4\n"
    "guest_start:	mov x3, x1\n"
    "1:			subs x3, x3, #1\n"
    "			b.ne 1b\n"
    "			mrs x0, pmcr_el0\n"
    "			str x0, [x2]\n"
    "			b guest_start\n"
    "guest_end:\n"
    ".popsection");
extern const char guest_start[], guest_end[];

FIXTURE(kvm) {
	int vcpu;
	struct kvm_run *run;
};

static void set_attribute(int fd, uint32_t group, uint64_t name, const void *value)
{
	struct kvm_device_attr attr = { .group = group, .attr = name, .addr = (uintptr_t)value };

	MUST(ioctl(fd, KVM_SET_DEVICE_ATTR, &attr));
}

static void set_register(int vcpu, uint64_t id, uint64_t value)
{
	MUST(ioctl(vcpu, KVM_SET_ONE_REG, &(struct kvm_one_reg) { id, (uintptr_t)&value }));
}

static void create_guest(FIXTURE_DATA(kvm) *self, uint64_t loops)
{
	int kvm = MUST(open("/dev/kvm", O_RDWR)), vm = MUST(ioctl(kvm, KVM_CREATE_VM, 0));
	void *memory = (void *)MUST(mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE,
					 MAP_SHARED | MAP_ANONYMOUS, -1, 0));
	struct kvm_userspace_memory_region region = {
		.memory_size = getpagesize(),
		.userspace_addr = (uintptr_t)memory,
	};
	struct kvm_vcpu_init init;

	memcpy(memory, guest_start, guest_end - guest_start);
	MUST(ioctl(vm, KVM_SET_USER_MEMORY_REGION, &region));
	MUST(ioctl(vm, KVM_ARM_PREFERRED_TARGET, &init));
	init.features[0] |= 1 << KVM_ARM_VCPU_PMU_V3;
	self->vcpu = MUST(ioctl(vm, KVM_CREATE_VCPU, 0));
	MUST(ioctl(self->vcpu, KVM_ARM_VCPU_INIT, &init));
	set_attribute(self->vcpu, KVM_ARM_VCPU_PMU_V3_CTRL, KVM_ARM_VCPU_PMU_V3_INIT, NULL);
	set_register(self->vcpu, CORE_REG(regs.regs[1]), loops);
	set_register(self->vcpu, CORE_REG(regs.regs[2]), NO_MEMORY_HERE);
	self->run = (void *)MUST(mmap(NULL, MUST(ioctl(kvm, KVM_GET_VCPU_MMAP_SIZE, 0)),
				      PROT_READ | PROT_WRITE, MAP_SHARED, self->vcpu, 0));
}

/* Returns the guest's PMCR_EL0. */
static uint64_t run_guest(FIXTURE_DATA(kvm) *self)
{
	uint64_t pmcr;

	MUST(ioctl(self->vcpu, KVM_RUN, 0));
	if (self->run->exit_reason != KVM_EXIT_MMIO)
		errx(1, "the guest stopped for reason %u", self->run->exit_reason);
	memcpy(&pmcr, self->run->mmio.data, sizeof(pmcr));
	return pmcr;
}

FIXTURE_SETUP(kvm)
{
}

FIXTURE_TEARDOWN(kvm)
{
}

TEST_F(kvm, a_new_guest_sees_all_counters)
{
	must_open("8,8,8,8", 0);
	create_guest(self, 1);
	EXPECT_EQ(PMCR_N(run_guest(self)), NR_COUNTERS);
}

/* The helper shares the one CPU, so the reader is switched in and out inside KVM_RUN. */
TEST_F(kvm, running_a_vcpu_neither_leaks_nor_loses_access)
{
	pid_t helper = fork_helper();
	struct hwtell_pmu_span span;
	struct hwtell_pmu *pmu;

	while (!helper)
		if (has_access() || !FAULTS("mrs x9, pmcr_el0"))
			_exit(1);
	pmu = must_open(EVENTS, 0);
	ASSERT_EQ(hwtell_pmu_start_raw(HWTELL_PMU_USER), 0);
	create_guest(self, 5000000);
	for (int i = 0; i < 3; i++) {
		ASSERT_EQ(hwtell_pmu_begin(pmu, &span), 0);
		run_guest(self);
		EXPECT_EQ(hwtell_pmu_end(pmu, &span), HWTELL_PMU_PREEMPTED);
		EXPECT_TRUE(can_read_cycles());
		EXPECT_TRUE(FAULTS("mrs x9, pmcr_el0"));
	}
	EXPECT_TRUE(stop_helper(helper));
}

TEST_F(kvm, guests_are_counted_only_when_asked)
{
	const uint64_t loops = 5000000;

	create_guest(self, loops);
	run_guest(self);
	for (int exclude = 0; exclude < 2; exclude++) {
		struct perf_event_attr attr = user_event(armpmu_type(), HWTELL_PMU_INST_RETIRED);
		int fd;

		attr.exclude_kernel = 0;
		attr.exclude_guest = exclude;
		fd = MUST(perf_open(attr, 0, -1, -1));
		run_guest(self);
		EXPECT_EQ(perf_count(fd) / (2 * loops), !exclude);
		close(fd);
	}
}

PMU_TEST_MAIN
