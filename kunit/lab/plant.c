// SPDX-License-Identifier: GPL-2.0
/* Goes wrong on request, to show that the test runner and the kernel's detectors notice. */
#include <kunit/test.h>
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/slab.h>

static char *plant = "";
module_param(plant, charp, 0);
MODULE_PARM_DESC(plant, "The fault to commit: case, warning or bugs");

static bool planted(const char *fault)
{
	return !strcmp(plant, fault);
}

static void read_past_the_end(void)
{
	char *bytes = kzalloc(8, GFP_KERNEL | __GFP_NOFAIL);

	OPTIMIZER_HIDE_VAR(bytes);
	READ_ONCE(bytes[8]);
	kfree(bytes);
}

static void nest(struct mutex *outer, struct mutex *inner)
{
	mutex_lock(outer);
	mutex_lock(inner);
	mutex_unlock(inner);
	mutex_unlock(outer);
}

static void lock_in_both_orders(void)
{
	static DEFINE_MUTEX(a);
	static DEFINE_MUTEX(b);

	nest(&a, &b);
	nest(&b, &a);
}

static void shift_too_far(void)
{
	int bits = 32;

	OPTIMIZER_HIDE_VAR(bits);
	pr_info("shifted: %d\n", 1 << bits);
}

/* Many, since a stale register or stack slot may still point at one. */
static void leak(void)
{
	int i;

	for (i = 0; i < 16; i++) {
		void *lost = kzalloc(64, GFP_KERNEL);

		OPTIMIZER_HIDE_VAR(lost);
	}
}

static void fails_on_request(struct kunit *test)
{
	KUNIT_ASSERT_FALSE(test, planted("case"));
}

static void troubles_the_kernel_on_request(struct kunit *test)
{
	WARN_ON(planted("warning"));
	if (!planted("bugs"))
		return;
	lock_in_both_orders();
	read_past_the_end();
	shift_too_far();
	leak();
}

static struct kunit_case plant_cases[] = {
	KUNIT_CASE(fails_on_request),
	KUNIT_CASE(troubles_the_kernel_on_request),
	{}
};

static struct kunit_suite plant_suite = {
	.name = "lab_plant",
	.test_cases = plant_cases,
};
kunit_test_suite(plant_suite);
