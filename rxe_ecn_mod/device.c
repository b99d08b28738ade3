// SPDX-License-Identifier: GPL-2.0
/* Follows rxe devices and their network interfaces as they come and go. */
#include <linux/ethtool.h>
#include <linux/rtnetlink.h>
#include <rdma/ib_verbs.h>

#include "device.h"
#include "hook.h"
#include "path/qp.h"
#include "path/table.h"

#define UNKNOWN_SPEED	SPEED_10000

static enum ecn_law first_law;
static bool first_enabled;
static int add_error;	/* the RDMA core does not pass it on */

static bool has_ports(const struct net *net)
{
	unsigned long index = 0;

	return ecn_port_next(net, &index);
}

void ecn_port_enable(struct ecn_port *port, bool enabled)
{
	ASSERT_RTNL();
	WRITE_ONCE(port->enabled, enabled);
	if (!enabled)
		ecn_flows_remove(port, NULL, ECN_END_SEND);
}

static void read_speed(struct ecn_port *port)
{
	struct ethtool_link_ksettings link;
	u32 speed = UNKNOWN_SPEED;

	if (!__ethtool_get_link_ksettings(port->netdev, &link) && (s32)link.base.speed > 0)
		speed = link.base.speed;
	WRITE_ONCE(port->knobs.line_rate, speed);
}

/* A notifier may hold the interface's own lock, which reading the speed takes. */
static void speed_work(struct work_struct *work)
{
	struct ecn_port *port = container_of(work, struct ecn_port, speed_work);

	rtnl_lock();
	if (port->netdev)
		read_speed(port);
	rtnl_unlock();
}

/* Older kernels export the lookup only in this direction. */
static struct net_device *netdev_of(const struct ib_device *ib)
{
	struct net_device *dev, *found = NULL;
	struct net *net;

	rcu_read_lock();
	for_each_net_rcu(net) {
		for_each_netdev_rcu(net, dev) {
			struct ib_device *owner = ib_device_get_by_netdev(dev, RDMA_DRIVER_RXE);

			if (owner == ib)
				found = dev;
			if (owner)
				ib_device_put(owner);
		}
	}
	rcu_read_unlock();
	return found;
}

static int attach(struct ecn_port *port)
{
	struct net_device *dev = netdev_of(port->ib);
	bool first;
	int err;

	if (!dev)
		return -ENODEV;
	port->netdev = dev;
	read_speed(port);

	first = !has_ports(dev_net(dev));
	err = first ? ecn_hooks_add(dev_net(dev)) : 0;
	if (err)
		return err;
	err = ecn_port_list(port);
	if (err && first)
		ecn_hooks_remove(dev_net(dev));
	return err;
}

/* What is held goes while the hooks still stand, or a later packet would overtake it. */
static void detach(struct ecn_port *port, enum ecn_end how)
{
	struct net *net = dev_net(port->netdev);

	WRITE_ONCE(port->enabled, false);
	ecn_flows_remove(port, NULL, how);
	ecn_port_unlist(port);
	WRITE_ONCE(port->netdev, NULL);
	if (!has_ports(net))
		ecn_hooks_remove(net);
}

static int netdev_event(struct notifier_block *block, unsigned long event, void *info)
{
	struct net_device *dev = netdev_notifier_info_to_dev(info);
	struct ecn_port *port = ecn_port_find(dev);

	if (!port)
		return NOTIFY_DONE;
	if (event == NETDEV_UNREGISTER && dev == port->netdev)
		detach(port, ECN_END_DROP);
	else if (event == NETDEV_UNREGISTER)
		ecn_flows_remove(port, dev, ECN_END_DROP);
	else if (event == NETDEV_UP || event == NETDEV_CHANGE)
		schedule_work(&port->speed_work);
	return NOTIFY_DONE;
}

static void port_free(struct ecn_port *port)
{
	kfifo_free(&port->deferred);
	free_percpu(port->counters);
	xa_destroy(&port->flows);
	xa_destroy(&port->paths);
	mutex_destroy(&port->mutex);
	kfree(port);
}

static struct ecn_port *port_alloc(struct ib_device *ib)
{
	struct ecn_port *port = kzalloc(sizeof(*port), GFP_KERNEL);

	if (!port)
		return NULL;
	port->ib = ib;
	port->law = first_law;
	port->enabled = first_enabled;
	port->knobs = (struct ecn_knobs)ECN_KNOBS(ECN_KNOB_PRESET);
	mutex_init(&port->mutex);
	spin_lock_init(&port->lock);
	xa_init_flags(&port->flows, XA_FLAGS_ALLOC | XA_FLAGS_LOCK_BH);
	xa_init_flags(&port->paths, XA_FLAGS_ALLOC | XA_FLAGS_LOCK_BH);
	INIT_WORK(&port->speed_work, speed_work);
	INIT_WORK(&port->lookup_work, ecn_qp_lookup_work);
	INIT_DELAYED_WORK(&port->sweep_work, ecn_qp_sweep_work);

	port->counters = alloc_percpu(struct ecn_counters);
	if (!port->counters || kfifo_alloc(&port->deferred, ECN_MAX_DEFERRED, GFP_KERNEL)) {
		port_free(port);
		return NULL;
	}
	return port;
}

static struct ib_client client;

static int add_port(struct ib_device *ib)
{
	struct ecn_port *port;
	int err = -ENOMEM;

	if (ib->ops.driver_id != RDMA_DRIVER_RXE)
		return -EOPNOTSUPP;
	port = port_alloc(ib);
	if (port) {
		rtnl_lock();
		err = attach(port);
		rtnl_unlock();
	}
	if (!err) {
		ib_set_client_data(ib, &client, port);
		return 0;
	}
	if (port)
		port_free(port);
	/* A device with no interface is on its way out. */
	if (err != -ENODEV) {
		pr_err("%s gets no congestion control: %pe; load this module again\n",
		       dev_name(&ib->dev), ERR_PTR(err));
		WRITE_ONCE(add_error, err);
	}
	return err;
}

static void remove_port(struct ib_device *ib, void *data)
{
	struct ecn_port *port = data;

	rtnl_lock();
	if (port->netdev)
		detach(port, ECN_END_SEND);
	rtnl_unlock();

	synchronize_net();
	ecn_hooks_forget_rxe();
	cancel_work_sync(&port->speed_work);
	cancel_work_sync(&port->lookup_work);
	cancel_delayed_work_sync(&port->sweep_work);
	port_free(port);
}

static struct ib_client client = {
	.name = KBUILD_MODNAME,
	.add = add_port,
	.remove = remove_port,
};

static struct notifier_block notifier = { .notifier_call = netdev_event };

/* Each device, now or later, starts with this law and state. */
int ecn_ports_start(enum ecn_law law, bool enabled)
{
	int err;

	first_law = law;
	first_enabled = enabled;
	err = register_netdevice_notifier(&notifier);
	if (err)
		return err;
	err = ib_register_client(&client);
	if (err) {
		unregister_netdevice_notifier(&notifier);
		return err;
	}
	err = READ_ONCE(add_error);
	if (err)
		ecn_ports_stop();
	return err;
}

void ecn_ports_stop(void)
{
	ib_unregister_client(&client);
	unregister_netdevice_notifier(&notifier);
}
