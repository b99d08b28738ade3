#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Real rxe traffic through a marking bottleneck. Needs --icount, so that no result depends on the host.

. "${0%/*}/../tap.sh"
. "${0%/*}/bed.sh"

vlans() {
	local i

	modprobe 8021q || return
	# The switch's MTU rules out IPv6, whose first packets it would drop as not ECN-capable.
	for i in 0 1 2 3 4; do
		{
			echo "link add link e$i name v$i up type vlan id 5"
			bed_route "$i" "v$i" 5
		} | ip -batch - && ip -n sw -batch - <<-END || return
			link add link p$i name v$i mtu 1200 up type vlan id 5
			addr add 10.5.$i.2/24 dev v$i
			neigh add 10.5.$i.1 lladdr $(bed_mac 0 "$i") dev v$i
		END
	done
	controlled --address 10.5.
}

# Left to itself, rxe would wait for the rest of the READ and then for a timeout, at each loss.
long_read_survives_loss() {
	bed_link && tc -n sw -batch - <<-END || return
		qdisc add dev p1 ingress
		filter add dev p1 ingress matchall action pass random determ drop 100
	END
	incast --senders 1 --op read --size 262144 --depth 1 --verify --retries 6 --warm 0 \
		--duration 0.1 && tc -n sw qdisc del dev p1 ingress && holds "!dead && !corrupt" || return
	# Linux 6.1 reaches only about 60 Mb/s here.
	if [[ $(uname -r) == 6.1.* ]]; then holds "mbps > 45"; else holds "mbps > 80"; fi
}

# repairs OPERATION ADDRESS NETEM...: one QP keeps the link full.
repairs() {
	bed_link delay=1ms buffer=1024 && bed_use auto &&
		tc -n sw qdisc replace dev p0 parent 1:1 netem limit 1000 "${@:3}" &&
		incast --senders 1 --op "$1" --address "$2" --depth 4 --verify --retries 6 --warm 0.08 \
			--duration 0.1 && holds "mbps > 75 && !dead && !corrupt"
}

names_a_short_timeout() {
	bed_link delay=30ms buffer=1024 && bed_use auto &&
		incast --senders 1 --size 4096 --depth 1 --timeout 12 --retries 6 --verify --warm 0 \
			--duration 0.2 && holds "mbps > 0.5 && !dead && !corrupt" &&
		gives 0 'timeout is under the round trip \(10.0.0.1\)' hwtell ecn status rxe1
}

# A QP's first data comes before its flow is known, and must not be taken as missing.
reads_are_controlled_and_not_repeated() {
	local i

	bed_link buffer=1024 && bed_use auto && controlled --op read || return
	[[ -z ${HWTELL_SLOW-} ]] || return 0
	for i in 1 2 3 4; do
		(($(counter "rxe$i" rp_losses) == 0)) || return
	done
	bed_link
}

# The policer has tokens for one packet, which it drops. Byte 28 is the opcode, and 13 begins a READ.
read_survives_losing_its_first_packet() {
	bed_link && bed_use auto && tc -n sw -batch - <<-END || return
		qdisc add dev p1 ingress
		filter add dev p1 ingress protocol ip u32 match u8 13 0xff at 28 \
			action police rate 1kbit burst 1600 mtu 1600 conform-exceed pass/drop
	END
	incast --senders 1 --op read --size 4096 --depth 4 --verify --retries 6 --warm 0 \
		--duration 0.1 && gives 0 'dropped 1,' tc -n sw -s filter show dev p1 ingress &&
		tc -n sw qdisc del dev p1 ingress && holds "mbps > 20 && !dead && !corrupt"
}

check "the testbed comes up" eval 'bed_up 4 && bed_link'
check "the module loads" bed_use auto
check "WRITE is controlled" controlled --op write
check "status says working" gives 0 'rxe1 .*: working' hwtell ecn status rxe1
check_unless_slow "SEND over IPv6 is controlled" controlled --op send --address fd00
check "READ is controlled, and nothing is repeated" reads_are_controlled_and_not_repeated
check_unless_slow "a VLAN is controlled" vlans
check_unless_slow "a long READ survives losses" long_read_survives_loss
check_unless_slow "a READ that loses its first packet keeps its speed" read_survives_losing_its_first_packet
check_unless_slow "WRITE keeps its speed through 1% loss" repairs write 10.0. loss 1%
check_unless_slow "SEND over IPv6 does through reordering" repairs send fd00 delay 300us reorder 1%
check_unless_slow "status names a timeout under the round trip" names_a_short_timeout
check "the module unloads" bed_use stock
finish
