// SPDX-License-Identifier: GPL-2.0
/* Settings, counters and flows over generic netlink. */
#include <linux/rtnetlink.h>
#include <net/genetlink.h>
#include <rdma/ib_verbs.h>

#include "device.h"
#include "netlink.h"
#include "path/qp.h"
#include "path/send.h"

#define MAX_NAME	63
#define LISTED_IDLE_HZ	(2 * HZ)	/* after which an unlinked flow may have no QP */

struct knob {
	const char *name, *unit, *refusal;
	u32 least, most, preset;
	size_t offset;
};

#define KNOB(field, lo, hi, value, text) {					\
	.name = #field, .unit = text, .least = lo, .most = hi, .preset = value,	\
	.refusal = #field " must be from " #lo " to " #hi,			\
	.offset = offsetof(struct ecn_knobs, field) }
#define COUNTER(field)	{ #field, offsetof(struct ecn_counters, field) }

static const struct knob knobs[] = ECN_KNOBS(KNOB);

static const struct {
	const char *name;
	size_t offset;
} counters[] = {
	COUNTER(np_ecn_marked_roce_packets),
	COUNTER(np_cnp_sent),
	COUNTER(rp_cnp_handled),
	COUNTER(rp_cnp_ignored),
	COUNTER(np_marks_ignored),
	COUNTER(np_marks_excused),
	COUNTER(np_cnp_coalesced),
	COUNTER(np_cnp_failed),
	COUNTER(rp_becn_handled),
	COUNTER(rp_losses),
	COUNTER(rp_packets_repeated),
	COUNTER(rp_test_marks),
	COUNTER(rp_acks_requested),
	COUNTER(held_packets),
	COUNTER(held_stale),
	COUNTER(held_over_limit),
	COUNTER(malformed_packets),
	COUNTER(lookups_refused),
	COUNTER(flows_refused),
};

static_assert(ARRAY_SIZE(counters) == sizeof(struct ecn_counters) / sizeof(u64));

static const struct nla_policy knob_policy[] = {
	[RXE_ECN_A_NAME]	= { .type = NLA_NUL_STRING, .len = MAX_NAME },
	[RXE_ECN_A_VALUE]	= { .type = NLA_U64 },
};

static const struct nla_policy set_policy[] = {
	[RXE_ECN_A_DEVICE]	= { .type = NLA_NUL_STRING, .len = IB_DEVICE_NAME_MAX - 1 },
	[RXE_ECN_A_ENABLED]	= NLA_POLICY_MAX(NLA_U32, 1),
	[RXE_ECN_A_LAW]		= { .type = NLA_NUL_STRING, .len = MAX_NAME },
	[RXE_ECN_A_KNOB]	= NLA_POLICY_NESTED(knob_policy),
};

static struct genl_family family;

static u32 *knob_in(struct ecn_knobs *values, const struct knob *knob)
{
	return (void *)values + knob->offset;
}

static int put_u64(struct sk_buff *skb, int type, u64 value)
{
	return nla_put_u64_64bit(skb, type, value, RXE_ECN_A_PAD);
}

static int put_named(struct sk_buff *skb, const char *name, u64 value, const struct knob *knob)
{
	struct nlattr *nest = nla_nest_start(skb, knob ? RXE_ECN_A_KNOB : RXE_ECN_A_COUNTER);

	if (!nest || nla_put_string(skb, RXE_ECN_A_NAME, name) ||
	    put_u64(skb, RXE_ECN_A_VALUE, value))
		return -EMSGSIZE;
	if (knob && (nla_put_u32(skb, RXE_ECN_A_MIN, knob->least) ||
		     nla_put_u32(skb, RXE_ECN_A_MAX, knob->most) ||
		     nla_put_u32(skb, RXE_ECN_A_DEFAULT, knob->preset) ||
		     nla_put_string(skb, RXE_ECN_A_UNIT, knob->unit)))
		return -EMSGSIZE;
	nla_nest_end(skb, nest);
	return 0;
}

static u64 counter_sum(const struct ecn_port *port, size_t offset)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += *(u64 *)((void *)per_cpu_ptr(port->counters, cpu) + offset);
	return sum;
}

static int put_status(struct sk_buff *skb, struct ecn_port *port)
{
	struct in6_addr peer;
	u32 age = 0, status = ecn_port_status(port, &age);

	spin_lock_bh(&port->lock);
	peer = port->evidence_peer[status];
	spin_unlock_bh(&port->lock);

	return nla_put_u32(skb, RXE_ECN_A_STATUS, status) ||
	       (status != RXE_ECN_STATUS_QUIET && nla_put_u32(skb, RXE_ECN_A_STATUS_AGE, age)) ||
	       (ecn_status_names_peer(status) && nla_put_in6_addr(skb, RXE_ECN_A_PEER, &peer));
}

static u32 port_held(struct ecn_port *port)
{
	struct ecn_flow *flow;
	unsigned long index;
	u32 held = 0;

	rcu_read_lock();
	xa_for_each(&port->flows, index, flow)
		held += ecn_flow_held(flow);
	rcu_read_unlock();
	return held;
}

