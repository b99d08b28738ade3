#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage: hotpath.sh lbr_mod.ko
# The rules of the hot paths, read from the built module.
# shellcheck source=selftests/tap.sh
. "${0%/*}/../../tap.sh"
# shellcheck source=selftests/layout.sh
. "${0%/*}/../../layout.sh"

module=$1

# From the top of the function to its first WRMSR there is no call, return or jump, but
# for conditional jumps that leave that stretch: those are taken only to skip the freeze.
freezes_first() {
	"$OBJDUMP" -d --no-show-raw-insn --disassemble="$1" "$module" | awk '
		function fault(text) { print text; failed = 1 }
		function number(hex,  i, n) {
			for (i = 1; i <= length(hex); i++)
				n = n * 16 + index("0123456789abcdef", substr(hex, i, 1)) - 1
			return n
		}
		frozen || !/^ *[0-9a-f]+:\t/ { next }
		$2 == "wrmsr" { frozen = number(substr($1, 1, length($1) - 1)); next }
		/\t(cs |notrack )?(call|jmp|ret|loop|int|ud2)/ { fault("before the freeze:" $0) }
		$2 ~ /^j/ { targets[$0] = number($3) }
		END {
			if (!frozen)
				fault("there is no freeze")
			for (line in targets)
				if (targets[line] <= frozen)
					fault("taken on the way to the freeze:" line)
			exit failed
		}'
}

# Out of line, or through the paravirt table, a register access would be a call.
accessors_are_inline() {
	! "$OBJDUMP" -t "$module" | grep -E ' (lbr_(rd|wr)msr|lbr_hw_(freeze|thaw)|lbr_capture_begin|__fentry__)\b'
}

for entry in function kprobe return step function_end syscall_end page_fault bug trap panic; do
	check "lbr_capture_$entry takes no branch before the freeze" freezes_first "lbr_capture_$entry"
done
check "the accessors are inline, and no function calls ftrace" accessors_are_inline
check_layout "$module" lbr_cpu 128 mode select top state gap online busy dirty notifier
check_layout "$module" lbr_path 4096 at end resume stack task context away
check_layout "$module" lbr_ring 32 slots head tail lost
check_layout "$module" lbr_thread 1920 node task mode followers
check_layout "$module" lbr_trail 1792 lock pid start_time exec_id used
finish
