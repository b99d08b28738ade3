// SPDX-License-Identifier: MIT
/*
 * Opening and closing counters. A handle is the reader's mapped page and nothing else:
 * it holds no file descriptor and no heap memory.
 */

#include <stdbool.h>
#include <sys/mman.h>
#include <unistd.h>

#include "pmu_internal.h"

static int too_many(unsigned int asked, unsigned int fit)
{
	return hwtell_pmu_fail(-ENOSPC,
			       "%u event%s asked for, but only %u fit: count fewer, or stop other users of the counters (see 'hwtell pmu info')",
			       asked, asked == 1 ? "" : "s", fit);
}

/* Only the last event can have the cycle counter. Returns whether cycles have been put there. */
static bool put_cycles_last(struct hwtell_pmu_request *request)
{
	struct hwtell_pmu_event *last = &request->events[request->nr_events - 1];

	for (struct hwtell_pmu_event *event = request->events; event < last; event++) {
		struct hwtell_pmu_event cycles = *event;

		if (cycles.number != HWTELL_PMU_CPU_CYCLES || !(cycles.modes & HWTELL_PMU_USER))
			continue;
		*event = *last;
		*last = cycles;
		request->swapped = event - request->events + 1;
		return true;
	}
	return false;
}

static int start(int fd, const char *events, unsigned int flags)
{
	struct hwtell_pmu_request request = { .owner = HWTELL_PMU_SELF_(), .flags = flags };
	struct hwtell_pmu_info info;
	int err = hwtell_pmu_parse_events(fd, events, &request);

	if (err)
		return err;
	if (request.nr_events > HWTELL_PMU_MAX_EVENTS) {
		err = hwtell_pmu_call(fd, HWTELL_PMU_GET_INFO, &info);
		return err ? err : too_many(request.nr_events, info.fit);
	}

	err = hwtell_pmu_call(fd, HWTELL_PMU_START, &request);
	if (err == -ENOSPC && put_cycles_last(&request))
		err = hwtell_pmu_call(fd, HWTELL_PMU_START, &request);
	if (err == -ENOSPC)
		return too_many(request.nr_events, request.fit);
	if (err == -EEXIST && hwtell_pmu_is_profiled())
		return hwtell_pmu_fail(err,
				       "'hwtell pmu profile' has this thread's one handle: mark a region with hwtell_pmu_region_begin() instead");
	if (err == -EOPNOTSUPP)
		return hwtell_pmu_fail(err,
				       "%s cannot count event %u of the list (%#x): see 'hwtell pmu info'",
				       flags ? "a core type" : "this core type",
				       request.unsupported + 1,
				       request.events[request.unsupported].number);
	return err;
}

static int map_page(int fd, struct hwtell_pmu **pmu)
{
	void *page = mmap(NULL, sizeof(**pmu), PROT_READ, MAP_SHARED, fd, 0);
	int err;

	if (page == MAP_FAILED)
		return -errno;
	err = hwtell_pmu_watch_thread(page);
	if (err)
		munmap(page, sizeof(**pmu));
	else
		*pmu = page;
	return err;
}

int hwtell_pmu_open(struct hwtell_pmu **pmu, const char *events, unsigned int flags)
{
	int fd, err;

	hwtell_pmu_forget_failure();
	if (!pmu || !events)
		return -EINVAL;
	*pmu = NULL;
	err = hwtell_pmu_before_open();
	if (err)
		return err;

	fd = hwtell_pmu_open_device();
	if (fd < 0)
		return fd;
	err = hwtell_pmu_check_host(fd);
	if (!err)
		err = start(fd, events, flags);
	if (!err)
		err = map_page(fd, pmu);
	close(fd);
	return err;
}

int hwtell_pmu_close(struct hwtell_pmu *pmu)
{
	int err;

	if (!pmu)
		return 0;
	err = hwtell_pmu_before_close(pmu);
	if (err)
		return err;
	return munmap(pmu, sizeof(*pmu)) ? -errno : 0;
}

int hwtell_pmu_get_info(struct hwtell_pmu_info *info)
{
	hwtell_pmu_forget_failure();
	return hwtell_pmu_call_once(HWTELL_PMU_GET_INFO, info);
}
