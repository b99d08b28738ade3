// SPDX-License-Identifier: GPL-2.0
/* The table of ports, and the evidence for their status. */
#include <linux/hashtable.h>
#include <linux/if_vlan.h>
#include <linux/module.h>
#include <linux/rtnetlink.h>
#include <rdma/ib_verbs.h>

#include "port.h"

/* Trouble with one peer is worth reporting even while others work. */
#define TROUBLE_HZ	(10 * HZ)

static const char * const laws[] = { [ECN_LAW_AUTO] = "auto", [ECN_LAW_DCQCN] = "dcqcn" };

/* The ports that have an interface: by RDMA device index, and by interface. */
static DEFINE_XARRAY(ports);
static DEFINE_HASHTABLE(netdevs, 6);
DEFINE_MUTEX(ecn_ports_mutex);

/* Returns an enum ecn_law, or -EINVAL. */
int ecn_law_by_name(const char *name)
{
	for (int i = 0; i < ARRAY_SIZE(laws); i++)
		if (!strcasecmp(laws[i], name))
			return i;
	return -EINVAL;
}

const char *ecn_law_name(enum ecn_law law)
{
	return laws[law];
}

/* Shows the port to the hooks of every namespace. Needs the RTNL. */
int ecn_port_list(struct ecn_port *port)
{
	int err;

	mutex_lock(&ecn_ports_mutex);
	err = xa_insert(&ports, port->ib->index, port, GFP_KERNEL);
	if (!err)
		hash_add_rcu(netdevs, &port->by_netdev, (unsigned long)port->netdev);
	mutex_unlock(&ecn_ports_mutex);
	return err;
}

void ecn_port_unlist(struct ecn_port *port)
{
	mutex_lock(&ecn_ports_mutex);
	hash_del_rcu(&port->by_netdev);
	xa_erase(&ports, port->ib->index);
	mutex_unlock(&ecn_ports_mutex);
}

static struct ecn_port *port_on(const struct net_device *dev)
{
	struct ecn_port *port;

	hash_for_each_possible_rcu(netdevs, port, by_netdev, (unsigned long)dev,
				   lockdep_rtnl_is_held())
		if (READ_ONCE(port->netdev) == dev)
			return port;
	return NULL;
}

/* The port whose rxe device takes the packets of @dev. Needs RCU or the RTNL. */
struct ecn_port *ecn_port_find(struct net_device *dev)
{
	struct ecn_port *port = port_on(dev);

	if (!port && is_vlan_dev(dev))
		port = port_on(vlan_dev_real_dev(dev));
	return port;
}

/* The first port of @net at or after *@index, which it updates. Needs the RTNL or the mutex. */
struct ecn_port *ecn_port_next(const struct net *net, unsigned long *index)
{
	struct ecn_port *port;

	xa_for_each_start(&ports, *index, port, *index)
		if (net_eq(dev_net(port->netdev), net))
			return port;
	return NULL;
}

/* Is @address in the module that drives the ports? Needs RCU. */
bool ecn_ports_own(unsigned long address)
{
	unsigned long index = 0;
	struct ecn_port *port = xa_find(&ports, &index, ULONG_MAX, XA_PRESENT);

	return port && within_module_core(address, port->ib->ops.owner);
}

/* Records evidence for a status. */
void ecn_port_witness(struct ecn_port *port, enum rxe_ecn_status status,
		      const struct in6_addr *peer)
{
	u64 now = get_jiffies_64();

	if (ecn_status_names_peer(status)) {
		spin_lock_bh(&port->lock);
		port->evidence_peer[status] = *peer;
		spin_unlock_bh(&port->lock);
	}
	if (READ_ONCE(port->evidence_at[status]) != now)
		WRITE_ONCE(port->evidence_at[status], now);
}

/* The status with the newest evidence, and that evidence's age in seconds */
enum rxe_ecn_status ecn_port_status(const struct ecn_port *port, u32 *age)
{
	enum rxe_ecn_status best = RXE_ECN_STATUS_QUIET;
	u64 best_rank = 0;

	for (int i = RXE_ECN_STATUS_WORKING; i < ECN_STATUSES; i++) {
		u64 at = READ_ONCE(port->evidence_at[i]);
		u64 rank = at + (ecn_status_names_peer(i) ? TROUBLE_HZ : 0);

		if (at && rank >= best_rank) {
			best = i;
			best_rank = rank;
			*age = div_u64(get_jiffies_64() - at, HZ);
		}
	}
	return best;
}
