// SPDX-License-Identifier: GPL-2.0
/* The stock kernel's BPF snapshot and ours agree on the branches that both keep. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "cases.h"

#define FUNCTION	"find_task_by_vpid"	/* getpgid() calls it */
#define TRIES		20			/* an interrupt changes the path */

static struct perf_branch_entry rings[TRIES][LBR_MAX_DEPTH];

/* bpf_get_branch_snapshot(the map's value, its size, 0); return 0; */
static int attach_snapshot(int map)
{
	const struct bpf_insn program[] = {
		/* NOLINTNEXTLINE(misc-redundant-expression): BPF_LD and BPF_IMM are both 0 */
		{ BPF_LD | BPF_DW | BPF_IMM, BPF_REG_1, BPF_PSEUDO_MAP_VALUE, 0, map },
		{},
		{ BPF_ALU64 | BPF_MOV, BPF_REG_2, 0, 0, sizeof(*rings) },
		{ BPF_ALU64 | BPF_MOV, BPF_REG_3 },
		{ BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_get_branch_snapshot },
		{ BPF_ALU64 | BPF_MOV, BPF_REG_0 },
		{ BPF_JMP | BPF_EXIT },
	};
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = BPF_TRACE_FENTRY,
		    .attach_btf_id = MUST(libbpf_find_vmlinux_btf_id(FUNCTION, BPF_TRACE_FENTRY)));

	return MUST(bpf_raw_tracepoint_open(NULL, MUST(bpf_prog_load(BPF_PROG_TYPE_TRACING, NULL,
								     "GPL", program,
								     ARRAY_SIZE(program),
								     &options))));
}

static void sample_with_bpf(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE, .size = sizeof(attr),
		.sample_type = PERF_SAMPLE_BRANCH_STACK, .branch_sample_type = KERNEL | ANY,
	};
	int map = MUST(bpf_map_create(BPF_MAP_TYPE_ARRAY, NULL, sizeof(int), sizeof(*rings), 1,
				      NULL));
	int perf = (int)MUST(syscall(SYS_perf_event_open, &attr, -1, 0, -1, 0));
	int link = attach_snapshot(map);

	for (int i = 0; i < TRIES; i++) {
		getpgid(1);
		MUST(bpf_map_lookup_elem(map, &(int){ 0 }, rings[i]));
	}
	close(link);
	close(perf);
}

/* How many branches before the function both have, if they are all the same; otherwise 0. */
static int agreement(const struct lbr_record *record, const struct perf_branch_entry *ring)
{
	const struct perf_branch_entry *our = hwtell_lbr_branches(record) + record->skip;
	int first = 0, n = 0;

	while (first < LBR_MAX_DEPTH && ring[first].from != record->ip)
		first++;
	for (first++; first + n < LBR_MAX_DEPTH && ring[first + n].from &&
	     record->skip + n < record->nr; n++)
		if (our[n].from != ring[first + n].from || our[n].to != ring[first + n].to)
			return 0;
	return n;
}

CASE(both_saw_the_same_way)
{
	int lbr, most = 0;

	if (access("/sys/kernel/btf/vmlinux", F_OK))
		SKIP(return, "this kernel has no BTF");
	run_on(0);
	sample_with_bpf();
	lbr = MUST(START(.trigger = LBR_TRIGGER_FUNCTION, .symbol = FUNCTION));
	MUST(hwtell_lbr_attach(lbr, 0, 0));
	for (int i = 0; i < TRIES; i++) {
		const struct lbr_record *record;

		getpgid(1);
		record = next_record(lbr, 0);
		ASSERT_NE(NULL, record);
		if (agreement(record, rings[i]) > most)
			most = agreement(record, rings[i]);
	}
	TH_LOG("%d branches in common", most);
	EXPECT_GE(most, 6);
}

int main(int argc, char **argv)
{
	return run_cases(argc, argv);
}
