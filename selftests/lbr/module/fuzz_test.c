// SPDX-License-Identifier: GPL-2.0
/* Seeded requests, nearly right and wildly wrong, from root and from a member at once. */
#include <poll.h>

#include "../../fuzz.h"
#include "cases.h"

#define FILES		6
#define MAX_IOCTL_SIZE	_IOC_SIZEMASK
#define GUARD		0xa5
#define I386_IOCTL	54

enum operation { INFO, START, ATTACH, SNAPSHOT, STATUS, STRAY, READ, POLL, MAP, NR_OPERATIONS };

static const struct lbr_config plain_configs[] = {
	{},
	{ .flags = LBR_START_CRASHES },
	{ .flags = LBR_START_CRASHES | LBR_START_NO_INFO, .filter = CALLS, .depth = 7 },
	{ .flags = LBR_START_CRASHES, .filter = KERNEL | USER | COND },
};

/* These take the kernel far longer to start and to end than any other operation. */
static const struct lbr_config slow_configs[] = {
	{ RECORDER },
	{ OOPS },
	{ ENTRY, .buffer = 8, .scope = LBR_SCOPE_MACHINE },
	{ .trigger = LBR_TRIGGER_FUNCTION, .symbol = "lbr_target_entry", .buffer = 1 },
	{ .trigger = LBR_TRIGGER_RETURN, .symbol = "lbr_target_value", .ret_max = 9,
	  .flags = LBR_START_RET_INT },
};

/* Below 4 GiB, where a 32-bit caller can point. */
static struct {
	uint64_t request[MAX_IOCTL_SIZE / sizeof(uint64_t) + 1];
	uint64_t answer[LBR_MAX_RECORD / sizeof(uint64_t) + 1];
} *low;

static int files[FILES], proof;
static bool started[FILES], privileged;
static unsigned long number, successes[NR_OPERATIONS], compat_successes;
static pid_t sleeper;

#define DEMAND(condition) do {								\
	if (!(condition))								\
		errx(1, "operation %lu, line %d: not %s", number, __LINE__, #condition);	\
} while (0)

/* Each error must be one that lbr(4) lists. */
static long judge(enum operation operation, long result)
{
	static const int errors[] = {
		E2BIG, EACCES, EAGAIN, EALREADY, EBUSY, EFAULT, EILSEQ, EINVAL, EMSGSIZE, ENOTCONN,
		ENOTTY, ENXIO, EOPNOTSUPP, EPERM, ERANGE, ESRCH, EUSERS,
	};

	successes[operation] += result >= 0;
	for (size_t i = 0; i < ARRAY_SIZE(errors); i++)
		if (result >= 0 || result == -errors[i])
			return result;
	errx(1, "operation %lu, of kind %d, gave %ld", number, operation, result);
}

static long call_ioctl(int lbr, uint32_t command, void *pointer)
{
	long result = I386_IOCTL;

	if ((uintptr_t)pointer > UINT32_MAX || !fuzz_one_in(4))
		return ioctl(lbr, command, pointer) ? -errno : 0;
	/* The upper halves of the registers mean nothing to a 32-bit caller. */
	asm volatile("int $0x80" : "+a"(result)
		     : "b"(lbr), "c"(command), "d"((uintptr_t)pointer | fuzz_u64() << 32)
		     : "r8", "r9", "r10", "r11", "memory");
	compat_successes += !(int)result;
	return (int)result;
}

/* Sends @data, which may be spoilt first, with a size and at an address that may be wrong. */
static long send(enum operation operation, int lbr, uint32_t command, void *data)
{
	size_t right = _IOC_SIZE(command), size = right;
	uint8_t *bytes = (uint8_t *)low->request;
	bool bad = fuzz_one_in(16), unknown = false;
	long result;

	if (fuzz_one_in(8))
		size = fuzz_one_in(2) ? fuzz_edge() & MAX_IOCTL_SIZE : fuzz_below(2 * right);
	memset(bytes, 0, size);
	if (data) {
		if (fuzz_one_in(2))
			fuzz_mutate(data, right);
		/* Any other address of ours would be overwritten. */
		if (operation == SNAPSHOT && *(uint64_t *)data != (uintptr_t)low->answer)
			*(uint64_t *)data = (uintptr_t)fuzz_bad_pointer(bytes, sizeof(struct lbr_record));
		memcpy(bytes, data, right);
		unknown = size > right && fuzz_one_in(2);
	}
	if (unknown)
		bytes[right + fuzz_below(size - right)] = 1;
	bytes[size] = GUARD;
	/* What such a request holds is not known. */
	if (bad && operation == SNAPSHOT)
		bytes = NULL;
	else if (bad)
		bytes = fuzz_bad_pointer(bytes, size);

	command = (command & ~IOCSIZE_MASK) | size << _IOC_SIZESHIFT;
	result = judge(operation, call_ioctl(lbr, command, bytes));
	DEMAND(((uint8_t *)low->request)[size] == GUARD);
	if (data)
		DEMAND(result || (size >= right && (bad || !unknown)));
	else
		DEMAND(result == (bad && size ? -EFAULT : 0));
	return bad && !result ? 1 : result;
}

static void check_records(size_t size)
{
	const struct lbr_record *record = NULL;
	size_t done = 0;

	while ((record = hwtell_lbr_next(low->answer, size, record))) {
		DEMAND(privileged || !(record->filter & KERNEL));
		DEMAND(record->filter & KERNEL || !count_kernel(record));
		DEMAND(!record->reserved);
		done += record->size;
	}
	DEMAND(done == size);
}

static pid_t any_thread(void)
{
	const pid_t threads[] = { 0, 0, getpid(), sleeper, sleeper, getppid(), fuzz_below(40) };

	return FUZZ_PICK(threads);
}

