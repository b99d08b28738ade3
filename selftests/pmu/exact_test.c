// SPDX-License-Identifier: GPL-2.0
/*
 * A loop of known length must count exactly, three ways at once (a reader, an armpmu event
 * and a stock event), whatever else happens to the PMU. Needs --icount and one CPU.
 */

#include "harness.h"

#define LOOPS		1500000
#define WRAP_LOOPS	2200000000ULL	/* more than 2^32 instructions */
#define ROUNDS		8
#define RETRY_LENGTH	16

enum { READER, DIRECT, STOCK, NR_WAYS };

struct counters {
	struct hwtell_pmu *pmu;
	int direct, stock;
};

FIXTURE(exact) {
	struct counters all;
};

static void open_counters(struct counters *counters)
{
	counters->stock = open_pinned_stock(HWTELL_PMU_INST_RETIRED);
	counters->pmu = must_open("instructions", 0);
	counters->direct =
		MUST(perf_open(user_event(armpmu_type(), HWTELL_PMU_INST_RETIRED), 0, -1, -1));
}

FIXTURE_SETUP(exact)
{
}

FIXTURE_TEARDOWN(exact)
{
	write_text(USER_ACCESS, "0");
}

static void read_all(const struct counters *counters, uint64_t *count)
{
	count[READER] = first_count(counters->pmu);
	count[DIRECT] = perf_count(counters->direct);
	count[STOCK] = perf_count(counters->stock);
}

/* Each way's count of the loop, the reads and @between, less the loop's true length. */
static __attribute__((noipa)) void measure(const struct counters *counters, uint64_t loops,
					   void (*between)(void), int64_t *excess)
{
	uint64_t before[NR_WAYS], after[NR_WAYS];

	read_all(counters, before);
	spin(loops);
	between();
	spin(loops);
	read_all(counters, after);
	for (int way = 0; way < NR_WAYS; way++)
		excess[way] = after[way] - before[way] - 4 * loops;
}

static void nothing(void)
{
}

static bool is_exact(const struct counters *counters, uint64_t loops, int rounds,
		     void (*between)(void))
{
	int64_t fixed[NR_WAYS], excess[NR_WAYS];
	int retried = 0;

	/* The first pass faults the code in. */
	measure(counters, 1, between, fixed);
	measure(counters, 1, between, fixed);
	while (rounds--) {
		bool over = false;

		measure(counters, loops / 2, between, excess);
		for (int way = 0; way < NR_WAYS; way++) {
			int64_t error = excess[way] - fixed[way];

			if (error)
				printf("# way %d is off by %ld\n", way, error);
			if (error < 0 || error > RETRY_LENGTH)
				return false;
			over |= error > 0;
		}
		/* A read that is preempted starts again, and that really does take instructions. */
		if (over && ++retried < 2)
			rounds++;
	}
	return retried < 2;
}

TEST_F(exact, undisturbed)
{
	open_counters(&self->all);
	EXPECT_TRUE(is_exact(&self->all, LOOPS, 2, nothing));
}

/* Its first lane counts nothing, so a lane that keeps the wrong type shows in both. */
static void count_other_events(void)
{
	struct hwtell_pmu *pmu = must_open("stall_backend,instructions", 0);
	uint64_t before[2], after[2];

	for (;;) {
		hwtell_pmu_read(pmu, before, 2);
		spin(LOOPS);
		hwtell_pmu_read(pmu, after, 2);
		if (after[0] || after[1] - before[1] - 2 * LOOPS > 4 * RETRY_LENGTH)
			_exit(1);
	}
}

TEST_F(exact, preempted_by_a_reader_of_other_events)
{
	pid_t other = fork_helper();
	struct hwtell_pmu_span span;

	if (!other)
		count_other_events();
	while (!get_info().nr_threads)
		usleep(1000);
	open_counters(&self->all);
	ASSERT_EQ(hwtell_pmu_begin(self->all.pmu, &span), 0);
	EXPECT_TRUE(is_exact(&self->all, LOOPS, 2 * ROUNDS, nothing));
	EXPECT_EQ(hwtell_pmu_end(self->all.pmu, &span), HWTELL_PMU_PREEMPTED);
	EXPECT_GE(span.switches, 4);
	EXPECT_TRUE(stop_helper(other));
}

TEST_F(exact, while_the_cpu_is_sampled)
{
	struct perf_event_attr attr = user_event(PERF_TYPE_RAW, HWTELL_PMU_CPU_CYCLES);
	struct perf_event_mmap_page *ring;

	attr.sample_period = 300000;
	ring = (void *)MUST(mmap(NULL, 2 * getpagesize(), PROT_READ, MAP_SHARED,
				 MUST(perf_open(attr, -1, 0, -1)), 0));
	open_counters(&self->all);
	EXPECT_TRUE(is_exact(&self->all, LOOPS, ROUNDS, nothing));
	EXPECT_GT(ring->data_head, 20 * sizeof(struct perf_event_header));
}

