/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ARMPMU_PLAN_H
#define ARMPMU_PLAN_H

#include <linux/bits.h>
#include <linux/types.h>
#include <hwtell/pmu_abi.h>

/*
 * The module numbers event counters 0 to 7 as the hardware does, and the cycle counter 8.
 *
 * A reader's event n is always on counter n, so that its read names a constant register.
 * Those counters, the lanes, are retyped when the next reader wants other events.
 * Perf events and kernel users share counters of a fixed type, taken from the top.
 *
 *	0   1   2   3   4   5        8
 *	lanes -->       <-- shared   cycles
 */
#define ARMPMU_NR_COUNTERS	HWTELL_PMU_MAX_EVENTS
#define ARMPMU_CYCLES		ARMPMU_NR_COUNTERS
#define ARMPMU_NR_SLOTS		(ARMPMU_CYCLES + 1)
#define ARMPMU_EVENT_COUNTERS	GENMASK(ARMPMU_NR_COUNTERS - 1, 0)

/* Modes that only perf events have. */
#define ARMPMU_HYPERVISOR	0x4
#define ARMPMU_GUEST		0x8

/*
 * A type is a value for PMEVTYPER<n>_EL0, plus one bit of the module's own.
 *
 *	 31  30      27       16      15          0
 *	+---+---+---+---+---+--------+-------------+
 *	| P | U |   |NSH|   | (host) | event       |
 *	+---+---+---+---+---+--------+-------------+
 */
#define ARMPMU_TYPE_NO_EL1	BIT(31)
#define ARMPMU_TYPE_NO_EL0	BIT(30)
#define ARMPMU_TYPE_EL2		BIT(27)
#define ARMPMU_TYPE_HOST_ONLY	BIT(16)
#define ARMPMU_TYPE_EVENT	GENMASK(15, 0)

/* Values of ID_AA64DFR0_EL1.PMUVer. */
#define ARMPMU_V3P1		4
#define ARMPMU_V3P5		6
#define ARMPMU_V3P9		9
#define ARMPMU_VERSION_OTHER	15

struct armpmu_core {
	const char *name;
	unsigned int version;
	unsigned int nr_counters;
	u64 common_events;	/* bit n: event n is implemented */
	u64 extended_events;	/* bit n: event 0x4000 + n is */
};

/* What can still be had, on every CPU at once. */
struct armpmu_room {
	unsigned int nr_counters;	/* that all core types have */
	unsigned long lanes, shared;	/* that the module holds */
	int spare;			/* more that leave room for running pinned events */
	int spare_with_cycles;		/* the same if the cycle counter is taken too */
};

const char *armpmu_version_fault(unsigned int version);
bool armpmu_core_has_event(const struct armpmu_core *core, u16 number);
bool armpmu_modes_valid(unsigned int modes);
u32 armpmu_event_type(u16 number, unsigned int modes, bool kernel_is_el2);
bool armpmu_type_counts_kernel(u32 type);
u32 armpmu_type_register(u32 type, bool in_vcpu);
bool armpmu_request_valid(const struct hwtell_pmu_request *request);
bool armpmu_request_is_user_only(const struct hwtell_pmu_request *request);
bool armpmu_request_is_user_cycles(const struct hwtell_pmu_request *request);
unsigned int armpmu_lanes_that_fit(const struct armpmu_room *room);
long armpmu_place_reader(const struct armpmu_room *room, unsigned int nr, bool ends_in_cycles,
			 u32 *fit);
int armpmu_place_shared(const struct armpmu_room *room);

#endif
