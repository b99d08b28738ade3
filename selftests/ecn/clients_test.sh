#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Real clients through the bottleneck, and other people's decoders on what we send. Needs --icount.

. "${0%/*}/../tap.sh"
. "${0%/*}/bed.sh"
. "${0%/*}/nvme.sh"

senders='1 2 3 4' link=() ping_bytes=60000 pings=12
# A debug kernel's clients may not overlap, so there each can congest the port alone.
[[ -z ${HWTELL_SLOW-} ]] || senders='1 2' link=(rate=1 edge=100 buffer=1024 mark=4) ping_bytes=30000 pings=2

# await_servers COUNT: rping listens through rdma_cm, and perftest on TCP.
await_servers() {
	local tries

	for ((tries = 0; tries < 300; tries++)); do
		(($({ rdma resource show cm_id && ss -ltn; } | grep -c LISTEN) < $1)) || return 0
		sleep 0.1
	done
}

# pairs FUNCTION: runs `FUNCTION server N` and `FUNCTION client N` for all senders at once.
pairs() {
	local role i pids=() status=0 marks

	marks=$(counter rxe0 np_cnp_sent)
	for role in server client; do
		for i in $senders; do
			"$1" "$role" "$i" >"/tmp/$role$i" 2>&1 &
			pids+=($!)
		done
		[[ $role == client ]] || await_servers ${#pids[@]}
	done
	for i in "${pids[@]}"; do
		wait "$i" || status=1
	done
	((status == 0)) || ! tail /tmp/server? /tmp/client? || return
	(($(counter rxe0 np_cnp_sent) > marks)) || ! echo "no mark was answered"
}

# rping's server reads the client's buffer and writes it back, and the client compares.
rping_end() {
	local role=(-s)

	[[ $1 == server ]] || role=(-c -I "10.0.$2.1")
	timeout 60 rping "${role[@]}" -a 10.0.0.1 -p $((7000 + $2)) -V -S "$ping_bytes" -C "$pings"
}

# In a READ test the data flows from the server, so that is on the sending host.
perftest_end() {
	local device=rxe0 peer=()

	[[ $1/$test != @(client/send|client/write|server/read) ]] || device=rxe$2
	[[ $1 == server ]] || peer=(127.0.0.1)
	timeout 120 "ib_${test}_bw" -d "$device" -p $((18000 + $2)) -x 1 -F -Q 1 -n 16 -t 16 \
		"${wait[@]}" "${peer[@]}"
}

perftest() {
	local test=$1 wait=("${@:2}")

	pairs perftest_end
}

nvme_verifies() {
	results nvme_fio --bs="$1" --size=2m --verify=crc32c &&
		holds "!error && !resets && written_kb == 8192 && read_kb == 8192"
}

capture() {
	local pid

	ip netns exec sw dumpcap -q -i p0 -P -w /tmp/wire.pcap 2>/tmp/dumpcap &
	pid=$!
	until grep -q File: /tmp/dumpcap; do
		kill -0 "$pid" && sleep 0.05 || return
	done
	incast "${SHORT[@]}" --warm 0 --duration 0.02 &&
		incast "${SHORT[@]}" --warm 0 --duration 0.02 --address fd00 && sleep 1
	kill -INT "$pid" && wait "$pid"
}

tshark_accepts() {
	local roce='udp.dstport == 4791'

	tshark -r /tmp/wire.pcap -o ip.check_checksum:TRUE -Y "$roce" -T fields -E separator=, \
		-e infiniband.bth.opcode -e infiniband.bth.a -e ip.checksum.status -e _ws.malformed |
		awk -F, '{ cnps += $1 == 129; asks += $1 == 7 && $2 ~ /1|True/; bad += $1 == "" || $3 == "0" || $4 != "" }
			END { print NR " packets, " cnps " CNPs, " asks " altered, " bad " bad"
			      exit !(cnps && asks && !bad) }'
}

set_up() { bed_up 4 && bed_cm && bed_link "${link[@]}" && bed_use auto; }

check "the testbed comes up" set_up
check "rping validates its data" pairs rping_end
check_unless_slow "ib_send_bw finishes" perftest send -e
check_unless_slow "ib_read_bw finishes" perftest read -e
check_unless_slow "ib_write_bw finishes" perftest write
check_unless_slow "NVMe-oF connects" eval 'nvme_target && nvme_connect'
check_unless_slow "top names the kernel's QPs" gives 0 'nvme_rdma|rdma_cm' hwtell ecn top -i 0.01
for size in 4k 128k; do
	check_unless_slow "NVMe-oF verifies $size writes, with no reset" nvme_verifies $size
done
[[ ${HWTELL_SLOW-} ]] || nvme_disconnect
check_unless_slow "traffic is captured" capture
check_unless_slow "tshark accepts every packet" tshark_accepts
check_unless_slow "Scapy agrees with every ICRC" python3 "${0%/*}/scapy_check.py" /tmp/wire.pcap
check "the module unloads" bed_use stock
finish