/* The stock events come first and fill the PMU, so each borrowed counter is taken from one. */
TEST_F(exact, while_stock_events_are_multiplexed)
{
	struct perf_event_attr attr = user_event(PERF_TYPE_RAW, HWTELL_PMU_INST_RETIRED);
	struct { uint64_t count, enabled, running; } value;
	int fds[NR_COUNTERS + 2];

	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		fds[i] = MUST(perf_open(attr, -1, 0, -1));
	open_counters(&self->all);
	EXPECT_TRUE(is_exact(&self->all, LOOPS, 2 * ROUNDS, nothing));
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
		ASSERT_EQ(read(fds[i], &value, sizeof(value)), sizeof(value));
		EXPECT_GT(value.count, LOOPS);
		EXPECT_LE(value.count, value.running);
		EXPECT_LT(value.running, value.enabled);
	}
}

static volatile struct perf_event_mmap_page *stock_page;

static void map_stock_event(void)
{
	struct perf_event_attr attr = user_event(PERF_TYPE_RAW, HWTELL_PMU_INST_RETIRED);

	attr.config1 = CONFIG1_RDPMC;
	stock_page = (void *)MUST(mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED,
				       MUST(perf_open(attr, 0, -1, -1)), 0));
}

static uint64_t read_stock_page(void)
{
	uint64_t value;
	uint32_t seq;

	do {
		seq = stock_page->lock;
		asm volatile("msr pmselr_el0, %1; isb; mrs %0, pmxevcntr_el0"
			     : "=r" (value) : "r" (stock_page->index - 1UL));
		value = stock_page->offset + (int32_t)value;
	} while (stock_page->lock != seq);
	return value;
}

static void check_stock_page(void)
{
	uint64_t before = read_stock_page();

	spin(LOOPS);
	if (read_stock_page() - before - 2 * LOOPS > 4 * RETRY_LENGTH)
		_exit(1);
}

TEST_F(exact, beside_stock_user_reads)
{
	pid_t other;

	ASSERT_EQ(write_text(USER_ACCESS, "1"), 0);
	other = fork_helper();
	if (!other)
		for (map_stock_event();;)
			check_stock_page();

	/* This event starts on the counter that the reader needs. */
	map_stock_event();
	open_counters(&self->all);
	check_stock_page();
	EXPECT_TRUE(is_exact(&self->all, LOOPS, ROUNDS, nothing));
	EXPECT_TRUE(stop_helper(other));

	/* The access that the stock driver gave outlasts the reader. */
	EXPECT_EQ(hwtell_pmu_close(self->all.pmu), 0);
	check_stock_page();
}

static void nap(void)
{
	usleep(5000);
}

TEST_F(exact, through_power_down)
{
	long losses = read_number(PROBE "losses");

	open_counters(&self->all);
	EXPECT_TRUE(is_exact(&self->all, LOOPS / 10, ROUNDS, nap));
	EXPECT_GE(read_number(PROBE "losses"), losses + ROUNDS / 2);
}

TEST_F(exact, raw_counter_through_power_down)
{
	long losses = read_number(PROBE "losses");

	ASSERT_EQ(hwtell_pmu_start_raw(HWTELL_PMU_USER), 0);
	for (int round = 0; round < ROUNDS; round++) {
		uint64_t before = raw_cycles();

		nap();
		spin(LOOPS);
		/* With --icount a cycle is an instruction. */
		EXPECT_LT(raw_cycles() - before - 2 * LOOPS, LOOPS);
	}
	EXPECT_GE(read_number(PROBE "losses"), losses + ROUNDS / 2);
}

TEST_F(exact, through_wrap)
{
	open_counters(&self->all);
	EXPECT_TRUE(is_exact(&self->all, WRAP_LOOPS, 1, nothing));
	EXPECT_GE(self->all.pmu->page.refreshes, 2);
}

static int alarm_fd, power_fd, failed_suspends;

static void suspend(void)
{
	failed_suspends += pwrite(alarm_fd, "+2", 2, 0) < 0;
	failed_suspends += pwrite(power_fd, "freeze", 6, 0) < 0;
}

TEST_F(exact, through_suspend)
{
	long losses = read_number(PROBE "losses");

	ASSERT_EQ(write_text(PROBE "spare_pci", "1"), 0);
	alarm_fd = MUST(open("/sys/class/rtc/rtc0/wakealarm", O_WRONLY));
	power_fd = MUST(open("/sys/power/state", O_WRONLY));
	open_counters(&self->all);
	EXPECT_TRUE(is_exact(&self->all, LOOPS, 1, suspend));
	EXPECT_EQ(failed_suspends, 0);
	EXPECT_GE(read_number("/sys/power/suspend_stats/success"), 3);
	EXPECT_GT(read_number(PROBE "losses"), losses);
}

int main(int argc, char **argv)
{
	return run_with_modules(argc, argv);
}
