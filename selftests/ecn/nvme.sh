# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# NVMe over RDMA on bed.sh: host 0 is the target, and hosts 1 to 4 are initiators.

NVMET=/sys/kernel/config/nvmet

nvme_target() {
	local i subsystem

	modprobe -a nvmet-rdma nvme-rdma configfs && modprobe brd rd_nr=4 rd_size=16384 &&
		mount -t configfs configfs /sys/kernel/config && mkdir $NVMET/ports/1 || return
	for i in trtype=rdma adrfam=ipv4 traddr=10.0.0.1 trsvcid=4420; do
		echo "${i#*=}" >"$NVMET/ports/1/addr_${i%=*}"
	done
	for i in 1 2 3 4; do
		subsystem=$NVMET/subsystems/disk$i
		mkdir -p "$subsystem/namespaces/1" &&
			echo 1 >"$subsystem/attr_allow_any_host" &&
			printf /dev/ram%d $((i - 1)) >"$subsystem/namespaces/1/device_path" &&
			echo 1 >"$subsystem/namespaces/1/enable" &&
			ln -s "$subsystem" $NVMET/ports/1/subsystems/ || return
	done
}

nvme_disks() { find /dev -maxdepth 1 -regex '/dev/nvme[0-9]+n1'; }

nvme_connect() {
	local i options

	for i in 1 2 3 4; do
		options=transport=rdma,traddr=10.0.0.1,trsvcid=4420,host_traddr=10.0.$i.1,nqn=disk$i
		options+=,hostnqn=nqn.2014-08.org.example:host$i,reconnect_delay=1
		echo "$options,hostid=00000000-0000-0000-0000-00000000000$i" >/dev/nvme-fabrics || return
	done
	for ((i = 0; i < 100 && $(nvme_disks | wc -l) < 4; i++)); do
		sleep 0.05
	done
	((i < 100))
}

nvme_disconnect() {
	local file

	for file in /sys/class/nvme/nvme*/delete_controller; do
		echo 1 >"$file"
	done
}

nvme_recoveries() { dmesg | grep -c 'nvme.*: \(starting error recovery\|resetting controller\)'; }

# nvme_fio FIO_OPTION...: writes to the four disks at once, and prints mbps, errors and resets.
nvme_fio() {
	local disk jobs=() before report

	for disk in $(nvme_disks); do
		jobs+=("--name=${disk##*/}" "--filename=$disk")
	done
	before=$(nvme_recoveries)
	report=$(fio --thread --ioengine=libaio --direct=1 --rw=write --iodepth=32 --group_reporting \
		--clocksource=clock_gettime --verify_state_save=0 --output-format=terse "$@" "${jobs[@]}")
	# In the terse format: the error, then KB read and written, and ms spent writing.
	awk -F';' -v resets=$(($(nvme_recoveries) - before)) '$1 == 3 {
		printf "mbps=%.2f error=%d read_kb=%d written_kb=%d resets=%d\n",
			$50 ? $47 * 8.192 / $50 : 0, $5, $6, $47, resets
	}' <<<"$report"
}
