// SPDX-License-Identifier: GPL-2.0
/*
 * Programs for the profiler, built with -finstrument-functions. They keep their own accounts.
 *   profiled tree SEED LOOPS   threads make random calls, of which each spins a multiple of LOOPS;
 *                              prints each function's calls and multiples, as JSON
 *   profiled MODE              one of the awkward programs below
 */

#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <sys/stat.h>
#include <sys/time.h>

#include "common.h"

/* A constant number of instructions, with no hook among them. */
#define SPIN(loops) ({								\
	uint64_t left_ = (loops);						\
										\
	asm volatile("1: subs %0, %0, #1; b.ne 1b" : "+r" (left_) : : "cc");	\
})

#define PLAIN		__attribute__((no_instrument_function))
#define APART		__attribute__((noipa))
#define NR_FUNCTIONS	4
#define NR_THREADS	3
#define MAX_DEPTH	5

struct walk {
	uint64_t random, loops;
	uint64_t calls[NR_FUNCTIONS], own[NR_FUNCTIONS], total[NR_FUNCTIONS];
	unsigned int open[NR_FUNCTIONS];
};

static void (*const functions[NR_FUNCTIONS])(struct walk *walk, int depth);

static PLAIN unsigned int below(struct walk *walk, unsigned int limit)
{
	walk->random = walk->random * 6364136223846793005 + 1442695040888963407;
	return (walk->random >> 33) % limit;
}

static PLAIN void visit(struct walk *walk, int id, int depth)
{
	unsigned int weight = 1 + below(walk, 4);

	walk->calls[id]++;
	walk->own[id] += weight;
	walk->open[id]++;
	for (int i = 0; i < NR_FUNCTIONS; i++)
		walk->total[i] += walk->open[i] ? weight : 0;
	SPIN(weight * walk->loops);
	for (int calls = depth < MAX_DEPTH ? below(walk, 4) : 0; calls; calls--)
		functions[below(walk, NR_FUNCTIONS)](walk, depth + 1);
	walk->open[id]--;
}

#define FUNCTION(id) static APART void f##id(struct walk *walk, int depth) { visit(walk, id, depth); }

FUNCTION(0)
FUNCTION(1)
FUNCTION(2)
FUNCTION(3)

static void (*const functions[NR_FUNCTIONS])(struct walk *walk, int depth) = { f0, f1, f2, f3 };

static void *walk_often(void *walk)
{
	for (int i = 0; i < 200; i++)
		f0(walk, 0);
	return NULL;
}

static PLAIN int tree(uint64_t seed, uint64_t loops)
{
	struct walk walks[NR_THREADS], *sum = walks;
	pthread_t threads[NR_THREADS];

	for (int i = 0; i < NR_THREADS; i++) {
		walks[i] = (struct walk) { seed + i, loops };
		pthread_create(&threads[i], NULL, walk_often, &walks[i]);
	}
	for (int i = 0; i < NR_THREADS; i++)
		pthread_join(threads[i], NULL);
	for (int id = 0; id < NR_FUNCTIONS; id++) {
		for (int i = 1; i < NR_THREADS; i++) {
			sum->calls[id] += walks[i].calls[id];
			sum->own[id] += walks[i].own[id];
			sum->total[id] += walks[i].total[id];
		}
		printf("{\"name\":\"f%d\",\"calls\":%lu,\"own\":%lu,\"total\":%lu}\n", id,
		       sum->calls[id], sum->own[id], sum->total[id]);
	}
	return 0;
}

static APART void leaf(void)
{
	SPIN(1000);
}

static sem_t todo, done;

/* It never returns, and calls nothing that has a hook. */
static void *worker(void *unused)
{
	for (;; sem_post(&done)) {
		sem_wait(&todo);
		SPIN(100000);
	}
	return NULL;
}

static void pool(void)
{
	pthread_t thread;

	sem_init(&todo, 0, 0);
	sem_init(&done, 0, 0);
	for (int i = 0; i < 2; i++)
		pthread_create(&thread, NULL, worker, NULL);
	for (int i = 0; i < 10; i++) {
		sem_post(&todo);
		sem_wait(&done);
	}
}

static void *once(void *unused)
{
	leaf();
	return NULL;
}

/* Prints the memory that the profile has taken, after a few threads and after many. */
static void churn(void)
{
	for (int i = 1; i <= 200; i++) {
		pthread_t thread;
		struct stat memory;

		pthread_create(&thread, NULL, once, NULL);
		pthread_join(thread, NULL);
		if (i == 2 || i == 200) {
			MUST(stat(getenv("HWTELL_PMU_PROFILE") ?: "", &memory));
			printf("%ld\n", memory.st_blocks);
		}
	}
}

/* As a C++ guard's constructor and destructor do. */
static APART void begin(const char *name)
{
	char copy[32];

	snprintf(copy, sizeof(copy), "%s", name);
	hwtell_pmu_region_begin(copy);
}

static APART void end(void)
{
	hwtell_pmu_region_end();
}

static void regions(void)
{
	for (int i = 0; i < 10; i++) {
		begin("outer;\033[2J");
		SPIN(10000);
		hwtell_pmu_region_begin("inner");
		SPIN(20000);
		hwtell_pmu_region_end();
		leaf();
		end();
	}
}

static jmp_buf target;

static APART void dive(int depth)
{
	if (!depth)
		longjmp(target, 1);
	if (depth > 0)
		dive(depth - 1);
}

static void jumps(void)
{
	for (volatile int i = 0; i < 50; i++) {
		if (!setjmp(target))
			dive(2);
		leaf();
	}
}

static volatile int nr_signals;

static void handler(int signal)
{
	nr_signals++;
	SPIN(10000);
}

static APART void empty(void)
{
}

/* Most of the time goes to hooks, so that is where most signals land. */
static void signals(void)
{
	unsigned long calls = 0;

	signal(SIGALRM, handler);
	setitimer(ITIMER_REAL, &(struct itimerval) { { 0, 100 }, { 0, 100 } }, NULL);
	for (; nr_signals < 200; calls++)
		empty();
	signal(SIGALRM, SIG_IGN);
	printf("{\"handler\":%d,\"empty\":%lu}\n", nr_signals, calls);
}

static APART void forks(void)
{
	for (int i = 0; i < 4; i++) {
		pid_t child = i % 2 ? fork() : vfork();	/* NOLINT: that it calls more is the test */

		if (!child) {
			leaf();	/* NOLINT */
			_exit(0);
		}
		waitpid(child, NULL, 0);
	}
}

static void crash(void)
{
	leaf();
	raise(SIGKILL);
}

PLAIN int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = {
		{ "pool", pool }, { "churn", churn }, { "regions", regions }, { "jumps", jumps },
		{ "signals", signals }, { "forks", forks }, { "crash", crash },
	};

	if (argc > 3)
		return tree(strtoull(argv[2], NULL, 0), strtoull(argv[3], NULL, 0));
	for (size_t i = 0; argc > 1 && i < sizeof(modes) / sizeof(*modes); i++)
		if (!strcmp(argv[1], modes[i].name))
			modes[i].run();
	return 0;
}
