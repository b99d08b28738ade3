/* SPDX-License-Identifier: GPL-2.0 */
#ifndef BENCH_LBR_PEER_H
#define BENCH_LBR_PEER_H

#include <linux/perf_event.h>

/* getpgid() calls it. */
#define TARGET "find_task_by_vpid"

struct peer_snapshot {
	long size;		/* in bytes, or a negative errno */
	union {
		__u64 fault_ip;
		long result;	/* of a system call */
	};
	struct perf_branch_entry branch[32];
};

/* The same fields as a record of ours. */
struct peer_record {
	__u64 ids, time, cpu;
	char comm[16];
	struct peer_snapshot snapshot;
};

#endif
