// SPDX-License-Identifier: GPL-2.0
/* Who needs which counter. The module holds exactly the counters that someone needs. */

#include <linux/cpu.h>
#include <linux/export.h>
#include <linux/llist.h>
#include <linux/mutex.h>
#include <linux/rbtree.h>
#include <linux/refcount.h>
#include <linux/slab.h>
#include <linux/workqueue.h>
#include <asm/virt.h>

#include "borrow.h"
#include "pool.h"
#include "stock.h"

struct pooled_set {
	struct armpmu_set set;
	struct rb_node node;
	struct llist_node unused;
	refcount_t users;
};

struct shared_counter {
	u32 type;
	refcount_t users;	/* reaches and leaves zero only under the lock */
};

/* Sets that have lost their last user, and still hold their counters. */
static LLIST_HEAD(unused_sets);

/* Guards what follows. Taken before the CPU hotplug lock. */
static DEFINE_MUTEX(pool_mutex);
static struct rb_root sets = RB_ROOT;
static unsigned int nr_sets_on[ARMPMU_NR_SLOTS];
static u64 last_set_id;
static struct shared_counter shared[ARMPMU_NR_COUNTERS];
static unsigned int nr_clock_users, kernel_counter;

static void pool_lock(void)
{
	mutex_lock(&pool_mutex);
	cpus_read_lock();
}

static void pool_unlock(void)
{
	cpus_read_unlock();
	mutex_unlock(&pool_mutex);
}

static void unhook_if_unused(struct work_struct *work)
{
	pool_lock();
	armpmu_borrow_unhook_if_unused();
	pool_unlock();
}

/* Runs a grace period after the last counter went back, so that no close waits for one. */
static struct rcu_work unhook_work;

static int hold_only(unsigned long counters)
{
	bool changes = counters != armpmu_borrowed();
	int err = armpmu_borrow(counters);

	if (changes && !armpmu_borrowed())
		queue_rcu_work(system_power_efficient_wq, &unhook_work);
	return err;
}

static unsigned long shared_counters(void)
{
	unsigned long counters = 0;
	unsigned int counter;

	for (counter = 0; counter < ARMPMU_NR_COUNTERS; counter++)
		if (refcount_read(&shared[counter].users))
			counters |= BIT(counter);
	return counters;
}

static void count_set(const struct armpmu_set *set, int change)
{
	unsigned int counter;

	for_each_set_bit(counter, &set->counters, ARMPMU_NR_SLOTS)
		nr_sets_on[counter] += change;
}

static void trim(void)
{
	unsigned long needed = shared_counters();
	struct pooled_set *pooled, *next;
	unsigned int counter;

	llist_for_each_entry_safe(pooled, next, llist_del_all(&unused_sets), unused) {
		count_set(&pooled->set, -1);
		rb_erase(&pooled->node, &sets);
		kfree(pooled);
	}
	for (counter = 0; counter < ARMPMU_NR_SLOTS; counter++)
		if (nr_sets_on[counter])
			needed |= BIT(counter);
	hold_only(needed);
}

void armpmu_pool_trim(void)
{
	pool_lock();
	trim();
	pool_unlock();
}

static void find_room(struct armpmu_room *room)
{
	trim();
	armpmu_stock_room(room);
	room->shared = shared_counters();
	room->lanes = armpmu_borrowed() & ARMPMU_EVENT_COUNTERS & ~room->shared;
}

static int compare_sets(const void *key, const struct rb_node *node)
{
	const struct armpmu_set *a = key, *b = &rb_entry(node, struct pooled_set, node)->set;

	return (int)(a->counters - b->counters) ?: memcmp(a->type, b->type, sizeof(a->type));
}

static bool set_is_less(struct rb_node *a, const struct rb_node *b)
{
	return compare_sets(&rb_entry(a, struct pooled_set, node)->set, b) < 0;
}

static struct pooled_set *share_set(const struct armpmu_set *set)
{
	struct rb_node *node;

	rb_for_each(node, set, &sets, compare_sets) {
		struct pooled_set *pooled = rb_entry(node, struct pooled_set, node);

		if (refcount_inc_not_zero(&pooled->users))
			return pooled;
	}
	return NULL;
}

static struct pooled_set *add_set(const struct armpmu_set *set)
{
	struct pooled_set *pooled = kzalloc(sizeof(*pooled), GFP_KERNEL_ACCOUNT);
	int err;

	if (!pooled)
		return ERR_PTR(-ENOMEM);
	err = hold_only(armpmu_borrowed() | set->counters);
	if (err) {
		kfree(pooled);
		return ERR_PTR(err);
	}
	pooled->set = *set;
	pooled->set.id = ++last_set_id;
	refcount_set(&pooled->users, 1);
	rb_add(&pooled->node, &sets, set_is_less);
	count_set(set, 1);
	return pooled;
}

static void fill_set(struct armpmu_set *set, const u32 *types, unsigned long counters)
{
	unsigned int counter;

	*set = (struct armpmu_set) { .counters = counters };
	for_each_set_bit(counter, &counters, ARMPMU_NR_SLOTS)
		set->type[counter] = *types++;
}

static struct pooled_set *get_set(const u32 *types, unsigned int nr, bool cycles_only, u32 *fit)
{
	/* Raw threads rely on the cycle counter to count user mode at all times. */
	bool ends_in_cycles = (types[nr - 1] & (ARMPMU_TYPE_EVENT | ARMPMU_TYPE_NO_EL0)) ==
			      HWTELL_PMU_CPU_CYCLES;
	struct pooled_set *pooled;
	struct armpmu_room room;
	struct armpmu_set set;
	long counters;

