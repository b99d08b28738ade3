// SPDX-License-Identifier: GPL-2.0
/*
 * What perf cannot show of the model: the registers themselves, through /dev/cpu/0/msr, and the
 * options. For legacy LBR in any format, with nothing else using the ring.
 */
#include <fcntl.h>
#include <kselftest_harness.h>
#include <sched.h>
#include <signal.h>

#include "../../../lab/model/guest.h"

#define MSR_LBR_SELECT		0x1c8
#define MSR_LBR_TOS		0x1c9
#define MSR_DEBUGCTL		0x1d9
#define MSR_PERF_CAPABILITIES	0x345
#define MSR_LBR_FROM		0x680
#define MSR_LBR_TO		0x6c0
#define MSR_LBR_INFO		0xdc0
#define MSR_ARCH_LBR_CTL	0x14ce
#define ONLY_USER_IND_JMP	0x1bd
#define FORMAT_HASWELL		4
#define FORMAT_TIME		6
#define MISPREDICTED		(1ULL << 63)
#define ADDRESS(value)		((value) & ((1ULL << 48) - 1))
#define TRAP_FLAG		0x100
#define GAP			100

static int msr_file;

/* Straight to the kernel, so that no jump through the PLT is recorded. */
static bool access_msr(long call, uint32_t msr, uint64_t *value)
{
	register long offset asm("r10") = msr;

	asm volatile("syscall" : "+a"(call) : "D"(msr_file), "S"(value), "d"(sizeof(*value)),
		     "r"(offset) : "rcx", "r11", "memory");
	return call == sizeof(*value);
}

static bool put(uint32_t msr, uint64_t value)
{
	return access_msr(__NR_pwrite64, msr, &value);
}

static uint64_t get(uint32_t msr)
{
	uint64_t value = 0xbad;

	access_msr(__NR_pread64, msr, &value);
	return value;
}

static uint64_t newest(uint32_t base)
{
	return get(base + get(MSR_LBR_TOS));
}

/* Two indirect jumps, GAP instructions apart. Returns the target of the second, two bytes on. */
static __attribute__((noipa)) uint64_t jump_twice(void)
{
	uint64_t first, second;

	asm volatile("lea 1f(%%rip), %0; lea 2f(%%rip), %1; jmp *%0; 1: .fill %c2, 1, 0x90; jmp *%1; 2:"
		     : "=&a"(first), "=&d"(second) : "i"(GAP - 1));
	return second;
}

FIXTURE(ring) {
	uint64_t format;
};

FIXTURE_SETUP(ring)
{
	cpu_set_t first = {};

	CPU_SET(0, &first);
	ASSERT_EQ(0, sched_setaffinity(0, sizeof(first), &first));
	ASSERT_EQ(0, system("modprobe msr allow_writes=on"));	/* NOLINT(cert-env33-c) */
	msr_file = open("/dev/cpu/0/msr", O_RDWR);
	ASSERT_LE(0, msr_file);
	self->format = get(MSR_PERF_CAPABILITIES);
	ASSERT_TRUE(put(MSR_LBR_SELECT, ONLY_USER_IND_JMP) && put(MSR_DEBUGCTL, 1));
}

FIXTURE_TEARDOWN(ring)
{
	model_set_option("fault=none");
	model_set_option("deep_idle=off");
	put(MSR_DEBUGCTL, 0);
	put(MSR_LBR_SELECT, 0);
}

TEST_F(ring, flags_and_cycles_are_where_the_format_says)
{
	bool has_info = get(MSR_LBR_INFO) != 0xbad;
	uint64_t to, flags;

	put(MSR_DEBUGCTL, 1);
	jump_twice();
	to = jump_twice();
	put(MSR_DEBUGCTL, 0);
	flags = newest(has_info ? MSR_LBR_INFO : MSR_LBR_FROM);
	EXPECT_EQ(to, ADDRESS(newest(MSR_LBR_TO)));
	EXPECT_EQ(to - 2, ADDRESS(newest(MSR_LBR_FROM)));
	EXPECT_FALSE(flags & MISPREDICTED);
	EXPECT_EQ(self->format == 5 || self->format == 7, has_info);
	/* An interrupt may add its own instructions. */
	if (has_info)
		EXPECT_LE(GAP, flags & 0xffff);
	EXPECT_EQ(self->format == FORMAT_TIME, newest(MSR_LBR_TO) >> 48 >= GAP);
}

