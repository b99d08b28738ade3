# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Reads a guest's kernel log.

# Every oops carries a count such as [#1].
KERNEL_TROUBLE='WARNING:|BUG:|\[#[0-9]+\]|Kernel panic|UBSAN:|unchecked MSR|NMI received|nobody cared'
KERNEL_TROUBLE+='|INFO: (task|rcu|possible|trying)|rcu: INFO|suspected memory leak|=+ BUG |^\[[ 0-9.]+\] BUG '
KERNEL_TROUBLE+='|unregister_netdevice: waiting'
# These describe the emulated CPU, at every boot.
KERNEL_NOTICES='(RETBleed|Speculative Return Stack Overflow|Spectre V2 ?): WARNING:'

# kernel_trouble LOG ALLOWED_REGEX: prints the first warning and what follows, if there is one.
kernel_trouble() {
	grep -aEv "$KERNEL_NOTICES${2:+|$2}" "$1" | grep -aE -m1 -B5 -A60 "$KERNEL_TROUBLE" || ((PIPESTATUS[1] == 0))
}

# Only a guest that ran to its end logs this.
logged_status() { sed -n 's/.*lab: exit status \([0-9]*\).*/\1/p' "$1" | tail -1; }
