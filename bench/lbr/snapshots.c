// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: snapshots BPF_OBJECT TARGET_ADDRESS
 * A snapshot at a kernel function, ours and BPF's: the branches lost on the way, and the cost.
 */
#include <bpf/libbpf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/klog.h>
#include <sys/wait.h>

#include "bench.h"
#include "peer.h"

#define BATCH			32
#define ENDBR_SIZE		4
#define FENTRY_SIZE		5
#define KPROBE_SETTLE_US	300000	/* a kprobe becomes a jump in the background */
#define OOPS_FUNCTION_SIZE	64
#define TAKE_KERNEL_LOG		4
#define KERNEL_ANY		(PERF_SAMPLE_BRANCH_KERNEL | PERF_SAMPLE_BRANCH_ANY)

static uint64_t target, buffer[LBR_MAX_RECORD / sizeof(uint64_t)];
static struct lbr_info info;
static struct bpf_object *object;
static struct ring_buffer *ring;
static int lbr, self, delivered;

static void hit(void)
{
	getpgid(self);
}

static void oops(void)
{
	char byte;

	if (!checked(fork(), "fork"))
		_exit(read(open("/proc/lbr_bench_oops", O_RDONLY), &byte, 1) < 0);
	wait(NULL);
}

/*
 * Whatever is newer than the event was spent on reaching the freeze. The event is the call of the
 * target, or the trap at @fault_ip. perf drops a trap's record, and then the call before it serves.
 */
static int lost(const struct perf_branch_entry *branch, long count, uint64_t fault_ip)
{
	if (count <= 0)
		errx(EXIT_FAILURE, "an empty snapshot");
	for (int i = 0; i < count; i++)
		if (fault_ip ? branch[i].from == fault_ip ||
			       fault_ip - branch[i].to < OOPS_FUNCTION_SIZE :
			       branch[i].to - target <= ENDBR_SIZE)
			return i;
	return (int)info.depth;
}

static struct lbr_config our_config(uint64_t offset, uint32_t flags)
{
	return (struct lbr_config){ LBR_SCOPE_MACHINE, LBR_TRIGGER_FUNCTION, flags,
				    .offset = offset, .symbol = TARGET };
}

static int our_loss(uint64_t offset)
{
	struct lbr_config config = our_config(offset, 0);
	const struct lbr_record *record = (const void *)buffer;

	lbr = open_session(&config);
	usleep(KPROBE_SETTLE_US);
	hit();
	checked_lbr(hwtell_lbr_read(lbr, buffer, sizeof(buffer), 0), "read");
	close(lbr);
	return lost(hwtell_lbr_branches(record), record->nr, 0);
}

/* In the kernel's log, the trap out of the function that faulted is followed by all older branches. */
static int our_oops_loss(uint32_t filter)
{
	static char log[1 << 16];
	const char *line;
	int kept = 0;

	lbr = open_session(&(struct lbr_config){ LBR_SCOPE_MACHINE, LBR_TRIGGER_OOPS, 0, filter });
	oops();
	close(lbr);
	checked(klogctl(TAKE_KERNEL_LOG, log, sizeof(log) - 1), "kernel log");
	line = strstr(log, "branches before the oops");
	if (!line)
		errx(EXIT_FAILURE, "the oops printed no branches");
	for (line = strstr(line, " oops_read+"); line && (line = strstr(line + 1, " -> "));)
		kept++;
	return (int)info.depth - kept;
}

static struct bpf_link *attach(const char *name, uint64_t offset)
{
	struct bpf_program *program = bpf_object__find_program_by_name(object, name);
	struct bpf_kprobe_opts options = { .sz = sizeof(options), .offset = offset };
	struct bpf_link *link = offset ? bpf_program__attach_kprobe_opts(program, TARGET, &options) :
					 bpf_program__attach(program);

	checked(link ? 0 : -1, name);
	return link;
}

