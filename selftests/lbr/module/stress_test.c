// SPDX-License-Identifier: GPL-2.0
/*
 * Sessions, threads, crashes, perf, CPUs and the module itself come and go at once. The
 * kernel's own checks do most of the judging. LBR_CYCLES sets how often the module is loaded.
 */
#include <pthread.h>

#include "../../fuzz.h"
#include "cases.h"

#define CPU1_ONLINE "/sys/devices/system/cpu/cpu1/online"

static const struct lbr_config configs[] = {
	{ .flags = LBR_START_CRASHES },
	{ .flags = LBR_START_CRASHES, .filter = CALLS, .depth = 7 },
	{ .flags = LBR_START_CRASHES, .filter = KERNEL | USER | COND },
	{ RECORDER },
	{ ENTRY },
	{ .trigger = LBR_TRIGGER_FUNCTION, .symbol = "lbr_target_entry", .scope = LBR_SCOPE_MACHINE },
	{ .trigger = LBR_TRIGGER_RETURN, .symbol = "__x64_sys_wait4", .ret_max = INT32_MAX,
	  .buffer = 2 },
	{ OOPS },
};

static int *stop, *newest, *served, *wanted;
static pid_t victim, disturber, noise;
static unsigned int stream;
static int nap_us;

static pid_t spawn_seeded(void (*body)(void))
{
	fuzz_state = fuzz_setting("FUZZ_SEED", 1) << 16 | ++stream;
	return spawn(-1, body);
}

static void *leave(void *execs)
{
	ours(0);
	if (execs)
		execl("/bin/true", "true", NULL);
	return NULL;
}

static void churn(void)
{
	while (!PEEK(stop)) {
		uint64_t choices = fuzz_u64();
		pid_t child = MUST(fork());

		if (!child) {
			pthread_t thread;

			pthread_create(&thread, NULL, leave, choices & 7 ? NULL : &thread);
			ask_target(TARGET_CALL, 0);
			if (choices & 8)
				pthread_join(thread, NULL);
			if (choices & 16)
				abort();
			_exit(0);
		}
		POKE(newest, child);
		reap(child);
		usleep(nap_us);
	}
}

static void disturb(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE, .size = sizeof(attr), .sample_period = 3000000,
		.sample_type = PERF_SAMPLE_BRANCH_STACK, .branch_sample_type = USER | ANY,
	};
	int cpus = nr_cpus();

	while (!PEEK(stop)) {
		int perf = (int)syscall(SYS_perf_event_open, &attr, -1, fuzz_below(cpus), -1, 0);

		usleep(100000);
		close(perf);
		if (cpus > 1 && fuzz_one_in(10)) {
			MUST(write_file(CPU1_ONLINE, "0"));
			MUST(write_file(CPU1_ONLINE, "1"));
		}
		usleep(300000);
	}
}

static void make_some_noise(void)
{
	for (;;) {
		theirs(0);
		usleep(200 + nap_us);
	}
}

static void check_record(const struct lbr_record *record)
{
	if (!(record->filter & KERNEL) && count_kernel(record))
		errx(1, "a kernel address in a record of user branches");
	if (COUNT(record, theirs))
		errx(1, "a branch of another task");
}

/* Returns whether the session started. */
static bool use_session(int lbr, const struct lbr_config *config, int steps)
{
	struct hwtell_lbr_history history;
	const struct lbr_record *record;
	int err = ioctl(lbr, LBR_IOC_START, config) ? errno : 0;

	if (err && err != EBUSY)
		errx(1, "cannot start: %s", hwtell_lbr_strerror(-err));
	for (int i = 0; !err && i < steps; i++) {
		pid_t tid = fuzz_one_in(2) ? victim : PEEK(newest);

		hwtell_lbr_attach(lbr, tid, fuzz_below(4));
		if (!hwtell_lbr_snapshot(lbr, tid, &history))
			check_record(&history.record);
	}
	/* Half of them are closed with their records unread. */
	for (int i = fuzz_one_in(2) ? 50 : 0; i && (record = next_record(lbr, 0)); i--)
		check_record(record);
	while (next_record(-1, 0))
		;
	return !err;
}

static void use_sessions(void)
{
	for (int round = 0; round < 12; round++) {
		int lbr = MUST(hwtell_lbr_open());

		use_session(lbr, &FUZZ_PICK(configs), 30);
		close(lbr);
	}
}

static void begin_work(int nap)
{
	nap_us = nap;
	stop = shared_word();
	newest = shared_word();
	served = shared_word();
	victim = spawn_seeded(churn);
	disturber = spawn_seeded(disturb);
	noise = spawn(-1, make_some_noise);
}

