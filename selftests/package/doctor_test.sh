# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Stages each obstacle that hwtell doctor knows. The last ones cannot be undone,
# so nothing may follow this test in its guest.
. "${0%/*}/../tap.sh"

release=$(uname -r)
modules=/usr/lib/modules/$release
version=$(hwtell --version | cut -d' ' -f2)
as() { setpriv --reuid "$1" --regid "$(id -g "$1")" --init-groups "${@:2}"; }

# The modules that matter, where depmod is quick.
mkdir /tmp/stock
modprobe --show-depends -a lbr_mod rxe_ecn_mod rdma_rxe veth crc32_generic 2>/dev/null |
	awk -v n=${#modules} '$1 == "insmod" { print substr($2, index($2, "/lib/modules/") + n - 3) }' |
	(cd "$modules" && sort -u | xargs cp -L --parents -t /tmp/stock)
touch /tmp/stock/modules.{order,builtin,builtin.modinfo}

# staged COMMAND STATUS REGEX DOCTOR_ARGUMENT...: after COMMAND has changed the installed modules.
staged() {
	local status=0

	mount -t tmpfs modules "$modules" && cp -r /tmp/stock/* "$modules" &&
		(cd "$modules" && eval "$1") && depmod &&
		gives "$2" "$3" hwtell doctor "${@:4}" || status=1
	umount "$modules"
	return "$status"
}

json_is() { [[ $(hwtell doctor --json | jq -c "$1") == "$2" ]]; }

check "it says what the hardware offers" gives 0 'lbr_mod +ok.*offers .*32' hwtell doctor LBR
check "it unloads what it loaded" gives 1 "" grep _mod /proc/modules
check "so do info and oops" gives 1 "Depth: +32.*off$" \
	eval 'hwtell lbr info && hwtell lbr oops && grep _mod /proc/modules'
check "a module for another machine" gives 1 "n/a.*for arm64" hwtell doctor pmu
check "misuse" gives 2 "not one of lbr" hwtell doctor gpu
check "no rxe device" gives 1 "no Soft-RoCE device.*rdma link add" hwtell doctor ecn
check "nor does it leave what the module needs" gives 1 "" grep -E '^(ib_|rdma_)' /proc/modules
check "JSON" json_is '[.modules[].status]' '["ok","n/a","fault"]'

check "no package" staged "rm updates/lbr_mod.ko" 1 "not installed.*hwtell-dkms" lbr
mkdir -p "/var/lib/dkms/hwtell/$version/build"
check "no headers" staged "rm updates/lbr_mod.ko" 1 "apt install linux-headers-${release%%+*}" lbr
# on DISTRIBUTION COMMAND...: with that ID, or ID_LIKE, in os-release
on() { echo "$1" >/etc/os-release && "${@:2}"; }
rm -f /etc/os-release
check "no headers on Fedora" on ID=fedora staged "rm updates/lbr_mod.ko" 1 "dnf install kernel-devel-${release%%+*}" lbr
check "on openSUSE" on 'ID="opensuse-leap"' staged "rm updates/lbr_mod.ko" 1 "zypper install kernel-amd64-devel" lbr
check "on a kin of Arch" on ID_LIKE=arch staged "rm updates/lbr_mod.ko; echo linux-lts >pkgbase" \
	1 "pacman -S linux-lts-headers" lbr
echo ID=debian >/etc/os-release
check "no compiler" staged "rm updates/lbr_mod.ko; mkdir build; touch build/{Makefile,.kernelvariables}
	echo 'CONFIG_CC_VERSION_TEXT=\"x86_64-linux-gnu-gcc-99 (Debian)\"' >build/.config" \
	1 "compiler of Linux.*apt install make gcc-99 && sudo dkms install" lbr
mkdir -p /usr/lib/modules/7.7-next/kernel /usr/lib/modules/5.5-removed
check "another kernel has no headers" gives 0 "boot of Linux 7.7-next.*apt install linux-headers-7.7-next$" \
	hwtell doctor lbr
check "JSON names it, and no kernel that is gone" json_is '[.other_kernels[].kernel]' '["7.7-next"]'
rm -r /usr/lib/modules/{7.7-next,5.5-removed}
with_headers="rm updates/lbr_mod.ko; mkdir build; touch build/Makefile"
check "not built yet" staged "$with_headers" 1 "not built.*dkms install hwtell/$version -k" lbr
touch "/var/lib/dkms/hwtell/$version/build/make.log"
check "a failed build" staged "$with_headers" 1 "build failed.*make.log" lbr
check "a kernel without rxe" staged "find . -name '*rxe*' -delete" 1 "n/a.*no Soft-RoCE" ecn
# Any module without ib_core's symbols will do for a vendor's.
check "another vendor's ib_core" staged "cp kernel/drivers/net/veth.ko updates/ib_core.ko" \
	1 "another vendor's ib_core \(.*updates/ib_core.ko" ecn
rmmod veth 2>/dev/null

check "a user is told the line to run" gives 1 "sudo modprobe lbr_mod" as member hwtell doctor lbr
check "so is the user of a command" gives '[1-9][0-9]*' "sudo modprobe lbr_mod" \
	as member hwtell lbr run -- true
modprobe lbr_mod
check "no udev rule" gives 1 "no permission.*chgrp hwtell /dev/lbr" as member hwtell doctor lbr
chgrp hwtell /dev/lbr && chmod 660 /dev/lbr
check "not in the group" gives 1 "usermod -aG hwtell nobody" as nobody hwtell doctor lbr
check "a member passes the known-answer test" gives 0 "ok.*test " as member hwtell doctor --test lbr
check "a stale module" staged "sed -i 's/srcversion=./srcversion=x/' updates/lbr_mod.ko" \
	1 "not the one now installed.*rmmod lbr_mod" lbr
rmmod lbr_mod

"$HWTELL_BIN/selftests/lbr/model/model_option" fault=zero
check "a hypervisor that hides the hardware" gives 1 "cannot work here: .*hypervisor" hwtell doctor lbr
"$HWTELL_BIN/selftests/lbr/model/model_option" fault=none

echo integrity >/sys/kernel/security/lockdown
check "lockdown" gives 1 "lockdown +integrity.*in lockdown.*mokutil --import" hwtell doctor lbr
echo 1 >/sys/module/module/parameters/sig_enforce
check "a key that is not enrolled" gives 1 "enrolled key.*mokutil --import /var/lib/dkms/mok.pub" hwtell doctor lbr
check "Ubuntu's key" on ID=ubuntu gives 1 "import /var/lib/shim-signed/mok/MOK.der" hwtell doctor lbr
mkdir -p /etc/dkms/framework.conf.d
printf '%s\n' '# mok_certificate=/no' 'mok_signing_key=/k' 'mok_certificate="/root/own.der"' \
	>/etc/dkms/framework.conf.d/own.conf
check "the administrator's key" gives 1 "import /root/own.der," hwtell doctor lbr
echo 1 >/proc/sys/kernel/modules_disabled
check "loading is disabled" gives 1 "modules_disabled.*modules-load.d" hwtell doctor lbr
finish
