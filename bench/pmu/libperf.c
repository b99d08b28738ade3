// SPDX-License-Identifier: GPL-2.0
/* Marked reads through the kernel's own libperf, which takes the user-space path. */

#include <perf/core.h>
#include <perf/evsel.h>
#include <perf/threadmap.h>

#include "measure.h"

#define READ(i) perf_evsel__read(events[i], 0, 0, &value)

int main(void)
{
	struct perf_thread_map *self = perf_thread_map__new_dummy();
	struct perf_counts_values value;
	struct perf_evsel *events[4];

	libperf_init(NULL);
	perf_thread_map__set_pid(self, 0, 0);
	for (int i = 0; i < 4; i++) {
		struct perf_event_attr attr = event_attr(PERF_TYPE_RAW, i);
		struct perf_event_mmap_page *page;

		attr.config1 = CONFIG1_RDPMC;
		events[i] = perf_evsel__new(&attr);
		if (perf_evsel__open(events[i], NULL, self) || perf_evsel__mmap(events[i], 0))
			errx(1, "libperf cannot open the event");
		page = perf_evsel__mmap_base(events[i], 0, 0);
		if (!page->cap_user_rdpmc || !page->index)
			errx(1, "libperf would fall back to read(2)");
	}
	MEASURE("stock.libperf", 1, READ(0));
	MEASURE("stock.libperf", 4, READ(0); READ(1); READ(2); READ(3));
	return 0;
}
