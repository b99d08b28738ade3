// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: model_cycle ROUNDS
 * Runs a loop whose taken branches are known, one of each near kind, and prints them in order.
 * The loop is mapped twice, so that a model that confuses the two copies is caught.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE 4096

/* cycle_edges holds offsets from cycle_code: from, to, from, to... */
extern const char cycle_code[], cycle_end[];
extern const int cycle_edges[];

asm(".pushsection .rodata\n"
	"cycle_code:\n"
	"	lea 4f(%rip), %rax\n"
	"	lea 8f(%rip), %rdx\n"
	"0:	call 2f\n"
	"1:	jmp 6f\n"
	"2:	call *%rax\n"
	"3:	ret\n"
	"4:	test %rdi, %rdi\n"
	"	jz 0b\n"		/* never taken */
	"5:	ret\n"
	"6:	nop\n"
	"7:	jmp *%rdx\n"
	"	int3\n"
	"8:	dec %rdi\n"
	"9:	jnz 0b\n"
	"	ret\n"
	"cycle_end:\n"
	"	.balign 4\n"
	"cycle_edges:\n"
	"	.irp label, 0b, 2b, 2b, 4b, 5b, 3b, 3b, 1b, 1b, 6b, 7b, 8b, 9b, 0b\n"
	"	.long \\label - cycle_code\n"
	"	.endr\n"
	".popsection");

int main(int argc, char **argv)
{
	static const char *const kinds[] = {
		"CALL", "IND_CALL", "RET", "RET", "UNCOND", "IND", "COND",
	};
	int file = memfd_create("cycle", 0);

	if (argc != 2)
		errx(2, "usage: model_cycle ROUNDS");
	if (write(file, cycle_code, cycle_end - cycle_code) < 0)
		err(1, "memfd");
	for (int copy = 0; copy < 2; copy++) {
		char *code = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_SHARED, file, 0);

		if (code == MAP_FAILED)
			err(1, "mmap");
		for (size_t i = 0; i < sizeof(kinds) / sizeof(*kinds); i++)
			printf("%p/%p %s\n", code + cycle_edges[2 * i],
			       code + cycle_edges[2 * i + 1], kinds[i]);
		((void (*)(long))code)(strtol(argv[1], NULL, 0));
	}
	return 0;
}
