#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Makes the smallest testbed, for peer.h: rxe18 on t0, and a wire to t1, which has no address.
# Each of IPv4, IPv6 and VLAN 5 has our address, a second one, the peer's, and a third host's.

set -e
modprobe -a rdma_rxe veth 8021q
echo 1 >/proc/sys/net/ipv4/ip_forward
echo 1 >/proc/sys/net/ipv6/conf/all/forwarding

# network DEVICE OUR_PREFIX PEER SUFFIX
network() {
	echo "addr add ${2}1$4 dev $1
		addr add ${2}9$4 dev $1
		neigh add $3 lladdr 02:00:00:00:01:12 dev $1
		neigh add ${2}7 lladdr 02:00:00:00:01:12 dev $1"
}

ip -batch - <<-END
	link add t0 address 02:00:00:00:00:12 type veth peer t1
	link add link t0 name t5 type vlan id 5
	link set t1 addrgenmode none
	link set t1 up
	link set t0 up
	link set t5 up
	$(network t0 10.0.18. 10.0.17.1 /22)
	$(network t0 fd00:18:: fd00:18::17:1 '/64 nodad')
	$(network t5 10.5.18. 10.5.17.1 /22)
END
rdma link add rxe18 type rxe netdev t0
