// SPDX-License-Identifier: GPL-2.0
/* Readers beside KVM, which has its own use for PMUSERENR_EL0. Needs virtualization=on. */

#include "harness.h"
#include "vcpu.h"

#define EVENTS		"cycles,cycles:uk"
#define NO_MEMORY_HERE	0x100000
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

static struct guest guest;

static void create_looping_guest(uint64_t loops)
{
	create_guest(&guest, getpagesize());
	start_pmu(&guest);
	memcpy(guest.ram, guest_start, guest_end - guest_start);
	set_register(&guest, CORE_REG(regs.regs[1]), loops);
	set_register(&guest, CORE_REG(regs.regs[2]), NO_MEMORY_HERE);
}

/* Returns the guest's PMCR_EL0. */
static uint64_t run_guest(void)
{
	uint64_t pmcr;

	MUST(ioctl(guest.vcpu, KVM_RUN, 0));
	if (guest.run->exit_reason != KVM_EXIT_MMIO)
		errx(1, "the guest stopped for reason %u", guest.run->exit_reason);
	memcpy(&pmcr, guest.run->mmio.data, sizeof(pmcr));
	return pmcr;
}

TEST(a_new_guest_sees_all_counters)
{
	must_open("8,8,8,8", 0);
	create_looping_guest(1);
	EXPECT_EQ(PMCR_N(run_guest()), NR_COUNTERS);
}

/* The helper shares the one CPU, so the reader is switched in and out inside KVM_RUN. */
TEST(running_a_vcpu_neither_leaks_nor_loses_access)
{
	pid_t helper = fork_helper();
	struct hwtell_pmu_span span;
	struct hwtell_pmu *pmu;

	while (!helper)
		if (has_access() || !FAULTS("mrs x9, pmcr_el0"))
			_exit(1);
	pmu = must_open(EVENTS, 0);
	ASSERT_EQ(hwtell_pmu_start_raw(HWTELL_PMU_USER), 0);
	create_looping_guest(5000000);
	for (int i = 0; i < 3; i++) {
		ASSERT_EQ(hwtell_pmu_begin(pmu, &span), 0);
		run_guest();
		EXPECT_EQ(hwtell_pmu_end(pmu, &span), HWTELL_PMU_PREEMPTED);
		EXPECT_TRUE(can_read_cycles());
		EXPECT_TRUE(FAULTS("mrs x9, pmcr_el0"));
	}
	EXPECT_TRUE(stop_helper(helper));
}

TEST(guests_are_counted_only_when_asked)
{
	const uint64_t loops = 5000000;

	create_looping_guest(loops);
	run_guest();
	for (int exclude = 0; exclude < 2; exclude++) {
		struct perf_event_attr attr = user_event(armpmu_type(), HWTELL_PMU_INST_RETIRED);
		int fd;

		attr.exclude_kernel = 0;
		attr.exclude_guest = exclude;
		fd = MUST(perf_open(attr, 0, -1, -1));
		run_guest();
		EXPECT_EQ(perf_count(fd) / (2 * loops), !exclude);
		close(fd);
	}
}

int main(int argc, char **argv)
{
	return run_with_modules(argc, argv);
}
