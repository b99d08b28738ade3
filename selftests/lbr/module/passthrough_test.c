// SPDX-License-Identifier: GPL-2.0
/* Both sides of a KVM guest that has LBR passed through, which KVM does for legacy LBR. */
#include "../../../lab/model/guest.h"
#include "cases.h"

#define GUEST_FILTER	0x1c5
#define ROUNDS		60

static struct hwtell_lbr_history history;
static const struct lbr_record *const record = &history.record;

/* In the guest, the host now and then zeroes the filter of a ring that we are starting. */
CASE(a_guest_gets_its_ring_back)
{
	int lbr = MUST(hwtell_lbr_open_self(0)), whole = 0, reset = 0;

	ASSERT_TRUE(model_set_option("kvm_release=5"));
	for (int i = 0; i < ROUNDS; i++) {
		int err;

		ours(0);
		err = hwtell_lbr_self(lbr, &history);
		EXPECT_EQ(0, err);
		EXPECT_EQ(0, count_kernel(record));
		EXPECT_NE(LBR_GAP_PERF, record->gap);
		whole += has_ours(record);
		reset += record->gap == LBR_GAP_RESET;
	}
	model_set_option("kvm_release=0");
	EXPECT_GT(reset, 0);
	EXPECT_GT(whole, ROUNDS / 2);

	close(lbr);
	EXPECT_EQ(0, ask_target(TARGET_RECORDING, 0));
}

/* The filter must outlast switches, snapshots and the module's timer. */
static void check_guest_filter(struct __test_metadata *_metadata, int lbr)
{
	for (int i = 0; i < ROUNDS; i++) {
		ASSERT_EQ(0, hwtell_lbr_self(lbr, &history));
		ASSERT_EQ(GUEST_FILTER, ask_target(TARGET_FILTER, 0));
		EXPECT_EQ(LBR_GAP_VCPU, record->gap);
		usleep(1000);
	}
}

CASE(a_host_leaves_the_filter_of_a_new_guest)
{
	int lbr = MUST(hwtell_lbr_open_self(0)), kvm = MUST(open(TARGET_PATH, O_RDONLY)), err;

	MUST(ioctl(kvm, TARGET_AS_KVM, GUEST_FILTER));
	check_guest_filter(_metadata, lbr);

	close(kvm);
	usleep(20000);
	ours(0);
	err = hwtell_lbr_self(lbr, &history);
	ASSERT_EQ(0, err);
	EXPECT_TRUE(has_ours(record));
}

CASE(and_of_one_that_was_there_before_it)
{
	MUST(unload("lbr_mod"));
	load_modules();
	ask_target(TARGET_AS_KVM, GUEST_FILTER);
	check_guest_filter(_metadata, MUST(hwtell_lbr_open_self(0)));
}

int main(int argc, char **argv)
{
	return run_cases(argc, argv);
}
