#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Loading the module, and hwtell ecn. Needs --icount.

. "${0%/*}/../tap.sh"
. "${0%/*}/bed.sh"

as_nobody() { setpriv --reuid nobody --clear-groups "$@"; }

# Names that would clear a terminal, end a string or a line, or not be UTF-8
hostile_device=$'r\e[2J"\\\n\xff' hostile_netdev=$'n\e"\xff'

refuses_without_rxe() {
	local status=0 lines

	mkdir -p /etc/modprobe.d
	printf '%s\n' "install rdma_rxe /bin/false" >/etc/modprobe.d/no-rxe.conf
	lines=$(dmesg | grep -c 'rxe_ecn_mod: cannot work here')
	gives 1 'No such device' modprobe rxe_ecn_mod &&
		(($(dmesg | grep -c 'rxe_ecn_mod: cannot work here') == lines + 1)) &&
		gives 1 'rdma_rxe does not load' hwtell ecn enable || status=1
	rm /etc/modprobe.d/no-rxe.conf
	return "$status"
}

looking_loads_nothing() {
	local words

	for words in status stats 'stats --prometheus' get top; do
		# shellcheck disable=SC2086 # the command's words
		gives 1 'not loaded.*hwtell ecn enable' hwtell ecn $words || return
	done
	gives 1 'no Soft-RoCE device' hwtell doctor ecn && ! grep -E '^(rxe_ecn_mod|rdma_rxe) ' /proc/modules
}

doctor_leaves_it_off() {
	bed_use stock && gives 0 'is off until' hwtell doctor ecn && [[ ! -e /sys/module/rxe_ecn_mod ]] &&
		bed_use auto
}

# node_exporter refuses a metric of its own name with another HELP line.
has_help_lines() {
	local text

	text=$(hwtell ecn stats --prometheus) &&
		[[ $text == *'# HELP node_infiniband_rp_cnp_packets_handled_total The number of CNP packets handled by the Reaction Point HCA '* ]] &&
		diff <(awk '$2 == "HELP" && NF > 3 { print $3 }' <<<"$text") <(awk '$2 == "TYPE" { print $3 }' <<<"$text")
}

sets() { hwtell ecn set "${@:3}" && gives 0 "^$2\$" hwtell ecn get rxe0 "$1"; }

all_or_nothing() {
	gives 2 'rpg_gd must be from 10 to 15' hwtell ecn set rxe0 cnp_dscp=1 rpg_gd=9 &&
		gives 0 '^48$' hwtell ecn get rxe0 cnp_dscp
}

switches() {
	hwtell ecn disable e1 && gives 0 'rxe1 \(e1, auto\): disabled' hwtell ecn status rxe1 &&
		gives 0 'no marks arrive' hwtell ecn status rxe0 && hwtell ecn enable &&
		gives 0 '"enabled": ?true' hwtell ecn status rxe1 --json
}

starts_as_told() {
	bed_use stock && modprobe rxe_ecn_mod law=DCQCN enable=0 &&
		gives 0 'dcqcn\): disabled' hwtell ecn status rxe0 && bed_use auto
}

# The load runs under a name that would clear a terminal.
top_shows_the_qps() {
	local load=/tmp/$'in\ecast' status=0 number='[0-9.]+' pid

	cp "$BIN/incast" "$load" && bed_link rate=5 mark=4 || return
	"$load" --senders 2 --depth 4 --duration 60 --warm 0 &
	pid=$!
	until (($(counter rxe1 rp_cnp_handled) > 0)); do
		kill -0 "$pid" || return
	done
	gives 0 "rxe1 +[0-9]+ 10.0.0.1 +[0-9]+ in.x1bcast +$pid +$number +- +$number +$number" \
		hwtell ecn top -i 0.02 || status=1
	gives 0 '"peer": ?"10.0.1.1".*"marks": ?[1-9]' hwtell ecn top rxe0 -i 0.01 --json || status=1
	kill "$pid" && wait "$pid" && gives 0 'QPs: 0' hwtell ecn top -i 0.01 && return "$status"
}

