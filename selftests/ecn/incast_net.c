// SPDX-License-Identifier: GPL-2.0
/* The incast load's TCP flows, and its view of the testbed's bottleneck. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <libmnl/libmnl.h>
#include <linux/gen_stats.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

#include "incast.h"

static int tcp_socket(int host, struct sockaddr_in *address, const char *control)
{
	int fd = socket(AF_INET, SOCK_STREAM, 0), one = 1;
	socklen_t len = sizeof(*address);

	*address = (struct sockaddr_in){ AF_INET, 0, { htonl(10 << 24 | host << 8 | 1) } };
	need(fd >= 0 && !setsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, control, strlen(control)));
	need(!setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &one, sizeof(one)));
	need(!bind(fd, (void *)address, len) && !getsockname(fd, (void *)address, &len));
	return fd;
}

void tcp_connect(struct flow *flow, int sender, const char *congestion_control)
{
	struct sockaddr_in server, client;
	int listener = tcp_socket(0, &server, congestion_control);

	flow->from.fd = tcp_socket(sender, &client, congestion_control);
	need(!listen(listener, 1) && !connect(flow->from.fd, (void *)&server, sizeof(server)));
	flow->to.fd = accept(listener, NULL, NULL);
	need(flow->to.fd >= 0 && !close(listener));
}

void tcp_pump(struct flow *flow)
{
	static char data[1 << 16];
	ssize_t got;

	while ((got = recv(flow->to.fd, data, sizeof(data), MSG_DONTWAIT)) > 0)
		flow->banked += (double)got;
	while (send(flow->from.fd, data, sizeof(data), MSG_DONTWAIT) > 0)
		;
}

static int take_qdisc(const struct nlmsghdr *message, void *data)
{
	struct switch_port *port = data;
	struct nlattr *attr;

	mnl_attr_for_each(attr, message, sizeof(struct tcmsg)) {
		const struct tc_stats *stats = mnl_attr_get_payload(attr);

		if (mnl_attr_get_type(attr) == TCA_STATS)
			*port = (struct switch_port){ stats->packets, stats->drops, stats->backlog };
	}
	return MNL_CB_OK;
}

static struct mnl_socket *open_switch(int *ifindex)
{
	int here = open("/proc/self/ns/net", O_RDONLY), there = open("/run/netns/sw", O_RDONLY);
	struct mnl_socket *nl;

	need(here >= 0 && there >= 0 && !setns(there, CLONE_NEWNET));
	nl = mnl_socket_open(NETLINK_ROUTE);
	*ifindex = (int)if_nametoindex("p0");
	need(nl && !mnl_socket_bind(nl, 0, MNL_SOCKET_AUTOPID) && !setns(here, CLONE_NEWNET));
	close(here);
	close(there);
	return nl;
}

/* All zeros if the port has no queue. */
struct switch_port bottleneck(void)
{
	static struct mnl_socket *nl;
	static int ifindex;
	struct switch_port port = {};
	char buffer[8192];
	struct nlmsghdr *request = mnl_nlmsg_put_header(buffer);
	struct tcmsg *tc = mnl_nlmsg_put_extra_header(request, sizeof(*tc));
	ssize_t len;

	if (!nl)
		nl = open_switch(&ifindex);
	request->nlmsg_type = RTM_GETQDISC;
	request->nlmsg_flags = NLM_F_REQUEST | NLM_F_ECHO | NLM_F_ACK;
	tc->tcm_ifindex = ifindex;
	tc->tcm_parent = TC_H_ROOT;
	need(mnl_socket_sendto(nl, request, request->nlmsg_len) > 0);
	do {
		len = mnl_socket_recvfrom(nl, buffer, sizeof(buffer));
	} while (len > 0 && mnl_cb_run(buffer, len, 0, 0, take_qdisc, &port) > 0);
	return port;
}
