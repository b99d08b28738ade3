// SPDX-License-Identifier: MIT
/* Filters, gaps and errors in words. */
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include <hwtell/lbr.h>

#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define SEPARATORS ", \t"

static const struct {
	const char *name;
	uint32_t bit;
} filters[] = {
	{ "any", PERF_SAMPLE_BRANCH_ANY },
	{ "any_call", PERF_SAMPLE_BRANCH_ANY_CALL },
	{ "any_ret", PERF_SAMPLE_BRANCH_ANY_RETURN },
	{ "call", PERF_SAMPLE_BRANCH_CALL },
	{ "ind_call", PERF_SAMPLE_BRANCH_IND_CALL },
	{ "ind_jmp", PERF_SAMPLE_BRANCH_IND_JUMP },
	{ "cond", PERF_SAMPLE_BRANCH_COND },
	{ "u", PERF_SAMPLE_BRANCH_USER },
	{ "k", PERF_SAMPLE_BRANCH_KERNEL },
};

static uint32_t filter_bit(const char *name, size_t length)
{
	for (size_t i = 0; i < COUNT(filters); i++)
		if (strlen(filters[i].name) == length && !strncasecmp(name, filters[i].name, length))
			return filters[i].bit;
	return 0;
}

int hwtell_lbr_parse_filter(const char *text, uint32_t *filter)
{
	uint32_t bits = 0;

	while (*(text += strspn(text, SEPARATORS))) {
		size_t length = strcspn(text, SEPARATORS);
		uint32_t bit = filter_bit(text, length);

		if (!bit)
			return -EINVAL;
		bits |= bit;
		text += length;
	}
	if (!bits)
		return -EINVAL;
	*filter = bits;
	return 0;
}

char *hwtell_lbr_format_filter(uint32_t filter, char *text, size_t size)
{
	size_t done = 0;

	if (size)
		*text = '\0';
	for (size_t i = 0; i < COUNT(filters) && done < size; i++)
		if (filter & filters[i].bit)
			done += snprintf(text + done, size - done, "%s%s", done ? "," : "",
					 filters[i].name);
	return text;
}

const char *hwtell_lbr_hardware_name(uint32_t hardware)
{
	static const char *const names[] = {
		[LBR_HW_INTEL_LEGACY] = "Intel LBR",
		[LBR_HW_INTEL_ARCH] = "Intel Arch LBR",
		[LBR_HW_AMD_V2] = "AMD LbrExtV2",
	};

	return hardware && hardware < COUNT(names) ? names[hardware] : "unknown hardware";
}

const char *hwtell_lbr_gap_text(uint32_t gap)
{
	static const char *const texts[] = {
		[LBR_GAP_NONE] = "older branches did not fit",
		[LBR_GAP_START] = "recording began here",
		[LBR_GAP_EXEC] = "the program began here",
		[LBR_GAP_SWITCH] = "branches before a context switch were not kept",
		[LBR_GAP_PERF] = "perf was using the hardware",
		[LBR_GAP_DISPLACED] = "a session with another filter was using the hardware",
		[LBR_GAP_VCPU] = "the thread was running a virtual machine",
		[LBR_GAP_RESET] = "the hardware was stopped or cleared, by sleep, a debug trap or perf",
		[LBR_GAP_TRACER] = "a tracer or probe ran here, and its branches are left out",
		[LBR_GAP_INTERRUPT] = "an interrupt ran here",
		[LBR_GAP_LIMIT] = "the path was too long, and its older part made way",
	};

	return gap < COUNT(texts) ? texts[gap] : "branches are missing";
}

static const struct {
	int error;
	const char *text;
} errors[] = {
	{ ENODEV, "lbr_mod is not loaded; run modprobe lbr_mod as root" },
	{ EACCES,
	  "not permitted; /dev/lbr is for the group hwtell, and the kernel or the whole machine needs root or CAP_PERFMON, and no lockdown" },
	{ EPERM,
	  "no right to trace that process; it must be yours, not set-ID and allowed by kernel.yama.ptrace_scope, or else use root" },
	{ EBUSY, "another session records with a different filter; end it, or use its filter" },
	{ EADDRINUSE, "Intel PT or BTS is in use, and excludes LBR on this CPU; end that trace" },
	{ EUSERS, "too many sessions, on that thread or on the machine; end one" },
	{ EALREADY, "the session has been started already; open another" },
	{ ENOTCONN, "the session has not been started; call hwtell_lbr_start() first" },
	{ ESRCH, "no such thread, or it is not attached; check that it is still running" },
	{ ENXIO, "the kernel has no such function; it may be inlined, so look in /proc/kallsyms" },
	{ ENOTUNIQ,
	  "several kernel functions have that name; write MODULE:NAME, or trace its entry, which covers them all" },
	{ EILSEQ,
	  "that place cannot be probed; choose the start of an instruction in a function that ftrace can trace, or a caller" },
	{ ESHUTDOWN,
	  "ftrace is switched off; run sysctl kernel.ftrace_enabled=1, and if that fails, reboot" },
	{ ENOLINK, "kprobes are switched off; write 1 to /sys/kernel/debug/kprobes/enabled" },
	{ EREMCHG,
	  "a live patch has replaced that function; probe its replacement, in the module that /sys/kernel/livepatch names" },
	{ EOPNOTSUPP, "the hardware lacks that filter, or the kernel that kind of probe; use another" },
	{ ERANGE, "past a limit; use a depth up to 32, a buffer up to 16384 and an offset up to 65535" },
	{ EMSGSIZE,
	  "the buffer is too small for a record; use LBR_MAX_RECORD bytes, or for paths LBR_MAX_PATH_RECORD" },
	{ EINVAL, "unknown or contradictory settings; see lbr(4)" },
	{ E2BIG, "lbr_mod is older than this program; load the current module" },
	{ ENOTTY,
	  "that is not a session, or lbr_mod is older than this program; use hwtell_lbr_open(), and the current module" },
};

const char *hwtell_lbr_strerror(int error)
{
	for (size_t i = 0; i < COUNT(errors); i++)
		if (error == -errors[i].error)
			return errors[i].text;
	return (error > -4096 && error <= 0 ? strerrordesc_np(-error) : NULL) ?: "unknown error";
}