static int put_port(struct sk_buff *skb, struct ecn_port *port)
{
	char name[IFNAMSIZ];

	strscpy(name, port->netdev->name, sizeof(name));
	if (nla_put_string(skb, RXE_ECN_A_NETDEV, name) ||
	    nla_put_u32(skb, RXE_ECN_A_ENABLED, port->enabled) ||
	    nla_put_string(skb, RXE_ECN_A_LAW, ecn_law_name(port->law)) ||
	    nla_put_u32(skb, RXE_ECN_A_FLOWS, READ_ONCE(port->flow_count)) ||
	    nla_put_u32(skb, RXE_ECN_A_HELD, port_held(port)) || put_status(skb, port))
		return -EMSGSIZE;
	for (const struct knob *knob = knobs; knob < knobs + ARRAY_SIZE(knobs); knob++)
		if (put_named(skb, knob->name, *knob_in(&port->knobs, knob), knob))
			return -EMSGSIZE;
	for (int i = 0; i < ARRAY_SIZE(counters); i++)
		if (put_named(skb, counters[i].name, counter_sum(port, counters[i].offset), NULL))
			return -EMSGSIZE;
	return 0;
}

/* Reports the lane that has lately sent more. Needs the path's lock. */
static int put_traffic(struct sk_buff *skb, const struct ecn_flow *flow)
{
	const struct ecn_lane *lane = &flow->lanes[flow->lean > 0];
	u32 window = ecn_lane_window(lane), rate = ecn_lane_rate(lane), rtt = flow->path->rtt.smooth;

	return (window && nla_put_u32(skb, RXE_ECN_A_WINDOW, window)) ||
	       (rate && nla_put_u32(skb, RXE_ECN_A_RATE, rate)) ||
	       (rtt && nla_put_u32(skb, RXE_ECN_A_RTT, rtt)) ||
	       nla_put_u32(skb, RXE_ECN_A_HELD, ecn_flow_held(flow)) ||
	       put_u64(skb, RXE_ECN_A_BYTES, ecn_flow_bytes(flow)) ||
	       put_u64(skb, RXE_ECN_A_MARKS, flow->marks) ||
	       put_u64(skb, RXE_ECN_A_CNPS_SENT, flow->cnps_sent) ||
	       put_u64(skb, RXE_ECN_A_CNPS, flow->cnps) ||
	       put_u64(skb, RXE_ECN_A_LOSSES, flow->losses);
}

static int put_flow(struct sk_buff *skb, struct ecn_flow *flow)
{
	pid_t pid = pid_vnr(flow->pid);
	/* A task outside the caller's PID namespace stays unnamed. */
	bool named = flow->owner[0] && (pid || !flow->pid);
	int err;

	if (nla_put_in6_addr(skb, RXE_ECN_A_LOCAL, &flow->local) ||
	    nla_put_in6_addr(skb, RXE_ECN_A_PEER, &flow->peer) ||
	    nla_put_u32(skb, RXE_ECN_A_PEER_QPN, be32_to_cpu(flow->peer_qpn)) ||
	    (flow->qpn && nla_put_u32(skb, RXE_ECN_A_QPN, be32_to_cpu(flow->qpn))) ||
	    (named && nla_put_string(skb, RXE_ECN_A_OWNER, flow->owner)) ||
	    (pid && nla_put_u32(skb, RXE_ECN_A_PID, pid)))
		return -EMSGSIZE;

	spin_lock_bh(&flow->path->lock);
	err = put_traffic(skb, flow);
	spin_unlock_bh(&flow->path->lock);
	return err ? -EMSGSIZE : 0;
}

/* One message: about @flow, or with no flow about @port. */
static int put_message(struct sk_buff *skb, struct netlink_callback *cb, struct ecn_port *port,
		       struct ecn_flow *flow)
{
	void *head = genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq, &family,
				 NLM_F_MULTI, flow ? RXE_ECN_CMD_FLOWS : RXE_ECN_CMD_GET);
	char name[IB_DEVICE_NAME_MAX];

	if (!head)
		return -EMSGSIZE;
	/* No lock of ours keeps a device from being renamed, but a copy has its NUL. */
	strscpy(name, port->ib->name, sizeof(name));
	if (nla_put_string(skb, RXE_ECN_A_DEVICE, name) ||
	    (flow ? put_flow(skb, flow) : put_port(skb, port))) {
		genlmsg_cancel(skb, head);
		return -EMSGSIZE;
	}
	genlmsg_end(skb, head);
	return 0;
}

static int put_flows(struct sk_buff *skb, struct netlink_callback *cb, struct ecn_port *port)
{
	struct ecn_flow *flow;
	unsigned long index;
	int err = 0;

	mutex_lock(&port->mutex);
	xa_for_each_start(&port->flows, index, flow, cb->args[1]) {
		cond_resched();
		if (flow->qpn ? !ecn_qp_is_current(flow) : time_after(jiffies, flow->used + LISTED_IDLE_HZ))
			continue;
		err = put_message(skb, cb, port, flow);
		if (err)
			break;
	}
	mutex_unlock(&port->mutex);
	cb->args[1] = index;
	return err;
}

