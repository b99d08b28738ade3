#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# On the host: captures outlive the boot that made them.
. "${0%/*}/../../tap.sh"

root=$(cd "${0%/*}/../../.." && pwd)
built=$root/build/amd64
scratch=$(mktemp -d -p "$root/build") && cd "$scratch" || exit
trap 'rm -rf "$scratch"' EXIT

guest() { "$root/lab/vm" --timeout 600 -- bash -c "$1"; }

record() {
	guest "grep ' _stext$' /proc/kallsyms >first.stext
		hwtell lbr run -o crash.lbr $built/selftests/lbr/command/cli_victim faults_twice 2>crash.txt
		hwtell lbr syscall rt_sigaction -o kernel.lbr $built/selftests/lbr/command/cli_victim fails_three_ways >kernel.txt
		hwtell lbr func stream_open -o module.lbr -- sh -c ': </dev/lbr; : </dev/lbr' >module.txt" &&
		grep -q ^Then: crash.txt && grep -q ^Decided: kernel.txt && grep -q '\.c:[0-9]' module.txt
}

# KASLR could choose the same place twice, so the second boot goes without it.
decodes_after_a_reboot() {
	"$root/lab/vm" --timeout 600 --lbr none --append nokaslr -- bash -c \
		"grep ' _stext$' /proc/kallsyms >second.stext
		for name in crash kernel module; do hwtell lbr show \$name.lbr | diff \$name.txt - || exit; done" &&
		! cmp -s first.stext second.stext
}

check "a guest records a crash, a system call and a module's function" record
check "another boot, with the kernel elsewhere, shows them the same" decodes_after_a_reboot
finish
