// SPDX-License-Identifier: GPL-2.0
/* perf always gets the ring and never sees our entries; we say when it has it, and get it back. */
#include "cases.h"

#define PAGE		4096
#define DATA_PAGES	128
#define PERIOD		3001

static struct hwtell_lbr_history history;
static const struct lbr_record *const record = &history.record;

static int perf_open(pid_t pid, int cpu, uint64_t filter, uint64_t period)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE, .size = sizeof(attr), .exclude_kernel = 1,
		.config = PERF_COUNT_HW_INSTRUCTIONS, .sample_period = period,
		.sample_type = PERF_SAMPLE_BRANCH_STACK, .branch_sample_type = filter,
	};

	return (int)syscall(SYS_perf_event_open, &attr, pid, cpu, -1, 0);
}

static struct perf_event_mmap_page *perf_map(int perf)
{
	return MUST(mmap(NULL, (size_t)(DATA_PAGES + 1) * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED,
			 perf, 0));
}

/* Code that only perf's thread runs, and code that only our threads do: calls, for a stack. */
CHAIN(sampled, 0, "1: dec %rdi; jnz 1b; ret");
CHAIN(nested, 0, "dec %rdi; jz 1f; call nested; 1: ret");

/* Long enough for a sample, which finds the ring almost as it was before. */
CHAIN(straight, 0, ".fill 300, 1, 0x90; ret");

struct tally {
	int samples, own, foreign;
};

static struct tally tally_of(const struct perf_event_mmap_page *page)
{
	const struct perf_event_header *header;
	struct tally tally = {};

	for (uint64_t at = 0; at < page->data_head; at += header->size) {
		const struct { uint64_t nr; struct perf_branch_entry entry[]; } *stack;

		header = (const void *)page + PAGE + at;
		stack = (const void *)(header + 1);
		if (header->type != PERF_RECORD_SAMPLE)
			continue;
		tally.samples++;
		for (uint64_t i = 0; i < stack->nr; i++) {
			tally.own += INSIDE(sampled, stack->entry[i].to);
			tally.foreign += INSIDE(nested, stack->entry[i].to);
		}
	}
	return tally;
}

/* Leaves the ring full of calls that perf would accept, ending on another slot each time. */
static void nest_and_nap(void)
{
	for (int turn = 0;; turn++) {
		nested(40 + turn % 7);
		sched_yield();
	}
}

static void check_beside(struct __test_metadata *_metadata, int lbr, int follow, uint64_t filter)
{
	struct perf_event_mmap_page *page;
	struct tally tally;
	pid_t neighbour;
	int perf;

	run_on(0);
	neighbour = spawn(follow, nest_and_nap);
	perf = MUST(perf_open(0, -1, USER | filter, PERIOD));
	page = perf_map(perf);
	for (int i = 0; i < 100; i++) {
		sampled(2000);
		usleep(200);
	}
	MUST(ioctl(perf, PERF_EVENT_IOC_DISABLE, 0));
	tally = tally_of(page);
	EXPECT_GT(tally.samples, 20);
	EXPECT_GT(tally.own, 20);
	EXPECT_EQ(0, tally.foreign);

	/* And the neighbour lost nothing to perf, which it took turns with. */
	if (follow >= 0) {
		ASSERT_EQ(0, hwtell_lbr_snapshot(lbr, neighbour, &history));
		EXPECT_GT(COUNT(record, nested), 0);
		EXPECT_EQ(0, COUNT(record, sampled));
	}
	finish(neighbour);
	munmap(page, (size_t)(DATA_PAGES + 1) * PAGE);
	close(perf);
}

CASE(plain_samples_hold_nothing_of_ours)
{
	int lbr = MUST(START());

	check_beside(_metadata, lbr, lbr, ANY);
	check_beside(_metadata, MUST(START(RECORDER)), -1, ANY);
}

