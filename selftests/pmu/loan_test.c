// SPDX-License-Identifier: GPL-2.0
/*
 * Stock perf on the counters of a holder that sleeps, and the holder when it wakes. The tests of
 * "exact" need --icount and one CPU. Those of "anywhere" need nothing.
 */

#include "harness.h"

#define LOOPS		100000
#define SLACK		500
#define CONFIG1_LONG	0x1

/* They only group the tests, for -f to choose. */
FIXTURE(exact) {};
FIXTURE_SETUP(exact) {}
FIXTURE_TEARDOWN(exact) {}

FIXTURE(anywhere) {};
FIXTURE_SETUP(anywhere) {}
FIXTURE_TEARDOWN(anywhere) {}

struct reading {
	uint64_t count, enabled, running;
};

struct holder {
	pid_t pid;
	int wake, done;
};

static int open_stock(int number, pid_t pid, int cpu, bool pinned, uint64_t config1)
{
	struct perf_event_attr attr = user_event(PERF_TYPE_RAW, number);

	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	attr.pinned = pinned;
	attr.config1 = config1;
	return MUST(perf_open(attr, pid, cpu, -1));
}

static struct reading read_stock(int fd)
{
	struct reading reading;

	if (read(fd, &reading, sizeof(reading)) != sizeof(reading))
		errx(1, "a perf event has died");
	return reading;
}

static void *open_reader(void)
{
	return must_open("8,8,8,8,8,8,cycles", 0);
}

/* From the first instruction after one wake to the first after the next. */
static bool reader_is_exact(void *pmu)
{
	static uint64_t before[NR_COUNTERS + 1];
	uint64_t after[NR_COUNTERS + 1];
	bool exact = true;

	hwtell_pmu_read(pmu, after, NR_COUNTERS + 1);
	for (int i = 0; i <= NR_COUNTERS; i++) {
		exact &= !before[i] || after[i] - before[i] - 2 * LOOPS < SLACK;
		before[i] = after[i];
	}
	spin(LOOPS);
	return exact;
}

/* An event for each counter, of which only the last counts anything. */
static void *open_direct(void)
{
	intptr_t fd = -1;

	for (int i = 0; i < NR_COUNTERS; i++)
		fd = MUST(perf_open(user_event(armpmu_type(), i < NR_COUNTERS - 1 ? 0x100 + i :
					       HWTELL_PMU_INST_RETIRED), 0, -1, -1));
	return (void *)fd;
}

static bool direct_is_exact(void *fd)
{
	static uint64_t before;
	uint64_t after = perf_count((intptr_t)fd);
	bool exact = !before || after - before - 2 * LOOPS < SLACK;

	before = after;
	spin(LOOPS);
	return exact;
}

static bool wake(const struct holder *holder)
{
	bool good = false;

	MUST(write(holder->wake, "", 1));
	MUST(read(holder->done, &good, 1));
	return good;
}

/* A process that sleeps on its counters, and when woken says whether they still count. */
static struct holder start_holder(void *(*open)(void), bool (*check)(void *counters))
{
	int wakes[2], done[2];
	struct holder holder;

	MUST(pipe(wakes) | pipe(done));
	holder = (struct holder) { fork_helper(), wakes[1], done[0] };
	if (!holder.pid) {
		void *counters = open();

		for (char byte; read(wakes[0], &byte, 1) == 1; MUST(write(done[1], &byte, 1)))
			byte = check(counters);
		_exit(1);
	}
	close(done[1]);
	wake(&holder);
	/* Past the time for which a counter that was just taken is not lent. */
	usleep(150000);
	return holder;
}

static void task_events_lose_nothing(struct __test_metadata *_metadata, struct holder holder)
{
	/* With the pair that is chained, where counters have 32 bits, they need every counter. */
	int fds[] = {
		open_stock(HWTELL_PMU_INST_RETIRED, 0, -1, true, CONFIG1_LONG),
		open_stock(HWTELL_PMU_INST_RETIRED, 0, -1, true, 0),
		open_stock(HWTELL_PMU_INST_RETIRED, 0, -1, false, 0),
		open_stock(HWTELL_PMU_INST_RETIRED, 0, -1, false, 0),
		open_stock(HWTELL_PMU_INST_RETIRED, 0, -1, false, 0),
		open_stock(HWTELL_PMU_CPU_CYCLES, 0, -1, false, 0),
	};

	for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
		struct reading before = read_stock(fds[i]), after;
		bool good;

		spin(LOOPS);
		good = wake(&holder);
		spin(LOOPS);
		after = read_stock(fds[i]);
		EXPECT_TRUE(good);
		EXPECT_LT(after.count - before.count - 4 * LOOPS, SLACK);
		EXPECT_EQ(after.running, after.enabled);
	}
	EXPECT_TRUE(stop_helper(holder.pid));
}

