// SPDX-License-Identifier: GPL-2.0
/* The tables of flows and paths. */
#include <linux/jhash.h>

#include "receive.h"
#include "send.h"
#include "table.h"

struct hlist_head ecn_by_peer_qpn[1 << ECN_TABLE_BITS];
struct hlist_head ecn_by_qpn[1 << ECN_TABLE_BITS];
u64 ecn_table_seed[4] __read_mostly;

static struct hlist_head paths[1 << ECN_TABLE_BITS];
static DEFINE_SPINLOCK(table_lock);

static u32 key_hash(const struct ecn_key *key)
{
	return ecn_flow_hash(key->dev, &key->peer, key->qpn);
}

static bool joins(const struct ecn_flow *flow, const struct ecn_key *key)
{
	return flow->dev == key->dev && ipv6_addr_equal(&flow->peer, &key->peer) &&
	       ipv6_addr_equal(&flow->local, &key->local);
}

/* The linked flow of the local QP in @key */
struct ecn_flow *ecn_flow_of(const struct ecn_key *key)
{
	struct ecn_flow *flow;

	hlist_for_each_entry_rcu(flow, &ecn_by_qpn[key_hash(key)], by_qpn)
		if (READ_ONCE(flow->qpn) == key->qpn && joins(flow, key))
			return flow;
	return NULL;
}

static struct ecn_flow *flow_to(const struct ecn_key *key)
{
	struct ecn_flow *flow;

	hlist_for_each_entry(flow, &ecn_by_peer_qpn[key_hash(key)], by_peer_qpn)
		if (flow->peer_qpn == key->qpn && joins(flow, key))
			return flow;
	return NULL;
}

/* The path of the addresses in @key */
struct ecn_path *ecn_path_of(const struct ecn_key *key)
{
	struct ecn_path *path;

	hlist_for_each_entry_rcu(path, &paths[ecn_flow_hash(key->dev, &key->peer, 0)], node)
		if (path->key.dev == key->dev && ipv6_addr_equal(&path->key.peer, &key->peer) &&
		    ipv6_addr_equal(&path->key.local, &key->local))
			return path;
	return NULL;
}

static u32 peer_hash(const struct ecn_key *key)
{
	return jhash(&key->peer, sizeof(key->peer), ecn_table_seed[0]) | BIT(31);
}

/* The peer has the module. Only rxe's answer will make a path, which should know that at once. */
void ecn_path_hint(struct ecn_port *port, const struct ecn_key *key)
{
	u32 hash = peer_hash(key);

	if (!ecn_path_of(key))
		WRITE_ONCE(port->hints[hash % ARRAY_SIZE(port->hints)], hash);
}

static struct ecn_path *insert_path(struct ecn_port *port, const struct ecn_key *key)
{
	u32 hash = peer_hash(key), index;
	struct ecn_path *path = NULL;

	if (port->path_count < ECN_MAX_PATHS)
		path = kmalloc(sizeof(*path), GFP_ATOMIC | __GFP_NOWARN | __GFP_ZERO);
	if (!path)
		return NULL;
	path->key = *key;
	path->port = port;
	path->used = jiffies;
	path->hash = hash;
	path->marked = READ_ONCE(port->rivals.lead);
	path->peer_has_module = cmpxchg(&port->hints[hash % ARRAY_SIZE(port->hints)], hash, 0) == hash;
	ecn_send_init_path(path);
	ecn_receive_init(path);

	if (xa_alloc_bh(&port->paths, &index, path, xa_limit_31b, GFP_ATOMIC | __GFP_NOWARN)) {
		kfree(path);
		return NULL;
	}
	path->index = index;
	WRITE_ONCE(port->path_count, port->path_count + 1);
	hlist_add_head_rcu(&path->node, &paths[ecn_flow_hash(key->dev, &key->peer, 0)]);
	ecn_port_sweep_later(port);
	return path;
}

void ecn_path_remove_if_unused(struct ecn_path *path, enum ecn_end how)
{
	struct ecn_port *port = path->port;
	bool unused;

	lockdep_assert_held(&port->mutex);
	spin_lock_bh(&table_lock);
	unused = !path->flows;
	if (unused) {
		hlist_del_rcu(&path->node);
		xa_erase_bh(&port->paths, path->index);
		WRITE_ONCE(port->path_count, port->path_count - 1);
	}
	spin_unlock_bh(&table_lock);
	if (!unused)
		return;

	ecn_send_end_path(path);
	ecn_receive_end(path, how);
	kfree_rcu(path, rcu);
}

