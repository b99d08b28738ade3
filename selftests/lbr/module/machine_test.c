// SPDX-License-Identifier: GPL-2.0
/* Recording while the machine changes under it, and what it leaves behind. Needs two CPUs. */
#include <sys/param.h>

#include "../../../lab/model/guest.h"
#include "cases.h"

#define CPU1_ONLINE "/sys/devices/system/cpu/cpu1/online"

/* The scheduler's own path varies by a few instructions. Even an empty hook would cost more. */
#define MOODS 30

static struct hwtell_lbr_history history;
static const struct lbr_record *const record = &history.record;

CASE(across_hotplug)
{
	int lbr, err;

	/* The session begins without the CPU, and outlives it twice. */
	MUST(write_file(CPU1_ONLINE, "0"));
	lbr = MUST(hwtell_lbr_open_self(0));
	for (int i = 0; i < 2; i++) {
		pid_t noise;

		MUST(write_file(CPU1_ONLINE, "1"));
		run_on(1);
		noise = spawn(lbr, make_noise);
		usleep(5000);
		ours(0);
		err = hwtell_lbr_self(lbr, &history);
		EXPECT_EQ(0, err);
		EXPECT_EQ(1, record->cpu);
		EXPECT_TRUE(is_chain(record, 1, ours_last, 6));

		MUST(write_file(CPU1_ONLINE, "0"));
		EXPECT_EQ(0, hwtell_lbr_snapshot(lbr, noise, &history));
		EXPECT_EQ(0, COUNT(record, ours));
		ours(0);
		err = hwtell_lbr_self(lbr, &history);
		EXPECT_EQ(0, err);
		EXPECT_TRUE(is_chain(record, 1, ours_last, 6));
		EXPECT_EQ(0, COUNT(record, theirs));
		finish(noise);
	}
	MUST(write_file(CPU1_ONLINE, "1"));
}

/* Firmware may stop the ring at any time. What was saved before must not pass for recent. */
CASE(across_a_reset_of_the_hardware)
{
	static const long control[] = {
		[LBR_HW_INTEL_LEGACY] = 0x1d9, [LBR_HW_INTEL_ARCH] = 0x14ce,
		[LBR_HW_AMD_V2] = 0xc000010f,
	};
	int lbr = MUST(hwtell_lbr_open_self(0)), target = MUST(open(TARGET_PATH, O_RDONLY)), err;
	long msr = control[info_of(lbr).hardware];

	theirs(0);
	MUST(hwtell_lbr_self(lbr, &history));
	MUST(ioctl(target, TARGET_CLOBBER, msr));
	err = hwtell_lbr_self(lbr, &history);
	ASSERT_EQ(0, err);
	EXPECT_EQ(0, COUNT(record, theirs));
	EXPECT_EQ(LBR_GAP_RESET, record->gap);
	ours(0);
	err = hwtell_lbr_self(lbr, &history);
	ASSERT_EQ(0, err);
	EXPECT_TRUE(is_chain(record, 1, ours_last, 6));
}

/* We hook a tracepoint of that module, and must let go of it in time. */
CASE(kvm_comes_and_goes)
{
	int lbr = MUST(hwtell_lbr_open_self(0)), err;

	ASSERT_EQ(0, shell("modprobe kvm && { test ! -e /sys/module/kvm/initstate || rmmod kvm; }"));
	ours(0);
	err = hwtell_lbr_self(lbr, &history);
	ASSERT_EQ(0, err);
	EXPECT_TRUE(is_chain(record, 1, ours_last, 6));
}

/* The least that a switch to another process and back costs. */
static struct model_meter cost_of_switching(void)
{
	struct model_meter least = { UINT32_MAX, UINT32_MAX, UINT32_MAX };

	for (int i = 0; i < 300; i++) {
		struct model_meter before = model_read_meter(), after;

		sched_yield();
		after = model_read_meter();
		least.instructions = MIN(least.instructions,
					 after.instructions - before.instructions);
		least.msr_reads = MIN(least.msr_reads, after.msr_reads - before.msr_reads);
	}
	return least;
}

static void yield_for_ever(void)
{
	for (;;)
		sched_yield();
}

CASE(idle_it_adds_nothing_to_a_switch)
{
	struct model_meter without, with;
	pid_t partner;
	int lbr;

	/* perf unhooks itself from the scheduler a second after its last event. */
	MUST(unload("lbr_mod"));
	sleep(2);
	run_on(1);
	MUST(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
	partner = spawn(-1, yield_for_ever);
	without = cost_of_switching();
	kill(partner, SIGSTOP);

	ASSERT_EQ(0, shell("modprobe lbr_mod"));
	lbr = MUST(START(RECORDER));
	kill(partner, SIGCONT);
	with = cost_of_switching();
	kill(partner, SIGSTOP);
	EXPECT_GT(with.msr_reads, 0);
	EXPECT_GT(with.instructions, without.instructions + 100);

	/* The module unhooks in the background. */
	close(lbr);
	for (int tries = 0; tries < 60 && with.instructions > without.instructions + MOODS; tries++) {
		usleep(500000);
		kill(partner, SIGCONT);
		with = cost_of_switching();
		kill(partner, SIGSTOP);
	}
	finish(partner);
	EXPECT_EQ(0, with.msr_reads);
	EXPECT_LE(with.instructions, without.instructions + MOODS);
	TH_LOG("%u instructions without the module, %u with it", without.instructions,
	       with.instructions);
}

int main(int argc, char **argv)
{
	return run_cases(argc, argv);
}
