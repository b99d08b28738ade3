# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# An incast testbed inside one guest. Host 0 receives, and hosts 1 to N send.
#
#   rxe1 e1 10.0.1.1 ---- p1 \                    the bottleneck
#   rxe2 e2 10.0.2.1 ---- p2 -+- namespace "sw" - p0 ========== e0 10.0.0.1 rxe0
#   rxeN eN 10.0.N.1 ---- pN /
#
# Host N is also fd00:N::1. The switch is a router: a bridge would leave packets
# charged to their sender, and so push back as no wire does. The hosts share one
# namespace, as older rxe demands, and policy routes keep their packets on the wire.

BIN=$HWTELL_BIN/selftests/ecn

# Tests that share a guest share the testbed.
bed_last=-1
while [[ -e /sys/class/net/e$((bed_last + 1)) ]]; do
	bed_last=$((bed_last + 1))
done

# bed_route N DEVICE NET: traffic from 10.NET.N.1 leaves by the device.
bed_route() {
	local table=$((1000 * ($3 + 1) + $1))

	echo "addr add 10.$3.$1.1/24 dev $2
		neigh add 10.$3.$1.2 lladdr $(bed_mac 1 "$1") dev $2
		route add default via 10.$3.$1.2 dev $2 table $table
		rule add pref 10 from 10.$3.$1.1 iif lo lookup $table"
}

bed_mac() { printf '02:00:00:00:%02x:%02x' "$1" "$2"; }

bed_host() {
	echo "link add e$1 address $(bed_mac 0 "$1") type veth peer p$1 address $(bed_mac 1 "$1") netns sw
		link set e$1 up mtu 1500
		addr add fd00:$1::1/64 dev e$1 nodad
		neigh add fd00:$1::2 lladdr $(bed_mac 1 "$1") dev e$1
		route add ::/0 via fd00:$1::2 dev e$1 table $((1000 + $1))"
	bed_route "$1" "e$1" 0
}

bed_switch_port() {
	echo "link set p$1 up mtu 4200
		addr add 10.0.$1.2/24 dev p$1
		addr add fd00:$1::2/64 dev p$1 nodad
		neigh add 10.0.$1.1 lladdr $(bed_mac 0 "$1") dev p$1
		neigh add fd00:$1::1 lladdr $(bed_mac 0 "$1") dev p$1"
}

bed_rule6() { echo "rule add pref 10 from fd00:$1::1 iif lo lookup $((1000 + $1))"; }
bed_rxe() { echo "link add rxe$1 type rxe netdev e$1"; }

# bed_each FUNCTION FIRST LAST
bed_each() {
	local i

	for ((i = $2; i <= $3; i++)); do
		"$1" "$i"
	done
}

bed_switch() {
	local setting family

	modprobe -a rdma_rxe veth sch_tbf sch_red sch_netem && ip netns add sw || return
	for setting in ipv4/conf/{all,default}/{accept_local=1,rp_filter=0} \
		ipv6/conf/default/{accept_dad=0,router_solicitations=0}; do
		echo "${setting#*=}" >"/proc/sys/net/${setting%=*}"
	done
	# The switch's multicast reports must be over early: RED would drop them, and count it.
	ip netns exec sw sh -c 'cd /proc/sys/net && echo 1 >ipv4/ip_forward &&
		echo 1 >ipv6/conf/default/mldv2_unsolicited_report_interval &&
		echo 1 >ipv6/conf/all/forwarding && echo 0 >ipv6/conf/default/accept_dad'
	for family in -4 -6; do
		ip "$family" -batch - <<<$'rule add pref 100 lookup local\nrule del pref 0'
	done
}

# bed_up N: adds the hosts up to N.
bed_up() {
	local first=$((bed_last + 1))

	((first <= $1)) || return 0
	((first)) || bed_switch || return
	bed_last=$1
	bed_each bed_host "$first" "$1" | ip -batch - &&
		bed_each bed_rule6 "$first" "$1" | ip -6 -batch - &&
		bed_each bed_switch_port "$first" "$1" | ip -n sw -batch - &&
		bed_each bed_rxe "$first" "$1" | rdma --batch -
}

# rdma_cm looks routes up by interface.
bed_cm_rule() { echo "rule add pref 10 from 10.0.$1.1 oif e$1 lookup $((1000 + $1))"; }
bed_cm() { bed_each bed_cm_rule 0 "$bed_last" | ip -batch -; }

# On several CPUs a veth can reorder packets, unless one CPU receives them all.
bed_keep_order() {
	# shellcheck disable=SC2016 # the inner shell expands it
	local script='for file in /sys/class/net/[ep]*/queues/rx-0/rps_cpus; do echo 1 >$file; done'

	sh -c "$script" && ip netns exec sw sh -c "$script"
}

