// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: costs [switches]
 * Marked loops for the plugin, ours and the stock driver's. Each case has its own process.
 */

#include <pthread.h>
#include <sys/resource.h>

#include "measure.h"

#define NR_THREADS	1000
#define STACK_IN_USE	16384
#define OTHER_EVENTS	"stall_backend,stall_frontend,cycles:uk,cycles"

/* The sleep lets the worker give a case's counters back, which this real-time task would not. */
#define CASE(call) do {				\
	if (IN_CHILD(((call), 0)))		\
		errx(1, "%s failed", #call);	\
	usleep(10000);				\
} while (0)

#define ONCE(field)	(*(volatile typeof(field) *)&(field))

/* A group of @n events. With @pages, they are readable from user space. */
static int open_group(int type, int n, struct perf_event_mmap_page **pages)
{
	int leader = -1;

	for (int i = 0; i < n; i++) {
		struct perf_event_attr attr = event_attr(type, i);
		int fd;

		attr.config1 = pages ? CONFIG1_RDPMC : 0;
		fd = MUST(perf_open(attr, 0, -1, leader));
		if (pages)
			pages[i] = (void *)MUST(mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED,
						     fd, 0));
		if (!i)
			leader = fd;
	}
	return leader;
}

/* The stock loop in C, less all that it can spare: no scaling, one width, six counters. */
static inline __attribute__((always_inline))
uint64_t stock_read_c(struct perf_event_mmap_page *page)
{
	uint64_t value;
	uint32_t seq;

	do {
		seq = ONCE(page->lock);
		switch (ONCE(page->index)) {
		case 1:
			value = HWTELL_PMU_MRS_("pmevcntr0_el0");
			break;
		case 2:
			value = HWTELL_PMU_MRS_("pmevcntr1_el0");
			break;
		case 3:
			value = HWTELL_PMU_MRS_("pmevcntr2_el0");
			break;
		case 4:
			value = HWTELL_PMU_MRS_("pmevcntr3_el0");
			break;
		case 5:
			value = HWTELL_PMU_MRS_("pmevcntr4_el0");
			break;
		case 6:
			value = HWTELL_PMU_MRS_("pmevcntr5_el0");
			break;
		case 32:
			value = raw_cycles();
			break;
		default:
			abort();
		}
		value = ONCE(page->offset) + (int32_t)value;
	} while (__builtin_expect(ONCE(page->lock) != seq, 0));
	return value;
}

/* The same in assembly: lock and index in one load, and a computed branch to the MRS. */
static inline __attribute__((always_inline))
uint64_t stock_read_asm(struct perf_event_mmap_page *page)
{
	uint64_t value, seq, scratch, offset;

	asm volatile("1:	ldp %w1, %w2, [%4, #8]\n"
		     "	adr %3, 2f\n"
		     "	add %3, %3, %2, lsl #3\n"
		     "	br %3\n"
		     "2:	udf #0; udf #0\n"
		     "	.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30\n"
		     "	mrs %0, pmevcntr\\n\\()_el0; b 3f\n"
		     "	.endr\n"
		     "	mrs %0, pmccntr_el0\n"
		     "3:	ldr %3, [%4, #16]\n"
		     "	ldr %w2, [%4, #8]\n"
		     "	cmp %w1, %w2\n"
		     "	b.ne 1b\n"
		     "	add %0, %3, %w0, sxtw"
		     : "=&r" (value), "=&r" (seq), "=&r" (scratch), "=&r" (offset)
		     : "r" (page) : "cc");
	return value;
}

/* For a program that wants cycles, and gives up unless they are on the cycle counter. */
static inline __attribute__((always_inline))
uint64_t stock_read_cycles(struct perf_event_mmap_page *page)
{
	uint64_t value;
	uint32_t seq, index;

	do {
		asm volatile("ldp %w0, %w1, [%2, #8]" : "=r" (seq), "=r" (index) : "r" (page));
		if (__builtin_expect(index != 32, 0))
			abort();
		value = ONCE(page->offset) + (int32_t)raw_cycles();
	} while (__builtin_expect(ONCE(page->lock) != seq, 0));
	return value;
}

#define READ_FOUR(read) do { KEEP(read(a)); KEEP(read(b)); KEEP(read(c)); KEEP(read(d)); } while (0)

static __attribute__((noipa))
void read_stock_pages(struct perf_event_mmap_page *a, struct perf_event_mmap_page *b,
		      struct perf_event_mmap_page *c, struct perf_event_mmap_page *d)
{
	uint64_t before = stock_read_asm(a);

