# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Each detector of the debug kernels catches a planted bug, in words that fail a run.
. "${0%/*}/../tap.sh"
. "${0%/*}/../../lab/verdict.sh"

log=$(mktemp)
trap 'rm -f "$log"' EXIT

caught() { kernel_trouble <(grep "$1" "$log") ""; }

for arch in amd64 arm64; do
	check "$arch: planted bugs fail the guest" gives 125 "kernel warned" "$HWTELL_SRC/lab/vm" \
		--kernel debug --arch "$arch" --lbr none --append kmemleak=on --log "$log" -- \
		"$HWTELL_SRC/selftests/in-guest" lab kunit,plant=bugs
	check "$arch: KASAN" caught "KASAN: slab-out-of-bounds"
	check "$arch: lockdep" caught "possible circular locking"
	check "$arch: UBSAN" caught "UBSAN: shift-out-of-bounds"
	check "$arch: kmemleak" caught "kmemleak: .* new suspected"
done
finish
