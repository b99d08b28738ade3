// SPDX-License-Identifier: GPL-2.0
/*
 * A QEMU plugin that makes CPU 0 of an arm64 guest call itself a Cortex-A53. QEMU gives all
 * CPUs of a machine one model, and this changes nothing but what MIDR_EL1 reads as.
 */
#include <string.h>
#include <qemu-plugin.h>

#define MRS_MIDR	0xd5380000U
#define REGISTER_MASK	0x1fU
#define CORTEX_A53	0x410fd034
#define INSN_SIZE	4
#define PAGE_OFFSET	0xfffULL

QEMU_PLUGIN_EXPORT int qemu_plugin_version = QEMU_PLUGIN_VERSION;

static struct qemu_plugin_register *find_register(const char *name)
{
	g_autoptr(GArray) registers = qemu_plugin_get_registers();

	for (guint i = 0; i < registers->len; i++)
		if (!strcmp(g_array_index(registers, qemu_plugin_reg_descriptor, i).name, name))
			return g_array_index(registers, qemu_plugin_reg_descriptor, i).handle;
	g_error("little-core: there is no register %s", name);
}

/* A callback runs before its instruction, so this does the work and resumes after it. */
static void emulate(uint64_t page_offset, unsigned int destination)
{
	static GByteArray *bytes;
	uint64_t value = CORTEX_A53, pc;
	char name[8];

	bytes = g_byte_array_set_size(bytes ?: g_byte_array_new(), 0);
	qemu_plugin_read_register(find_register("pc"), bytes);
	memcpy(&pc, bytes->data, sizeof(pc));
	memcpy(bytes->data, &value, sizeof(value));
	g_snprintf(name, sizeof(name), "x%u", destination);
	qemu_plugin_write_register(find_register(name), bytes);
	/* Within a block QEMU keeps only the page of the PC up to date. */
	qemu_plugin_set_pc((pc & ~PAGE_OFFSET) + page_offset + INSN_SIZE);
}

static void read_midr(unsigned int cpu, void *argument)
{
	size_t place = GPOINTER_TO_SIZE(argument);

	if (!cpu)
		emulate(place / (REGISTER_MASK + 1), place & REGISTER_MASK);
}

static void translate(struct qemu_plugin_tb *block, void *unused)
{
	for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); i++) {
		struct qemu_plugin_insn *insn = qemu_plugin_tb_get_insn(block, i);
		uint64_t address = qemu_plugin_insn_vaddr(insn);
		uint32_t word = 0;

		qemu_plugin_insn_data(insn, &word, sizeof(word));
		if ((word & ~REGISTER_MASK) == MRS_MIDR)
			qemu_plugin_register_vcpu_insn_exec_cb(insn, read_midr,
				QEMU_PLUGIN_CB_RW_REGS_PC,
				GSIZE_TO_POINTER((address & PAGE_OFFSET) * (REGISTER_MASK + 1) +
						 (word & REGISTER_MASK)));
	}
}

QEMU_PLUGIN_EXPORT int qemu_plugin_install(qemu_plugin_id_t id, const qemu_info_t *info, int argc,
					   char **argv)
{
	qemu_plugin_register_vcpu_tb_trans_cb(id, translate, NULL);
	return 0;
}
