/* SPDX-License-Identifier: GPL-2.0 */
/* A port is what the module keeps for one rxe device. */
#ifndef RXE_ECN_PORT_H
#define RXE_ECN_PORT_H

#include <linux/kfifo.h>
#include <linux/netdevice.h>
#include <linux/xarray.h>
#include <hwtell/ecn_abi.h>

#include "../pure/knobs.h"
#include "../pure/rivals.h"

#define ECN_MAX_FLOWS		16384	/* of a port */
#define ECN_MAX_PATHS		16384
#define ECN_MAX_DEFERRED	512	/* signals of a port that wait for their QP's lookup */
#define ECN_SWEEP_HZ		(HZ / 4)
#define ECN_STATUSES		(RXE_ECN_STATUS_UNREACHABLE + 1)

enum ecn_law { ECN_LAW_AUTO, ECN_LAW_DCQCN };

/* Names a flow. @qpn is the packet's destination: the peer's QP going out, ours coming in. */
struct ecn_key {
	struct in6_addr peer, local;	/* IPv4-mapped for IPv4 */
	struct net_device *dev;
	__be32 qpn;
};

enum ecn_answer {
	ECN_NO_ANSWER,
	ECN_ANSWER_ACK,
	ECN_ANSWER_DATA,
	ECN_ANSWER_LOST,
	ECN_ANSWER_NOT_READY,
};

/* What an arriving packet says about congestion and delivery */
struct ecn_signal {
	struct ecn_key key;
	int ifindex;			/* finds key.dev again after a wait */
	u32 psn;
	__be16 src_port;
	u16 tagged_len;			/* 0 unless the packet has a tag */
	u8 answer;
	bool marked:1;			/* CE or FECN */
	bool test:1;			/* both: a sender asks whether we answer marks */
	bool cnp:1;
	bool becn:1;			/* in any other packet */
	bool unreliable:1;		/* UC */
	bool module:1;			/* its sender has this module */
};

/* The first four are mlx5's. np is the receiver of marks, and rp of CNPs. */
struct ecn_counters {
	u64 np_ecn_marked_roce_packets;
	u64 np_cnp_sent;
	u64 rp_cnp_handled;
	u64 rp_cnp_ignored;
	u64 np_marks_ignored;
	u64 np_marks_excused;
	u64 np_cnp_coalesced;
	u64 np_cnp_failed;
	u64 rp_becn_handled;
	u64 rp_losses;
	u64 rp_packets_repeated;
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
	enum ecn_law law;
	bool enabled;
	struct ecn_knobs knobs;

	u32 hints[64];			/* see ecn_path_hint() */
	struct ecn_rivals rivals;

	struct ib_device *ib;
	struct ecn_counters __percpu *counters;
	struct work_struct speed_work;

	/* Flows are added at any time. They are linked to a QP or removed under the mutex. */
	struct mutex mutex;
	struct xarray flows, paths;
	unsigned int flow_count, path_count;	/* under the table's lock */
	struct delayed_work sweep_work;

	struct work_struct lookup_work;
	spinlock_t lock;		/* for evidence_peer, and to add to deferred */
	struct in6_addr evidence_peer[ECN_STATUSES];
	u64 evidence_at[ECN_STATUSES];	/* jiffies, or 0 */
	DECLARE_KFIFO_PTR(deferred, struct ecn_signal);
};

/* Keeps ports from coming and going, as the RTNL does too, but stalls nothing else. */
extern struct mutex ecn_ports_mutex;

int ecn_law_by_name(const char *name);
const char *ecn_law_name(enum ecn_law law);

int ecn_port_list(struct ecn_port *port);
void ecn_port_unlist(struct ecn_port *port);
bool ecn_ports_own(unsigned long address);
struct ecn_port *ecn_port_find(struct net_device *dev);
struct ecn_port *ecn_port_next(const struct net *net, unsigned long *index);
void ecn_port_witness(struct ecn_port *port, enum rxe_ecn_status status,
		      const struct in6_addr *peer);
enum rxe_ecn_status ecn_port_status(const struct ecn_port *port, u32 *age);

static inline bool ecn_status_names_peer(enum rxe_ecn_status status)
{
	return status >= RXE_ECN_STATUS_NO_CNPS;
}

static inline void ecn_port_sweep_later(struct ecn_port *port)
{
	schedule_delayed_work(&port->sweep_work, ECN_SWEEP_HZ);
}

#endif
