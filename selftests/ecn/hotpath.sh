#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# A packet on a clear path takes no lock or allocation, and its sorting no byte swap; and a flow's layout.

. "${0%/*}/../tap.sh"
. "${0%/*}/../layout.sh"

module=$1

# A sort function may only hand a packet on, to one of these. The first two are the rest of a clear path.
SORTED='ecn_send|ecn_signal_receive_plain|send_unknown|receive_paged|ecn_signal_receive(_rival)?'
# And those two only to these, when the path is not clear
UNCLEAR='offer|receive'
NO_CALL='__fentry__|_mcount|__stack_chk_(fail|guard)|__x86_return_thunk|__ref_stack_chk_guard'
NO_CALL+='|ecn_by_(peer_)?qpn|ecn_table_seed|\.data[._a-z]*|\.text[._a-z]*|\.bss'
SWAPS='bswap|movbe|ro[lr]w? +.0x8,|xchg +%[a-d][hl]|rev(16|32)?[[:space:]]'
LOCKS='lock |cmpxchg|xchg.*\(|ld[a]?xr|cas[al]*[[:space:]]|ldadd|swp'

# is_plain FUNCTION FORBIDDEN CALLEES
is_plain() {
	local code

	code=$("$OBJDUMP" -dr --no-show-raw-insn --disassemble="$1" "$module" | grep -P '^\s+\w+:')
	[[ $(wc -l <<<"$code") -gt 10 ]] || { echo "there is no $1"; return 1; }
	# A relocation, on the line after an instruction, names its true target.
	! grep -E "[[:space:]]($2)" <<<"$code" &&
		! tac <<<"$code" | awk '/R_(X86_64|AARCH64)_/ { print; getline; next } /</' |
		grep -Ev "[[:space:]<]($3|$NO_CALL|$1)([-+.>]|\$)"
}

sorts_plainly() { is_plain "$1" "$SWAPS|$LOCKS" "$SORTED"; }

check "the rule catches a byte swap" gives 1 'bswap|movbe|rev' sorts_plainly ecn_send
check "the rule catches a lock" gives 1 'spin_lock|ldaxr' is_plain ecn_send_watch "$LOCKS" "$UNCLEAR"
for function in ecn_sort_{in,out}{4,6}; do
	check "$function: no byte swap, lock or allocation" sorts_plainly "$function"
done
# These follow PSNs, which they must swap to compare.
for function in ecn_send ecn_signal_receive_plain; do
	check "$function: no lock or allocation" is_plain "$function" "$LOCKS" "$UNCLEAR"
done
check_layout "$module" ecn_flow 864 by_peer_qpn dev peer_qpn peer local
check_layout "$module" ecn_lane 312 bytes next una read_run started
check_layout "$module" ecn_counters 152 np_ecn_marked_roce_packets np_cnp_sent rp_cnp_handled
finish
