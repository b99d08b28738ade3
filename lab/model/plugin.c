// SPDX-License-Identifier: GPL-2.0
/* The plugin's entry point. */
#include <stdio.h>
#include "model.h"

QEMU_PLUGIN_EXPORT int qemu_plugin_version = QEMU_PLUGIN_VERSION;

QEMU_PLUGIN_EXPORT int qemu_plugin_install(qemu_plugin_id_t id, const qemu_info_t *info,
					   int argc, char **argv)
{
	if (!info->system_emulation || strcmp(info->target_name, "x86_64") != 0) {
		fprintf(stderr, "LBR model: only qemu-system-x86_64 is supported\n");
		return -1;
	}
	options_parse("hw=legacy", false);
	for (int i = 0; i < argc; i++) {
		if (!options_parse(argv[i], false)) {
			fprintf(stderr, "LBR model: bad option '%s'; docs/model.md lists them\n",
				argv[i]);
			return -1;
		}
	}

	cpus = qemu_plugin_scoreboard_new(sizeof(struct cpu));
	qemu_plugin_register_vcpu_init_cb(id, cpu_init, NULL);
	qemu_plugin_register_vcpu_tb_trans_cb(id, translate_block, NULL);
	/* QEMU reports x86 exceptions as interrupts too. */
	qemu_plugin_register_vcpu_discon_cb(id, QEMU_PLUGIN_DISCON_INTERRUPT, flow_trap, NULL);
	return 0;
}
