// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: failures all|tuning|held_out
 * System calls that fail in everyday ways; truth.txt has the line of the kernel that decides each.
 * A case runs in a process of its own, and takes the case's name just for the failing call. Some
 * are held out, so that the analysis can be worked on without them.
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/fs.h>
#include <linux/io_uring.h>
#include <linux/netlink.h>
#include <linux/perf_event.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define FIRST_CASES 105	/* those added after them are all held out */

#define PAGE	4096L
#define NOBODY	65534
#define ANON	(MAP_PRIVATE | MAP_ANONYMOUS)
#define ARG(x)	((long)(x))

static char buffer[PAGE], long_name[300], *const no_args[] = { "x", NULL };

static long must(long result)
{
	if (result < 0)
		err(EXIT_FAILURE, "a case's preparation");
	return result;
}

static long as_nobody(long result)
{
	must(setgid(NOBODY));
	must(setuid(NOBODY));
	return result;
}

static long opened(const char *path, int flags)
{
	return must(open(path, flags));
}

static long pipe_end(int end, int flags, bool close_other)
{
	int ends[2];

	must(pipe2(ends, flags));
	if (close_other)
		close(ends[!end]);
	return ends[end];
}

static long limited(int resource, rlim_t limit, long result)
{
	must(setrlimit(resource, &(struct rlimit){ limit, limit }));
	return result;
}

static long locked(const char *path)
{
	must(flock((int)opened(path, O_RDONLY), LOCK_EX));
	return opened(path, O_RDONLY);
}

static long new_socket(int domain, int type)
{
	return must(socket(domain, type, 0));
}

#define TCP new_socket(AF_INET, SOCK_STREAM)
#define UDP new_socket(AF_INET, SOCK_DGRAM)
#define NETLINK new_socket(AF_NETLINK, SOCK_RAW)
#define IN(host, port) ARG((&(struct sockaddr_in){ AF_INET, htons(port), { htonl(host) } }))
#define IN_SIZE ARG(sizeof(struct sockaddr_in))
#define INT(value) ARG(&(int){ value })

static long bound(long fd, int port)
{
	must(syscall(SYS_bind, fd, IN(INADDR_LOOPBACK, port), IN_SIZE));
	return fd;
}

static long listening(long fd, int port)
{
	must(listen((int)bound(fd, port), 1));
	return fd;
}

static long mapped(int protection, int flags, long fd)
{
	return must(syscall(SYS_mmap, 0, PAGE, protection, flags, fd, 0));
}

static long unmapped(void)
{
	long address = mapped(PROT_READ, ANON, -1);

	must(syscall(SYS_munmap, address, PAGE));
	return address;
}

#define ATTR(...) ARG((&(union bpf_attr){ __VA_ARGS__ }))
#define ATTR_SIZE sizeof(union bpf_attr)
#define MAP(type, key, entries) \
	.map_type = BPF_MAP_TYPE_##type, .key_size = key, .value_size = 4, .max_entries = entries
#define ELEMENT(fd, index, how) .map_fd = fd, .key = INT(index), .value = INT(0), .flags = how
#define PROGRAM(...) .prog_type = BPF_PROG_TYPE_SOCKET_FILTER, .license = ARG("GPL"),		\
	.insns = ARG(((struct bpf_insn[]){ __VA_ARGS__ })),					\
	.insn_cnt = sizeof((struct bpf_insn[]){ __VA_ARGS__ }) / sizeof(struct bpf_insn)
#define NEW_MAP(type) must(syscall(SYS_bpf, BPF_MAP_CREATE, ATTR(MAP(type, 4, 1)), ATTR_SIZE))

#define EVENT(...) ARG((&(struct perf_event_attr){ .size = sizeof(struct perf_event_attr), __VA_ARGS__ }))
#define CLOCK_EVENT(...) EVENT(.type = PERF_TYPE_SOFTWARE, __VA_ARGS__)
#define PERF must(syscall(SYS_perf_event_open, CLOCK_EVENT(), 0, -1, -1, 0))

#define RING_OPTIONS(...) ARG((&(struct io_uring_params){ __VA_ARGS__ }))
#define RING must(syscall(SYS_io_uring_setup, 4, RING_OPTIONS()))

static long new_context(void)
{
	return must(syscall(SYS_fsopen, "tmpfs", 0));
}

static int fail(const char *name, int error, long number, const long *args)
{
	long result;

	prctl(PR_SET_NAME, name);
	result = syscall(number, args[0], args[1], args[2], args[3], args[4], args[5]);
	if (result == -1 && errno == error)
		return EXIT_SUCCESS;
	warnx("%s gave %ld (%m), not %s", name, result, strerrorname_np(error));
	return EXIT_FAILURE;
}

#define FAILURE(name, error, call, ...)							\
	static int fail_##name(void)							\
	{										\
		return fail(#name, error, SYS_##call, (long [6]) { __VA_ARGS__ });	\
	}
#include "failures.inc"
#undef FAILURE

#define FAILURE(name, error, call, ...) { #name, #call, fail_##name },
static const struct {
	const char *name, *call;
	int (*run)(void);
} failures[] = {
#include "failures.inc"
};

static void create(const char *path, mode_t mode, const char *text, size_t size)
{
	int fd = (int)must(creat(path, mode));

	must(write(fd, text, size));
	close(fd);
}

/* In mounts and a network of its own, so that each run finds the same. */
static void prepare(void)
{
	struct ifreq loopback = { .ifr_name = "lo", .ifr_flags = IFF_UP };

	must(unshare(CLONE_NEWNS | CLONE_NEWNET));
	must(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	must(ioctl((int)UDP, SIOCSIFFLAGS, &loopback));
	must(mount("work", "/run", "tmpfs", 0, "mode=755"));
	must(chdir("/run"));
	must(mkdir("dir", 0755) | mkdir("dir/x", 0755) | mkdir("ro", 0755) | mkdir("small", 0755));
	must(mount("ro", "ro", "tmpfs", MS_RDONLY, NULL));
	must(mount("small", "small", "tmpfs", MS_NOEXEC, "size=4k"));
	must(symlink("loop", "loop") | symlink("file", "link") | mkfifo("fifo", 0644));
	create("file", 0644, "text", strlen("text"));
	create("script", 0755, "#!nope\n", strlen("#!nope\n"));
	create("small/full", 0755, buffer, PAGE);
	memset(long_name, 'x', sizeof(long_name) - 1);
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

int main(int argc, char **argv)
{
	int failed = 0, status;

	if (argc != 2)
		errx(2, "usage: failures all|tuning|held_out");
	prepare();
	for (size_t i = 0; i < sizeof(failures) / sizeof(*failures); i++) {
		const char *set = i % 3 == 2 || i >= FIRST_CASES ? "held_out" : "tuning";

		if (strcmp(argv[1], "all") != 0 && strcmp(argv[1], set) != 0)
			continue;
		dprintf(STDERR_FILENO, "case %s %s %s\n", failures[i].name, set, failures[i].call);
		if (!must(fork()))
			_exit(failures[i].run());
		must(wait(&status));
		failed |= status;
	}
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