CASE(call_stacks_hold_nothing_of_ours)
{
	int lbr = MUST(START(.filter = PERF_SAMPLE_BRANCH_ANY_CALL));

	if (info_of(lbr).hardware == LBR_HW_AMD_V2) {
		ASSERT_EQ(-1, perf_open(0, -1, USER | PERF_SAMPLE_BRANCH_CALL_STACK, PERIOD));
		return;
	}
	check_beside(_metadata, lbr, lbr, PERF_SAMPLE_BRANCH_CALL_STACK);
}

/* The kernel does not clear the ring for an event that has run before. */
CASE(nor_does_an_event_that_is_enabled_again)
{
	int lbr = MUST(START()), perf;
	struct perf_event_mmap_page *page;
	struct tally tally;
	pid_t neighbour;

	run_on(0);
	neighbour = spawn(lbr, nest_and_nap);
	perf = MUST(perf_open(0, -1, USER | ANY, 128));
	MUST(ioctl(perf, PERF_EVENT_IOC_DISABLE, 0));
	page = perf_map(perf);
	for (int i = 0; i < 10; i++) {
		usleep(2000);
		MUST(ioctl(perf, PERF_EVENT_IOC_REFRESH, 1));
		straight(0);
		MUST(ioctl(perf, PERF_EVENT_IOC_DISABLE, 0));
	}
	tally = tally_of(page);
	EXPECT_GT(tally.samples, 0);
	EXPECT_EQ(0, tally.foreign);
	finish(neighbour);
}

CASE(we_say_when_perf_has_the_ring)
{
	int lbr = MUST(hwtell_lbr_open_self(0)), perf, err;

	run_on(0);
	for (pid_t pid = -1; pid <= 0; pid++) {
		perf = MUST(perf_open(pid, pid ? 0 : -1, USER | ANY, 0));
		theirs(0);
		err = hwtell_lbr_self(lbr, &history);
		ASSERT_EQ(0, err);
		EXPECT_EQ(0, record->nr);
		EXPECT_EQ(LBR_GAP_PERF, record->gap);

		/* What we get afterwards is new, and says where it begins. */
		close(perf);
		MUST(hwtell_lbr_self(lbr, &history));
		ours(0);
		err = hwtell_lbr_self(lbr, &history);
		ASSERT_EQ(0, err);
		EXPECT_TRUE(is_chain(record, 1, ours_last, 6));
		EXPECT_EQ(0, COUNT(record, theirs));
	}
}

/* Without the freeze bit, an AMD CPU's registers are then the same for perf as for us. */
CASE(and_when_perf_uses_our_very_filter)
{
	int lbr = MUST(hwtell_lbr_open_self(COND)), perf, err;
	struct perf_event_mmap_page *page;

	run_on(0);
	perf = MUST(perf_open(-1, 0, USER | COND, PERIOD));
	page = perf_map(perf);
	for (int i = 0; i < 20; i++) {
		err = hwtell_lbr_self(lbr, &history);
		ASSERT_EQ(0, err);
		EXPECT_EQ(0, record->nr);
		EXPECT_EQ(LBR_GAP_PERF, record->gap);
		sampled(2000);
	}
	MUST(ioctl(perf, PERF_EVENT_IOC_DISABLE, 0));
	EXPECT_GT(tally_of(page).own, 20);
}

static int *step;

CHAIN(calls_null, 6, "xor %eax, %eax; call *%rax");

static long preemptions(void)
{
	struct rusage usage;

	MUST(getrusage(RUSAGE_THREAD, &usage));
	return usage.ru_nivcsw;
}

/* Crashes only if it has kept its CPU since before perf left. */
static void spin_then_crash(void)
{
	long before;

	run_on(1);
	MUST(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 50 }));
	before = preemptions();
	POKE(step, 1);
	while (PEEK(step) == 1)
		;
	if (preemptions() == before)
		calls_null(0);
}

