#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Real rxe traffic through a marking bottleneck. Needs --icount, so that no result depends on the host.

. "${0%/*}/../tap.sh"
. "${0%/*}/bed.sh"

vlans() {
	local i

	modprobe 8021q || return
	for i in 0 1 2 3 4; do
		{
			echo "link add link e$i name v$i up type vlan id 5"
			bed_route "$i" "v$i" 5
		} | ip -batch - && ip -n sw -batch - <<-END || return
			link add link p$i name v$i up type vlan id 5
			addr add 10.5.$i.2/24 dev v$i
			neigh add 10.5.$i.1 lladdr $(bed_mac 0 "$i") dev v$i
		END
	done
	controlled --address 10.5.
}

check "the testbed comes up" eval 'bed_up 4 && bed_link'
check "the module loads" bed_use auto
check "WRITE is controlled" controlled --op write
check "status says working" gives 0 'rxe1 .*: working' hwtell ecn status rxe1
check "SEND over IPv6 is controlled" controlled --op send --address fd00
check "READ is controlled" controlled --op read
check "a VLAN is controlled" vlans
check "the module unloads" bed_use stock
finish
