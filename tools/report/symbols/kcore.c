// SPDX-License-Identifier: MIT
/* The running kernel's instructions. It rewrites some as it goes, so none is kept for long. */
#include <err.h>
#include <fcntl.h>
#include <gelf.h>
#include <time.h>
#include <unistd.h>

#include "report/analysis/insn.h"

#define KEPT_INSNS 8191

static struct {
	bool tried;
	int fd;
	Elf *elf;
	struct kept {
		time_t read;
		struct insn insn;
	} kept[KEPT_INSNS];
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

bool kcore_insn(uint64_t address, struct insn *insn)
{
	struct kept *kept = &kcore.kept[address % KEPT_INSNS];
	time_t now = time(NULL);

	if (kept->insn.address != address || kept->read != now) {
		uint8_t code[MAX_INSN_SIZE];
		ssize_t size = read_code(address, code, sizeof(code));

		if (size <= 0 || !insn_decode(code, size, address, false, &kept->insn))
			return false;
		kept->read = now;
	}
	*insn = kept->insn;
	return true;
}

void kcore_forget(uint64_t address)
{
	kcore.kept[address % KEPT_INSNS].read = 0;
}
