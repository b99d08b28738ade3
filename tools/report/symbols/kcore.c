// SPDX-License-Identifier: MIT
/* Reads /proc/kcore in blocks, and decodes each instruction once for as long as its block stays the same. */
#include <err.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <gelf.h>
#include <libiberty/hashtab.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "report/capture/live.h"
#include "report/escape.h"
#include "report/symbols/kcore.h"

#define MAX_BLOCKS	2048
#define RECENT_BLOCKS	509
#define ENDBR_SIZE	4

struct block {
	struct code_block code;
	ssize_t size;
	time_t read;
	struct insn *insns[CODE_BLOCK_SIZE];
};

static struct {
	bool tried;
	int fd;
	Elf *elf;
	time_t now;		/* a block that was read before this is read again */
	htab_t blocks;
	struct block *recent[RECENT_BLOCKS];
	/* Instructions come in runs, and matching a name takes longer than decoding one. */
	struct meaning { const struct symbol *symbol; uint32_t function; enum role role; } last;
} kcore;

static void open_kcore(void)
{
	kcore.tried = true;
	elf_version(EV_CURRENT);
	kcore.fd = open("/proc/kcore", O_RDONLY | O_CLOEXEC);
	if (kcore.fd < 0)
		warn("kernel branches will lack their kinds, and errors their deciding test, which need CAP_SYS_RAWIO and /proc/kcore");
	else
		kcore.elf = elf_begin(kcore.fd, ELF_C_READ, NULL);
}

static ssize_t read_code(uint64_t address, void *buffer, size_t size)
{
	GElf_Phdr segment;

	if (!kcore.tried)
		open_kcore();
	for (int i = 0; kcore.elf && gelf_getphdr(kcore.elf, i, &segment); i++) {
		uint64_t into = address - segment.p_vaddr;

		if (segment.p_type == PT_LOAD && into < segment.p_filesz)
			return pread(kcore.fd, buffer, size, (off_t)(segment.p_offset + into));
	}
	return 0;
}

static void forget_insns(struct block *block)
{
	for (size_t i = 0; i < CODE_BLOCK_SIZE; i++) {
		free(block->insns[i]);
		block->insns[i] = NULL;
	}
}

static void free_block(void *block)
{
	forget_insns(block);
	free(block);
}

/* A block begins with its address, and so does a key. */
static hashval_t hash_block(const void *entry)
{
	return *(const uint64_t *)entry / CODE_BLOCK_SIZE;
}

static int is_same_block(const void *a, const void *b)
{
	return *(const uint64_t *)a == *(const uint64_t *)b;
}

static void read_block(struct block *block)
{
	struct code_block code = { block->code.address };

	block->size = read_code(code.address, code.bytes, sizeof(code.bytes));
	block->read = kcore.now;
	if (memcmp(&code, &block->code, sizeof(code)) != 0)
		forget_insns(block);
	block->code = code;
}

static struct block *find_block(uint64_t address)
{
	struct block **recent = &kcore.recent[address / CODE_BLOCK_SIZE % RECENT_BLOCKS];

	address -= address % CODE_BLOCK_SIZE;
	if (!*recent || (*recent)->code.address != address) {
		void **slot;

		if (!kcore.blocks)
			kcore.blocks = htab_create(0, hash_block, is_same_block, free_block);
		slot = htab_find_slot(kcore.blocks, &address, INSERT);
		*recent = *slot ?: must(calloc(1, sizeof(**recent)));
		(*recent)->code.address = address;
		*slot = *recent;
	}
	if ((*recent)->read != kcore.now)
		read_block(*recent);
	return *recent;
}

static enum role role_of(const char *name)
{
	static const struct { const char *pattern; enum role role; } roles[] = {
		{ "*_return_thunk", ROLE_RETURN_THUNK },
		{ "srso_*safe_ret", ROLE_RETURN_THUNK },
		{ "__x86_indirect_*thunk*", ROLE_INDIRECT_THUNK },
		{ "__pfx_*", ROLE_CALL_THUNK },
		{ "__cfi_*", ROLE_CALL_THUNK },
		{ "asm_exc_*", ROLE_EXCEPTION },
		{ "asm_sysvec_*", ROLE_INTERRUPT },
		{ "asm_fred_entrypoint_kernel", ROLE_EXCEPTION },
		{ "*_entries_start", ROLE_INTERRUPT },
		{ "__stack_chk_fail", ROLE_NO_RETURN },
		{ "*fortify_panic", ROLE_NO_RETURN },
		{ "panic", ROLE_NO_RETURN },
		{ "usercopy_abort", ROLE_NO_RETURN },
		{ "*preempt_schedule*_thunk", ROLE_KEEPS_REGISTERS },
		{ "__raw_callee_save_*unlock", ROLE_KEEPS_REGISTERS },
	};

	for (size_t i = 0; i < ARRAY_SIZE(roles); i++)
		if (!fnmatch(roles[i].pattern, name, 0))
			return roles[i].role;
	return ROLE_PLAIN;
}

/* A trampoline of ftrace's has a name only if it was there when the symbols were read. */
static bool is_hook(const struct insn *insn, const struct symbol *function)
{
	const struct symbol *target;

	if (insn->type != PERF_BR_CALL || insn->address - function->start > ENDBR_SIZE)
		return false;
	target = kallsyms_find(insn->target);
	return !target || strstr(target->name, "ftrace_") || strstr(target->name, "_trampoline");
}

static void add_meaning(struct insn *insn)
{
	const struct symbol *symbol = kallsyms_find(insn->address);

	if (!symbol) {
		/* The ITS mitigation makes thunks in memory of its own. */
		if (insn->type == PERF_BR_IND)
			insn->role = ROLE_INDIRECT_THUNK;
		return;
	}
	if (kcore.last.symbol != symbol) {
		const char *cold = strstr(symbol->name, ".cold");
		size_t hot = cold ? (size_t)(cold - symbol->name) : strlen(symbol->name);

		kcore.last = (struct meaning){ symbol, iterative_hash(symbol->name, hot, 0) | 1,
					       role_of(symbol->name) };
	}
	insn->function = kcore.last.function;
	insn->role = kcore.last.role;
	if (is_hook(insn, symbol)) {
		insn->type = PERF_BR_UNKNOWN;
		insn->target = 0;
	}
}

const struct insn *kcore_insn(uint64_t address)
{
	struct block *block = find_block(address);
	ssize_t into = (ssize_t)(address % CODE_BLOCK_SIZE);
	struct insn *insn = block->insns[into];

	if (insn)
		return insn;
	insn = must(malloc(sizeof(*insn)));
	if (into >= block->size ||
	    !insn_decode(block->code.bytes + into, block->size - into, address, false, insn))
		*insn = (struct insn){ address };
	add_meaning(insn);
	block->insns[into] = insn;
	return insn;
}

const struct code_block *kcore_block(uint64_t address)
{
	const struct block *block = find_block(address);

	return block->size > 0 ? &block->code : NULL;
}

void kcore_refresh(bool symbols_changed)
{
	kcore.now = time(NULL);
	kcore.last.symbol = NULL;
	if (!kcore.blocks || (!symbols_changed && htab_elements(kcore.blocks) <= MAX_BLOCKS))
		return;
	htab_empty(kcore.blocks);
	memset(kcore.recent, 0, sizeof(kcore.recent));
}

void kcore_forget(uint64_t address)
{
	read_block(find_block(address));
}
