// SPDX-License-Identifier: MIT
/* Joining the profile, and counting each thread from its start to its end or the process's. */

#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "threads.h"

struct thread {
	struct meter meter;
	struct thread *next, *next_idle;
	pid_t id;	/* 0 while no thread has it */
};

__thread struct meter *thread_meter;

/* The C library may call back into the program, as it does to allocate. Those calls are ours. */
static __thread bool keep_out __attribute__((tls_model("initial-exec")));
static __thread struct profile_node *forked_in;

static pthread_once_t joined = PTHREAD_ONCE_INIT, watching = PTHREAD_ONCE_INIT;
static pthread_key_t ending;

static pthread_mutex_t threads_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct thread *threads, *idle_threads;

static struct thread *take_thread(void)
{
	struct thread *thread;

	pthread_mutex_lock(&threads_mutex);
	thread = idle_threads;
	if (thread) {
		idle_threads = thread->next_idle;
	} else {
		thread = calloc(1, sizeof(*thread));
		if (thread) {
			thread->next = threads;
			threads = thread;
		}
	}
	pthread_mutex_unlock(&threads_mutex);
	return thread;
}

/* A destructor that runs after this one starts the thread afresh, and so brings this one again. */
static void end_thread(void *arg)
{
	struct thread *thread = arg;
	struct hwtell_pmu *pmu = thread->meter.pmu;

	meter_step(&thread->meter, METER_FLUSH, NULL, 0);
	keep_out = true;
	thread_meter = NULL;
	pthread_mutex_lock(&threads_mutex);
	thread->id = 0;
	thread->next_idle = idle_threads;
	idle_threads = thread;
	pthread_mutex_unlock(&threads_mutex);
	hwtell_pmu_close(pmu);
	keep_out = false;
}

/* The child has its parent's stack, but must grow trees of its own. */
static void in_child(void)
{
	struct meter *parents = thread_meter, *meter;

	pthread_mutex_init(&threads_mutex, NULL);
	threads = NULL;
	idle_threads = NULL;
	if (!parents)
		return;
	thread_meter = NULL;
	pthread_setspecific(ending, NULL);
	meter = thread_start();
	if (meter) {
		meter->levels->open = tree_copy_stack(forked_in, meter->levels->root);
		hwtell_pmu_read(meter->pmu, meter->levels->last, profile->nr_events);
	}
}

/* The parent's tree moves on while the child starts. */
static void before_fork(void)
{
	if (thread_meter)
		forked_in = thread_meter->levels->open;
}

/* After the first open, so that the library's own handler runs before this one opens again. */
static void watch_forks(void)
{
	pthread_atfork(before_fork, NULL, in_child);
}

static void join_profile(void)
{
	const char *path = secure_getenv(PROFILE_VARIABLE);
	int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
	void *memory;

	if (!path)
		return;
	memory = mmap(NULL, sizeof(*profile), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	close(fd);
	if (memory == MAP_FAILED || pthread_key_create(&ending, end_thread)) {
		warnx("this process is left out of the profile: it cannot map %s", path);
		return;
	}
	madvise(memory, sizeof(*profile), MADV_DONTDUMP);
	profile = memory;
	profile->nr_processes++;
	meter_init();
}

struct meter *thread_start(void)
{
	int error, saved_errno = errno;
	struct thread *thread;

	if (keep_out)
		return NULL;
	keep_out = true;
	pthread_once(&joined, join_profile);
	thread = profile ? take_thread() : NULL;
	error = thread ? meter_start(&thread->meter) : -ENOMEM;
	if (error && profile && !profile->failed_threads++)
		snprintf(profile->failure, sizeof(profile->failure), "%s", hwtell_pmu_strerror(error));
	if (!error) {
		pthread_once(&watching, watch_forks);
		thread->id = gettid();
		pthread_setspecific(ending, thread);
		thread_meter = &thread->meter;
		keep_out = false;
	}
	errno = saved_errno;
	return thread_meter;
}

/*
 * A pool's threads are still there at exit, with counts that no hook has charged. Each is moved
 * to this CPU, where it cannot be running while this one is.
 */
static __attribute__((destructor)) void end_process(void)
{
	cpu_set_t here[HWTELL_PMU_MAX_CPUS / CPU_SETSIZE] = {};
	bool pinned = false;

	if (thread_meter)
		meter_step(thread_meter, METER_FLUSH, NULL, 0);
	if (pthread_mutex_trylock(&threads_mutex))
		return;
	CPU_SET_S(sched_getcpu(), sizeof(here), here);
	for (struct thread *thread = threads; thread; thread = thread->next) {
		if (!thread->id || &thread->meter == thread_meter)
			continue;
		pinned = pinned || !sched_setaffinity(0, sizeof(here), here);
		if (pinned && !sched_setaffinity(thread->id, sizeof(here), here))
			meter_flush_paused(&thread->meter);
	}
	pthread_mutex_unlock(&threads_mutex);
}
