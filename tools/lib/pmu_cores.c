// SPDX-License-Identifier: MIT
/* Keeping a process on one core type, since a cycle of one is not a cycle of another. */

#include <dirent.h>
#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "pmu_internal.h"

#define MASK_SIZE	(HWTELL_PMU_MAX_CPUS / 8)

struct mask {
	cpu_set_t sets[MASK_SIZE / sizeof(cpu_set_t)];
};

struct core_types {
	struct hwtell_pmu_cpus type[HWTELL_PMU_MAX_CORE_TYPES];
	unsigned int nr;
};

/* Returns whether the thread's affinity changed. One that has just exited is no failure. */
static bool narrow(pid_t thread, const struct core_types *types)
{
	struct mask allowed, best = {}, both;
	uint32_t capacity = 0;

	if (sched_getaffinity(thread, MASK_SIZE, allowed.sets))
		return false;
	for (unsigned int i = 0; i < types->nr; i++) {
		memcpy(&both, types->type[i].mask, MASK_SIZE);
		CPU_AND_S(MASK_SIZE, both.sets, both.sets, allowed.sets);
		if (CPU_COUNT_S(MASK_SIZE, both.sets) && types->type[i].capacity >= capacity) {
			capacity = types->type[i].capacity;
			best = both;
		}
	}
	return !CPU_EQUAL_S(MASK_SIZE, best.sets, allowed.sets) &&
	       !sched_setaffinity(thread, MASK_SIZE, best.sets);
}

static int narrow_all(const struct core_types *types)
{
	DIR *threads = opendir("/proc/self/task");
	struct dirent *entry;
	bool changed;

	if (!threads)
		return hwtell_pmu_fail(-errno,
				       "cannot list this process's threads, to keep them on one core type: mount /proc, or allow all cores");
	narrow(0, types);
	/* A thread may start another before its own turn comes. */
	do {
		changed = false;
		rewinddir(threads);
		while ((entry = readdir(threads)))
			if (entry->d_name[0] != '.')
				changed |= narrow((pid_t)strtol(entry->d_name, NULL, 10), types);
	} while (changed);
	closedir(threads);
	return 0;
}

int hwtell_pmu_keep_core_type(int fd)
{
	struct core_types types;
	int err = 0;

	for (types.nr = 0; types.nr < HWTELL_PMU_MAX_CORE_TYPES; types.nr++) {
		types.type[types.nr].core_type = types.nr;
		err = hwtell_pmu_call(fd, HWTELL_PMU_GET_CPUS, &types.type[types.nr]);
		if (err)
			break;
	}
	if (err && err != -EINVAL)
		return err;
	return types.nr > 1 ? narrow_all(&types) : 0;
}