	/* Threads of one program ask for the same, and then no CPU need be interrupted. */
	fill_set(&set, types, nr == 1 && ends_in_cycles ? BIT(ARMPMU_CYCLES) : BIT(nr) - 1);
	pooled = share_set(&set);
	if (pooled)
		return pooled;

	find_room(&room);
	if (cycles_only)
		room.nr_counters = 0;
	counters = armpmu_place_reader(&room, nr, ends_in_cycles, fit);
	if (counters < 0)
		return ERR_PTR(counters);
	fill_set(&set, types, counters);
	return share_set(&set) ?: add_set(&set);
}

/*
 * Finds counters for @nr events, or says how many would @fit. With @cycles_only, an event
 * counter will not do. Equal requests get the same set, so that the lanes need no retyping
 * between their threads.
 */
const struct armpmu_set *armpmu_pool_get_set(const u32 *types, unsigned int nr, bool cycles_only,
					     u32 *fit)
{
	struct pooled_set *pooled;

	pool_lock();
	pooled = get_set(types, nr, cycles_only, fit);
	pool_unlock();
	return IS_ERR(pooled) ? ERR_CAST(pooled) : &pooled->set;
}

void armpmu_pool_put_set(const struct armpmu_set *set)
{
	struct pooled_set *pooled = container_of(set, struct pooled_set, set);

	if (refcount_dec_and_test(&pooled->users))
		llist_add(&pooled->unused, &unused_sets);
}

static int get_shared(u32 type)
{
	struct armpmu_room room;
	int counter, err;

	for (counter = 0; counter < ARMPMU_NR_COUNTERS; counter++)
		if (shared[counter].type == type && refcount_inc_not_zero(&shared[counter].users))
			return counter;

	find_room(&room);
	counter = armpmu_place_shared(&room);
	if (counter < 0) {
		pr_info_ratelimited("no counter is free for event %#lx: of %u, perf events and modules have %lu, readers %lu, and the rest are pinned\n",
				    type & ARMPMU_TYPE_EVENT, room.nr_counters,
				    hweight_long(room.shared), hweight_long(room.lanes));
		return counter;
	}
	err = hold_only(armpmu_borrowed() | BIT(counter));
	if (err)
		return err;
	shared[counter].type = type;
	refcount_set(&shared[counter].users, 1);
	return counter;
}

/* Returns a counter that has this type on every CPU, or a negative errno. */
int armpmu_pool_get_shared(u32 type)
{
	int counter;

	pool_lock();
	counter = get_shared(type);
	pool_unlock();
	return counter;
}

void armpmu_pool_hold_shared(unsigned int counter)
{
	refcount_inc(&shared[counter].users);
}

void armpmu_pool_put_shared(unsigned int counter)
{
	if (refcount_dec_not_one(&shared[counter].users))
		return;
	pool_lock();
	if (refcount_dec_and_test(&shared[counter].users))
		trim();
	pool_unlock();
}

/* Keeps the event counter that a raw thread's count of all cycles needs: see clock.c. */
int armpmu_pool_get_clock(void)
{
	u32 type = armpmu_event_type(HWTELL_PMU_CPU_CYCLES, HWTELL_PMU_KERNEL,
				     is_kernel_in_hyp_mode());
	int counter;

	pool_lock();
	counter = get_shared(type);
	if (counter >= 0 && !nr_clock_users++) {
		kernel_counter = counter;
		armpmu_borrow_add_users(counter, type, 1);
		armpmu_borrow_set_kernel_counter(BIT(counter));
	}
	pool_unlock();
	return min(counter, 0);
}

void armpmu_pool_put_clock(void)
{
	unsigned int counter;

	pool_lock();
	counter = kernel_counter;
	if (!--nr_clock_users) {
		armpmu_borrow_set_kernel_counter(0);
		armpmu_borrow_add_users(counter, 0, -1);
	}
	pool_unlock();
	armpmu_pool_put_shared(counter);
}

void armpmu_pool_info(struct hwtell_pmu_info *info)
{
	struct armpmu_room room;

	pool_lock();
	find_room(&room);
	info->borrowed = hweight_long(room.lanes | room.shared);
	info->cycles_borrowed = !!(armpmu_borrowed() & BIT(ARMPMU_CYCLES));
	info->fit = armpmu_lanes_that_fit(&room);
	pool_unlock();
}

int armpmu_counter_get(struct armpmu_counter *counter, u16 number, unsigned int modes)
{
	u32 type = armpmu_event_type(number, modes, is_kernel_in_hyp_mode());
	int index;

	if (!armpmu_modes_valid(modes))
		return -EINVAL;
	if (armpmu_stock_types_with(number) != armpmu_all_core_types())
		return -EOPNOTSUPP;

	pool_lock();
	index = get_shared(type);
	if (index >= 0)
		armpmu_borrow_add_users(index, type, 1);
	pool_unlock();
	if (index < 0)
		return index;
	counter->index = index;
	counter->window = &armpmu_cpus.window[index];
	return 0;
}
EXPORT_SYMBOL_GPL(armpmu_counter_get);

void armpmu_counter_put(struct armpmu_counter *counter)
{
	pool_lock();
	armpmu_borrow_add_users(counter->index, 0, -1);
	pool_unlock();
	armpmu_pool_put_shared(counter->index);
}
EXPORT_SYMBOL_GPL(armpmu_counter_put);

void armpmu_pool_init(void)
{
	INIT_RCU_WORK(&unhook_work, unhook_if_unused);
}

void armpmu_pool_exit(void)
{
	flush_rcu_work(&unhook_work);
}
