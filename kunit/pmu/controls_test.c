// SPDX-License-Identifier: GPL-2.0
/* A raw thread's control registers. The instructions' numbers come from the assembler. */

#include <kunit/test.h>

#include "../../armpmu_mod/controls.c"

#define MRS_PMCR	0xd53b9c00
#define MSR_PMCR	0xd51b9c00
#define MSR_PMCNTENSET	0xd51b9c20
#define MSR_PMCNTENCLR	0xd51b9c40
#define MRS_PMCCNTR	0xd53b9d00

static u64 serve(struct kunit *test, struct armpmu_controls *controls, u32 insn, u64 value)
{
	KUNIT_EXPECT_TRUE(test, armpmu_controls_serve(controls, insn, &value));
	return value;
}

static void enabling_leaves_a_thread_on_the_cpus_count(struct kunit *test)
{
	struct armpmu_controls controls;

	armpmu_controls_reset(&controls, false, false);
	serve(test, &controls, MSR_PMCR, serve(test, &controls, MRS_PMCR, 0) | 1);
	serve(test, &controls, MSR_PMCNTENSET, U32_MAX);
	serve(test, &controls, MSR_PMCNTENCLR, 0x3f);
	KUNIT_EXPECT_FALSE(test, controls.own);
	KUNIT_EXPECT_TRUE(test, armpmu_controls_count(&controls));
}

static void a_reset_or_a_stop_gives_it_its_own(struct kunit *test)
{
	struct armpmu_controls controls;

	armpmu_controls_reset(&controls, false, false);
	controls.cycles = 1234;
	serve(test, &controls, MSR_PMCR, 0x7);
	KUNIT_EXPECT_TRUE(test, controls.own);
	KUNIT_EXPECT_EQ(test, serve(test, &controls, MRS_PMCCNTR, 1), 0);
	KUNIT_EXPECT_EQ(test, serve(test, &controls, MRS_PMCR, 0), 0x41);

	armpmu_controls_reset(&controls, false, false);
	serve(test, &controls, MSR_PMCNTENCLR, BIT(31));
	KUNIT_EXPECT_TRUE(test, controls.own);
	KUNIT_EXPECT_FALSE(test, armpmu_controls_count(&controls));
}

static void expect_name(struct kunit *test, u32 insn, const char *expected)
{
	char name[ARMPMU_REGISTER_NAME];

	KUNIT_EXPECT_EQ(test, armpmu_controls_name(insn, name), !!*expected);
	KUNIT_EXPECT_STREQ(test, name, expected);
}

static void the_other_registers_have_names(struct kunit *test)
{
	expect_name(test, 0xd53be800, "PMEVCNTR0_EL0");
	expect_name(test, 0xd51befc3, "PMEVTYPER30_EL0");
	expect_name(test, 0xd5189e40, "PMINTENCLR_EL1");
	expect_name(test, 0xd53be040, "");	/* CNTVCT_EL0 */
	expect_name(test, MRS_PMCR, "");
}

/* Of all 65,536 registers, either way, and of other instructions that look alike. */
static void nothing_else_is_served(struct kunit *test)
{
	struct armpmu_controls controls;
	unsigned int served = 0;
	u64 value = 0;

	armpmu_controls_reset(&controls, false, false);
	for (u32 bits = 0; bits < BIT(20); bits++)
		served += armpmu_controls_serve(&controls, 0xd4000000 | bits << 5, &value);
	KUNIT_EXPECT_EQ(test, served, 12);
}

static struct kunit_case controls_cases[] = {
	KUNIT_CASE(enabling_leaves_a_thread_on_the_cpus_count),
	KUNIT_CASE(a_reset_or_a_stop_gives_it_its_own),
	KUNIT_CASE(the_other_registers_have_names),
	KUNIT_CASE(nothing_else_is_served),
	{}
};

static struct kunit_suite controls_suite = {
	.name = "armpmu_controls",
	.test_cases = controls_cases,
};

kunit_test_suite(controls_suite);