static int peer_loss(const char *program, uint64_t offset, void (*event)(void))
{
	int perf = (int)checked(open_perf(-1, 0, KERNEL_ANY), "perf");
	struct bpf_link *link = attach(program, offset);
	const struct peer_snapshot *last;
	size_t size;
	int count;

	last = bpf_map__initial_value(bpf_object__find_map_by_name(object, ".bss"), &size);
	usleep(KPROBE_SETTLE_US);
	event();
	count = lost(last->branch, last->size / (long)sizeof(*last->branch), last->fault_ip);
	bpf_link__destroy(link);
	close(perf);
	return count;
}

/* Of the first instruction that ftrace does not own. */
static uint64_t probe_offset(void)
{
	struct lbr_config config = our_config(FENTRY_SIZE, 0);
	int session = hwtell_lbr_open(), error = hwtell_lbr_start(session, &config);

	close(session);
	return error ? ENDBR_SIZE + FENTRY_SIZE : FENTRY_SIZE;
}

static void hit_batch(void)
{
	for (int i = 0; i < BATCH; i++)
		hit();
}

static void our_batch(void)
{
	const struct lbr_record *record = NULL;
	ssize_t size;

	hit_batch();
	size = hwtell_lbr_read(lbr, buffer, sizeof(buffer), 0);
	while ((record = hwtell_lbr_next(buffer, size, record)))
		delivered += record->nr > 0;
}

static int count_record(void *context, void *record, size_t size)
{
	delivered += ((struct peer_record *)record)->snapshot.size > 0;
	return 0;
}

static void peer_batch(void)
{
	hit_batch();
	ring_buffer__consume(ring);
}

static struct cost cost_of(void (*batch)(void), struct cost base)
{
	struct cost cost;

	delivered = 0;
	cost = measure(batch);
	if (delivered != RUNS * BATCH)
		errx(EXIT_FAILURE, "%d records arrived of %d", delivered, RUNS * BATCH);
	return added(cost, base, BATCH);
}

static void compare_costs(const char *name, uint32_t flags, uint64_t perf_flags)
{
	struct lbr_config config = our_config(0, flags);
	struct cost base = measure(hit_batch), ours, peer;
	struct bpf_link *link;
	int perf;

	lbr = open_session(&config);
	ours = cost_of(our_batch, base);
	close(lbr);

	/* When it is asked for every branch of both levels, perf skips its software filter. */
	perf = open_perf(-1, 0, KERNEL_ANY | PERF_SAMPLE_BRANCH_USER | perf_flags);
	link = attach("deliver", 0);
	checked(perf, "perf");
	peer = cost_of(peer_batch, base);
	bpf_link__destroy(link);
	close(perf);
	print_costs(name, ours, peer);
}

int main(int argc, char **argv)
{
	uint64_t offset;

	if (argc != 3)
		errx(2, "usage: snapshots BPF_OBJECT TARGET_ADDRESS");
	target = strtoull(argv[2], NULL, 16);
	self = getpid();
	lbr = (int)checked_lbr(hwtell_lbr_open(), "open");
	checked_lbr(hwtell_lbr_info(lbr, &info), "info");
	close(lbr);
	object = bpf_object__open(argv[1]);
	checked(object ? bpf_object__load(object) : -1, argv[1]);
	ring = ring_buffer__new(bpf_object__find_map_fd_by_name(object, "records"), count_record,
				NULL, NULL);

	compare_costs("snapshot", 0, 0);
	if (info.hardware != LBR_HW_AMD_V2)
		compare_costs("snapshot_no_cycles", LBR_START_NO_INFO,
			      PERF_SAMPLE_BRANCH_NO_FLAGS | PERF_SAMPLE_BRANCH_NO_CYCLES);
	print_row("lost.function", our_loss(0), peer_loss("at_function", 0, hit));
	offset = probe_offset();
	print_row("lost.probe", our_loss(offset), peer_loss("at_probe", offset, hit));
	print_row("lost.oops", our_oops_loss(KERNEL_ANY), peer_loss("at_fault", 0, oops));
	if (info.depth < LBR_MAX_DEPTH)
		print_row("lost.oops_default", our_oops_loss(0), 0);
	return 0;
}
