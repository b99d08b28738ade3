// SPDX-License-Identifier: GPL-2.0
/*
 * Seeded fuzzing of the device, its mapping and the perf PMU, by root, a member and a 32-bit
 * program at once. Every result is checked against a model, as is the access to the registers.
 */

#include "compat.h"
#include "harness.h"
#include "requests.h"

#define OPERATIONS	1000000
#define NR_FILES	3
#define NR_EVENTS	6
#define LIFETIME	10000	/* operations of one process, since a raw grant lasts for ever */

#define REQUIRE(condition) do {								\
	if (!(condition))								\
		errx(1, "operation %lu, line %d: %s (errno %d)", done, __LINE__, #condition, \
		     errno);								\
} while (0)

struct file {
	int fd;
	bool started, mapped;
	struct hwtell_pmu_request request;
	struct hwtell_pmu *pmu;
	uint64_t count;
};

static struct file files[NR_FILES], *reading;
static struct { int fd; uint64_t count; } events[NR_EVENTS];
static unsigned long done;
static bool privileged, raw;
static int pmu_type;

/* What succeeded, over all processes. A run in which something never did has tested little. */
static struct tally {
	unsigned long readers, maps, grants, events, compat_readers;
} *tally;

#define COUNT(what)	__atomic_fetch_add(&tally->what, 1, __ATOMIC_RELAXED)

static void check_access(void)
{
	if (!reading) {
		REQUIRE(can_read_cycles() == raw && !can_read_events());
		return;
	}
	REQUIRE(has_access() && (!raw || can_read_cycles()));
	REQUIRE(privileged || !can_read_events());
}

static void make_ioctl(struct file *file)
{
	union argument argument, *pointer = &argument;
	unsigned int command = random_ioctl(&argument, reading || file->started);
	int expected = refusal(command, &argument, privileged), error;
	bool bad = fuzz_one_in(16);

	if (bad)
		pointer = fuzz_bad_pointer(&argument, _IOC_SIZE(command) % (sizeof(argument) + 1));
	error = ioctl(file->fd, command, pointer) ? -errno : 0;
	if (bad && expected != -ENOTTY) {
		if (error == -EFAULT)
			return;
		/* It could be read, so the request is whatever lies there. */
		REQUIRE(command != HWTELL_PMU_GET_INFO);
		memcpy(&argument, pointer, _IOC_SIZE(command));
		expected = refusal(command, &argument, privileged);
	}
	if (!expected && command == HWTELL_PMU_START && (reading || file->started))
		expected = -EEXIST;
	REQUIRE(expected ? error == expected : is_fair(command, &argument, error));
	if (error || command == HWTELL_PMU_GET_INFO)
		return;

	if (command == HWTELL_PMU_START) {
		file->started = true;
		file->request = argument.reader;
		reading = file;
		COUNT(readers);
	} else {
		raw = true;
		COUNT(grants);
	}
	check_access();
}

static void map(struct file *file)
{
	static const int flags[] = { MAP_SHARED, MAP_PRIVATE, MAP_SHARED | MAP_POPULATE,
				     MAP_PRIVATE | MAP_LOCKED, MAP_SHARED_VALIDATE };
	int prot = fuzz_one_in(2) ? PROT_READ : fuzz_below(8);
	size_t size = fuzz_one_in(2) ? sizeof(*file->pmu) : fuzz_edge() % (1 << 20);
	off_t offset = fuzz_one_in(4) ? fuzz_edge() * getpagesize() : 0;
	void *page = mmap(NULL, size, prot, FUZZ_PICK(flags), file->fd, offset);

	REQUIRE((page != MAP_FAILED) == (file == reading && !file->mapped && !offset && size &&
					 size <= (size_t)getpagesize() && !(prot & ~PROT_READ)));
	if (page == MAP_FAILED)
		return;
	REQUIRE(!mprotect(page, 1, PROT_READ));
	file->pmu = page;
	file->mapped = true;
	COUNT(maps);
}

/* The page is still this reader's, and its count has not gone back. */
static void read_page(struct file *file)
{
	const struct hwtell_pmu_page *page = &file->pmu->page;
	uint64_t count;
	int status;

	REQUIRE(page->nr_events == file->request.nr_events);
	REQUIRE((page->owner >> HWTELL_PMU_OWNER_SHIFT & ~1) == file->request.owner);
	status = hwtell_pmu_read(file->pmu, &count, 1);
	REQUIRE((status == -ESRCH) == (file->request.owner != HWTELL_PMU_SELF_()));
	if (status < 0)
		return;
	REQUIRE(count - file->count < 1ULL << 40);
	file->count = count;
}

