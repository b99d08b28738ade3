// SPDX-License-Identifier: MIT
/* Names the stubs through which a program calls shared libraries. They have no symbols. */
#include <stdlib.h>
#include <string.h>

#include "report/escape.h"
#include "report/symbols/image.h"

#define JMP_THROUGH_GOT		"\xff\x25"	/* and a 32-bit displacement */
#define JMP_OPCODE_SIZE		2
#define JMP_SIZE		6
#define DEFAULT_STUB_SIZE	16

/* Fills @slots with each GOT slot that the dynamic linker points at a named function. */
static void read_relocations(Elf *elf, Elf_Scn *section, const GElf_Shdr *header,
			     struct symtab *slots)
{
	Elf_Scn *symbols = elf_getscn(elf, header->sh_link);
	Elf_Data *data = elf_getdata(section, NULL);
	GElf_Shdr symbols_header;
	GElf_Rela relocation;

	if (!gelf_getshdr(symbols, &symbols_header))
		return;
	for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
		uint64_t type = GELF_R_TYPE(relocation.r_info);
		const char *name;
		GElf_Sym symbol;

		if ((type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) ||
		    !gelf_getsym(elf_getdata(symbols, NULL), (int)GELF_R_SYM(relocation.r_info),
				 &symbol))
			continue;
		name = elf_strptr(elf, symbols_header.sh_link, symbol.st_name);
		if (name && *name)
			symtab_add(slots, (struct symbol){ relocation.r_offset, 1, name });
	}
}

static void add_stubs(struct image *image, Elf_Scn *section, const GElf_Shdr *header,
		      const struct symtab *slots, int rank)
{
	uint64_t size = header->sh_entsize >= JMP_SIZE ? header->sh_entsize : DEFAULT_STUB_SIZE;
	const Elf_Data *data = elf_getdata(section, NULL);

	for (uint64_t at = 0; data && data->d_buf && size <= data->d_size - at; at += size) {
		const char *stub = (const char *)data->d_buf + at;
		const char *jump = memmem(stub, size - (JMP_SIZE - JMP_OPCODE_SIZE),
					  JMP_THROUGH_GOT, JMP_OPCODE_SIZE);
		uint64_t address = header->sh_addr + at;
		const struct symbol *slot;
		int32_t displacement;

		if (!jump)
			continue;
		memcpy(&displacement, jump + JMP_OPCODE_SIZE, sizeof(displacement));
		slot = symtab_find(slots, address + (jump - stub) + JMP_SIZE + displacement);
		if (slot)
			symtab_add(&image->symtab, (struct symbol){ address + image->bias, size,
								    slot->name, NULL, rank });
	}
}

void plt_add_symbols(struct image *image, int rank)
{
	struct symtab slots = {};
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	size_t names;

	if (image->is_32bit || elf_getshdrstrndx(image->elf, &names))
		return;
	while ((section = elf_nextscn(image->elf, section)))
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
		    header.sh_flags & SHF_ALLOC)
			read_relocations(image->elf, section, &header, &slots);
	symtab_sort(&slots);
	while ((section = elf_nextscn(image->elf, section))) {
		const char *name = gelf_getshdr(section, &header) ?
			elf_strptr(image->elf, names, header.sh_name) : NULL;

		if (name && !strncmp(name, ".plt", strlen(".plt")))
			add_stubs(image, section, &header, &slots, rank);
	}
	symtab_free(&slots);
}
