// SPDX-License-Identifier: GPL-2.0
/*
 * Asks the RDMA core about QPs. That may sleep, so a signal for a QP that is
 * not known, or not known lately, waits in a short queue for a work item.
 */
#include <rdma/ib_cache.h>
#include <rdma/ib_verbs.h>

#include "hear.h"
#include "qp.h"
#include "receive.h"
#include "send.h"
#include "table.h"

#define IDLE_CHECK_HZ	(2 * HZ)
#define IDLE_LIFE_HZ	(60 * HZ)	/* of a path, or of a flow that no packet has linked */
#define CROWDED_HZ	(2 * HZ)	/* the same, in a table that is half full */
#define BUSY_PACKETS	128		/* between sweeps; with fewer, the next packets may be a burst */

struct qp_facts {
	struct in6_addr peer, local;
	__be32 peer_qpn;
	struct pid *pid;
	char owner[TASK_COMM_LEN];
	u8 timeout, retries;
};

/* A task that has exited is in no PID namespace, so it stays unnamed. */
static void name_owner(struct qp_facts *facts, const struct rdma_restrack_entry *res)
{
	if (rdma_is_kernel_res(res)) {
		strscpy(facts->owner, res->kern_name ?: "", sizeof(facts->owner));
	} else if (res->task) {
		facts->pid = get_task_pid(res->task, PIDTYPE_TGID);
		if (facts->pid)
			get_task_comm(facts->owner, res->task);
	}
}

static int read_connection(struct ib_qp *qp, struct qp_facts *facts)
{
	const int mask = IB_QP_STATE | IB_QP_AV | IB_QP_DEST_QPN | IB_QP_TIMEOUT | IB_QP_RETRY_CNT;
	const struct ib_global_route *route;
	struct ib_qp_init_attr init;
	struct ib_qp_attr attr = {};
	union ib_gid local;

	if ((qp->qp_type != IB_QPT_RC && qp->qp_type != IB_QPT_UC) ||
	    ib_query_qp(qp, &attr, mask, &init) || attr.qp_state == IB_QPS_ERR)
		return -ENOENT;
	route = rdma_ah_read_grh(&attr.ah_attr);
	if (attr.qp_state < IB_QPS_RTR ||
	    rdma_query_gid(qp->device, rdma_start_port(qp->device), route->sgid_index, &local))
		return -ENOTCONN;

	*facts = (struct qp_facts){
		.peer_qpn = cpu_to_be32(attr.dest_qp_num) & ROCE_LOW24,
		.timeout = attr.timeout,
		.retries = attr.retry_cnt,
	};
	memcpy(&facts->peer, route->dgid.raw, sizeof(facts->peer));
	memcpy(&facts->local, local.raw, sizeof(facts->local));
	return 0;
}

/* Returns 0 and a pid to put, -ENOTCONN for a QP that was reset or lost its address, or -ENOENT. */
static int query(struct ecn_port *port, __be32 qpn, struct qp_facts *facts)
{
	struct rdma_restrack_entry *res;
	int err;

	res = rdma_restrack_get_byid(port->ib, RDMA_RESTRACK_QP, be32_to_cpu(qpn));
	if (IS_ERR(res))
		return -ENOENT;
	err = read_connection(container_of(res, struct ib_qp, res), facts);
	if (!err)
		name_owner(facts, res);
	rdma_restrack_put(res);
	return err;
}

static bool connects(const struct qp_facts *facts, const struct in6_addr *local,
		     const struct in6_addr *peer)
{
	return ipv6_addr_equal(&facts->local, local) && ipv6_addr_equal(&facts->peer, peer);
}

static void adopt(struct ecn_flow *flow, struct qp_facts *facts)
{
	struct rxe_retry *retry = &flow->lanes[ECN_REQUESTS].retry;

	swap(flow->pid, facts->pid);
	memcpy(flow->owner, facts->owner, sizeof(flow->owner));

	spin_lock_bh(&flow->path->lock);
	rxe_retry_set(retry, facts->timeout, facts->retries);
	/* Responses race the peer's timer, which is likely to be set as ours is, if ours is. */
	if (facts->timeout)
		rxe_retry_set(&flow->lanes[ECN_RESPONSES].retry, facts->timeout, facts->retries);
	flow->reads.patience = retry->timeout < RXE_FORGET_NS ? rxe_retry_deadline(retry) : 0;
	spin_unlock_bh(&flow->path->lock);
	WRITE_ONCE(flow->checked, jiffies);
}

static bool matches(const struct qp_facts *facts, const struct ecn_flow *flow)
{
	return facts->peer_qpn == flow->peer_qpn && connects(facts, &flow->local, &flow->peer);
}

/* Is the flow's QP still connected to its peer? Changes nothing. */
bool ecn_qp_is_current(const struct ecn_flow *flow)
{
	struct qp_facts facts = {};
	bool holds = !query(flow->port, flow->qpn, &facts) && matches(&facts, flow);

	put_pid(facts.pid);
	return holds;
}

/* The same, but it brings the flow up to date, or removes it. */
static bool check(struct ecn_flow *flow)
{
	struct qp_facts facts = {};
	int err = query(flow->port, flow->qpn, &facts);
	bool holds = !err && matches(&facts, flow);

	if (holds)
		adopt(flow, &facts);
	else
		ecn_flow_remove(flow, err == -ENOENT ? ECN_END_QP_GONE : ECN_END_DROP);
	put_pid(facts.pid);
	return holds;
}