static void disturb_page(struct file *file)
{
	static const int advice[] = { MADV_DONTNEED, MADV_WILLNEED, MADV_FREE, MADV_REMOVE,
				      MADV_DONTFORK, MADV_DOFORK, MADV_WIPEONFORK, MADV_HUGEPAGE,
				      MADV_DONTDUMP, MADV_PAGEOUT, MADV_POPULATE_WRITE };
	size_t size = getpagesize();

	switch (fuzz_below(4)) {
	case 0:
		madvise(file->pmu, size, FUZZ_PICK(advice));
		break;
	case 1:
		REQUIRE(mprotect(file->pmu, size, PROT_READ | (2 + fuzz_below(6))));
		break;
	case 2:
		REQUIRE(mremap(file->pmu, fuzz_below(2) * size, 2 * size, fuzz_below(2)) ==
			MAP_FAILED);
		break;
	default:
		REQUIRE(try_to_move(file->pmu) == MAP_FAILED);
	}
}

/* Unmapping ends the reader, and so does closing a file that is not mapped. */
static void end(struct file *file)
{
	if (file->pmu) {
		MUST(munmap(file->pmu, 1));
		file->pmu = NULL;
	} else {
		if (fuzz_one_in(8))
			in_thread(close_fd, (void *)(intptr_t)file->fd);
		else
			close(file->fd);
		*file = (struct file) { .fd = MUST(open(HWTELL_PMU_DEVICE, O_RDWR)) };
	}
	if (file == reading) {
		reading = NULL;
		check_access();
	}
}

static bool may_open(const struct perf_event_attr *attr)
{
	return privileged && !attr->sample_period && !attr->exclude_host && !attr->exclude_idle &&
	       attr->config <= 0xffff && attr->config1 < 4 &&
	       (!attr->config2 || attr->size <= offsetof(struct perf_event_attr, config2));
}

static void open_event(unsigned int slot)
{
	static union { struct perf_event_attr attr; char room[4096]; } buffer;
	struct perf_event_attr *attr = &buffer.attr;
	int cpu = (int)fuzz_below(3) - 1, pid = cpu >= 0 && fuzz_one_in(2) ? -1 : 0, fd;

	*attr = user_event(pmu_type, random_event());
	attr->exclude_kernel = fuzz_one_in(4);
	do {
		if (!fuzz_one_in(8))
			fuzz_mutate(attr, fuzz_one_in(2) ? sizeof(*attr) : PERF_ATTR_SIZE_VER1);
	} while (may_open(attr) && !fuzz_one_in(4));
	attr->type = pmu_type;
	attr->size = attr->size ?: PERF_ATTR_SIZE_VER0;

	fd = syscall(SYS_perf_event_open, attr, pid, cpu,
		     fuzz_one_in(4) ? events[fuzz_below(NR_EVENTS)].fd : -1, PERF_FLAG_FD_CLOEXEC);
	if (fd < 0)
		return;
	REQUIRE(may_open(attr));
	close(events[slot].fd);
	events[slot].fd = fd;
	events[slot].count = 0;
	if (attr->read_format & PERF_FORMAT_GROUP)
		events[slot].count = UINT64_MAX;
	COUNT(events);
}

static void use_event(unsigned int slot)
{
	static const unsigned long commands[] = { PERF_EVENT_IOC_ENABLE, PERF_EVENT_IOC_DISABLE,
						  PERF_EVENT_IOC_REFRESH, PERF_EVENT_IOC_PERIOD };
	uint64_t values[32] = { 1 };
	unsigned long command = FUZZ_PICK(commands);

	if (fuzz_one_in(2)) {
		ioctl(events[slot].fd, command,
		      command == PERF_EVENT_IOC_PERIOD ? (uintptr_t)values : fuzz_below(2));
	} else if (read(events[slot].fd, values, sizeof(values)) > 0 &&
		   events[slot].count != UINT64_MAX) {
		REQUIRE(values[0] - events[slot].count < 1ULL << 40);
		events[slot].count = values[0];
	}
}

