// SPDX-License-Identifier: MIT
/*
 * Handles whose threads exit without closing them. Such a handle must work for as long as its
 * thread runs any code, and only the module knows when that is over: it then zeroes the page.
 * The mapping still counts against the user's limit, so the next open or close in the process
 * puts plain zeroes in its place, which keeps the handle safe to use and to close.
 */

#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "pmu_internal.h"

struct leaver {
	struct leaver *next;
	struct hwtell_pmu *pmu;
};

static pthread_once_t key_once = PTHREAD_ONCE_INIT;
static pthread_key_t own_handle;
static int key_error = -EAGAIN;

static pthread_mutex_t leavers_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct leaver *leavers;

static void lock(void)
{
	pthread_mutex_lock(&leavers_mutex);
}

static void unlock(void)
{
	pthread_mutex_unlock(&leavers_mutex);
}

/* With no memory for the note, the page merely stays until the handle is closed. */
static void on_thread_exit(void *pmu)
{
	struct leaver *leaver = malloc(sizeof(*leaver));

	if (!leaver)
		return;
	lock();
	*leaver = (struct leaver) { leavers, pmu };
	leavers = leaver;
	unlock();
}

static void in_child(void)
{
	unlock();
	pthread_setspecific(own_handle, NULL);
}

static void create_key(void)
{
	key_error = -pthread_key_create(&own_handle, on_thread_exit);
	if (!key_error)
		key_error = -pthread_atfork(lock, unlock, in_child);
}

/* After dlclose(), threads must not call on_thread_exit(). */
static __attribute__((destructor)) void delete_key(void)
{
	if (!key_error)
		pthread_key_delete(own_handle);
}

/* Returns whether @closing was a leaver's. */
static bool sweep(const struct hwtell_pmu *closing)
{
	bool found = false;

	lock();
	for (struct leaver **link = &leavers, *leaver; (leaver = *link);) {
		if (leaver->pmu == closing) {
			found = true;
		} else if (HWTELL_PMU_ONCE_(leaver->pmu->page.owner)) {
			link = &leaver->next;
			continue;
		} else {
			(void)!mmap(leaver->pmu, sizeof(*leaver->pmu), PROT_READ,
				    MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		}
		*link = leaver->next;
		free(leaver);
	}
	unlock();
	return found;
}

int hwtell_pmu_before_open(void)
{
	pthread_once(&key_once, create_key);
	if (key_error)
		return hwtell_pmu_fail(key_error, "the process has run out of pthread keys");
	sweep(NULL);
	return 0;
}

int hwtell_pmu_watch_thread(struct hwtell_pmu *pmu)
{
	return -pthread_setspecific(own_handle, pmu);
}

int hwtell_pmu_before_close(const struct hwtell_pmu *pmu)
{
	/* A thread can be joined a little before the module sees it go. */
	bool left = sweep(pmu);
	uint64_t owner = HWTELL_PMU_ONCE_(pmu->page.owner) & ~HWTELL_PMU_OWNER_AWAY;

	if (!left && owner && owner >> HWTELL_PMU_OWNER_SHIFT != HWTELL_PMU_SELF_())
		return -ESRCH;
	if (pthread_getspecific(own_handle) == pmu)
		pthread_setspecific(own_handle, NULL);
	return 0;
}
