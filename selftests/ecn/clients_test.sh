#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Real clients through the bottleneck, and other people's decoders on what we send. Needs --icount.

. "${0%/*}/../tap.sh"
. "${0%/*}/bed.sh"
. "${0%/*}/nvme.sh"

# pairs FUNCTION: runs `FUNCTION server N` and `FUNCTION client N` for four hosts at once.
pairs() {
	local role i pids=() status=0 marks

	marks=$(counter rxe0 np_cnp_sent)
	for role in server client; do
		for i in 1 2 3 4; do
			"$1" "$role" "$i" >"/tmp/$role$i" 2>&1 &
			pids+=($!)
		done
		sleep 0.3
	done
	for i in "${pids[@]}"; do
		wait "$i" || status=1
	done
	((status == 0 && $(counter rxe0 np_cnp_sent) > marks)) || ! cat /tmp/server1 /tmp/client1
}

# rping's server reads the client's buffer and writes it back, and the client compares.
rping_end() {
	local role=(-s)

	[[ $1 == server ]] || role=(-c -I "10.0.$2.1")
	timeout 60 rping "${role[@]}" -a 10.0.0.1 -p $((7000 + $2)) -V -S 60000 -C 12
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

check "the testbed comes up" eval 'bed_up 4 && bed_cm && bed_link && bed_use auto'
check "rping validates its data" pairs rping_end
check "ib_send_bw finishes" perftest send -e
check "ib_read_bw finishes" perftest read -e
check "ib_write_bw finishes" perftest write
check "NVMe-oF connects" eval 'nvme_target && nvme_connect'
check "top names the kernel's QPs" gives 0 'nvme_rdma|rdma_cm' hwtell ecn top -i 0.01
for size in 4k 128k; do
	check "NVMe-oF verifies $size writes, with no reset" nvme_verifies $size
done
nvme_disconnect
check "traffic is captured" capture
check "tshark accepts every packet" tshark_accepts
check "Scapy agrees with every ICRC" python3 "${0%/*}/scapy_check.py" /tmp/wire.pcap
check "the module unloads" bed_use stock
finish
