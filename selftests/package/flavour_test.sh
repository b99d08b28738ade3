# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# On another flavour of the kernel, each module that it can have gives a known answer.
. "${0%/*}/../tap.sh"

add_rxe() {
	ip link add near type veth peer far && ip address add 192.0.2.1/24 dev near &&
		ip link set near up && ip link set far up &&
		modprobe rdma_rxe && rdma link add rxe0 type rxe netdev near
}

part=pmu
[[ $(uname -m) != x86_64 ]] || part=lbr
check "$part gives a known answer" gives 0 'ok.*test ' hwtell doctor --test $part
if [[ $(uname -r) == *cloud* ]]; then
	check "doctor says that there is no Soft-RoCE" gives 1 'n/a.*no Soft-RoCE' hwtell doctor ecn
else
	check "an rxe device comes up" add_rxe
	check "ecn gives a known answer" gives 0 'ok.*test ' hwtell doctor --test ecn
fi
finish
