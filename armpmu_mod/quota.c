// SPDX-License-Identifier: GPL-2.0
/*
 * How many readers each user has. A reader's page outlives its thread for as long as it is
 * open or mapped, so no limit on tasks would bound them.
 */

#include <linux/moduleparam.h>
#include <linux/mutex.h>
#include <linux/xarray.h>
#include <hwtell/kernel/payer.h>

#include "quota.h"

static unsigned int max_readers = 16384;
module_param(max_readers, uint, 0644);
MODULE_PARM_DESC(max_readers, "readers that one user may have at once, at a page each");

static DEFINE_MUTEX(quota_mutex);
static DEFINE_XARRAY(readers_by_user);

static unsigned long readers_of(kuid_t user)
{
	return xa_to_value(xa_load(&readers_by_user, __kuid_val(user)));
}

/* Allocates nothing, since the user has an entry. */
static void set_readers_of(kuid_t user, unsigned long count)
{
	xa_store(&readers_by_user, __kuid_val(user), count ? xa_mk_value(count) : NULL, GFP_KERNEL);
}

/* Adds one reader to the caller's user, and on success says which @user that was. */
int armpmu_quota_charge(kuid_t *user)
{
	kuid_t payer = hwtell_current_payer();
	unsigned long count;
	int err = 0;

	mutex_lock(&quota_mutex);
	count = readers_of(payer);
	if (count >= READ_ONCE(max_readers))
		err = -EUSERS;
	else if (count)
		set_readers_of(payer, count + 1);
	else
		err = xa_insert(&readers_by_user, __kuid_val(payer), xa_mk_value(1), GFP_KERNEL);
	mutex_unlock(&quota_mutex);
	if (!err)
		*user = payer;
	return err;
}

void armpmu_quota_uncharge(kuid_t user)
{
	mutex_lock(&quota_mutex);
	set_readers_of(user, readers_of(user) - 1);
	mutex_unlock(&quota_mutex);
}