	spin(1000);
	if (stock_read_c(a) - before - 2000 > 100)
		errx(1, "the stock loops disagree");
	MEASURE("stock.read_c", 1, KEEP(stock_read_c(a)));
	MEASURE("stock.read_c", 4, READ_FOUR(stock_read_c));
	MEASURE("stock.read_asm", 1, KEEP(stock_read_asm(a)));
	MEASURE("stock.read_asm", 4, READ_FOUR(stock_read_asm));
	MEASURE("stock.read_cycles", 1, KEEP(stock_read_cycles(c)));
}

static void stock_reads(void)
{
	struct perf_event_mmap_page *page[4];

	open_group(PERF_TYPE_RAW, 4, page);
	read_stock_pages(page[0], page[1], page[2], page[3]);
}

#define CHECKED(read) do { if (__builtin_expect((read) < 0, 0)) abort(); } while (0)

/* Compiled with no knowledge of the events. */
static __attribute__((noipa)) void our_reads(const struct hwtell_pmu *pmu)
{
	uint64_t v[4];

	MEASURE("ours.read", 1, CHECKED(hwtell_pmu_read(pmu, v, 1)); KEEP(v[0]));
	MEASURE("ours.read", 4, CHECKED(hwtell_pmu_read(pmu, v, 4));
		KEEP(v[0]); KEEP(v[1]); KEEP(v[2]); KEEP(v[3]));
}

static __attribute__((noipa)) void our_cycle_reads(const struct hwtell_pmu *pmu)
{
	uint64_t v;

	MEASURE("ours.read_cycles", 1, CHECKED(hwtell_pmu_read_cycles(pmu, &v)); KEEP(v));
}

static void start_thread(int n)
{
	if (hwtell_pmu_start_thread(HWTELL_PMU_USER, 0))
		errx(1, "cannot count a thread's cycles");
}

static void our_thread_reads(void)
{
	start_thread(1);
	MEASURE("ours.read_thread", 1, KEEP(hwtell_pmu_read_thread()));
}

static void system_call_reads(const char *name, int type)
{
	int fd = open_group(type, 1, NULL);

	MEASURE(name, 1, perf_count(fd));
}

static void stock_open_and_close(void)
{
	struct perf_event_mmap_page *page;
	int fd = open_group(PERF_TYPE_RAW, 1, &page);

	munmap(page, getpagesize());
	close(fd);
}

static void our_open_and_close(void)
{
	hwtell_pmu_close(must_open(event_list(1), 0));
}

static void open_ours(int n)
{
	must_open(event_list(n), 0);
}

static void open_other_events(int n)
{
	must_open(OTHER_EVENTS, 0);
}

static void open_stock_readable(int n)
{
	struct perf_event_mmap_page *pages[4];

	open_group(PERF_TYPE_RAW, n, pages);
}

static void open_stock_cycles(int n)
{
	struct perf_event_attr attr = user_event(PERF_TYPE_RAW, HWTELL_PMU_CPU_CYCLES);

	attr.config1 = CONFIG1_RDPMC;
	MUST(mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, MUST(perf_open(attr, 0, -1, -1)), 0));
}

static void open_stock_perf(int n)
{
	open_group(PERF_TYPE_RAW, n, NULL);
}

static void open_our_perf(int n)
{
	open_group(armpmu_type(), n, NULL);
}

static void open_nothing(int n)
{
}

/* A round trip switches this thread out and in once, and likewise its partner. */
static void ping_pong(const char *name, int n, void (*open)(int), void (*open_partner)(int))
{
	int there[2], back[2];
	char byte = 0;

	MUST(pipe(there) | pipe(back));
	if (!fork_helper()) {
		close(there[1]);
		open_partner(n);
		while (read(there[0], &byte, 1) == 1)
			MUST(write(back[1], &byte, 1));
		_exit(0);
	}
	open(n);
	/* perf takes its hooks out of the scheduler a second after its last event. */
	sleep(2);
	MEASURE(name, n, MUST(write(there[1], &byte, 1)); MUST(read(back[0], &byte, 1)));
	close(there[1]);
	wait(NULL);
}

