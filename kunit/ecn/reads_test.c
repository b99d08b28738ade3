// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>

#include "../../rxe_ecn_mod/rxe/reads.c"

#define FIRST_PSN	0xfffff8	/* so that every case wraps */
#define READ_PACKETS	100
#define PATIENCE_NS	1000

struct rig {
	struct ecn_reads reads;
	u32 una, missing;
	u64 now;
};

/* Packet @n of a series of READs arrives. */
static enum ecn_read_verdict arrive(struct rig *rig, u32 n)
{
	struct ecn_read_data data = {
		ecn_psn_add(FIRST_PSN, n), n % READ_PACKETS == 0, (n + 1) % READ_PACKETS == 0
	};
	enum ecn_read_verdict verdict = ECN_READ_PASS;
	u32 missing = ecn_psn_add(FIRST_PSN, rig->una);

	if (!ecn_reads_follow(&rig->reads, &data))
		verdict = ecn_reads_judge(&rig->reads, &data, &missing, rig->now);
	rig->missing = ecn_psn_diff(missing, FIRST_PSN);
	return verdict;
}

static bool all_pass(struct rig *rig, u32 first, u32 end)
{
	for (u32 n = first; n < end; n++)
		if (arrive(rig, n) != ECN_READ_PASS)
			return false;
	return true;
}

static void request(struct rig *rig, u32 n)
{
	ecn_reads_request(&rig->reads, ecn_psn_add(FIRST_PSN, n));
}

/* Packet 10 is lost, rxe asks again, and the old data goes on to 20. */
static void start_repeating(struct kunit *test, struct rig *rig)
{
	*rig = (struct rig){ .reads.patience = PATIENCE_NS };
	KUNIT_ASSERT_TRUE(test, all_pass(rig, 0, 10));
	KUNIT_ASSERT_EQ(test, arrive(rig, 11), ECN_READ_NAK);
	KUNIT_ASSERT_EQ(test, rig->missing, 10);
	KUNIT_ASSERT_TRUE(test, all_pass(rig, 12, 15));
	request(rig, 10);
	request(rig, READ_PACKETS);
	KUNIT_ASSERT_TRUE(test, all_pass(rig, 16, 20));
}

static void data_in_order_passes_wherever_it_begins(struct kunit *test)
{
	struct rig rig = {};

	KUNIT_EXPECT_TRUE(test, all_pass(&rig, 37, 150));
	request(&rig, 200);
	KUNIT_EXPECT_TRUE(test, all_pass(&rig, 150, 200));
	request(&rig, 200);
	/* The PSNs between two READs may belong to WRITEs. */
	KUNIT_EXPECT_TRUE(test, all_pass(&rig, 300, 400));
	KUNIT_EXPECT_EQ(test, rig.reads.state, ECN_READS_BETWEEN);
}

static void a_gap_in_a_repeat_gets_its_own_nak(struct kunit *test)
{
	struct rig rig;

	start_repeating(test, &rig);
	KUNIT_EXPECT_TRUE(test, all_pass(&rig, 10, 13));
	KUNIT_EXPECT_EQ(test, arrive(&rig, 14), ECN_READ_NAK);
	KUNIT_EXPECT_EQ(test, rig.missing, 13);
}

static void a_lost_first_packet_is_named_by_the_last_ack(struct kunit *test)
{
	struct rig rig = { .una = 200 };

	KUNIT_EXPECT_TRUE(test, all_pass(&rig, 0, 100));
	KUNIT_EXPECT_EQ(test, arrive(&rig, 201), ECN_READ_NAK);
	KUNIT_EXPECT_EQ(test, rig.missing, 200);
}

static void a_repeat_with_no_head_is_dropped_until_rxe_asks_again(struct kunit *test)
{
	struct rig rig;

	start_repeating(test, &rig);
	for (int n = 11; n < 30; n++)
		KUNIT_EXPECT_EQ(test, arrive(&rig, n), ECN_READ_DROP);
	request(&rig, 10);
	KUNIT_EXPECT_TRUE(test, all_pass(&rig, 30, 40));
	KUNIT_EXPECT_TRUE(test, all_pass(&rig, 10, 200));
}

static void nothing_is_dropped_for_longer_than_a_timeout(struct kunit *test)
{
	struct rig rig;

	start_repeating(test, &rig);
	KUNIT_EXPECT_EQ(test, arrive(&rig, 11), ECN_READ_DROP);
	rig.now += PATIENCE_NS;
	KUNIT_EXPECT_TRUE(test, all_pass(&rig, 12, 200));

	start_repeating(test, &rig);
	rig.reads.patience = 0;
	KUNIT_EXPECT_TRUE(test, all_pass(&rig, 11, 200));
}

static struct kunit_case reads_cases[] = {
	KUNIT_CASE(data_in_order_passes_wherever_it_begins),
	KUNIT_CASE(a_gap_in_a_repeat_gets_its_own_nak),
	KUNIT_CASE(a_lost_first_packet_is_named_by_the_last_ack),
	KUNIT_CASE(a_repeat_with_no_head_is_dropped_until_rxe_asks_again),
	KUNIT_CASE(nothing_is_dropped_for_longer_than_a_timeout),
	{}
};

static struct kunit_suite reads_suite = { .name = "ecn_reads", .test_cases = reads_cases };
kunit_test_suite(reads_suite);
