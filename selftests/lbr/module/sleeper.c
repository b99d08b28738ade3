// SPDX-License-Identifier: GPL-2.0
/*
 * Suspends the machine to RAM between two known chains, and judges its own history.
 * The guest's virtio devices do not survive that, so it reports to the kernel log
 * and reboots, which ends the guest. Powering off fails there after a suspend.
 */
#include <sys/reboot.h>

#include "device.h"

static struct hwtell_lbr_history history;

/* write(arg, "mem", 3) */
CHAIN(sleeps, 4, "mov $1, %eax; push $0x6d656d; mov %rsp, %rsi; mov $3, %edx; syscall; pop %rax; ret");

int main(void)
{
	int lbr = MUST(hwtell_lbr_open_self(0)), log = MUST(open("/dev/kmsg", O_WRONLY));
	int state = MUST(open("/sys/power/state", O_WRONLY)), err;
	const struct lbr_record *record = &history.record;
	bool joined, marked, again;

	MUST(mlockall(MCL_CURRENT));
	spawn(lbr, make_noise);
	MUST(write_file("/sys/power/mem_sleep", "deep"));
	MUST(write_file("/sys/class/rtc/rtc0/wakealarm", "+4"));
	sleeps(state);
	err = hwtell_lbr_self(lbr, &history);
	joined = is_chain(record, 1, sleeps_last, 4);
	marked = record->nr <= 1 && record->gap == LBR_GAP_RESET;
	err |= COUNT(record, theirs) + count_kernel(record);

	ours(0);
	err |= hwtell_lbr_self(lbr, &history);
	again = is_chain(record, 1, ours_last, 6);
	dprintf(log, "sleeper: history %s, recording %s\n",
		err ? "wrong" : joined ? "whole" : marked ? "marked" : "wrong",
		again ? "again" : "dead");
	return reboot(RB_AUTOBOOT);
}