static struct ecn_flow *insert(struct ecn_port *port, const struct ecn_key *key)
{
	struct ecn_path *path = ecn_path_of(key) ?: insert_path(port, key);
	struct ecn_flow *flow = NULL;
	u32 index;

	if (path && path->port == port && port->flow_count < ECN_MAX_FLOWS)
		flow = kmalloc(sizeof(*flow), GFP_ATOMIC | __GFP_NOWARN | __GFP_ZERO);
	if (!flow)
		return NULL;
	flow->dev = key->dev;
	flow->peer_qpn = key->qpn;
	flow->peer = key->peer;
	flow->local = key->local;
	flow->port = port;
	flow->path = path;
	flow->checked = jiffies;
	flow->used = jiffies;
	flow->greeted = jiffies - HZ;
	ecn_send_init_flow(flow);

	if (xa_alloc_bh(&port->flows, &index, flow, xa_limit_31b, GFP_ATOMIC | __GFP_NOWARN)) {
		kfree(flow);
		return NULL;
	}
	flow->index = index;
	path->flows++;
	WRITE_ONCE(port->flow_count, port->flow_count + 1);
	hlist_add_head_rcu(&flow->by_peer_qpn, &ecn_by_peer_qpn[key_hash(key)]);
	return flow;
}

/* Finds or makes the flow to the peer's QP in @key. Needs RCU. */
struct ecn_flow *ecn_flow_add(struct ecn_port *port, const struct ecn_key *key)
{
	struct ecn_flow *flow;

	spin_lock_bh(&table_lock);
	flow = flow_to(key);
	if (!flow && READ_ONCE(port->enabled) &&
	    key->dev->reg_state == NETREG_REGISTERED) {
		flow = insert(port, key);
		if (!flow)
			ecn_count(port, flows_refused);
	}
	spin_unlock_bh(&table_lock);
	return flow;
}

/* A reader that this moves to another chain misses, and its packet is looked up again. */
void ecn_flow_link(struct ecn_flow *flow, __be32 qpn)
{
	lockdep_assert_held(&flow->port->mutex);
	if (flow->qpn == qpn)
		return;
	spin_lock_bh(&table_lock);
	hlist_del_init_rcu(&flow->by_qpn);
	WRITE_ONCE(flow->qpn, qpn);
	hlist_add_head_rcu(&flow->by_qpn, &ecn_by_qpn[ecn_flow_hash(flow->dev, &flow->peer, qpn)]);
	spin_unlock_bh(&table_lock);
}

void ecn_flow_remove(struct ecn_flow *flow, enum ecn_end how)
{
	struct ecn_port *port = flow->port;

	lockdep_assert_held(&port->mutex);
	ecn_send_end_flow(flow, how);

	spin_lock_bh(&table_lock);
	hlist_del_rcu(&flow->by_peer_qpn);
	hlist_del_init_rcu(&flow->by_qpn);
	xa_erase_bh(&port->flows, flow->index);
	flow->path->flows--;
	WRITE_ONCE(port->flow_count, port->flow_count - 1);
	spin_unlock_bh(&table_lock);

	put_pid(flow->pid);
	kfree_rcu(flow, rcu);
}

/* Removes the flows and paths on @dev, or all. The caller has made ecn_flow_add() refuse more. */
void ecn_flows_remove(struct ecn_port *port, const struct net_device *dev, enum ecn_end how)
{
	struct ecn_flow *flow;
	struct ecn_path *path;
	unsigned long index;

	/* Wait for an ecn_flow_add() that began too early to know. */
	spin_lock_bh(&table_lock);
	spin_unlock_bh(&table_lock);

	mutex_lock(&port->mutex);
	xa_for_each(&port->flows, index, flow) {
		if (!dev || flow->dev == dev)
			ecn_flow_remove(flow, how);
		cond_resched();
	}
	xa_for_each(&port->paths, index, path) {
		if (!dev || path->key.dev == dev)
			ecn_path_remove_if_unused(path, how);
		cond_resched();
	}
	mutex_unlock(&port->mutex);
}
