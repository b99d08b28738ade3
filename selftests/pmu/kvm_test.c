// SPDX-License-Identifier: GPL-2.0
/* Readers beside KVM, which has its own use for PMUSERENR_EL0. Needs virtualization=on. */

#include "harness.h"
#include "vcpu.h"

#define LOOPS		5000000
#define PSTATE_EL0	0x3c0
#define NO_MEMORY_HERE	0x100000
#define PMCR_N(pmcr)	((pmcr) >> 11 & 0x1f)

/* The guest: x1 loops, and then a store to x2, of PMCR_EL0 unless x4 says it is in user mode. */
asm(".pushsection .rodata\n"
	".globl guest_start, guest_end\n"
	".balign 4\n"
	"guest_start:	mov x3, x1\n"
	"1:			subs x3, x3, #1\n"
	"			b.ne 1b\n"
	"			cbnz x4, 2f\n"
	"			mrs x0, pmcr_el0\n"
	"2:			str x0, [x2]\n"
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

static void put_guest_in_user_mode(void)
{
	set_register(&guest, CORE_REG(regs.regs[4]), 1);
	set_register(&guest, CORE_REG(regs.pstate), PSTATE_EL0);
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
		if (has_access() || !FAULTS("mrs x9, pmceid0_el0"))
			_exit(1);
	pmu = must_open(EVENTS, 0);
	ASSERT_EQ(hwtell_pmu_start_raw(HWTELL_PMU_USER), 0);
	create_looping_guest(LOOPS);
	for (int i = 0; i < 3; i++) {
		ASSERT_EQ(hwtell_pmu_begin(pmu, &span), 0);
		run_guest();
		EXPECT_EQ(hwtell_pmu_end(pmu, &span), HWTELL_PMU_PREEMPTED);
		EXPECT_TRUE(can_read_cycles());
		EXPECT_TRUE(FAULTS("mrs x9, pmceid0_el0"));
	}
	EXPECT_TRUE(stop_helper(helper));
}

/* How many times over an event counts the guest's loop. */
static uint64_t loops_counted(bool exclude_guest)
{
	struct perf_event_attr attr = user_event(armpmu_type(), HWTELL_PMU_INST_RETIRED);
	uint64_t count;
	int fd;

	attr.exclude_kernel = 0;
	attr.exclude_guest = exclude_guest;
	fd = MUST(perf_open(attr, 0, -1, -1));
	run_guest();
	count = perf_count(fd);
	close(fd);
	return count / (2 * LOOPS);
}

TEST(a_guest_kernel_is_counted_only_when_asked)
{
	create_looping_guest(LOOPS);
	run_guest();
	EXPECT_EQ(loops_counted(false), 1);
	EXPECT_EQ(loops_counted(true), 0);
}

/* No filter tells it from the host's user mode: KVM has to know of the counter. */
TEST(a_guest_program_is_counted_only_when_asked)
{
	create_looping_guest(LOOPS);
	put_guest_in_user_mode();
	run_guest();
	EXPECT_EQ(loops_counted(false), 1);
	EXPECT_EQ(loops_counted(true), 0);
}

/* A rival takes the counter at each switch, so it is retyped or restarted inside KVM_RUN. */
TEST(a_reader_is_not_charged_with_its_guest)
{
	static const char *const rivals[] = { "instructions:uk", "instructions:k" };
	struct hwtell_pmu *pmu = must_open("instructions", 0);

	create_looping_guest(LOOPS);
	put_guest_in_user_mode();
	for (size_t i = 0; i < ARRAY_SIZE(rivals); i++) {
		pid_t rival = fork_helper();
		struct hwtell_pmu_span span;

		if (!rival)
			for (must_open(rivals[i], 0);;)
				usleep(1000);
		while (get_info().nr_threads < 2)
			usleep(1000);
		ASSERT_EQ(hwtell_pmu_begin(pmu, &span), 0);
		run_guest();
		spin(10000);
		EXPECT_EQ(hwtell_pmu_end(pmu, &span), HWTELL_PMU_PREEMPTED);
		EXPECT_LT(span.count[0] - 20000, 1000);
		EXPECT_TRUE(stop_helper(rival));
	}
}

static pthread_t vcpu_thread;

static void *close_during_run(void *fd)
{
	usleep(300000);
	close_fd(fd);
	pthread_kill(vcpu_thread, SIGUSR1);
	return NULL;
}

static void do_nothing(int signal)
{
}

TEST(access_ends_when_the_file_is_closed_during_a_run)
{
	struct hwtell_pmu_request request = cycles_request();
	intptr_t fd = MUST(open(HWTELL_PMU_DEVICE, O_RDONLY));
	pthread_t closer;

	if (get_nprocs() < 2)
		SKIP(return, "it needs two CPUs");
	MUST(move_to(0));
	create_looping_guest(UINT64_MAX);
	MUST(ioctl(fd, HWTELL_PMU_START, &request));
	signal(SIGUSR1, do_nothing);
	vcpu_thread = pthread_self();
	ASSERT_EQ(pthread_create(&closer, NULL, close_during_run, (void *)fd), 0);
	/* A context switch would close the access too. */
	MUST(move_to(1));
	MUST(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param) { 1 }));
	EXPECT_TRUE(ioctl(guest.vcpu, KVM_RUN, 0) && errno == EINTR);
	EXPECT_FALSE(has_access());
}

int main(int argc, char **argv)
{
	return run_with_modules(argc, argv);
}
