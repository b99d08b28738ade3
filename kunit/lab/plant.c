// SPDX-License-Identifier: GPL-2.0
/* Goes wrong on request, to show that the test runner notices. */
#include <kunit/test.h>
#include <linux/module.h>

static char *plant = "";
module_param(plant, charp, 0);
MODULE_PARM_DESC(plant, "The fault to commit: case or warning");

static bool planted(const char *fault)
{
	return !strcmp(plant, fault);
}

static void fails_on_request(struct kunit *test)
{
	KUNIT_ASSERT_FALSE(test, planted("case"));
}

static void warns_on_request(struct kunit *test)
{
	WARN_ON(planted("warning"));
}

static struct kunit_case plant_cases[] = {
	KUNIT_CASE(fails_on_request),
	KUNIT_CASE(warns_on_request),
	{}
};

static struct kunit_suite plant_suite = {
	.name = "lab_plant",
	.test_cases = plant_cases,
};
kunit_test_suite(plant_suite);
