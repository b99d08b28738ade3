// SPDX-License-Identifier: MIT
/* The calls of /dev/lbr. */
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "lbr_internal.h"

#define SYSCALL_PREFIX	"__x64_sys_"
#define COLD_SUFFIX	".cold"	/* of a function's unlikely paths, which ftrace does not see */
#define MAX_ERRNO	4095

/* The result of a libc call as ours give it, with errno put back. */
#define CALL(call) ({					\
	int saved_errno = errno;			\
	long result_ = (call);				\
							\
	if (result_ < 0)				\
		result_ = -errno;			\
	errno = saved_errno;				\
	result_;					\
})

static int sized_ioctl(int lbr, unsigned long command, const void *arg, size_t size)
{
	if (size > _IOC_SIZEMASK)
		return -E2BIG;
	command = _IOC(_IOC_DIR(command), _IOC_TYPE(command), _IOC_NR(command), size);
	return (int)CALL(ioctl(lbr, command, arg));
}

int hwtell_lbr_open(void)
{
	int lbr = (int)CALL(open(LBR_DEVICE, O_RDONLY | O_NONBLOCK | O_CLOEXEC));

	return lbr == -ENOENT || lbr == -ENXIO ? -ENODEV : lbr;
}

int hwtell_lbr_open_self(uint32_t filter)
{
	struct lbr_config config = { .filter = filter };
	int lbr = hwtell_lbr_open(), err;

	if (lbr < 0)
		return lbr;
	err = hwtell_lbr_start(lbr, &config) ?: hwtell_lbr_attach(lbr, 0, LBR_ATTACH_THREADS);
	if (err)
		CALL(close(lbr));
	return err ?: lbr;
}

int hwtell_lbr_info_sized(int lbr, struct lbr_info *info, size_t size)
{
	return sized_ioctl(lbr, LBR_IOC_INFO, info, size);
}

int hwtell_lbr_status_sized(int lbr, struct lbr_status *status, size_t size)
{
	return sized_ioctl(lbr, LBR_IOC_STATUS, status, size);
}

/* A line of /proc/kallsyms is "ADDRESS TYPE NAME", and perhaps a tab and "[MODULE]". */
static int names_function(const char *line, const char *name)
{
	const char *type = strchr(line, ' ');
	size_t length = strlen(name);

	return type && (type[1] == 't' || type[1] == 'T') && type[2] == ' ' &&
	       !strncmp(type + 3, name, length) && (!type[3 + length] || type[3 + length] == '\t');
}

static int count_functions(const char *name)
{
	int fd = (int)CALL(open("/proc/kallsyms", O_RDONLY | O_CLOEXEC)), count = 0;
	char text[8192], *line, *end;
	long kept = 0, got;

	if (fd < 0)
		return 0;
	while (count < 2 && (got = CALL(read(fd, text + kept, sizeof(text) - kept))) > 0) {
		kept += got;
		for (line = text; (end = memchr(line, '\n', text + kept - line)); line = end + 1) {
			*end = '\0';
			count += names_function(line, name);
		}
		kept -= line - text;
		memmove(text, line, kept);
	}
	CALL(close(fd));
	return count;
}

/* ftrace hooks every function of a name, but a kprobe takes the first, and no module can tell. */
static int is_ambiguous(const struct lbr_config *config)
{
	const char *name = config->symbol;

	if (!memchr(name, '\0', sizeof(config->symbol)))
		return 0;
	if (config->trigger != LBR_TRIGGER_RETURN && !config->offset &&
	    !(config->flags & LBR_START_KPROBE) && !strstr(name, COLD_SUFFIX))
		return 0;
	return *name && !strchr(name, ':') &&
	       strncmp(name, SYSCALL_PREFIX, strlen(SYSCALL_PREFIX)) != 0 &&
	       count_functions(name) > 1;
}

/* A patch takes over at the function's call to ftrace, so its entry and return are still seen. */
bool hwtell_lbr_is_patched_out(const struct lbr_config *config)
{
	char symbol[sizeof(config->symbol) + 1] = "", pattern[2 * sizeof(symbol)], *name, *cold;
	int saved_errno = errno;
	glob_t patches;
	bool found;

	memcpy(symbol, config->symbol, sizeof(config->symbol));
	name = strchr(symbol, ':');
	cold = strstr(symbol, COLD_SUFFIX);
	if (config->trigger != LBR_TRIGGER_FUNCTION || (!config->offset && !cold))
		return false;
	if (name)
		*name++ = '\0';
	if (cold)
		*cold = '\0';
	/* PATCH/OBJECT/FUNCTION,N */
	snprintf(pattern, sizeof(pattern), "/sys/kernel/livepatch/*/%.63s/%s,*", name ? symbol : "*",
		 name ?: symbol);
	found = !glob(pattern, GLOB_NOSORT, NULL, &patches);
	globfree(&patches);
	errno = saved_errno;
	return found;
}