TEST_F(ring, bad_accesses_fault)
{
	EXPECT_FALSE(put(MSR_LBR_SELECT, 1 << 10));
	EXPECT_FALSE(put(MSR_PERF_CAPABILITIES, 0));
	EXPECT_FALSE(put(MSR_ARCH_LBR_CTL, 0));
	EXPECT_FALSE(put(MSR_LBR_FROM + 32, 0));
	/* A kernel address as Haswell records it, with the TSX flags clear. */
	EXPECT_EQ(self->format != FORMAT_HASWELL, put(MSR_LBR_FROM, 0x1fffffff81000000));
	EXPECT_TRUE(put(MSR_LBR_FROM, 0x7fffffff81000000));
}

static void stop_stepping(int signal, siginfo_t *info, void *context)
{
	((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
}

TEST_F(ring, a_debug_trap_stops_it_and_keeps_the_records)
{
	struct sigaction action = { .sa_sigaction = stop_stepping, .sa_flags = SA_SIGINFO };
	uint64_t to;

	sigaction(SIGTRAP, &action, NULL);
	asm volatile("int3");
	ASSERT_EQ(1, get(MSR_DEBUGCTL));
	to = jump_twice();
	asm volatile("sub $128, %%rsp; pushf; orq %0, (%%rsp); popf; add $128, %%rsp"
		     : : "i"(TRAP_FLAG) : "cc");
	EXPECT_EQ(0, get(MSR_DEBUGCTL));
	EXPECT_EQ(to, ADDRESS(newest(MSR_LBR_TO)));
}

TEST_F(ring, deep_idle_clears_the_records_and_keeps_the_controls)
{
	put(MSR_DEBUGCTL, 0);
	put(MSR_LBR_TO, 1);
	usleep(20000);
	EXPECT_EQ(1, get(MSR_LBR_TO));
	ASSERT_TRUE(model_set_option("deep_idle=on"));
	for (int i = 0; i < 1000 && get(MSR_LBR_TO); i++)
		usleep(20000);
	EXPECT_EQ(0, get(MSR_LBR_TO));
	EXPECT_EQ(ONLY_USER_IND_JMP, get(MSR_LBR_SELECT));
}

/* Returns how far the newest record's target is from the true one. */
static int64_t error_with(const char *fault, uint64_t debugctl)
{
	uint64_t to;

	model_set_option(fault);
	put(MSR_DEBUGCTL, 1);
	put(MSR_DEBUGCTL, debugctl);
	put(MSR_LBR_TO + get(MSR_LBR_TOS), 0);
	to = jump_twice();
	return (int64_t)(ADDRESS(newest(MSR_LBR_TO)) - to);
}

TEST_F(ring, each_fault_shows)
{
	int64_t nothing = -(int64_t)jump_twice();
	int dropped = 0;

	EXPECT_EQ(0, error_with("fault=none", 1));
	EXPECT_EQ(nothing, error_with("fault=none", 0));
	EXPECT_EQ(0, error_with("fault=no_freeze", 0));
	EXPECT_EQ(nothing, error_with("fault=dead", 1));
	EXPECT_EQ(1, error_with("fault=skew", 1));
	EXPECT_EQ(-2, error_with("fault=swap", 1));
	EXPECT_NE(0, error_with("fault=no_filter", 1));
	for (int i = 0; i < 3; i++)
		dropped += error_with("fault=drop", 1) != 0;
	EXPECT_EQ(1, dropped);
	model_set_option("fault=zero");
	EXPECT_EQ(0, get(MSR_LBR_SELECT));
	model_set_option("fault=absent");
	EXPECT_FALSE(put(MSR_LBR_TOS, 0));
	EXPECT_FALSE(model_set_option("depth=8"));
}

TEST_F(ring, the_meter_is_exact)
{
	uint32_t least = UINT32_MAX;
	struct model_meter before, after;

	/* The least of several runs has no interrupt in it. */
	for (int i = 0; i < 10; i++) {
		uint32_t start, end;

		asm volatile("mov %2, %%eax; cpuid; mov %%eax, %0; .fill %c3, 1, 0x90; mov %2, %%eax; cpuid"
			     : "=&r"(start), "=&a"(end) : "i"(MODEL_LEAF_METER), "i"(GAP - 3)
			     : "rbx", "rcx", "rdx");
		if (end - start < least)
			least = end - start;
	}
	EXPECT_EQ(GAP, least);
	before = model_read_meter();
	get(MSR_LBR_TOS);
	put(MSR_LBR_TOS, get(MSR_LBR_TOS));
	after = model_read_meter();
	EXPECT_EQ(2, after.msr_reads - before.msr_reads);
	EXPECT_EQ(1, after.msr_writes - before.msr_writes);
}

TEST_HARNESS_MAIN
