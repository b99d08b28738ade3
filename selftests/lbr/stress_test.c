// SPDX-License-Identifier: GPL-2.0
/*
 * Sessions, threads, crashes, perf and CPUs come and go at once, beside requests
 * with random fields. The kernel's own checks do most of the judging.
 */
#include <pthread.h>
#include <sys/resource.h>

#include "cases.h"

#define ROUNDS 8

static unsigned int seed;
static int *stop, *newest;

static uint32_t dice(uint32_t sides)
{
	return (uint32_t)rand_r(&seed) % sides;
}

static void *leave(void *unused)
{
	ours(0);
	if (!dice(8))
		execl("/bin/true", "true", NULL);
	return NULL;
}

static void churn(void)
{
	while (!PEEK(stop)) {
		pid_t child;

		seed++;
		child = MUST(fork());
		if (!child) {
			pthread_t thread;

			pthread_create(&thread, NULL, leave, NULL);
			ask_target(TARGET_CALL, 0);
			if (dice(2))
				pthread_join(thread, NULL);
			if (dice(2))
				abort();
			_exit(0);
		}
		POKE(newest, child);
		reap(child);
	}
}

static void disturb(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE, .size = sizeof(attr), .sample_period = 3000000,
		.sample_type = PERF_SAMPLE_BRANCH_STACK, .branch_sample_type = USER | ANY,
	};

	while (!PEEK(stop)) {
		int perf = (int)syscall(SYS_perf_event_open, &attr, -1, dice(2), -1, 0);

		usleep(100000);
		close(perf);
		if (!dice(10)) {
			MUST(write_file("/sys/devices/system/cpu/cpu1/online", "0"));
			MUST(write_file("/sys/devices/system/cpu/cpu1/online", "1"));
		}
		usleep(300000);
	}
}

static pid_t victim;

static void check_record(const struct lbr_record *record)
{
	if (!(record->filter & KERNEL) && count_kernel(record))
		errx(1, "a kernel address in a record of user branches");
	if (COUNT(record, theirs))
		errx(1, "a branch of another task");
}

static void use_sessions(void)
{
	static const struct lbr_config configs[] = {
		{ .flags = LBR_START_CRASHES },
		{ .flags = LBR_START_CRASHES, .filter = CALLS, .depth = 7 },
		{ .flags = LBR_START_CRASHES, .filter = KERNEL | USER | COND },
		{ RECORDER },
		{ .trigger = LBR_TRIGGER_FUNCTION, .symbol = "lbr_target:lbr_target_entry" },
		{ .trigger = LBR_TRIGGER_RETURN, .symbol = "__x64_sys_wait4", .ret_max = INT32_MAX,
		  .buffer = 2 },
	};
	struct hwtell_lbr_history history;

	for (int round = 0; round < ROUNDS; round++) {
		struct lbr_config config = configs[dice(ARRAY_SIZE(configs))];
		const struct lbr_record *record;
		int lbr;

		if (!dice(3))
			((char *)&config)[dice(offsetof(struct lbr_config, symbol))] = (char)dice(256);
		lbr = start(config);
		if (lbr < 0)
			continue;
		for (int i = 0; i < 30; i++) {
			pid_t tid = dice(2) ? victim : PEEK(newest);

			hwtell_lbr_attach(lbr, tid, dice(5));
			if (!hwtell_lbr_snapshot(lbr, tid, &history))
				check_record(&history.record);
			ioctl(lbr, _IOC(dice(4), LBR_IOC_MAGIC, 0x40 + dice(6), dice(400)), &history);
		}
		/* Every other session is closed with its records unread. */
		for (int i = 0; round % 2 && i < 50; i++) {
			record = next_record(lbr, 0);
			if (record)
				check_record(record);
		}
		close(lbr);
	}
}

CASE(everything_at_once)
{
	pid_t disturber, noise, users[2];

	MUST(setrlimit(RLIMIT_CORE, &(struct rlimit){}));
	stop = shared_word();
	newest = shared_word();
	victim = spawn(-1, churn);
	disturber = spawn(-1, disturb);
	noise = spawn(-1, make_noise);
	for (int i = 0; i < 2; i++) {
		seed = 100 + i;
		users[i] = spawn(-1, use_sessions);
	}
	EXPECT_EQ(0, reap(users[0]));
	EXPECT_EQ(0, reap(users[1]));
	POKE(stop, 1);
	finish(noise);
	EXPECT_EQ(0, reap(victim));
	EXPECT_EQ(0, reap(disturber));
}

/* Each allocation and copy of a start and an attach fails in turn. */
CASE(without_memory)
{
	int failures = 0;

	if (access("/proc/self/fail-nth", F_OK))
		SKIP(return, "this kernel cannot inject faults");
	MUST(write_file("/sys/kernel/debug/failslab/ignore-gfp-wait", "N"));
	MUST(write_file("/sys/kernel/debug/failslab/verbose", "0"));
	for (int nth = 1; nth < 30; nth++) {
		struct lbr_config config = { .scope = nth % 2, .flags = LBR_START_CRASHES };
		int lbr = MUST(hwtell_lbr_open()), err;
		char text[16];

		snprintf(text, sizeof(text), "%d", (nth + 1) / 2);
		MUST(write_file("/proc/thread-self/fail-nth", text));
		err = hwtell_lbr_start(lbr, &config);
		if (!err && !config.scope)
			err = hwtell_lbr_attach(lbr, 0, 0);
		while (write_file("/proc/thread-self/fail-nth", "0"))
			;
		EXPECT_TRUE(!err || err == -ENOMEM || err == -EFAULT);
		failures += err == -ENOMEM;
		close(lbr);
	}
	EXPECT_GT(failures, 0);
}

int main(int argc, char **argv)
{
	return run_cases(argc, argv);
}