CASE(we_recover_without_a_context_switch)
{
	int lbr = MUST(START(.flags = LBR_START_CRASHES)), crashes = 0;
	bool recovered = false;

	ASSERT_GT(nr_cpus(), 1);
	run_on(0);
	step = shared_word();
	/* A busy host may not run the other CPU in the time that we give it. */
	for (int try = 1; try <= 6 && !recovered; try++) {
		const struct lbr_record *crash;
		pid_t child;
		int perf;

		POKE(step, 0);
		child = spawn(lbr, spin_then_crash);
		perf = MUST(perf_open(-1, 1, USER | ANY, 0));
		await(step, 1);
		close(perf);
		usleep(try * 100000);
		POKE(step, 2);
		reap(child);
		crash = next_record(lbr, 0);
		crashes += !!crash;
		recovered = crash && is_chain(crash, 1, calls_null_last, 6);
	}
	if (!crashes)
		SKIP(return, "the thread never kept its CPU for long enough");
	EXPECT_TRUE(recovered);
}

static long kernel_function(const char *name)
{
	FILE *file = fopen("/proc/kallsyms", "r");
	char line[512];
	long address = 0;

	while (file && !address && fgets(line, sizeof(line), file))
		if (!strcmp(strrchr(line, ' '), name))
			address = (long)strtoul(line, NULL, 16);
	if (!address)
		errx(99, "there is no%s", name);
	fclose(file);
	return address;
}

/* The model has no BTS or PT, so the target makes the calls with which their drivers ask perf. */
CASE(we_and_other_tracers_exclude_each_other)
{
	long begin = kernel_function(" x86_add_exclusive\n");
	long end = kernel_function(" x86_del_exclusive\n");
	int lbr = MUST(hwtell_lbr_open());
	struct lbr_config config = {};

	if (info_of(lbr).hardware == LBR_HW_AMD_V2)
		SKIP(return, "AMD has neither BTS nor PT");
	/* The module lets go a moment after its last session. */
	while (ask_target(TARGET_AS_BTS, begin))
		usleep(10000);
	EXPECT_EQ(-EADDRINUSE, hwtell_lbr_start(lbr, &config));
	ask_target(TARGET_AS_BTS, end);
	EXPECT_EQ(0, hwtell_lbr_start(lbr, &config));
	EXPECT_NE(0, ask_target(TARGET_AS_BTS, begin));
}

static long count_nmis(void)
{
	FILE *file = fopen("/proc/interrupts", "r");
	char line[256];
	long count = -1;

	if (!file)
		return count;
	while (count < 0 && fgets(line, sizeof(line), file))
		if (!strncmp(line, " NMI:", 5) || !strncmp(line, "NMI:", 4))
			count = strtol(strchr(line, ':') + 1, NULL, 10);
	fclose(file);
	return count;
}

/* As the watchdog does, but often enough to matter. perf may have left its freeze bit set. */
CASE(counter_interrupts_do_not_freeze_our_ring)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE, .size = sizeof(attr), .sample_period = 200000,
		.exclude_kernel = 1,
	};
	int lbr = MUST(hwtell_lbr_open_self(0)), err;
	long nmis;

	run_on(0);
	close(MUST(perf_open(0, -1, USER | ANY, 0)));
	MUST(hwtell_lbr_self(lbr, &history));
	MUST(syscall(SYS_perf_event_open, &attr, -1, 0, -1, 0));
	nmis = count_nmis();
	for (int i = 0; i < 10; i++) {
		sampled(150000);
		ours(0);
		err = hwtell_lbr_self(lbr, &history);
		ASSERT_EQ(0, err);
		ASSERT_TRUE(is_chain(record, 1, ours_last, 6));
		ASSERT_EQ(LBR_GAP_NONE, record->gap);
	}
	EXPECT_GT(count_nmis(), nmis);
}

int main(int argc, char **argv)
{
	int result;

	/* A debug kernel is built without it. */
	if (write_file("/proc/sys/kernel/nmi_watchdog", "1") && !on_debug_kernel())
		errx(1, "cannot start the NMI watchdog");
	result = run_cases(argc, argv);
	write_file("/proc/sys/kernel/nmi_watchdog", "0");
	return result;
}
