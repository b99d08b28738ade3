# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# In a guest: each module's main job, from the installed packages alone.
# $1 is a directory of programs that were built against them.
set -eux

[[ $(command -v hwtell) == /usr/bin/hwtell ]]
if [[ $(uname -m) == x86_64 ]]; then
	/usr/lib/systemd/systemd-udevd --daemon
	echo lbr_mod >/etc/modules-load.d/hwtell.conf
	/usr/lib/systemd/systemd-modules-load
	udevadm settle
	[[ $(stat -c %G:%a /dev/lbr) == hwtell:660 ]]
	hwtell lbr run -- "$1/crash" 2>&1 | grep '^Cause: .*crash.c:'
else
	modprobe armpmu_mod
	hwtell pmu profile -- "$1/example-pmu_profile" 2>&1 | grep 'sorting (region)'
fi

ip link add near type veth peer far
ip address add 192.0.2.1/24 dev near
ip link set near up
ip link set far up
modprobe rdma_rxe
rdma link add rxe0 type rxe netdev near
modprobe rxe_ecn_mod
hwtell doctor --test

for example in "$1"/example-*; do
	"$example"
done
