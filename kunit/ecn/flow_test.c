// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>
#include <linux/prandom.h>

#include "../../rxe_ecn_mod/path/table.h"

#define BUCKETS	(1 << ECN_TABLE_BITS)

u64 ecn_table_seed[4];

/* Hosts are often numbered in the prefix, and all of them have the same first QP. */
static void every_word_of_an_address_spreads_flows(struct kunit *test)
{
	u16 *chains = kunit_kcalloc(test, BUCKETS, sizeof(*chains), GFP_KERNEL);
	struct rnd_state random;

	KUNIT_ASSERT_NOT_NULL(test, chains);
	prandom_seed_state(&random, 1);
	prandom_bytes_state(&random, ecn_table_seed, sizeof(ecn_table_seed));
	for (int word = 0; word < 4; word++) {
		struct in6_addr peer = {};
		int longest = 0;

		memset(chains, 0, BUCKETS * sizeof(*chains));
		for (int host = 0; host < BUCKETS; host++) {
			u16 *chain;

			peer.s6_addr32[word] = cpu_to_be32(host);
			chain = &chains[ecn_flow_hash(NULL, &peer, cpu_to_be32(17))];
			longest = max(longest, (int)++*chain);
		}
		KUNIT_EXPECT_LE_MSG(test, longest, 32, "word %d", word);
	}
}

static struct kunit_case flow_cases[] = {
	KUNIT_CASE(every_word_of_an_address_spreads_flows),
	{}
};

static struct kunit_suite flow_suite = { .name = "ecn_flow", .test_cases = flow_cases };
kunit_test_suite(flow_suite);