names_stay_text() {
	local shown='r\x1b[2J"\\x0a\xff' label='{device="r\\x1b[2J\"\\\\x0a\\xff",port="1"} 0'

	ip link add "$hostile_netdev" up type veth peer n1 && ip link set n1 up &&
		rdma link add "$hostile_device" type rxe netdev "$hostile_netdev" || return
	[[ $(hwtell ecn status "$hostile_device") == "$shown"' (n\x1b"\xff, auto): '* &&
		$(hwtell ecn get "$shown" --json | jq -r '.[0].device') == "$shown" &&
		$(hwtell ecn stats "$hostile_netdev" --prometheus) == *"rxe_ecn_flows$label"* ]]
}

hostile_device_obeys() {
	hwtell ecn disable "$hostile_device" && gives 0 disabled hwtell ecn status "$hostile_device" &&
		hwtell ecn enable
}

if [[ -d /sys/module/rdma_rxe ]]; then
	skip "without rdma_rxe it refuses, with one line" "rdma_rxe is loaded"
else
	check "without rdma_rxe it refuses, with one line" refuses_without_rxe
	check_unless_slow "a command that only looks loads nothing" looking_loads_nothing
	check "enable loads it, and asks for a device" gives 1 'rdma link add' hwtell ecn enable
	check "rdma_rxe stays free to unload" rmmod rdma_rxe
fi
check "the testbed comes up" eval 'bed_up 2 && modprobe rxe_ecn_mod'
check "get lists mlx5's defaults" \
	gives 0 'rpg_time_reset +300 +us, 1 to 131071, default 300' hwtell ecn get rxe0
check "set takes NAME=VALUE" sets rpg_ai_rate 7 rxe0 rpg_ai_rate=7
check_unless_slow "set takes what people type" sets rpg_time_reset 55 e0 'RPG-TIME-RESET = 55us'
check_unless_slow "set is for one device" gives 0 '^300$' hwtell ecn get rxe1 rpg_time_reset
check_unless_slow "set with no device is for all" sets law dcqcn law DCQCN
check_unless_slow "set restores a default" sets law auto law=default
check_unless_slow "a value out of range changes nothing" all_or_nothing
for bad in cnp_dscp={64,-1,1x,18446744073709551616}; do
	check_unless_slow "$bad is refused with the range" gives 2 'from 0 to 63' hwtell ecn set rxe0 "$bad"
done
check_unless_slow "an unknown setting is refused" gives 2 'no setting speed' hwtell ecn set rxe0 speed=1
check_unless_slow "an unknown law is refused" gives 2 'auto or dcqcn' hwtell ecn set law=reno
check_unless_slow "an unknown device is refused" gives 1 'not an rxe device' hwtell ecn stats mlx5_0
check_unless_slow "anyone may read" gives 0 np_cnp_sent as_nobody hwtell ecn stats
check_unless_slow "only an administrator may change" gives 1 CAP_NET_ADMIN as_nobody hwtell ecn disable
check_unless_slow "another namespace sees nothing" gives 0 '^\[ *\]$' unshare -n hwtell ecn stats --json
check_unless_slow "disable and enable" switches
check_unless_slow "parameters set how devices start" starts_as_told
check_unless_slow "doctor tries the module without turning it on" doctor_leaves_it_off
check "top shows each QP, and its owner as text" top_shows_the_qps
check "stats has node_exporter's names" gives 0 \
	'node_infiniband_np_cnp_packets_sent_total\{device="rxe0",port="1"\} [1-9]' \
	hwtell ecn stats --prometheus
check_unless_slow "and its HELP lines" has_help_lines
check_unless_slow "hostile device names stay text" names_stay_text
check_unless_slow "such a device can be changed" hostile_device_obeys
check "doctor's test passes" gives 0 'damaged CNP was seen' eval 'hwtell doctor --test || :'
check_unless_slow "that device goes" ip link del "$hostile_netdev"
check "the module unloads" bed_use stock
check "an unknown law does not load" gives 1 'Invalid argument' modprobe rxe_ecn_mod law=reno
finish
