/* SPDX-License-Identifier: MIT */
/*
 * How did I get here? The CPU's last taken branches, from lbr_mod. See hwtell_lbr(3).
 *
 *	int lbr = hwtell_lbr_open_self(0);
 *	struct hwtell_lbr_history history;
 *
 *	if (hwtell_lbr_self(lbr, &history) == 0)
 *		for (int i = 0; i < history.record.nr; i++)
 *			printf("%llx -> %llx\n", history.branch[i].from, history.branch[i].to);
 *
 * A session is a file descriptor: poll() it for records and close() it to end it.
 * Calls return a negative errno value on failure, leave errno alone, allocate
 * nothing and may be used from any thread. The records, limits and errors are
 * those of <hwtell/lbr_abi.h>.
 */
#ifndef HWTELL_LBR_H
#define HWTELL_LBR_H

#include <errno.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/types.h>

#include <hwtell/lbr_abi.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Stays armed with no process: write Y or N. A write fails with EBUSY as LBR_IOC_START does. */
#define HWTELL_LBR_OOPS_PARAMETER "/sys/module/lbr_mod/parameters/oops"

/* A snapshot with room for its branches. */
struct hwtell_lbr_history {
	struct lbr_record record;
	struct perf_branch_entry branch[LBR_MAX_DEPTH];
};

/* Returns a new session, non-blocking and closed on exec. -ENODEV: lbr_mod is not loaded. */
int hwtell_lbr_open(void);

/* Opens and starts a session on all threads of this process, now and later. @filter may be 0. */
int hwtell_lbr_open_self(uint32_t filter);

/* The sized forms keep a program working with a later library; call the macros. */
int hwtell_lbr_info_sized(int lbr, struct lbr_info *info, size_t size);
int hwtell_lbr_start_sized(int lbr, const struct lbr_config *config, size_t size);
int hwtell_lbr_status_sized(int lbr, struct lbr_status *status, size_t size);
#define hwtell_lbr_info(lbr, info) hwtell_lbr_info_sized(lbr, info, sizeof(struct lbr_info))
#define hwtell_lbr_start(lbr, config) hwtell_lbr_start_sized(lbr, config, sizeof(struct lbr_config))
#define hwtell_lbr_status(lbr, status) \
	hwtell_lbr_status_sized(lbr, status, sizeof(struct lbr_status))

/*
 * Follows thread @tid (0: the caller) and, by LBR_ATTACH_* in @flags, its
 * relatives. Opens /proc/TID/mem as proof if the module asks for one. To follow a
 * command from its first branch, attach between fork() and exec().
 */
int hwtell_lbr_attach(int lbr, pid_t tid, uint32_t flags);

/* The history of an attached thread, which is not stopped. Safe in a signal handler. */
int hwtell_lbr_snapshot(int lbr, pid_t tid, struct hwtell_lbr_history *history);

/* The same in @size bytes. With room for a struct lbr_regs too, a sleeping thread has that section. */
int hwtell_lbr_snapshot_sized(int lbr, pid_t tid, struct lbr_record *record, size_t size);

/* The caller's own history. Inline, so that it adds no branch. Safe in a signal handler. */
static inline __attribute__((always_inline))
int hwtell_lbr_self(int lbr, struct hwtell_lbr_history *history)
{
#if defined(__x86_64__) && !defined(__clang_analyzer__)
	struct lbr_snapshot request = { (uintptr_t)history, sizeof(*history), 0 };
	long result = SYS_ioctl;

	__asm__ __volatile__("syscall"
			     : "+a"(result), "=m"(*history)
			     : "D"((long)lbr), "S"((long)LBR_IOC_SNAPSHOT), "d"(&request)
			     : "rcx", "r11", "memory");
	return (int)result;
#else
	return hwtell_lbr_snapshot(lbr, 0, history);
#endif
}

/*
 * Fills @buffer, which is aligned to 8 and best LBR_MAX_RECORD bytes or more (for
 * paths, LBR_MAX_PATH_RECORD), with whole records. Waits up to @timeout_ms for the
 * first (-1: for ever). Returns their size, 0 when the last attached thread has
 * gone, -EAGAIN if there is none yet, or -EINTR.
 */
ssize_t hwtell_lbr_read(int lbr, void *buffer, size_t size, int timeout_ms);

/*
 * The record after @previous (NULL: the first) in @size bytes, or NULL at their
 * end or at one that is malformed. What it returns has been checked throughout,
 * sections and strings included, so the bytes may come from an untrusted file.
 */
const struct lbr_record *hwtell_lbr_next(const void *buffer, size_t size,
					 const struct lbr_record *previous);

/* All @record->nr branches, newest first. The first @record->skip are the capture's own. */
static inline
const struct perf_branch_entry *hwtell_lbr_branches(const struct lbr_record *record)
{
	return (const struct perf_branch_entry *)(record + 1);
}

/* The next section of @type after @previous (NULL: the first), or NULL. */
const void *hwtell_lbr_section(const struct lbr_record *record, uint32_t type,
			       const void *previous);

/* The handled fault that led to a crash, or NULL. */
const struct lbr_record *hwtell_lbr_fault(const struct lbr_record *crash);

/* The mapping of a crash that holds @address, or NULL. */
const struct lbr_map *hwtell_lbr_map(const struct lbr_record *crash, uint64_t address);

/**
 * hwtell_lbr_path() - the path of a call, from a session with LBR_START_PATH
 * @record: as hwtell_lbr_next() gave it
 * @steps: set to the oldest step, which lies within @record
 *
 * Return: the number of steps, or 0 if the record has no path.
 */
size_t hwtell_lbr_path(const struct lbr_record *record, const struct lbr_step **steps);

/**
 * hwtell_lbr_config_syscall() - sets the trigger to a system call that fails
 * @config: to change; for whole paths, set LBR_START_PATH in its flags first
 * @name: such as "openat", or NULL for every system call, which implies LBR_START_PATH
 * @error: such as EINVAL, or 0 for any error
 *
 * This is LBR_TRIGGER_RETURN on the call's 64-bit entry point, so an unknown name shows as -ENXIO
 * at the start.
 *
 * Return: 0, -EINVAL for an empty name or no such error, or -ENXIO for too long a name.
 */
int hwtell_lbr_config_syscall(struct lbr_config *config, const char *name, int error);

/* Reads perf's names, such as "any_call,any_ret,u", in any case. -EINVAL for an unknown one. */
int hwtell_lbr_parse_filter(const char *text, uint32_t *filter);

/* Writes @filter in that form, cut to fit @size, and returns @text. */
#define HWTELL_LBR_FILTER_SIZE 64
char *hwtell_lbr_format_filter(uint32_t filter, char *text, size_t size);

/* Constant text: an enum lbr_hardware, an enum lbr_gap, and the cause and remedy of an error. */
const char *hwtell_lbr_hardware_name(uint32_t hardware);
const char *hwtell_lbr_gap_text(uint32_t gap);
const char *hwtell_lbr_strerror(int error);

#ifdef __cplusplus
}
#endif

#endif