static void switches(void)
{
	CASE(ping_pong("base.switch", 0, open_nothing, open_nothing));
	for (int n = 1; n <= 4; n += 3) {
		CASE(ping_pong("ours.switch", n, open_ours, open_nothing));
		CASE(ping_pong("stock.switch", n, open_stock_readable, open_nothing));
	}
	CASE(ping_pong("ours.switch_thread", 1, start_thread, open_nothing));
	CASE(ping_pong("stock.switch_thread", 1, open_stock_cycles, open_nothing));
	CASE(ping_pong("ours.perf_switch", 4, open_our_perf, open_nothing));
	CASE(ping_pong("stock.perf_switch", 4, open_stock_perf, open_nothing));
	CASE(ping_pong("ours.switch_both", 4, open_ours, open_other_events));
	CASE(ping_pong("stock.switch_both", 4, open_stock_readable, open_stock_readable));
}

/* The kernel's free pages, with those that the CPU keeps at hand. */
static long free_pages(void)
{
	FILE *file = fopen("/proc/zoneinfo", "r");
	long pages = 0, n;
	char line[256];

	if (!file)
		err(1, "/proc/zoneinfo");
	while (fgets(line, sizeof(line), file))
		if (sscanf(line, " pages free %ld", &n) == 1 || sscanf(line, " count: %ld", &n) == 1)
			pages += n;
	fclose(file);
	return pages;
}

static pthread_barrier_t step;
static void (*open_in_thread)(int n);

static void *hold_counter(void *unused)
{
	/* The stack that the open will use is not the counter's memory. */
	explicit_bzero(alloca(STACK_IN_USE), STACK_IN_USE);
	pthread_barrier_wait(&step);
	pthread_barrier_wait(&step);
	open_in_thread(1);
	pthread_barrier_wait(&step);
	pause();
	return NULL;
}

/* Starts threads that each hold a counter, and returns the pages that each counter takes. */
static double start_threads(void (*open)(int))
{
	pthread_attr_t attr;
	pthread_t thread;
	long before;

	MUST(setrlimit(RLIMIT_NOFILE, &(struct rlimit) { 4 * NR_THREADS, 4 * NR_THREADS }));
	open_in_thread = open;
	pthread_barrier_init(&step, NULL, NR_THREADS + 1);
	pthread_attr_init(&attr);
	pthread_attr_setstacksize(&attr, PTHREAD_STACK_MIN);
	for (int i = 0; i < NR_THREADS; i++)
		if (pthread_create(&thread, &attr, hold_counter, NULL))
			errx(1, "cannot start a thread");
	pthread_barrier_wait(&step);
	sleep(5);	/* for the last case's memory to be freed */
	before = free_pages();
	pthread_barrier_wait(&step);
	pthread_barrier_wait(&step);
	sleep(1);
	return (double)(before - free_pages()) / NR_THREADS;
}

static void ours_among_threads(void)
{
	printf("value ours.pages %.2f\n", start_threads(open_ours));
	MEASURE("ours.open_close", NR_THREADS, our_open_and_close());
	ping_pong("threads.base.switch", 0, open_nothing, open_nothing);
	ping_pong("threads.ours.switch", 1, open_ours, open_nothing);
}

static void stock_among_threads(void)
{
	printf("value stock.pages %.2f\n", start_threads(open_stock_readable));
	MEASURE("stock.open_close", NR_THREADS, stock_open_and_close());
	ping_pong("threads.stock.switch", 1, open_stock_readable, open_nothing);
}

/* One call to a measurement, each after the hooks of both have left the kernel. */
static void measure_first(const char *name, void (*open_and_close)(void))
{
	printf("tally %s.1\n", name);
	fflush(stdout);
	for (int repeat = 0; repeat < REPEATS; repeat++) {
		sleep(2);
		MARK(MARK_BEGIN);
		open_and_close();
		MARK(MARK_END);
	}
}

static void lone_opens(void)
{
	measure_first("ours.first_open_close", our_open_and_close);
	measure_first("stock.first_open_close", stock_open_and_close);
	MEASURE("ours.open_close", 1, our_open_and_close());
	MEASURE("stock.open_close", 1, stock_open_and_close());
}

int main(int argc, char **argv)
{
	/* The real-time class does the least work of its own in a switch. */
	MUST(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param) { 1 }));
	if (write_text(USER_ACCESS, "1"))
		errx(1, "cannot allow stock user reads");
	switches();
	if (argc > 1)
		return 0;

	CASE(our_reads(must_open(event_list(4), 0)));
	CASE(our_cycle_reads(must_open("cycles", 0)));
	CASE(our_thread_reads());
	CASE(stock_reads());
	CASE(system_call_reads("ours.read_syscall", armpmu_type()));
	CASE(system_call_reads("stock.read_syscall", PERF_TYPE_RAW));
	CASE(lone_opens());
	CASE(ours_among_threads());
	CASE(stock_among_threads());
	return 0;
}
