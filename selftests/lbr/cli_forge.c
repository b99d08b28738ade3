// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: cli_forge refused|SEED <CAPTURE >CAPTURE
 * "refused" rewrites a crash after a branch to a non-canonical address into what a CPU reports:
 * a fault at the branch, which is not recorded. QEMU faults at the target. A seed damages bytes.
 */
#include <err.h>
#include <hwtell/lbr.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_RECORD	32	/* after the file's header and the chunk's */
#define DAMAGED_BYTES	24

static void refuse_branch(struct lbr_record *record)
{
	struct lbr_signal *signal = (void *)hwtell_lbr_section(record, LBR_SECTION_SIGNAL, NULL);

	record->ip = hwtell_lbr_branches(record)[record->skip++].from;
	signal->regs[LBR_REG_IP] = record->ip;
}

int main(int argc, char **argv)
{
	static _Alignas(8) char bytes[1 << 20];
	size_t size = fread(bytes, 1, sizeof(bytes), stdin);
	unsigned int seed;

	if (argc != 2 || size <= FIRST_RECORD)
		errx(2, "usage: cli_forge refused|SEED <CAPTURE >CAPTURE");
	seed = strtoul(argv[1], NULL, 10);
	if (!strcmp(argv[1], "refused"))
		refuse_branch((struct lbr_record *)(bytes + FIRST_RECORD));
	else
		for (int i = rand_r(&seed) % DAMAGED_BYTES; i >= 0; i--)
			bytes[rand_r(&seed) % size] = (char)rand_r(&seed);
	return fwrite(bytes, 1, size, stdout) != size;
}
