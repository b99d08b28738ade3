hwtell_lbr(3)

# NAME

hwtell_lbr - read the last taken branches of a thread, a crash or the kernel

# SYNOPSIS

```
#include <hwtell/lbr.h>

int hwtell_lbr_open_self(uint32_t filter);
int hwtell_lbr_self(int lbr, struct hwtell_lbr_history *history);

int hwtell_lbr_open(void);
int hwtell_lbr_info(int lbr, struct lbr_info *info);
int hwtell_lbr_start(int lbr, const struct lbr_config *config);
int hwtell_lbr_attach(int lbr, pid_t tid, uint32_t flags);
int hwtell_lbr_snapshot(int lbr, pid_t tid, struct hwtell_lbr_history *history);
int hwtell_lbr_snapshot_sized(int lbr, pid_t tid, struct lbr_record *record, size_t size);
int hwtell_lbr_status(int lbr, struct lbr_status *status);
ssize_t hwtell_lbr_read(int lbr, void *buffer, size_t size, int timeout_ms);

const struct lbr_record *hwtell_lbr_next(const void *buffer, size_t size,
                                         const struct lbr_record *previous);
const struct perf_branch_entry *hwtell_lbr_branches(const struct lbr_record *record);
const void *hwtell_lbr_section(const struct lbr_record *record, uint32_t type,
                               const void *previous);
const struct lbr_record *hwtell_lbr_fault(const struct lbr_record *crash);
const struct lbr_map *hwtell_lbr_map(const struct lbr_record *crash, uint64_t address);
size_t hwtell_lbr_path(const struct lbr_record *record, const struct lbr_step **steps);

int hwtell_lbr_config_syscall(struct lbr_config *config, const char *name, int error);
int hwtell_lbr_parse_filter(const char *text, uint32_t *filter);
char *hwtell_lbr_format_filter(uint32_t filter, char *text, size_t size);
const char *hwtell_lbr_hardware_name(uint32_t hardware);
const char *hwtell_lbr_gap_text(uint32_t gap);
const char *hwtell_lbr_strerror(int error);
```

Link with *pkg-config --libs hwtell*.

# DESCRIPTION

A session is a file descriptor of *lbr*(4); *close*(2) ends it. No call allocates memory or changes
_errno_, and any thread may make any call.

## Your own branches

*hwtell_lbr_open_self*() starts recording all threads of the process, present and future. A _filter_
of 0 means every branch in user space. *hwtell_lbr_self*() then fills _history_ with the caller's last
branches, newest first. It is inline, so it adds no branch of its own, and it is safe in a signal
handler. A child of *fork*(2) is not recorded until it is attached.

## Other sessions

*hwtell_lbr_open*() returns a session that is non-blocking and closed on exec. *hwtell_lbr_info*(),
*hwtell_lbr_start*() and *hwtell_lbr_status*() are the ioctls of those names.

*hwtell_lbr_attach*() follows thread _tid_, or the caller for 0, and opens /proc/TID/mem if the module
asks for proof. To follow a command from its first branch, attach between fork and exec.
*hwtell_lbr_snapshot*() gives the history of an attached thread, and is safe in a signal handler.
*hwtell_lbr_snapshot_sized*() does so in _size_ bytes. With room for a struct hwtell_lbr_history and a
struct lbr_regs, a thread that is not on a CPU has its registers in the section LBR_SECTION_REGS.

*hwtell_lbr_config_syscall*() sets the trigger of _config_ to the 64-bit system call _name_ failing
with _error_, or with any error for 0. If LBR_START_PATH is among its flags, records hold the call's
whole path. A _name_ of NULL means every system call, and sets that flag.

## Records

*hwtell_lbr_read*() fills _buffer_ with whole records, and waits up to _timeout_ms_ for the first, or
for ever with -1. The buffer must be aligned to 8; LBR_MAX_RECORD bytes hold any record, or
LBR_MAX_PATH_RECORD in a session with paths.

*hwtell_lbr_next*() gives the record after _previous_, or the first for NULL. It checks the whole
record, so the bytes may come from an untrusted file, and returns NULL at the end or at one that is
malformed. The next four calls take such a record: its branches, its next section of _type_, the
handled fault that led to a crash, and the mapping that holds _address_. They return NULL if there
is none.

*hwtell_lbr_path*() points _steps_ at the oldest step of a record's path, and returns how many there
are: 0 if it has no path.

## Text

*hwtell_lbr_parse_filter*() reads perf's names *any*, *any_call*, *any_ret*, *call*, *ind_call*,
*ind_jmp*, *cond*, *u* and *k*, in any case, between commas or spaces. *hwtell_lbr_format_filter*()
writes them; HWTELL_LBR_FILTER_SIZE bytes always do. The last three calls return constant strings, and
*hwtell_lbr_strerror*() gives an error's cause and remedy.

# RETURN VALUE

The calls that open return a descriptor. *hwtell_lbr_read*() returns the size of the records, or 0
when the last attached thread has gone. The others that return an int return 0. A failure is a
negative errno value.

# ERRORS

Those of *lbr*(4), and:

*EAGAIN*
	*hwtell_lbr_read*() timed out.

*EINVAL*
	An unknown name in a filter.

*ENODEV*
	lbr_mod is not loaded.

*ENOTUNIQ*
	The trigger needs a kprobe, and several kernel functions have that name.

*EREMCHG*
	The trigger is inside a function that a live patch has replaced.

# EXAMPLE

```
int lbr = hwtell_lbr_open_self(0);
struct hwtell_lbr_history history;

if (hwtell_lbr_self(lbr, &history) == 0)
	for (int i = 0; i < history.record.nr; i++)
		printf("%llx -> %llx\\n", history.branch[i].from, history.branch[i].to);
```

# SEE ALSO

*hwtell-lbr*(1), *lbr*(4)
