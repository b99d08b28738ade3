// SPDX-License-Identifier: GPL-2.0
/* The peer for failing system calls: a snapshot at the return, as the first thing that it does. */
#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>
#include "peer.h"

struct peer_record scratch;

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 21);
} records SEC(".maps");

SEC("fexit") int at_return(const long *arguments)
{
	scratch.snapshot.size = bpf_get_branch_snapshot(scratch.snapshot.branch,
							sizeof(scratch.snapshot.branch), 0);
	scratch.snapshot.result = arguments[1];
	bpf_get_current_comm(scratch.comm, sizeof(scratch.comm));
	if (scratch.snapshot.result < 0)
		bpf_ringbuf_output(&records, &scratch, sizeof(scratch), 0);
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
