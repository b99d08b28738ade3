// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: return_peer BPF_OBJECT COMMAND SYSTEM_CALL...
 * Our own analysis, on BPF's snapshot at the return of each call that fails. Prints as much JSON as
 * bench/lbr/answers reads.
 */
#include <bpf/libbpf.h>

#include "bench.h"
#include "peer.h"
#include "report/capture/live.h"

/* The filter that reaches furthest back, and still lets the code give the rest. */
#define FILTER (PERF_SAMPLE_BRANCH_KERNEL | TESTS_AND_RETURNS | PERF_SAMPLE_BRANCH_IND_CALL | \
		PERF_SAMPLE_BRANCH_IND_JUMP)

static bool in_trampoline(uint64_t address)
{
	const struct symbol *symbol = kallsyms_find(address);

	return symbol && strstr(symbol->name, "bpf_trampoline");
}

/* Two functions return into the trampoline: the system call, and then the one that starts BPF. */
static int own_branches(const struct perf_branch_entry *branch, int count)
{
	int returns = 0;

	for (int i = 0; i < count; i++)
		if (in_trampoline(branch[i].to) && !in_trampoline(branch[i].from) && ++returns == 2)
			return i;
	return count;
}

static int analyse(void *unused, void *data, size_t size)
{
	const struct peer_record *from = data;
	struct hwtell_lbr_history ring = { {
		.size = sizeof(ring), .filter = FILTER, .value = from->snapshot.result,
		.nr = checked(from->snapshot.size, "snapshot") / sizeof(*ring.branch),
	} };
	struct event event = { &ring.record };

	memcpy(ring.branch, from->snapshot.branch, sizeof(ring.branch));
	kernel_refresh();
	ring.record.skip = own_branches(ring.branch, ring.record.nr);
	call_from_ring(&event, 0);
	printf("{\"comm\": \"%s\"", from->comm);
	if (event.verdict.finding == FOUND_TEST)
		printf(", \"decided\": {\"address\": \"%#lx\"}", event.verdict.address);
	puts("}");
	return 0;
}

/* Returns the ring buffer, which is @records unless that is -1. */
static int attach(const char *path, const char *call, int records)
{
	struct bpf_object *object = bpf_object__open(path);
	struct lbr_config config = {};
	struct bpf_program *program;
	struct bpf_map *map;

	checked(object ? 0 : -1, path);
	program = bpf_object__next_program(object, NULL);
	map = bpf_object__find_map_by_name(object, "records");
	checked_lbr(hwtell_lbr_config_syscall(&config, call, 0), call);
	checked(bpf_program__set_attach_target(program, 0, config.symbol), call);
	if (records >= 0)
		checked(bpf_map__reuse_fd(map, records), "reuse");
	checked(bpf_object__load(object), call);
	checked(bpf_program__attach(program) ? 0 : -1, call);
	return bpf_map__fd(map);
}

int main(int argc, char **argv)
{
	int records = -1;

	if (argc < 4)
		errx(2, "usage: return_peer BPF_OBJECT COMMAND SYSTEM_CALL...");
	for (int i = 3; i < argc; i++)
		records = attach(argv[1], argv[i], records);
	checked(open_perf(-1, 0, FILTER), "perf");
	if (system(argv[2]))	/* NOLINT(cert-env33-c): the benchmark's own command */
		errx(EXIT_FAILURE, "%s failed", argv[2]);
	checked(ring_buffer__consume(ring_buffer__new(records, analyse, NULL, NULL)), "records");
	return 0;
}
