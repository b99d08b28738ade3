// SPDX-License-Identifier: GPL-2.0
/* Which requests are valid, how events are encoded, and where they go. Pure functions. */

#include <linux/bitops.h>
#include <linux/errno.h>
#include <linux/minmax.h>
#include <linux/string.h>

#include "plan.h"

#define EVENT_SW_INCR		0x0000
#define EVENT_CHAIN		0x001e
#define EVENT_EXTENDED		0x4000
#define EVENT_MAX_BEFORE_V3P1	0x03ff
#define NR_LISTED_EVENTS	64

/* Why the module must not touch a PMU of this version, or NULL. */
const char *armpmu_version_fault(unsigned int version)
{
	if (!version)
		return "the CPU has no PMU; in a virtual machine, have the host provide one";
	if (version == ARMPMU_VERSION_OTHER)
		return "the CPU's PMU is not an Arm PMUv3; use stock perf";
	if (version >= ARMPMU_V3P9)
		return "on PMUv3p9 and later, borrowing a counter can crash arm_pmuv3; use stock perf, with kernel.perf_user_access=1";
	return NULL;
}

/* The CPU lists its common events. Any other number is taken on trust. */
bool armpmu_core_has_event(const struct armpmu_core *core, u16 number)
{
	/* These two would count nothing here. */
	if (number == EVENT_SW_INCR || number == EVENT_CHAIN)
		return false;
	if (number > EVENT_MAX_BEFORE_V3P1 && core->version < ARMPMU_V3P1)
		return false;
	if (number < NR_LISTED_EVENTS)
		return core->common_events & BIT_ULL(number);
	if (number >= EVENT_EXTENDED && number < EVENT_EXTENDED + NR_LISTED_EVENTS)
		return core->extended_events & BIT_ULL(number - EVENT_EXTENDED);
	return true;
}

bool armpmu_modes_valid(unsigned int modes)
{
	return modes && !(modes & ~(HWTELL_PMU_USER | HWTELL_PMU_KERNEL));
}

u32 armpmu_event_type(u16 number, unsigned int modes, bool kernel_is_el2)
{
	bool kernel = modes & HWTELL_PMU_KERNEL;
	bool guest = modes & ARMPMU_GUEST;
	/* Under a kernel at EL2, only the kernels of guests run at EL1. */
	bool el1 = kernel && (guest || !kernel_is_el2);
	bool el2 = kernel_is_el2 ? kernel : modes & ARMPMU_HYPERVISOR;

	return number |
	       (modes & HWTELL_PMU_USER ? 0 : ARMPMU_TYPE_NO_EL0) |
	       (el1 ? 0 : ARMPMU_TYPE_NO_EL1) |
	       (el2 ? ARMPMU_TYPE_EL2 : 0) |
	       (guest ? 0 : ARMPMU_TYPE_HOST_ONLY);
}

/* Of a type that counts no guest. */
bool armpmu_type_counts_kernel(u32 type)
{
	return !(type & ARMPMU_TYPE_NO_EL1) || type & ARMPMU_TYPE_EL2;
}

/*
 * What to write for a type. A kernel at EL2 shares EL0 with its guests, so KVM stops the host's
 * counters from counting there when it loads a vCPU, and lets them again when it puts it.
 * A counter that is typed @in_vcpu, between the two, must start out stopped.
 */
u32 armpmu_type_register(u32 type, bool in_vcpu)
{
	if (in_vcpu && type & ARMPMU_TYPE_HOST_ONLY)
		type |= ARMPMU_TYPE_NO_EL0;
	return type & ~ARMPMU_TYPE_HOST_ONLY;
}

bool armpmu_request_valid(const struct hwtell_pmu_request *request)
{
	unsigned int i;

	if (!request->owner || request->owner & 1 ||
	    request->owner >> (64 - HWTELL_PMU_OWNER_SHIFT))
		return false;
	if (request->flags & ~HWTELL_PMU_ALL_CORES ||
	    memchr_inv(request->reserved, 0, sizeof(request->reserved)))
		return false;
	if (!request->nr_events || request->nr_events > HWTELL_PMU_MAX_EVENTS ||
	    request->swapped >= request->nr_events)
		return false;
	for (i = 0; i < request->nr_events; i++)
		if (!armpmu_modes_valid(request->events[i].modes) || request->events[i].reserved)
			return false;
	return true;
}

bool armpmu_request_is_user_only(const struct hwtell_pmu_request *request)
{
	unsigned int i;

	for (i = 0; i < request->nr_events; i++)
		if (request->events[i].modes != HWTELL_PMU_USER)
			return false;
	return true;
}

/* The one request that takes no right but to open the device. */
bool armpmu_request_is_user_cycles(const struct hwtell_pmu_request *request)
{
	return request->nr_events == 1 &&
	       request->events[0].number == HWTELL_PMU_CPU_CYCLES &&
	       request->events[0].modes == HWTELL_PMU_USER;
}

static unsigned int lanes_within(const struct armpmu_room *room, int spare)
{
	unsigned int below_shared = __ffs(room->shared | BIT(room->nr_counters));

	return min_t(unsigned int, below_shared, hweight_long(room->lanes) + max(spare, 0));
}

unsigned int armpmu_lanes_that_fit(const struct armpmu_room *room)
{
	return lanes_within(room, room->spare);
}

/*
 * Returns the mask of counters for @nr events, or -ENOSPC and how many would @fit.
 *
 * The cycle counter takes cycles that stand alone, because it can be opened to user space
 * without the other counters. In a list it is the last resort: lanes are quicker to read.
 */
long armpmu_place_reader(const struct armpmu_room *room, unsigned int nr, bool ends_in_cycles,
			 u32 *fit)
{
	bool cycles = ends_in_cycles && room->spare_with_cycles >= 0;
	unsigned int with_cycles = cycles ? lanes_within(room, room->spare_with_cycles) + 1 : 0;
	unsigned int without = armpmu_lanes_that_fit(room);

	if (nr <= with_cycles && (nr == 1 || nr > without))
		return (BIT(nr - 1) - 1) | BIT(ARMPMU_CYCLES);
	if (nr <= without)
		return BIT(nr) - 1;
	*fit = max(with_cycles, without);
	return -ENOSPC;
}

/* Returns the index for one more shared counter, or -ENOSPC. */
int armpmu_place_shared(const struct armpmu_room *room)
{
	unsigned long unused = (BIT(room->nr_counters) - 1) & ~(room->lanes | room->shared);

	return unused && room->spare > 0 ? __fls(unused) : -ENOSPC;
}
