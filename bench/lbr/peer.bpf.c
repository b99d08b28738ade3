// SPDX-License-Identifier: GPL-2.0
/* The peer: bpf_get_branch_snapshot(), written each way that suits it best. */
#include <linux/bpf.h>
#include <linux/ptrace.h>
#include <bpf/bpf_helpers.h>
#include "peer.h"

#define NULL_PAGE 4096

struct peer_snapshot last, scratch;

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 18);
} records SEC(".maps");

/* To lose the fewest branches, the snapshot is the first thing that a program does. */
static __always_inline int take(struct peer_snapshot *snapshot)
{
	snapshot->size = bpf_get_branch_snapshot(snapshot->branch, sizeof(snapshot->branch), 0);
	return 0;
}

SEC("fentry/" TARGET) int at_function(void *context)
{
	return take(&last);
}

SEC("kprobe") int at_probe(void *context)
{
	return take(&last);
}

SEC("tp_btf/page_fault_kernel") int at_fault(const unsigned long *arguments)
{
	take(&scratch);
	if (arguments[0] >= NULL_PAGE)
		return 0;
	bpf_probe_read_kernel(&last, sizeof(last), &scratch);
	bpf_probe_read_kernel(&last.fault_ip, sizeof(last.fault_ip),
			      &((const struct pt_regs *)arguments[1])->rip);
	return 0;
}

/* To cost the least, it goes straight into the ring buffer, and wakes nobody. */
SEC("fentry/" TARGET) int deliver(void *context)
{
	struct peer_record *record = bpf_ringbuf_reserve(&records, sizeof(*record), 0);

	if (!record)
		return 0;
	take(&record->snapshot);
	record->ids = bpf_get_current_pid_tgid();
	record->time = bpf_ktime_get_ns();
	record->cpu = bpf_get_smp_processor_id();
	bpf_get_current_comm(record->comm, sizeof(record->comm));
	bpf_ringbuf_submit(record, BPF_RB_NO_WAKEUP);
	return 0;
}

char LICENSE[] SEC("license") = "GPL";