static void try_start(int i)
{
	struct lbr_config config = fuzz_one_in(started[i] || !privileged ? 2 : 40) ?
				   FUZZ_PICK(slow_configs) : FUZZ_PICK(plain_configs);
	long result = send(START, files[i], LBR_IOC_START, &config);

	if (result < 0)
		return;
	DEMAND(!started[i]);
	started[i] = true;
	DEMAND(result || (config.flags < 2 * LBR_START_SYSCALL && config.depth <= LBR_MAX_DEPTH));
	DEMAND(result || privileged || !(config.scope || config.trigger || config.filter & KERNEL));
}

static void try_attach(int i)
{
	const int proofs[] = { -1, proof, files[0], 0 };
	struct lbr_attach attach = { any_thread(), FUZZ_PICK(proofs), fuzz_below(4) };

	if (send(ATTACH, files[i], LBR_IOC_ATTACH, &attach))
		return;
	DEMAND(started[i] && !attach.reserved && !(attach.flags & ~FAMILY));
	DEMAND(privileged || !attach.tid || attach.tid == getpid() ||
	       (attach.tid == sleeper && attach.mem_fd == proof));
}

static void try_snapshot(int i)
{
	struct lbr_snapshot request = { (uintptr_t)low->answer, fuzz_below(1200), any_thread() };
	const struct lbr_record *record = (const void *)low->answer;

	if (send(SNAPSHOT, files[i], LBR_IOC_SNAPSHOT, &request))
		return;
	DEMAND(request.record == (uintptr_t)record && record->size <= request.size);
	check_records(record->size);
}

static void try_read(int i)
{
	size_t size = fuzz_one_in(2) ? LBR_MAX_RECORD : fuzz_edge() % LBR_MAX_RECORD;
	uint8_t *bytes = (uint8_t *)low->answer;
	bool bad = fuzz_one_in(8);
	ssize_t done;

	bytes[size] = GUARD;
	done = read(files[i], bad ? fuzz_bad_pointer(bytes, size) : bytes, size);
	DEMAND(bytes[size] == GUARD);
	if (done && judge(READ, done < 0 ? -errno : done) > 0 && !bad)
		check_records(done);
}

static void try_others(enum operation operation, int i)
{
	struct pollfd wait = { files[i], (short)fuzz_edge() };

	if (operation == STRAY) {
		/* No number of ours has both directions, or none. */
		uint32_t command = _IOC(fuzz_one_in(2) * (_IOC_READ | _IOC_WRITE), LBR_IOC_MAGIC,
					fuzz_edge() & _IOC_NRMASK, fuzz_edge() & _IOC_SIZEMASK);

		DEMAND(call_ioctl(files[i], command, low->request) == -ENOTTY);
	} else if (operation == POLL) {
		DEMAND(poll(&wait, 1, 0) >= 0 && !(wait.revents & ~(POLLIN | POLLRDNORM | POLLHUP)));
		DEMAND(started[i] || !wait.revents);
	} else {
		DEMAND(mmap(NULL, fuzz_edge(), fuzz_below(8), 1 + fuzz_below(3), files[i],
			    (off_t)fuzz_edge() & ~4095L) == MAP_FAILED);
	}
	successes[operation]++;
}

/* Changes what there is to ask about. */
static void stir(int i)
{
	if (fuzz_one_in(300)) {
		close(files[i]);
		files[i] = MUST(hwtell_lbr_open());
		started[i] = false;
	}
	if (privileged && fuzz_one_in(50))
		ask_target(fuzz_one_in(2) ? TARGET_CALL : TARGET_RETURN, (long)fuzz_below(20));
	if (fuzz_one_in(2000))
		reap(spawn(-1, abort));
}

static void fuzz(void)
{
	unsigned long operations = fuzz_begin(privileged, 20000) / 2;
	char path[32];

	if (!privileged)
		become(WHO_MEMBER);
	low = MUST(mmap(NULL, sizeof(*low), PROT_READ | PROT_WRITE,
			MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0));
	sleeper = spawn(-1, wait_around);
	snprintf(path, sizeof(path), "/proc/%d/mem", sleeper);
	proof = MUST(open(path, O_RDONLY));
	for (int i = 0; i < FILES; i++)
		files[i] = MUST(hwtell_lbr_open());

	for (number = 0; number < operations; number++) {
		enum operation operation = fuzz_below(NR_OPERATIONS);
		int i = (int)fuzz_below(FILES);

		if (operation == INFO || operation == STATUS)
			send(operation, files[i], operation == INFO ? LBR_IOC_INFO : LBR_IOC_STATUS,
			     NULL);
		else if (operation == START)
			try_start(i);
		else if (operation == ATTACH)
			try_attach(i);
		else if (operation == SNAPSHOT)
			try_snapshot(i);
		else if (operation == READ)
			try_read(i);
		else
			try_others(operation, i);
		stir(i);
	}
	printf("# %lu starts, %lu attaches, %lu snapshots, %lu reads and %lu 32-bit calls worked\n",
	       successes[START], successes[ATTACH], successes[SNAPSHOT], successes[READ],
	       compat_successes);
	fflush(stdout);
	DEMAND(successes[START] && successes[ATTACH] && successes[SNAPSHOT] && compat_successes);
}

CASE(root_and_a_member)
{
	pid_t member = spawn(-1, fuzz), root;

	privileged = true;
	root = spawn(-1, fuzz);
	EXPECT_EQ(0, reap(member));
	EXPECT_EQ(0, reap(root));
}

int main(int argc, char **argv)
{
	return run_cases(argc, argv);
}
