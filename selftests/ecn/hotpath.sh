#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Sorting a packet takes no byte swap, lock or allocation; and the layout of a flow.

. "${0%/*}/../tap.sh"
. "${0%/*}/../layout.sh"

module=$1

# A sort function may only hand a packet on, to one of these.
CALLEES='send_unknown|receive_paged|ecn_send|ecn_signal_receive'
CALLEES+='|__fentry__|_mcount|__stack_chk_(fail|guard)|__x86_return_thunk'
CALLEES+='|ecn_by_(peer_)?qpn|ecn_table_seed|\.data|\.text|\.bss|__ref_stack_chk_guard'
SWAPS='bswap|movbe|ro[lr]w? +.0x8,|xchg +%[a-d][hl]|rev(16|32)?[[:space:]]'
LOCKS='lock |cmpxchg|xchg.*\(|ld[a]?xr|cas[al]*[[:space:]]|ldadd|swp'

sorts_plainly() {
	local code

	code=$("$OBJDUMP" -dr --no-show-raw-insn --disassemble="$1" "$module" | grep -P '^\s+\w+:')
	[[ $(wc -l <<<"$code") -gt 10 ]] || { echo "there is no $1"; return 1; }
	# A relocation, on the line after an instruction, names its true target.
	! grep -E "[[:space:]]($SWAPS|$LOCKS)" <<<"$code" &&
		! tac <<<"$code" | awk '/R_(X86_64|AARCH64)_/ { print; getline; next } /</' |
		grep -Ev "[[:space:]<]($CALLEES|$1)"
}

# breaks FUNCTION REGEX: the rule finds such a line in a function that it is not for.
breaks() { gives 1 "$2" sorts_plainly "$1"; }

check "the rule catches a byte swap" breaks ecn_emit_report 'bswap|movbe|rev'
check "the rule catches a lock" breaks ecn_send_watch 'spin_lock|ldaxr'
for function in ecn_sort_{in,out}{4,6}; do
	check "$function: no byte swap, lock or allocation" sorts_plainly "$function"
done
check_layout "$module" ecn_flow 832 by_peer_qpn dev peer_qpn peer local
check_layout "$module" ecn_lane 296 bytes next una read_run started
check_layout "$module" ecn_counters 152 np_ecn_marked_roce_packets np_cnp_sent rp_cnp_handled
finish