# How often the slab allocator gives pages back, and clears new ones, depends on its history, and
# moves the cost of a packet by 4%. This makes it keep them, for stock rxe and for us alike.
bed_steady_slabs() {
	local file

	for file in /sys/kernel/slab/{kmalloc-[1248]k,skbuff_*}/min_partial; do
		echo 1000 >"$file"
	done
}

# bed_link [NAME=VALUE...]: every link runs at one rate, and only p0 has a short buffer.
# Marks begin at "mark" KB, or never if that is 0. The round trip is "delay", all on the way
# back, and "loss" is a percentage lost at random on the way there. Rate 0 removes all limits.
# "edge" gives the hosts' links another rate.
bed_link() {
	local rate=100 mtu=1500 buffer=128 mark=16 delay=50us loss=0 edge=0 i links hosts switch shaper

	(($# == 0)) || local "$@"
	shaper="tbf rate ${rate}mbit burst $((2 * mtu + 100))"
	for ((i = 0; i <= bed_last; i++)); do
		links+="link set e$i mtu $mtu"$'\n'
		hosts+="qdisc replace dev e$i root handle 9: pfifo"$'\n'"qdisc del dev e$i root"$'\n'
		switch+="qdisc replace dev p$i root handle 9: pfifo"$'\n'"qdisc del dev p$i root"$'\n'
		((rate)) || continue
		hosts+="qdisc add dev e$i root ${shaper/rate $rate/rate $((edge ? edge : rate))} limit 64m"$'\n'
		((i == 0)) || switch+="qdisc add dev p$i root netem delay $delay limit 100000"$'\n'
	done
	if ((rate)); then
		switch+="qdisc add dev p0 root handle 1: $shaper limit ${buffer}k"$'\n'
		if [[ $loss != 0 ]]; then
			switch+="qdisc add dev p0 parent 1:1 netem loss $loss% limit $buffer"$'\n'
		elif ((mark)); then
			switch+="qdisc add dev p0 parent 1:1 red limit ${buffer}k min ${mark}k"
			switch+=" max $((3 * mark))k avpkt 1024 burst $((mark + 1)) probability 1"
			switch+=" bandwidth ${rate}mbit ecn"$'\n'
		fi
	fi
	ip -batch - <<<"$links" && tc -batch - <<<"$hosts" && tc -n sw -batch - <<<"$switch"
}

# bed_use stock|auto|dcqcn: loads the module afresh with that law, or unloads it.
bed_use() {
	[[ ! -d /sys/module/rxe_ecn_mod ]] || rmmod rxe_ecn_mod || return
	[[ $1 == stock ]] || modprobe rxe_ecn_mod law="$1"
}

# results COMMAND...: prints the command's NAME=VALUE words, and puts them in ${got[NAME]}.
declare -A got
results() {
	local line word

	got=()
	line=$("$@") || return
	echo "$line"
	for word in $line; do
		got[${word%=*}]=${word#*=}
	done
}

incast() { results "$BIN/incast" "$@"; }

# holds CONDITION: an awk expression over the names of the last results.
holds() {
	local name values=()

	for name in "${!got[@]}"; do
		values+=(-v "$name=${got[$name]}")
	done
	awk "${values[@]}" "BEGIN { exit !($1) }" || { echo "does not hold: $1"; return 1; }
}

# counter DEVICE NAME
counter() { hwtell ecn stats "$1" | awk -v name="$2" '$1 == name { print $2 }'; }

# A debug kernel is too slow for a test of rates, and lacks the block layer and some qdiscs.
check_unless_slow() { skip_if_slow "a debug kernel cannot run it in time" "$@"; }

# Four senders, with data verified, for just long enough to see whether they are controlled.
SHORT=(--senders 4 --retries 6 --verify --depth 4 --size 32768 --warm 0.06 --duration 0.04)

# controlled OPTION...: marks become CNPs, which keep the link busy and, after the opening
# burst, the buffer from filling.
controlled() {
	local full="mbps > 50 && least > 0 && drops == 0"
	local before longer=()

	# A debug kernel cannot fill the link, so it gets a slower one and only has to be right.
	if [[ ${HWTELL_SLOW-} ]]; then
		bed_link rate=5 buffer=1024 mark=4 || return
		full='mbps > 0' longer=(--size 8192 --timeout 20 --duration 0.5)
	fi
	before=$(counter rxe1 rp_cnp_handled)
	incast "${SHORT[@]}" "${longer[@]}" "$@" && holds "$full && !dead && !corrupt" &&
		(($(counter rxe1 rp_cnp_handled) > before))
}
