/* SPDX-License-Identifier: GPL-2.0 */
/* A port is what the module keeps for one rxe device. */
#ifndef RXE_ECN_PORT_H
#define RXE_ECN_PORT_H

#include <linux/kfifo.h>
#include <linux/netdevice.h>
#include <linux/xarray.h>
#include <hwtell/ecn_abi.h>

#include "crowd.h"
#include "law.h"
#include "signal.h"

#define ECN_MAX_FLOWS		16384	/* of a port */
#define ECN_MAX_DEFERRED	512	/* signals of a port that wait for their QP's lookup */
#define ECN_CROWD_BITS		6	/* peers whose hashes collide make one crowd */

/* The first four are mlx5's. np is the receiver of marks, and rp of CNPs. */
struct ecn_counters {
	u64 np_ecn_marked_roce_packets;
	u64 np_cnp_sent;
	u64 rp_cnp_handled;
	u64 rp_cnp_ignored;
	u64 np_marks_ignored;
	u64 np_cnp_coalesced;
	u64 np_cnp_failed;
	u64 rp_becn_handled;
	u64 rp_losses;
	u64 rp_test_marks;
	u64 rp_acks_requested;
	u64 held_packets;
	u64 held_stale;
	u64 held_over_limit;
	u64 malformed_packets;
	u64 lookups_refused;
	u64 flows_refused;
};

#define ecn_count_add(port, name, n)	this_cpu_add((port)->counters->name, n)
#define ecn_count(port, name)		ecn_count_add(port, name, 1)

struct ecn_port {
	/* Written under the RTNL, read under RCU. */
	struct hlist_node by_netdev;
	struct net_device *netdev;	/* NULL once it has gone */
	ecn_law *law;
	bool enabled;
	struct ecn_knobs knobs;

	struct ecn_crowd crowds[1 << ECN_CROWD_BITS];

	struct ib_device *ib;
	struct ecn_counters __percpu *counters;
	struct work_struct speed_work;

	/* Flows are added at any time. They are linked to a QP or removed under the mutex. */
	struct mutex mutex;
	struct xarray flows;
	unsigned int flow_count;	/* under the flow table's lock */
	struct delayed_work sweep_work;

	struct work_struct lookup_work;
	spinlock_t lock;		/* for silent_peer, and to add to deferred */
	struct in6_addr silent_peer;
	u64 evidence_at[RXE_ECN_STATUS_NO_CNPS + 1];	/* jiffies, or 0 */
	DECLARE_KFIFO_PTR(deferred, struct ecn_signal);
};

ecn_law *ecn_law_by_name(const char *name);
const char *ecn_law_name(ecn_law *law);

int ecn_ports_start(ecn_law *law, bool enabled);
void ecn_ports_stop(void);
bool ecn_ports_own(unsigned long address);
struct ecn_port *ecn_port_find(struct net_device *dev);
struct ecn_port *ecn_port_next(const struct net *net, unsigned long *index);
void ecn_port_enable(struct ecn_port *port, bool enabled);
void ecn_port_witness(struct ecn_port *port, enum rxe_ecn_status status,
		      const struct in6_addr *peer);
enum rxe_ecn_status ecn_port_status(const struct ecn_port *port, u32 *age);

#endif
