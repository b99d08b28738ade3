# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Fails each allocation and registration of a module in turn. It needs tap.sh.

# Of the kernel's functions that a module imports, those that can fail, and how.
FAULT_ERRORS='register|^__cpuhp_setup_state|^ftrace_set_filter|^enable_kprobe$|^vm_insert_page$'
FAULT_ERRORS+='|^__xa_(alloc|insert)|^__kfifo_alloc|^ida_alloc|^rhashtable_init|^ib_query_qp$'
FAULT_ERRORS+='|^perf_event_create_kernel_counter$|^ip_route_output_flow$|^anon_inode_getf'
FAULT_NULLS='alloc|^get_zeroed_page|^__get_free_pages|kmem_cache_create|^k(mem|str)dup'
FAULT_NULLS+='|^skb_(clone|copy)$|^__pskb_pull_tail$'
FAULT_NEVER='(un|de)register|free_|_free$|_free_|^preempt_notifier|^perf_trace_|^is_vmalloc'
FAULT_NEVER+='|^vmalloc_to|^remap_vmalloc|^kmalloc_(size|caches)|^__asan_'

fault_knobs=/sys/module/lab_fault/parameters

fallible_functions() {
	grep -E "$FAULT_ERRORS|$FAULT_NULLS" "$(modinfo -n "$1").imports" | grep -vE "$FAULT_NEVER"
}

# fault_probes MODULE: loads lab_fault for it, as one check.
fault_probes() {
	local functions

	functions=$(fallible_functions "$1")
	check "probes on ${functions//$'\n'/ }" modprobe lab_fault target="$1" depth="${FAULT_DEPTH:-4}" \
		errors="$(grep -E "$FAULT_ERRORS" <<<"$functions" | paste -sd,)" \
		nulls="$(grep -vE "$FAULT_ERRORS" <<<"$functions" | paste -sd,)"
}

# fault_try MODULE COMMAND...
fault_try() { modprobe "$1" && "${@:2}"; }

# fault_outcome STATUS CALL MODULE COMMAND...
fault_outcome() {
	local status=$1 call=$2

	if ((status == 0)) && ! [[ ${FAULT_TOLERATED-} && $call =~ $FAULT_TOLERATED ]]; then
		echo "no error came of it"
		return 1
	fi
	((status != 124 && status < 128)) || { echo "the command hung or crashed: status $status"; return 1; }
	fault_try "${@:3}" || { echo "the next try failed too"; return 1; }
}

fault_unload() {
	local tries

	for ((tries = 0; tries < 100; tries++)); do
		rmmod "$1" 2>/dev/null && return
		sleep 0.1
	done
	rmmod "$1"
}

# fail_each MODULE COMMAND...: one check for each call that loading MODULE and running COMMAND make.
# The load or COMMAND must fail with the call, unless $FAULT_TOLERATED matches the check's name, and
# both must work at the next try. $FAULT_DEPTH calls from one place get their turn. kmemleak finds leaks.
fail_each() {
	local status call count=0

	fault_probes "$1"
	while echo 1 >$fault_knobs/armed; do
		status=0
		fault_try "$@" >/tmp/fault.log 2>&1 || status=$?
		echo 0 >$fault_knobs/armed
		call=$(<$fault_knobs/failed)
		[[ $call ]] || break
		count=$((count + 1))
		sed 's/^/# /' /tmp/fault.log
		check "$call" fault_outcome "$status" "$call" "$@"
		fault_unload "$1" || break
	done
	sed 's/^/# /' /tmp/fault.log
	check "with no call left to fail, after $count, all works" test "$status:$call" = 0: -a "$count" -gt 0
	check "the modules unload" eval "fault_unload $1 && rmmod lab_fault"
}
