/* SPDX-License-Identifier: GPL-2.0 */
/* Random ioctls for /dev/armpmu, and what armpmu(4) says that each must give. */
#ifndef PMU_REQUESTS_H
#define PMU_REQUESTS_H

#include "../fuzz.h"
#include "common.h"

#define BOTH_MODES	(HWTELL_PMU_USER | HWTELL_PMU_KERNEL)

union argument {
	struct hwtell_pmu_request reader;
	struct hwtell_pmu_raw_request raw;
	struct hwtell_pmu_info info;
};

/* Mostly those that every guest has, or that the CPU does not list. */
static inline uint16_t random_event(void)
{
	static const uint16_t usual[] = { 0x11, 0x11, 0x11, 0x23, 0x24, 0x40, 0x100 };

	return fuzz_one_in(16) ? fuzz_edge() : FUZZ_PICK(usual);
}

static inline void random_reader(struct hwtell_pmu_request *request)
{
	bool plain = fuzz_one_in(3);

	request->owner = HWTELL_PMU_SELF_();
	request->flags = fuzz_below(2);
	request->nr_events = plain ? 1 : 1 + fuzz_below(HWTELL_PMU_MAX_EVENTS);
	for (unsigned int i = 0; i < request->nr_events; i++) {
		request->events[i].number = random_event();
		request->events[i].modes = plain ? HWTELL_PMU_USER : 1 + fuzz_below(BOTH_MODES);
	}
}

static inline bool is_zero(const void *data, size_t size)
{
	return !*(const char *)data && !memcmp(data, (const char *)data + 1, size - 1);
}

/* The error that needs no look at the counters, or 0. */
static inline int refusal(unsigned int command, const union argument *argument, bool privileged)
{
	const struct hwtell_pmu_request *request = &argument->reader;
	const struct hwtell_pmu_event *event = request->events;

	if (command == HWTELL_PMU_GET_INFO)
		return 0;
	if (command == HWTELL_PMU_START_RAW) {
		if (argument->raw.flags > (HWTELL_PMU_RAW_CONTROLS | HWTELL_PMU_RAW_THREAD) ||
		    !is_zero(argument->raw.reserved, sizeof(argument->raw.reserved)))
			return -EINVAL;
		if (argument->raw.modes == BOTH_MODES)
			return privileged ? 0 : -EPERM;
		return argument->raw.modes == HWTELL_PMU_USER ? 0 : -EINVAL;
	}
	if (command != HWTELL_PMU_START)
		return -ENOTTY;

	if (!request->owner || request->owner % 2 || request->owner >= 1ULL << 48 ||
	    request->flags > HWTELL_PMU_ALL_CORES ||
	    request->nr_events - 1 >= HWTELL_PMU_MAX_EVENTS ||
	    request->swapped >= request->nr_events ||
	    !is_zero(request->reserved, sizeof(request->reserved)))
		return -EINVAL;
	for (unsigned int i = 0; i < request->nr_events; i++)
		if (!event[i].modes || event[i].modes > BOTH_MODES || event[i].reserved)
			return -EINVAL;
	if (request->nr_events == 1 && event->number == HWTELL_PMU_CPU_CYCLES &&
	    event->modes == HWTELL_PMU_USER)
		return 0;
	return privileged ? 0 : -EPERM;
}

static inline unsigned int any_ioctl(union argument *argument)
{
	unsigned int kind = fuzz_below(16), command;

	memset(argument, 0, sizeof(*argument));
	if (kind < 12) {
		command = HWTELL_PMU_START;
		random_reader(&argument->reader);
	} else if (kind < 15) {
		command = HWTELL_PMU_START_RAW;
		argument->raw.modes = fuzz_below(4);
		argument->raw.flags = fuzz_below(4);
	} else {
		command = HWTELL_PMU_GET_INFO;
	}
	if (!fuzz_one_in(4))
		fuzz_mutate(argument, _IOC_SIZE(command));
	/* Another size, direction or number. Other magic numbers belong to the VFS. */
	if (fuzz_one_in(8))
		command ^= fuzz_edge() & ~(_IOC_TYPEMASK << _IOC_TYPESHIFT);
	return command;
}

/* Those that reach the counters take a hundred times longer, so most of them are dropped. */
static inline unsigned int random_ioctl(union argument *argument, bool reading)
{
	for (;;) {
		unsigned int command = any_ioctl(argument);

		/* These only ask, and reader_test tries their bounds. */
		if (command == HWTELL_PMU_RESTART_IF_KVM || command == HWTELL_PMU_GET_CPUS ||
		    command == HWTELL_PMU_FIND_EVENT || command == HWTELL_PMU_GET_HOLDERS)
			continue;
		if (refusal(command, argument, true) ||
		    (command == HWTELL_PMU_START ? reading || fuzz_one_in(60) : fuzz_one_in(600)))
			return command;
	}
}

/* Whether a request that was well formed and allowed may end so. @after is what came back. */
static inline bool is_fair(unsigned int command, const union argument *after, int error)
{
	const struct hwtell_pmu_request *request = &after->reader;

	if (command == HWTELL_PMU_GET_INFO)
		return !error && after->info.nr_core_types && after->info.fit <= NR_COUNTERS &&
		       is_zero(after->info.reserved, sizeof(after->info.reserved));
	/* The kernel's cycles take an event counter. */
	if (command == HWTELL_PMU_START_RAW && error == -ENOSPC)
		return after->raw.modes == BOTH_MODES;
	if (command == HWTELL_PMU_START && error == -ENOSPC)
		return request->fit < request->nr_events;
	if (command == HWTELL_PMU_START && error == -EOPNOTSUPP)
		return request->unsupported < request->nr_events &&
		       request->events[request->unsupported].number != HWTELL_PMU_CPU_CYCLES;
	return !error;
}

#endif