/* cb->args holds the index of the next port, and of the next flow in it. */
static int dump(struct sk_buff *skb, struct netlink_callback *cb)
{
	const struct genlmsghdr *request = nlmsg_data(cb->nlh);
	unsigned long index = cb->args[0];
	struct ecn_port *port;
	int err = 0;

	mutex_lock(&ecn_ports_mutex);
	for (; (port = ecn_port_next(sock_net(skb->sk), &index)); index++) {
		if (index != cb->args[0])
			cb->args[1] = 0;
		err = request->cmd == RXE_ECN_CMD_FLOWS ? put_flows(skb, cb, port) :
							  put_message(skb, cb, port, NULL);
		if (err)
			break;
	}
	mutex_unlock(&ecn_ports_mutex);
	cb->args[0] = index;
	return skb->len ?: err;
}

static int refuse(struct genl_info *info, const struct nlattr *attr, const char *why, int err)
{
	if (info->extack) {
		info->extack->_msg = why;
		info->extack->bad_attr = attr;
	}
	return err;
}

static int parse_knob(struct genl_info *info, const struct nlattr *nest, struct ecn_knobs *values)
{
	const struct nlattr *name = nla_find_nested(nest, RXE_ECN_A_NAME);
	const struct nlattr *value = nla_find_nested(nest, RXE_ECN_A_VALUE);

	if (!name || !value)
		return refuse(info, nest, "a setting needs a name and a value", -EINVAL);
	for (const struct knob *knob = knobs; knob < knobs + ARRAY_SIZE(knobs); knob++) {
		if (nla_strcmp(name, knob->name))
			continue;
		if (nla_get_u64(value) < knob->least || nla_get_u64(value) > knob->most)
			return refuse(info, value, knob->refusal, -ERANGE);
		*knob_in(values, knob) = nla_get_u64(value);
		return 0;
	}
	return refuse(info, name, "no such setting", -ENOENT);
}

static int set_port(struct genl_info *info, struct ecn_port *port)
{
	const struct nlattr *attr = info->attrs[RXE_ECN_A_LAW];
	int law = attr ? ecn_law_by_name(nla_data(attr)) : port->law;
	struct ecn_knobs values = port->knobs;
	struct ecn_path *path;
	unsigned long index;
	int left, err;

	if (law < 0)
		return refuse(info, attr, "law must be auto or dcqcn", -EINVAL);
	nlmsg_for_each_attr(attr, info->nlhdr, GENL_HDRLEN, left) {
		err = nla_type(attr) == RXE_ECN_A_KNOB ? parse_knob(info, attr, &values) : 0;
		if (err)
			return err;
	}

	for (const struct knob *knob = knobs; knob < knobs + ARRAY_SIZE(knobs); knob++)
		WRITE_ONCE(*knob_in(&port->knobs, knob), *knob_in(&values, knob));
	WRITE_ONCE(port->law, law);
	mutex_lock(&port->mutex);
	xa_for_each(&port->paths, index, path)
		ecn_send_watch(path);
	mutex_unlock(&port->mutex);
	if (info->attrs[RXE_ECN_A_ENABLED])
		ecn_port_enable(port, nla_get_u32(info->attrs[RXE_ECN_A_ENABLED]));
	return 0;
}

static int set(struct sk_buff *skb, struct genl_info *info)
{
	const struct nlattr *name = info->attrs[RXE_ECN_A_DEVICE];
	unsigned long index = 0;
	struct ecn_port *port;
	int err;

	if (!name)
		return refuse(info, NULL, "name a device", -EINVAL);
	rtnl_lock();
	while ((port = ecn_port_next(genl_info_net(info), &index)) &&
	       nla_strcmp(name, port->ib->name))
		index++;
	err = port ? set_port(info, port) : refuse(info, name, "no such rxe device", -ENODEV);
	rtnl_unlock();
	return err;
}

static const struct genl_ops ops[] = {
	{ .cmd = RXE_ECN_CMD_GET, .dumpit = dump },
	{ .cmd = RXE_ECN_CMD_FLOWS, .dumpit = dump },
	{
		.cmd = RXE_ECN_CMD_SET,
		.doit = set,
		.policy = set_policy,
		.maxattr = ARRAY_SIZE(set_policy) - 1,
		.flags = GENL_ADMIN_PERM,
	},
};

static struct genl_family family __ro_after_init = {
	.name = RXE_ECN_FAMILY_NAME,
	.version = RXE_ECN_FAMILY_VERSION,
	.module = THIS_MODULE,
	.netnsok = true,
	.parallel_ops = true,
	.ops = ops,
	.n_ops = ARRAY_SIZE(ops),
};

int __init ecn_netlink_start(void)
{
	return genl_register_family(&family);
}

void ecn_netlink_stop(void)
{
	genl_unregister_family(&family);
}