static void operate(void)
{
	struct file *file = reading && fuzz_one_in(2) ? reading : &files[fuzz_below(NR_FILES)];
	unsigned int dice = fuzz_below(1000), slot = fuzz_below(NR_EVENTS);

	if (dice < 4)
		end(file);
	else if (dice < 14)
		open_event(slot);
	else if (dice < 34 && events[slot].fd >= 0)
		use_event(slot);
	else if (dice >= 34 && dice < 54)
		map(file);
	else if (dice >= 54 && dice < 84 && file->pmu)
		disturb_page(file);
	else
		make_ioctl(file);
	if (file->pmu)
		read_page(file);
}

static int live(unsigned long until)
{
	for (int i = 0; i < NR_FILES; i++)
		files[i].fd = MUST(open(HWTELL_PMU_DEVICE, O_RDWR));
	for (int i = 0; i < NR_EVENTS; i++)
		events[i].fd = -1;
	for (; done < until; done++)
		operate();
	return 0;
}

static int native_stream(enum who who, unsigned long operations)
{
	become(who);
	privileged = who == WHO_ROOT;
	for (; done < operations; done += LIFETIME) {
		if (IN_CHILD(live(MIN(done + LIFETIME, operations))))
			return 1;
		fuzz_state = fuzz_u64();
	}
	return 0;
}

static void check_compat_call(const struct compat_call *call, const union argument *sent)
{
	const union argument *after = (const void *)call->data;
	int expected = refusal(call->command, sent, true);

	if (call->address != 1 && expected != -ENOTTY)
		expected = -EFAULT;
	REQUIRE(expected ? call->result == expected : is_fair(call->command, after, call->result));
	if (call->result || call->command != HWTELL_PMU_START)
		return;
	REQUIRE(call->nr_events == sent->reader.nr_events);
	if (!refusal(call->command, sent, false))
		REQUIRE(call->cycles);
	COUNT(compat_readers);
}

static int run_compat_batch(int memory)
{
	char path[256];

	snprintf(path, sizeof(path), "%s/selftests/pmu/compat32", getenv("HWTELL_BIN"));
	MUST(dup2(memory, STDIN_FILENO));
	execl(path, path, NULL);
	err(1, "%s", path);
}

static int compat_stream(unsigned long operations)
{
	static const unsigned int bad_addresses[] = { 0, 0xffc, 0xc0000000, 0xfffffff8 };
	static union argument sent[COMPAT_BATCH];
	int memory = MUST(memfd_create("calls", 0));
	size_t size = COMPAT_BATCH * sizeof(struct compat_call);
	struct compat_call *calls;

	MUST(ftruncate(memory, size));
	calls = (void *)MUST(mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0));
	while (done < operations) {
		for (int i = 0; i < COMPAT_BATCH; i++) {
			calls[i] = (struct compat_call) {
				.command = random_ioctl(&sent[i], false),
				.address = fuzz_one_in(16) ? FUZZ_PICK(bad_addresses) : 1,
			};
			memcpy(calls[i].data, &sent[i], sizeof(sent[i]));
		}
		REQUIRE(IN_CHILD(run_compat_batch(memory)) == 0);
		for (int i = 0; i < COMPAT_BATCH; i++, done++)
			check_compat_call(&calls[i], &sent[i]);
	}
	return 0;
}

/* Of the operations, root makes six tenths, and the others two each. */
static pid_t start_stream(unsigned int stream)
{
	pid_t pid = fork_helper();
	unsigned long tenth;

	if (pid)
		return pid;
	tenth = fuzz_begin(stream, OPERATIONS) / 10;
	if (stream == 0)
		_exit(native_stream(WHO_ROOT, 6 * tenth));
	_exit(stream == 1 ? native_stream(WHO_MEMBER, 2 * tenth) : compat_stream(2 * tenth));
}

TEST(random_calls_give_what_the_manual_says)
{
	pid_t streams[3];

	tally = share_memory(sizeof(*tally));
	pmu_type = armpmu_type();
	open_to_group();
	ASSERT_EQ(write_text(PARANOID, "2"), 0);
	for (size_t i = 0; i < ARRAY_SIZE(streams); i++)
		streams[i] = start_stream(i);
	for (size_t i = 0; i < ARRAY_SIZE(streams); i++)
		EXPECT_EQ(wait_for(streams[i]), 0);
	TH_LOG("%lu readers, %lu mapped, %lu raw grants, %lu perf events, %lu 32-bit readers",
	       tally->readers, tally->maps, tally->grants, tally->events, tally->compat_readers);
	EXPECT_TRUE(tally->readers && tally->maps && tally->grants && tally->events &&
		    tally->compat_readers);
}

int main(int argc, char **argv)
{
	return run_with_modules(argc, argv);
}