/* Sets sig->key.dev, which lasts as long as RCU. The port's mutex keeps the flow. */
static struct ecn_flow *find_linked(struct ecn_port *port, struct ecn_signal *sig)
{
	struct ecn_flow *flow = NULL;
	struct net_device *netdev;

	netdev = READ_ONCE(port->netdev);
	sig->key.dev = netdev ? dev_get_by_index_rcu(dev_net(netdev), sig->ifindex) : NULL;
	if (sig->key.dev)
		flow = ecn_flow_of(&sig->key);
	return flow && flow->port == port ? flow : NULL;
}

static struct ecn_flow *link_new(struct ecn_port *port, struct ecn_signal *sig)
{
	struct ecn_flow *flow = NULL;
	struct qp_facts facts;
	struct ecn_key key;

	if (query(port, sig->key.qpn, &facts))
		return NULL;

	rcu_read_lock();
	find_linked(port, sig);
	key = sig->key;
	key.qpn = facts.peer_qpn;
	if (key.dev && ecn_port_find(key.dev) == port && connects(&facts, &key.local, &key.peer))
		flow = ecn_flow_add(port, &key);
	if (flow && flow->port != port)
		flow = NULL;
	rcu_read_unlock();

	if (flow) {
		adopt(flow, &facts);
		ecn_flow_link(flow, sig->key.qpn);
	}
	put_pid(facts.pid);
	return flow;
}

static void look_up(struct ecn_port *port, struct ecn_signal *sig)
{
	struct ecn_flow *flow;

	rcu_read_lock();
	flow = find_linked(port, sig);
	rcu_read_unlock();

	if (!flow || (ecn_qp_may_recheck(flow) && !check(flow)))
		flow = link_new(port, sig);
	if (!flow) {
		ecn_hear_nothing(port, sig);
		return;
	}
	rcu_read_lock();
	ecn_hear_signal(flow, sig);
	rcu_read_unlock();
}

void ecn_qp_lookup_work(struct work_struct *work)
{
	struct ecn_port *port = container_of(work, struct ecn_port, lookup_work);
	struct ecn_signal sig;

	/* Whatever arrives meanwhile queues the work again, so one pass is bounded. */
	for (int i = 0; i < ECN_MAX_DEFERRED; i++) {
		if (!kfifo_get(&port->deferred, &sig))
			break;
		mutex_lock(&port->mutex);
		look_up(port, &sig);
		mutex_unlock(&port->mutex);
		cond_resched();
	}
}

void ecn_qp_defer(struct ecn_port *port, struct ecn_signal *sig)
{
	bool queued;

	sig->ifindex = sig->key.dev->ifindex;
	spin_lock_bh(&port->lock);
	queued = kfifo_put(&port->deferred, *sig);
	spin_unlock_bh(&port->lock);

	if (queued) {
		queue_work(system_highpri_wq, &port->lookup_work);
	} else {
		ecn_count(port, lookups_refused);
		ecn_hear_nothing(port, sig);
	}
}

static bool has_expired(unsigned long used, bool crowded)
{
	return time_after(jiffies, used + (crowded ? CROWDED_HZ : IDLE_LIFE_HZ));
}

/* Destroying a QP waits for its held packets, so those flows are checked first and often. */
static void sweep_flow(struct ecn_flow *flow)
{
	u64 bytes = ecn_flow_bytes(flow);

	if (bytes != flow->swept_bytes || ecn_flow_held(flow))
		flow->used = jiffies;
	flow->path->swept_bytes += bytes - flow->swept_bytes;
	flow->swept_bytes = bytes;

	if (!flow->qpn) {
		if (has_expired(flow->used, READ_ONCE(flow->port->flow_count) > ECN_MAX_FLOWS / 2))
			ecn_flow_remove(flow, ECN_END_SEND);
	} else if (ecn_flow_held(flow) || time_after(jiffies, flow->checked + IDLE_CHECK_HZ)) {
		check(flow);
	}
}

static void sweep_path(struct ecn_path *path)
{
	if (path->swept_bytes)
		path->used = jiffies;
	if (path->swept_bytes < BUSY_PACKETS * (u64)max(READ_ONCE(path->longest), 1U))
		ecn_send_watch(path);
	path->swept_bytes = 0;
	ecn_receive_expire(path);
	if (has_expired(path->used, READ_ONCE(path->port->path_count) > ECN_MAX_PATHS / 2))
		ecn_path_remove_if_unused(path, ECN_END_SEND);
}

/* The mutex is taken for each entry, so that lookups need not wait for the whole sweep. */
static void sweep(struct ecn_port *port, struct xarray *table)
{
	unsigned long index = 0;
	void *entry;

	do {
		mutex_lock(&port->mutex);
		entry = xa_find(table, &index, ULONG_MAX, XA_PRESENT);
		if (entry && table == &port->flows)
			sweep_flow(entry);
		else if (entry)
			sweep_path(entry);
		mutex_unlock(&port->mutex);
		cond_resched();
		index++;
	} while (entry);
}

void ecn_qp_sweep_work(struct work_struct *work)
{
	struct ecn_port *port = container_of(work, struct ecn_port, sweep_work.work);

	sweep(port, &port->flows);
	sweep(port, &port->paths);
	if (!xa_empty(&port->paths))
		ecn_port_sweep_later(port);
}
