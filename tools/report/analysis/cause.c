// SPDX-License-Identifier: MIT
/* Works out which instruction is to blame for a crash, and what it did. */
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>

#include "report/escape.h"
#include "report/event.h"

#define TRAP_BREAKPOINT		3
#define TRAP_STACK_SEGMENT	12
#define TRAP_PROTECTION		13
#define TRAP_PAGE_FAULT		14
#define TRAP_SHADOW_STACK	21
#define PAGE_FAULT_WRITE	(1U << 1)

#define DIRECT_CALL_SIZE	5
#define RETPOLINE_TRAP		16		/* a call, and a loop that catches speculation */
#define RETPOLINE_MOVE		4		/* mov %reg, (%rsp) */
#define NULL_PAGE		4096
#define BELOW_STACK_POINTER	4096		/* pushes, and the red zone */
#define LARGEST_FRAME		(64 << 20)

struct crash {
	const struct event *event;
	const struct lbr_record *record;
	const struct lbr_signal *signal;
	uint64_t ip, sp;
	struct cause *cause;
};

static __attribute__((format(printf, 3, 4)))
void conclude(const struct crash *crash, const char *kind, const char *format, ...)
{
	va_list arguments;

	crash->cause->kind = kind;
	va_start(arguments, format);
	vsnprintf(crash->cause->text, sizeof(crash->cause->text), format, arguments);
	va_end(arguments);
}

static bool is_code(const struct crash *crash, uint64_t address)
{
	return mapping_is_code(event_mapping(crash->event, address));
}

static bool is_writable(const struct crash *crash, uint64_t address)
{
	const struct mapping *mapping = event_mapping(crash->event, address);

	return mapping && mapping->flags & LBR_MAP_WRITE;
}

static const char *symbol_at(const struct crash *crash, uint64_t address)
{
	return event_place(crash->event, address)->symbol ?: "";
}

static void blame_branch(const struct crash *crash, unsigned int type, const char *target)
{
	if (type == PERF_BR_RET)
		conclude(crash, "bad_return", "overwritten return address: return to %s", target);
	else if (type == PERF_BR_IND_CALL || type == PERF_BR_CALL)
		conclude(crash, "bad_call", "%scall to %s", type == PERF_BR_CALL ? "" : "indirect ",
			 target);
	else
		conclude(crash, "bad_jump", "%s to %s",
			 type == PERF_BR_IND ? "indirect jump or tail call" : "jump", target);
}

/* Stubs that only pass a branch on. */
static bool is_trampoline(const char *symbol)
{
	return strstr(symbol, "@plt") || strstr(symbol, "__x86_indirect_thunk") ||
	       strstr(symbol, "__llvm_retpoline");
}

/* A retpoline calls just past itself, replaces the return address, and returns. */
static bool is_retpoline(const struct perf_branch_entry *ret, const struct perf_branch_entry *call)
{
	return ret->type == PERF_BR_RET && call->type == PERF_BR_CALL &&
	       call->to - call->from <= RETPOLINE_TRAP && ret->from - call->to == RETPOLINE_MOVE;
}

/* The thread is where there is no code. Only the history knows how it got there. */
static void explain_wild_branch(const struct crash *crash)
{
	const struct perf_branch_entry *branch = history_of(crash->record);
	const struct perf_branch_entry *end = branch + history_length(crash->record);
	unsigned int type;
	char target[32];

	snprintf(target, sizeof(target), "0x%" PRIx64, crash->ip);
	if (branch == end || is_code(crash, branch->to)) {
		conclude(crash, "bad_branch", "a branch to %s, which is not in the history", target);
		crash->cause->located = false;
		unwind(crash->event, crash->record, true, &crash->cause->backtrace);
		return;
	}
	type = branch->type;
	while (branch + 1 < end) {
		if (branch + 2 < end && is_retpoline(branch, branch + 1))
			branch += 2;
		else if (is_trampoline(symbol_at(crash, branch->from)))
			branch++;
		else
			break;
		type = branch->type == PERF_BR_CALL ? PERF_BR_IND_CALL : PERF_BR_IND;
	}
	blame_branch(crash, type, target);
	crash->cause->address = branch->from;
	if (type != PERF_BR_RET)
		unwind(crash->event, crash->record, true, &crash->cause->backtrace);
}

/* A CPU refuses a branch to a non-canonical address, or a return that its shadow stack denies. */
static bool explain_refused_branch(const struct crash *crash)
{
	uint32_t trap = crash->signal->trap;
	char target[32] = "a non-canonical address";
	struct insn insn;
	uint64_t word;

	if ((trap != TRAP_PROTECTION && trap != TRAP_SHADOW_STACK) ||
	    !event_insn(crash->event, crash->ip, &insn) ||
	    (insn.type != PERF_BR_RET && insn.type != PERF_BR_IND && insn.type != PERF_BR_IND_CALL))
		return false;
	if (insn.type == PERF_BR_RET && stack_read(crash->record, crash->sp, sizeof(word), &word))
		snprintf(target, sizeof(target), "0x%" PRIx64, word);
	blame_branch(crash, insn.type, target);
	return true;
}

static bool is_stack_exhausted(const struct crash *crash)
{
	uint64_t address = crash->signal->addr;

	if (!(crash->signal->error & PAGE_FAULT_WRITE) || is_writable(crash, address))
		return false;
	if (address < crash->sp)
		return crash->sp - address <= BELOW_STACK_POINTER;
	return address - crash->sp < LARGEST_FRAME && !is_writable(crash, crash->sp);
}