static int end_work(void)
{
	POKE(stop, 1);
	finish(noise);
	return reap(victim) | reap(disturber);
}

/* What the module has left in the kernel, or NULL. */
static const char *leftover(void)
{
	if (ask_target(TARGET_RECORDING, 0))
		return "a running ring";
	if (*read_file("/sys/kernel/debug/kprobes/list"))
		return "a kprobe";
	if (strstr(read_file("/sys/devices/system/cpu/hotplug/states"), "lbr:"))
		return "its hooks";
	return *read_file("/sys/kernel/tracing/enabled_functions") ? "an ftrace hook" : NULL;
}

/* It unhooks in the background. */
static const char *leftover_in_the_end(void)
{
	for (int tries = 0; tries < 600 && leftover(); tries++)
		usleep(100000);
	return leftover();
}

CASE(everything_at_once)
{
	pid_t users[2];

	begin_work(0);
	for (int i = 0; i < 2; i++)
		users[i] = spawn_seeded(use_sessions);
	EXPECT_EQ(0, reap(users[0]));
	EXPECT_EQ(0, reap(users[1]));
	EXPECT_EQ(0, end_work());
	EXPECT_STREQ("", leftover_in_the_end() ?: "");
}

static void read_until_killed(void)
{
	static uint64_t buffer[LBR_MAX_RECORD / sizeof(uint64_t)];
	int lbr = MUST(hwtell_lbr_open());

	POKE(served, 1);
	use_session(lbr, &configs[stream % ARRAY_SIZE(configs)], 3);
	POKE(served, 2);
	for (;;)
		if (hwtell_lbr_read(lbr, buffer, sizeof(buffer), -1) <= 0)
			pause();
}

/* Each kind of session, once at a random moment of its start and once at work. */
CASE(a_killed_reader_leaves_nothing_armed)
{
	begin_work(50000);
	for (size_t i = 0; i < 2 * ARRAY_SIZE(configs); i++) {
		bool early = i < ARRAY_SIZE(configs);
		pid_t reader;

		POKE(served, 0);
		reader = spawn_seeded(read_until_killed);
		await(served, early ? 1 : 2);
		if (!early)
			EXPECT_NE(NULL, leftover());
		usleep(fuzz_below(1 << fuzz_below(18)));
		finish(reader);
		EXPECT_STREQ("0\n", read_file("/sys/module/lbr_mod/refcnt"));
	}
	EXPECT_EQ(0, end_work());
	EXPECT_STREQ("", leftover_in_the_end() ?: "");
}

/* Opens the device whenever it is there, but once served leaves gaps in which it can go. */
static void use_while_loaded(void)
{
	while (!PEEK(stop)) {
		int lbr = hwtell_lbr_open();

		if (lbr >= 0) {
			/* The kinds that are slow to arm come less often. */
			size_t kinds = fuzz_one_in(8) ? ARRAY_SIZE(configs) : 4;

			if (use_session(lbr, &configs[fuzz_below(kinds)], 3))
				__atomic_add_fetch(served, 1, __ATOMIC_RELEASE);
			close(lbr);
		}
		usleep(fuzz_below(PEEK(wanted) > PEEK(served) ? 20000 : 200000));
	}
}

CASE(loads_and_unloads_under_work)
{
	int cycles = (int)fuzz_setting("LBR_CYCLES", 5), refusals = 0;
	pid_t users[2];

	wanted = shared_word();
	begin_work(50000);
	for (int i = 0; i < 2; i++)
		users[i] = spawn_seeded(use_while_loaded);
	for (int cycle = 0; cycle < cycles; cycle++) {
		POKE(wanted, PEEK(served) + 1);
		await(served, PEEK(wanted));
		for (; syscall(SYS_delete_module, "lbr_mod", O_NONBLOCK); refusals++) {
			ASSERT_EQ(EWOULDBLOCK, errno);
			usleep(5000);
		}
		/* perf may have every CPU that is online. */
		while (load_quickly()) {
			ASSERT_EQ(ENODEV, errno);
			usleep(50000);
		}
	}
	EXPECT_EQ(0, end_work());
	EXPECT_EQ(0, reap(users[0]));
	EXPECT_EQ(0, reap(users[1]));
	EXPECT_STREQ("", leftover_in_the_end() ?: "");
	TH_LOG("%d cycles, %d sessions, %d times in use", cycles, PEEK(served), refusals);
}

int main(int argc, char **argv)
{
	return run_cases(argc, argv);
}
