// SPDX-License-Identifier: GPL-2.0
/*
 * A QEMU plugin for one arm64 CPU: -plugin plugin.so,out=FILE
 * For each pair of marks it writes a line: the instructions executed in between, at any
 * exception level, and how many of them were accesses to PMU registers.
 */

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <qemu-plugin.h>

#include "../kmod/marks.h"

#define HINT(n)			(0xd503201fU | (n) << 5)
#define MOVE_SYSREG_MASK	0xffd80000U	/* MRS or MSR, with op0 = 3 */
#define MOVE_SYSREG		0xd5180000U

struct tally {
	uint64_t instructions, accesses;
};

QEMU_PLUGIN_EXPORT int qemu_plugin_version = QEMU_PLUGIN_VERSION;

static struct qemu_plugin_scoreboard *board;
static FILE *out;

static void begin(unsigned int cpu, void *unused)
{
	*(struct tally *)qemu_plugin_scoreboard_find(board, cpu) = (struct tally) {};
}

static void end(unsigned int cpu, void *unused)
{
	const struct tally *tally = qemu_plugin_scoreboard_find(board, cpu);

	fprintf(out, "%" PRIu64 " %" PRIu64 "\n", tally->instructions, tally->accesses);
	fflush(out);
}

static bool is_pmu_access(uint32_t word)
{
	unsigned int op1 = word >> 16 & 7, crn = word >> 12 & 15, crm = word >> 8 & 15;

	if ((word & MOVE_SYSREG_MASK) != MOVE_SYSREG)
		return false;
	/* The controls, and then the arrays of counters and types. */
	return (crn == 9 && crm >= 12) || (crn == 14 && op1 == 3 && crm >= 8);
}

#define COUNT(insn, field)								\
	qemu_plugin_register_vcpu_insn_exec_inline_per_vcpu(insn, QEMU_PLUGIN_INLINE_ADD_U64, \
		qemu_plugin_scoreboard_u64_in_struct(board, struct tally, field), 1)

static void translate(struct qemu_plugin_tb *block, void *unused)
{
	for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); i++) {
		struct qemu_plugin_insn *insn = qemu_plugin_tb_get_insn(block, i);
		uint32_t word = 0;

		qemu_plugin_insn_data(insn, &word, sizeof(word));
		if (word == HINT(MARK_BEGIN) || word == HINT(MARK_END)) {
			qemu_plugin_register_vcpu_insn_exec_cb(insn,
				word == HINT(MARK_END) ? end : begin, QEMU_PLUGIN_CB_NO_REGS, NULL);
			continue;
		}
		COUNT(insn, instructions);
		if (is_pmu_access(word))
			COUNT(insn, accesses);
	}
}

QEMU_PLUGIN_EXPORT int qemu_plugin_install(qemu_plugin_id_t id, const qemu_info_t *info, int argc,
					   char **argv)
{
	if (argc != 1 || strncmp(argv[0], "out=", 4) != 0)
		return -1;
	out = fopen(argv[0] + 4, "w");
	if (!out)
		return -1;
	board = qemu_plugin_scoreboard_new(sizeof(struct tally));
	qemu_plugin_register_vcpu_tb_trans_cb(id, translate, NULL);
	return 0;
}