static void explain_access(const struct crash *crash)
{
	const char *access = crash->signal->error & PAGE_FAULT_WRITE ? "write to" : "read from";
	uint64_t address = crash->signal->addr;
	const char *why = "not permitted there";

	if (crash->signal->trap != TRAP_PAGE_FAULT) {
		conclude(crash, "bad_access", "%s",
			 crash->signal->trap == TRAP_PROTECTION ||
			 crash->signal->trap == TRAP_STACK_SEGMENT ?
			 "non-canonical or misaligned address, or privileged instruction" :
			 "bad memory access");
		return;
	}
	if (is_stack_exhausted(crash)) {
		conclude(crash, "stack_exhausted", "stack exhausted");
		return;
	}
	if (crash->signal->signo == SIGBUS)
		why = "past the end of its file, or unreadable";
	else if (!event_mapping(crash->event, address))
		why = address < NULL_PAGE ? "NULL pointer" : "unmapped";
	conclude(crash, "bad_access", "%s 0x%" PRIx64 " (%s)", access, address, why);
}

static void explain_fault(const struct crash *crash)
{
	switch (crash->signal->signo) {
	case SIGSEGV:
	case SIGBUS:
		if (!explain_refused_branch(crash))
			explain_access(crash);
		break;
	case SIGFPE:
		conclude(crash, "arithmetic", "%s", crash->signal->code == FPE_INTDIV ?
			 "integer division by zero, or its overflow" : "floating-point exception");
		break;
	case SIGILL:
		conclude(crash, "illegal_instruction", "illegal instruction");
		break;
	case SIGTRAP:
		crash->cause->address -= crash->signal->trap == TRAP_BREAKPOINT;
		conclude(crash, "trap", "breakpoint or trap");
		break;
	case SIGSYS:
		conclude(crash, "bad_syscall", "forbidden system call");
		break;
	default:
		conclude(crash, "signal", "signal from the kernel");
	}
}

/* Functions on the way to a signal that a program sends itself. The outermost one explains it. */
static const struct {
	const char *symbol, *text;
} last_words[] = {
	{ "raise", "raise() called" },
	{ "abort", "abort() called" },
	{ "__assert_fail", "failed assertion" },
	{ "__stack_chk_fail", "overwritten stack canary" },
	{ "__chk_fail", "buffer overflow caught by _FORTIFY_SOURCE" },
	{ "std::terminate", "std::terminate() called" },
	{ "__cxa_throw", "uncaught C++ exception thrown" },
	{ "__cxa_rethrow", "uncaught C++ exception thrown" },
};

static const char *last_word(const char *symbol)
{
	size_t length = strcspn(symbol, "@");

	for (size_t i = 0; i < ARRAY_SIZE(last_words); i++)
		if (strlen(last_words[i].symbol) == length &&
		    !strncmp(symbol, last_words[i].symbol, length))
			return last_words[i].text;
	return NULL;
}

/* What a frame called. A tail call may since have taken that function off the stack. */
static const char *callee_of(const struct crash *crash, uint64_t frame)
{
	struct insn call;

	if (event_insn(crash->event, frame + 1 - DIRECT_CALL_SIZE, &call) &&
	    call.type == PERF_BR_CALL && call.size == DIRECT_CALL_SIZE)
		return symbol_at(crash, call.target);
	return "";
}

/* The culprit is the first caller outside the C library, which may be linked in statically. */
static void explain_own_signal(const struct crash *crash)
{
	const struct backtrace *backtrace = &crash->cause->backtrace;
	const char *kind = crash->signal->signo == SIGABRT ? "abort" : "signal";
	const char *callee = "";
	int caller = 0;

	for (int i = 0; i < backtrace->count - 1; i++) {
		const struct place *place = event_place(crash->event, backtrace->frames[i]);
		const char *symbol = callee_of(crash, backtrace->frames[i + 1]);

		if (!*symbol)
			symbol = place->symbol ?: "";
		if (place_is_runtime(place) && i != caller)
			break;
		if (place_is_runtime(place) || last_word(symbol)) {
			callee = symbol;
			caller = i + 1;
		}
	}
	if (caller)
		crash->cause->address = backtrace->frames[caller];
	/* The saved stack may end before the program's own code is reached. */
	if (last_word(symbol_at(crash, crash->cause->address))) {
		callee = symbol_at(crash, crash->cause->address);
		crash->cause->located = false;
	}
	if (last_word(callee))
		conclude(crash, kind, "%s", last_word(callee));
	else if (*callee)
		conclude(crash, kind, "%s inside %.*s(), called", kind, (int)strcspn(callee, "@"),
			 callee);
	else
		conclude(crash, kind, "%s by the program itself", kind);
}

void cause_find(const struct event *event, const struct lbr_record *record, struct cause *cause)
{
	const struct lbr_signal *signal = signal_of(record);
	struct crash crash = { event, record, signal, .cause = cause };

	*cause = (struct cause){};
	crash.ip = signal->regs[LBR_REG_IP];
	crash.sp = signal->regs[LBR_REG_SP];
	cause->address = crash.ip;
	cause->located = true;
	if (signal->code > 0 && !is_code(&crash, crash.ip)) {
		explain_wild_branch(&crash);
		return;
	}
	unwind(event, record, false, &cause->backtrace);
	if (signal->code > 0)
		explain_fault(&crash);
	else if (signal->sender == record->pid)
		explain_own_signal(&crash);
	else if (signal->sender)
		conclude(&crash, "killed", "signal from process %d, received", signal->sender);
	else
		conclude(&crash, "killed", "signal from outside, received");
}
