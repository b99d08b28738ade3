// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: cli_forge refused|BYTES <CAPTURE >CAPTURE
 * "refused" rewrites a crash after a branch to a non-canonical address into what a CPU reports:
 * a fault at the branch, which is not recorded. QEMU faults at the target.
 * A number repeats the events up to that size, each time at other addresses.
 */
#include <err.h>
#include <hwtell/lbr.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FILE_HEADER	24
#define PAGE		4096

enum { CHUNK_RECORD = 1, CHUNK_MAPPING, CHUNK_DECIDED };

struct chunk {
	uint32_t type, size;
	uint64_t data[];
};

static _Alignas(8) char bytes[1 << 20];

static void refuse_branch(struct lbr_record *record)
{
	struct lbr_signal *signal = (void *)hwtell_lbr_section(record, LBR_SECTION_SIGNAL, NULL);

	record->ip = hwtell_lbr_branches(record)[record->skip++].from;
	signal->regs[LBR_REG_IP] = record->ip;
}

static void move_record(struct lbr_record *record)
{
	struct lbr_signal *signal = (void *)hwtell_lbr_section(record, LBR_SECTION_SIGNAL, NULL);
	struct perf_branch_entry *branch = (void *)hwtell_lbr_branches(record);

	record->ip += PAGE;
	if (signal)
		signal->regs[LBR_REG_IP] += PAGE;
	for (int i = 0; i < record->nr; i++) {
		branch[i].from += PAGE;
		branch[i].to += PAGE;
	}
}

static void move_events(size_t size)
{
	struct chunk *chunk;

	for (size_t at = FILE_HEADER; at < size; at += sizeof(*chunk) + chunk->size) {
		chunk = (struct chunk *)(bytes + at);
		if (chunk->type == CHUNK_RECORD)
			move_record((struct lbr_record *)chunk->data);
		if (chunk->type == CHUNK_MAPPING || chunk->type == CHUNK_DECIDED)
			chunk->data[0] += PAGE;
		if (chunk->type == CHUNK_MAPPING)
			chunk->data[1] += PAGE;
	}
}

int main(int argc, char **argv)
{
	size_t size = fread(bytes, 1, sizeof(bytes), stdin), done = size;

	if (argc != 2 || size <= FILE_HEADER + sizeof(struct chunk))
		errx(2, "usage: cli_forge refused|BYTES <CAPTURE >CAPTURE");
	if (!strcmp(argv[1], "refused"))
		refuse_branch((struct lbr_record *)(bytes + FILE_HEADER + sizeof(struct chunk)));
	fwrite(bytes, 1, size, stdout);
	for (; done < strtoul(argv[1], NULL, 10); done += size - FILE_HEADER) {
		move_events(size);
		fwrite(bytes + FILE_HEADER, 1, size - FILE_HEADER, stdout);
	}
	return fflush(stdout) || ferror(stdout);
}
