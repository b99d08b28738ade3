// SPDX-License-Identifier: GPL-2.0
/*
 * RoCEv2 congestion control beside an unmodified rdma_rxe. Calls run one way:
 *
 *   netlink -> device -> hook     interfaces
 *     -> path/                    paths and QPs
 *       -> pure/, rxe/, wire/     sequencing and laws; rxe's ways; packets
 *
 * and in path/, from left to right:
 *
 *   signal, qp, table, hear, receive, deliver, send, rewind, queue, state, transmit,
 *   emit, port
 *
 * Locks nest in this order: RTNL, the ports' mutex, a port's mutex, a path's
 * receive_lock, the table's or a path's lock, a port's lock.
 */
#include <linux/kmod.h>
#include <linux/module.h>
#include <linux/random.h>

#include "device.h"
#include "netlink.h"
#include "path/table.h"

static char *law = "auto";
module_param(law, charp, 0444);
MODULE_PARM_DESC(law, "the control law that each device starts with: auto (default) or dcqcn");

static bool enable = true;
module_param(enable, bool, 0444);
MODULE_PARM_DESC(enable, "whether each device starts enabled (default: yes)");

static int __init check_rxe(void)
{
	if (!IS_MODULE(CONFIG_RDMA_RXE)) {
		pr_err("cannot work here: Soft-RoCE is not a module of this kernel; use one with CONFIG_RDMA_RXE=m\n");
		return -ENODEV;
	}
	/* A negative result is a failure to run modprobe, which says nothing about rdma_rxe. */
	if (request_module("rdma_rxe") > 0) {
		pr_err("cannot work here: rdma_rxe does not load; see why with `modprobe rdma_rxe`\n");
		return -ENODEV;
	}
	return 0;
}

static int __init rxe_ecn_init(void)
{
	int first = ecn_law_by_name(law);
	int err;

	if (first < 0) {
		pr_err("law must be auto or dcqcn\n");
		return -EINVAL;
	}
	err = check_rxe();
	if (err)
		return err;

	for (int i = 0; i < ARRAY_SIZE(ecn_table_seed); i++)
		ecn_table_seed[i] = get_random_u64() | 1;
	err = ecn_ports_start(first, enable);
	if (err)
		return err;
	err = ecn_netlink_start();
	if (err)
		ecn_ports_stop();
	return err;
}

static void __exit rxe_ecn_exit(void)
{
	ecn_netlink_stop();
	ecn_ports_stop();
}

module_init(rxe_ecn_init);
module_exit(rxe_ecn_exit);

MODULE_DESCRIPTION("RoCEv2 congestion control for Soft-RoCE");
MODULE_LICENSE("GPL");
MODULE_VERSION(HWTELL_VERSION);
