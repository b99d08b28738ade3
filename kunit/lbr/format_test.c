// SPDX-License-Identifier: GPL-2.0
/* Register images from the vendors' manuals, read back through perf's own bit fields. */
#include <kunit/test.h>
#include <linux/prandom.h>

#include "../../lbr_mod/format.c"

#define USER	PERF_SAMPLE_BRANCH_USER
#define KERNEL	PERF_SAMPLE_BRANCH_KERNEL
#define ANY	PERF_SAMPLE_BRANCH_ANY

#define IN_KERNEL	0xffffffff81234567ULL
#define IN_USER		0x00007f0012345678ULL

union entry {
	struct lbr_branch branch;
	struct perf_branch_entry perf;
};

static struct lbr_format *format_of(struct kunit *test, u32 hardware, u32 number, u32 features)
{
	struct lbr_info info = { .hardware = hardware, .format = number, .features = features };
	struct lbr_format *format = kunit_kzalloc(test, sizeof(*format), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, format);
	lbr_format_init(format, &info, 48);
	return format;
}

static bool decode(const struct lbr_format *format, u64 from, u64 to, u64 info, union entry *entry)
{
	struct lbr_halves halves = { lower_32_bits(info), upper_32_bits(info) };

	entry->branch = (struct lbr_branch){ from, to };
	return lbr_decode(format, format->layout, &entry->branch, halves);
}

#define EXPECT_ENTRY(got, ...) do {						\
	union entry expected;							\
										\
	expected.perf = (struct perf_branch_entry){ __VA_ARGS__ };		\
	KUNIT_EXPECT_EQ(test, (got).branch.from, expected.branch.from);	\
	KUNIT_EXPECT_EQ(test, (got).branch.to, expected.branch.to);		\
	KUNIT_EXPECT_EQ(test, (got).branch.flags, expected.branch.flags);	\
} while (0)

static void haswell_has_flags_in_from(struct kunit *test)
{
	struct lbr_format *format = format_of(test, LBR_HW_INTEL_LEGACY, 4,
					      LBR_HAS_MISPREDICT | LBR_HAS_TSX);
	union entry e;

	decode(format, 0x1fffffff81234567, IN_KERNEL, 0, &e);
	EXPECT_ENTRY(e, .from = IN_KERNEL, .to = IN_KERNEL, .predicted = 1);
	decode(format, 0xe0007f0012345678, IN_USER, 0, &e);
	EXPECT_ENTRY(e, .from = IN_USER, .to = IN_USER, .mispred = 1, .in_tx = 1, .abort = 1);
}

static void sandy_bridge_has_no_transactions(struct kunit *test)
{
	union entry e;

	decode(format_of(test, LBR_HW_INTEL_LEGACY, 3, LBR_HAS_MISPREDICT), 0x7fffffff81234567,
	       IN_USER, 0, &e);
	EXPECT_ENTRY(e, .from = IN_KERNEL, .to = IN_USER, .predicted = 1);
}

static void goldmont_has_cycles_in_to(struct kunit *test)
{
	union entry e;

	decode(format_of(test, LBR_HW_INTEL_LEGACY, 6, LBR_HAS_MISPREDICT | LBR_HAS_CYCLES),
	       BIT_ULL(63) | IN_USER, 0x8123ffff81234567, 0, &e);
	EXPECT_ENTRY(e, .from = IN_USER, .to = IN_KERNEL, .mispred = 1, .cycles = 0x8123);
}

static void skylake_has_an_info_register(struct kunit *test)
{
	union entry e;

	decode(format_of(test, LBR_HW_INTEL_LEGACY, 5,
			 LBR_HAS_MISPREDICT | LBR_HAS_CYCLES | LBR_HAS_TSX),
	       IN_USER, IN_KERNEL, 0x4fffffffffff0123, &e);
	EXPECT_ENTRY(e, .from = IN_USER, .to = IN_KERNEL, .predicted = 1, .in_tx = 1,
		     .cycles = 0x123);
}

static void arch_has_types_and_untimed_entries(struct kunit *test)
{
	struct lbr_format *format = format_of(test, LBR_HW_INTEL_ARCH, 0x3f,
					      LBR_HAS_MISPREDICT | LBR_HAS_CYCLES | LBR_HAS_TYPE);
	union entry e;

	decode(format, 1, 2, 0x9300000000000007, &e);
	EXPECT_ENTRY(e, .from = 1, .to = 2, .mispred = 1, .cycles = 7, .type = PERF_BR_IND_CALL);
	decode(format, 1, 2, 0x0500000000000007, &e);
	EXPECT_ENTRY(e, .from = 1, .to = 2, .predicted = 1, .type = PERF_BR_RET);
	decode(format, 1, 2, 0x0800000000000000, &e);
	EXPECT_ENTRY(e, .from = 1, .to = 2, .predicted = 1, .type = PERF_BR_UNKNOWN);
}