int hwtell_lbr_start_sized(int lbr, const struct lbr_config *config, size_t size)
{
	if (size >= sizeof(*config) && is_ambiguous(config))
		return -ENOTUNIQ;
	if (size >= sizeof(*config) && hwtell_lbr_is_patched_out(config))
		return -EREMCHG;
	return sized_ioctl(lbr, LBR_IOC_START, config, size);
}

int hwtell_lbr_attach(int lbr, pid_t tid, uint32_t flags)
{
	struct lbr_attach attach = { .tid = tid, .mem_fd = -1, .flags = flags };
	int err = sized_ioctl(lbr, LBR_IOC_ATTACH, &attach, sizeof(attach));
	char path[32];

	if (err != -EPERM)
		return err;
	snprintf(path, sizeof(path), "/proc/%d/mem", tid);
	attach.mem_fd = (int)CALL(open(path, O_RDONLY | O_CLOEXEC));
	if (attach.mem_fd < 0)
		return attach.mem_fd == -EACCES || attach.mem_fd == -ENOENT ? -EPERM : attach.mem_fd;
	err = sized_ioctl(lbr, LBR_IOC_ATTACH, &attach, sizeof(attach));
	CALL(close(attach.mem_fd));
	return err;
}

int hwtell_lbr_snapshot_sized(int lbr, pid_t tid, struct lbr_record *record, size_t size)
{
	struct lbr_snapshot request = { (uintptr_t)record, MIN(size, LBR_MAX_RECORD), tid };

	return sized_ioctl(lbr, LBR_IOC_SNAPSHOT, &request, sizeof(request));
}

int hwtell_lbr_snapshot(int lbr, pid_t tid, struct hwtell_lbr_history *history)
{
	return hwtell_lbr_snapshot_sized(lbr, tid, &history->record, sizeof(*history));
}

ssize_t hwtell_lbr_read(int lbr, void *buffer, size_t size, int timeout_ms)
{
	struct pollfd wait = { .fd = lbr, .events = POLLIN };
	ssize_t result = CALL(read(lbr, buffer, size));

	/* Another reader of the same session may have been quicker. */
	while (result == -EAGAIN && timeout_ms) {
		result = CALL(poll(&wait, 1, timeout_ms));
		if (result <= 0)
			return result ?: -EAGAIN;
		result = CALL(read(lbr, buffer, size));
		if (timeout_ms > 0)
			break;
	}
	return result;
}

/* System calls whose entry point has another name. */
static const char *const entry_points[][2] = {
	{ "stat", "newstat" }, { "fstat", "newfstat" }, { "lstat", "newlstat" },
	{ "fstatat", "newfstatat" }, { "uname", "newuname" }, { "umount2", "umount" },
	{ "sendfile", "sendfile64" }, { "pread", "pread64" }, { "pwrite", "pwrite64" },
};

int hwtell_lbr_config_syscall(struct lbr_config *config, const char *name, int error)
{
	if (error < 0 || error > MAX_ERRNO || (name && !*name))
		return -EINVAL;
	if (name && strlen(name) >= sizeof(config->symbol) - strlen(SYSCALL_PREFIX))
		return -ENXIO;
	for (size_t i = 0; name && i < sizeof(entry_points) / sizeof(*entry_points); i++)
		if (!strcmp(name, entry_points[i][0]))
			name = entry_points[i][1];
	*config->symbol = '\0';
	if (name)
		snprintf(config->symbol, sizeof(config->symbol), SYSCALL_PREFIX "%s", name);
	if (!name || config->flags & LBR_START_PATH)
		config->flags |= LBR_START_PATH | LBR_START_SYSCALL;
	config->trigger = LBR_TRIGGER_RETURN;
	config->ret_min = error ? -error : -MAX_ERRNO;
	config->ret_max = error ? -error : -1;
	return 0;
}