TEST_F(exact, a_task_and_a_reader_take_turns_on_every_counter)
{
	task_events_lose_nothing(_metadata, start_holder(open_reader, reader_is_exact));
}

TEST_F(exact, so_do_a_task_and_armpmu_events)
{
	task_events_lose_nothing(_metadata, start_holder(open_direct, direct_is_exact));
}

static void cpu_event_gives_way(struct __test_metadata *_metadata, struct holder holder)
{
	int fd = open_stock(HWTELL_PMU_INST_RETIRED, -1, 0, false, CONFIG1_LONG);

	for (int round = 0; round < 3; round++) {
		struct reading before = read_stock(fd), after;

		spin(LOOPS);
		after = read_stock(fd);
		EXPECT_LT(after.count - before.count - 2 * LOOPS, SLACK);

		/* While it has no counter, perf must know that. */
		EXPECT_TRUE(wake(&holder));
		before = read_stock(fd);
		spin(LOOPS);
		after = read_stock(fd);
		EXPECT_EQ(after.count, before.count);
		EXPECT_EQ(after.running, before.running);
		EXPECT_TRUE(wake(&holder));
		usleep(200000);
	}
	EXPECT_TRUE(stop_helper(holder.pid));
}

TEST_F(exact, an_event_of_the_cpu_gives_way_to_a_reader_and_comes_back)
{
	cpu_event_gives_way(_metadata, start_holder(open_reader, reader_is_exact));
}

TEST_F(exact, and_to_armpmu_events)
{
	cpu_event_gives_way(_metadata, start_holder(open_direct, direct_is_exact));
}

/* It must not go on as if it counted. */
TEST_F(exact, a_pinned_event_of_the_cpu_ends_with_an_error)
{
	struct holder holder = start_holder(open_reader, reader_is_exact);
	int fd = open_stock(HWTELL_PMU_INST_RETIRED, -1, 0, true, 0);
	struct reading reading;

	EXPECT_GT(read_stock(fd).count, 0);
	EXPECT_TRUE(wake(&holder));
	usleep(10000);
	EXPECT_EQ(read(fd, &reading, sizeof(reading)), 0);
	EXPECT_TRUE(stop_helper(holder.pid));
}

static void *open_stalls(void)
{
	return must_open("r23,r23,r23,r23,r23,r23", HWTELL_PMU_ALL_CORES);
}

/* QEMU never stalls, so any count here is a stock event's. */
static bool hops_and_counts_nothing(void *pmu)
{
	uint64_t count[NR_COUNTERS], sum = 0;

	for (int cpu = 0; cpu < get_nprocs(); cpu++) {
		move_to(cpu);
		spin(1000);
		hwtell_pmu_read(pmu, count, NR_COUNTERS);
		for (int i = 0; i < NR_COUNTERS; i++)
			sum |= count[i];
	}
	return !sum;
}

/* The holder is killed as soon as it has woken, so its counters may go while events are parked. */
TEST_F(anywhere, a_reader_never_sees_the_events_that_it_displaces)
{
	for (int round = 0; round < 3; round++) {
		struct holder holder = start_holder(open_stalls, hops_and_counts_nothing);
		int fds[32], nr = 0;

		for (int cpu = 0; cpu < get_nprocs(); cpu++)
			for (int i = 0; i < 4; i++)
				fds[nr++] = open_stock(HWTELL_PMU_CPU_CYCLES, -1, cpu, false, 0);
		EXPECT_TRUE(wake(&holder));
		usleep(150000);
		EXPECT_TRUE(wake(&holder));
		EXPECT_TRUE(stop_helper(holder.pid));
		while (nr--) {
			EXPECT_GT(read_stock(fds[nr]).running, 0);
			close(fds[nr]);
		}
	}
	EXPECT_TRUE(all_given_back());
}

int main(int argc, char **argv)
{
	return run_with_modules(argc, argv);
}
