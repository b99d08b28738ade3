#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The kernel's source lines. It needs the vmlinux of Debian's linux-image-RELEASE-dbg.
. "${0%/*}/cli.sh" variants

vmlinux=$HWTELL_SHARED/data/vmlinux-$(uname -r)
installed=/usr/lib/debug/lib/modules/$(uname -r)/vmlinux
name="the deciding tests have their source lines"

names_the_lines() {
	mkdir -p "${installed%/*}" && ln -s "$vmlinux" "$installed" &&
		hwtell lbr syscall rt_sigaction -- "$victim" keeps_failing 5 >report || return
	rm "$installed"
	grep ^Decided: report | sort -u | tee decided
	has report '^Decided: in do_sigaction\(\) at signal.c:[0-9]+ \(do_sigaction\+0x[0-9a-f]+\)$' \
		'^ +1 +__x64_sys_rt_sigaction\+0x[0-9a-f]+ +signal.c:[0-9]+' &&
		(($(grep -c 'at signal.c:' decided) == 3)) && ! grep ^Hint: report
}

if [[ -e $vmlinux ]]; then
	check "$name" names_the_lines
else
	skip "$name" "there is no $vmlinux"
fi
finish