static void amd_drops_what_was_not_taken(struct kunit *test)
{
	struct lbr_format *format = format_of(test, LBR_HW_AMD_V2, 0, LBR_HAS_MISPREDICT);
	union entry e;

	KUNIT_EXPECT_TRUE(test, decode(format, IN_KERNEL, BIT_ULL(63) | IN_USER, 0, &e));
	EXPECT_ENTRY(e, .from = IN_KERNEL, .to = IN_USER, .mispred = 1,
		     .spec = PERF_BR_NON_SPEC_CORRECT_PATH);
	KUNIT_EXPECT_TRUE(test, decode(format, IN_USER, 0xdfffffff81234567, 0, &e));
	EXPECT_ENTRY(e, .from = IN_USER, .to = IN_KERNEL, .predicted = 1,
		     .spec = PERF_BR_SPEC_CORRECT_PATH);
	KUNIT_EXPECT_FALSE(test, decode(format, IN_USER, BIT_ULL(62) | IN_USER, 0, &e));
	KUNIT_EXPECT_FALSE(test, decode(format, IN_USER, 0xa000000000001000, 0, &e));
}

static void reserved_bits_stay_zero(struct kunit *test)
{
	const struct lbr_format *formats[] = {
		format_of(test, LBR_HW_INTEL_LEGACY, 6, ~LBR_HAS_TYPE),
		format_of(test, LBR_HW_INTEL_ARCH, 0, ~0U),
		format_of(test, LBR_HW_AMD_V2, 0, LBR_HAS_MISPREDICT),
	};
	struct rnd_state random;

	prandom_seed_state(&random, 1);
	for (int i = 0; i < 3000; i++) {
		union entry e;
		u64 raw[3];

		prandom_bytes_state(&random, raw, sizeof(raw));
		decode(formats[i % 3], raw[0], raw[1], raw[2], &e);
		KUNIT_ASSERT_EQ(test, e.branch.flags >> 26, 0);
		KUNIT_ASSERT_EQ(test, e.perf.mispred + e.perf.predicted, 1);
	}
}

static void filters_are_encoded(struct kunit *test)
{
	static const struct {
		u32 filter, legacy, arch;
	} cases[] = {
		{ KERNEL | ANY, 0x002, 0x7f0002 },
		{ USER | KERNEL | ANY, 0x000, 0x7f0006 },
		{ USER | ANY, 0x101, 0x3f0004 },
		{ USER | PERF_SAMPLE_BRANCH_COND, 0x1f9, 0x010004 },
		{ USER | PERF_SAMPLE_BRANCH_IND_JUMP, 0x1bd, 0x040004 },
		{ USER | PERF_SAMPLE_BRANCH_IND_CALL, 0x1ed, 0x100004 },
		{ KERNEL | PERF_SAMPLE_BRANCH_ANY_CALL, 0x0e6, 0x580002 },
		{ KERNEL | PERF_SAMPLE_BRANCH_ANY_RETURN, 0x0de, 0x600002 },
	};

	for (int i = 0; i < ARRAY_SIZE(cases); i++) {
		u32 filter = cases[i].filter;

		KUNIT_EXPECT_EQ(test, lbr_filter_encode(filter, LBR_HW_INTEL_LEGACY), cases[i].legacy);
		KUNIT_EXPECT_EQ(test, lbr_filter_encode(filter, LBR_HW_AMD_V2), cases[i].legacy);
		KUNIT_EXPECT_EQ(test, lbr_filter_encode(filter, LBR_HW_INTEL_ARCH), cases[i].arch);
	}
}

static void normalizing_keeps_the_meaning(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, lbr_filter_normalize(0, USER), (u32)(USER | ANY));
	KUNIT_EXPECT_EQ(test, lbr_filter_normalize(USER, KERNEL), (u32)(USER | ANY));
	for (u32 filter = 0; filter <= (LBR_FILTER_LEVELS | LBR_FILTER_KINDS); filter++) {
		u32 normal = lbr_filter_normalize(filter, USER);

		if (!(filter & LBR_FILTER_LEVELS) || !(filter & LBR_FILTER_KINDS))
			continue;
		KUNIT_ASSERT_EQ(test, lbr_filter_normalize(normal, KERNEL), normal);
		KUNIT_ASSERT_EQ(test, lbr_filter_encode(normal, LBR_HW_INTEL_ARCH),
				lbr_filter_encode(filter, LBR_HW_INTEL_ARCH));
	}
}

static struct kunit_case format_cases[] = {
	KUNIT_CASE(haswell_has_flags_in_from),
	KUNIT_CASE(sandy_bridge_has_no_transactions),
	KUNIT_CASE(goldmont_has_cycles_in_to),
	KUNIT_CASE(skylake_has_an_info_register),
	KUNIT_CASE(arch_has_types_and_untimed_entries),
	KUNIT_CASE(amd_drops_what_was_not_taken),
	KUNIT_CASE(reserved_bits_stay_zero),
	KUNIT_CASE(filters_are_encoded),
	KUNIT_CASE(normalizing_keeps_the_meaning),
	{}
};

static struct kunit_suite format_suite = { .name = "lbr_format", .test_cases = format_cases };
kunit_test_suite(format_suite);
