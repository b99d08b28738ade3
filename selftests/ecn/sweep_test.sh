#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# With one set of defaults, does any link or load do worse than stock rxe? Needs --icount.
# Arguments, if any, are the numbers of the cells to run.

. "${0%/*}/../tap.sh"
. "${0%/*}/bed.sh"

# bed_link's settings | incast's options | "bare" for a receiver without the module
cells=(
	"rate=0 | -n 1 -o read -w .15 -d .1"
	"rate=0 | -n 1 -s 64 -w .05 -d .1"
	"rate=0 mtu=4200 | -n 4 -w .1 -d .1"
	"| -n 1 -d .2"
	"| -n 1 -o read -d .2"
	"rate=20 | -n 1"
	"buffer=4096 mark=0 | -n 4"
	"buffer=4096 | -n 2"
	"rate=400 mtu=4200 | -n 16"
	"rate=20 | -n 16"
	"rate=20 | -n 16 -s 64"
	"| -n 16 -s 4096 -o send"
	"| -n 16 -s 8388608 -t 2"
	"| -n 4 -s 8388608 -t 2 -o read -w 1 -d 1"
	"buffer=32 mark=4 | -n 16"
	"| -n 16 | bare"
	"| -n 16 -o read | bare"
	"rate=20 | -n 64 -w 1 -d 1"
	"| -n 16 -q 1000 -s 4096 -t 4 -w 1"
)

# goodput LAW: of the cell in $load and $peer
goodput() {
	bed_use "$1" || return
	[[ $1/$peer != auto/*bare ]] || hwtell ecn disable rxe0 || return
	# shellcheck disable=SC2086 # a list of options
	incast --class 2 --warm 0.3 --duration 0.4 $load | sed "s/^/$1: /" | tee -a /tmp/cell
}

median() { grep -oP "^$1: mbps=\K\S+" /tmp/cell | sort -n | sed -n "$((($2 + 1) / 2))p"; }

# A cell that is not clearly better is run again, up to five times.
cell() {
	local link load peer runs

	IFS='|' read -r link load peer <<<"$1"
	[[ $load =~ -n\ ([0-9]+) ]] && bed_up "${BASH_REMATCH[1]}" && : >/tmp/cell || return
	# shellcheck disable=SC2086 # a list of settings
	bed_link $link || return
	for runs in 1 2 3 4 5; do
		goodput stock && goodput auto || return
		got=([stock]=$(median stock "$runs") [ours]=$(median auto "$runs"))
		((runs % 2)) && holds "ours > 0 && ours >= 0.97 * stock" && return
	done
	return 1
}

(($#)) || set -- "${!cells[@]}"
for i; do
	check "${cells[i]}" cell "${cells[i]}"
done
check "the module unloads" bed_use stock
finish
