# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Runs scenarios of scenario.awk on real rxe. Needs bed.sh, and a guest with --icount.

JUDGE_HOSTS=8

scenario() { awk -v seed="$1" -f "$HWTELL_SRC/selftests/ecn/scenario.awk"; }

# lines_of WORD: those lines of $scenario, without the word.
lines_of() { sed -n "s/^$1 //p" <<<"$scenario"; }

# obey LAW: carries out replay's events. Stock runs a command too, as that takes the CPU a while.
obey() {
	local what rest

	while read -r what rest; do
		case $what/$1 in
		switch/*) echo "$rest" >&4 ;;
		*/stock) hwtell ecn status >/dev/null 2>&1 || true ;;
		*) hwtell ecn "$what" "$rest" ;;
		esac
	done 4> >(exec tc -n sw -force -batch -)
}

# replay LAW: runs $scenario, and prints NAME=VALUE words. The switch's losses follow from its seed.
replay() {
	local host

	# shellcheck disable=SC2046 # a list of settings
	bed_use "$1" && bed_link $(lines_of link) && lines_of switch | tc -n sw -batch - &&
		lines_of hosts | tc -batch - || return
	for host in $(lines_of bare); do
		[[ $1 == stock ]] || hwtell ecn disable "rxe$host" || return
	done
	(set -o pipefail && "$BIN/replay" <<<"$scenario" 3>&1 >&5 | obey "$1" >&2) 5>&1
}

# A wait for the file share skips guest time, so all that a run needs is read once before.
judge_set_up() {
	local scenario=$'link rate=100\nlimit 1\nevent 0 enable rxe0\nflow write steady from=1 size=8 messages=99 depth=1'

	bed_up $JUDGE_HOSTS && modprobe tcp_dctcp && replay auto >/dev/null
}

# judge SEED [LAW]: prints "random.SEED stock ..." and "random.SEED auto ...", which runs LAW if given.
# A congested path is chaotic, so where ours looks worse, two more pairs give each a median.
judge() {
	local scenario pair fair stock ours

	scenario=$(scenario "$1")
	fair=$(lines_of fair)
	echo "# $1: $(lines_of about)"
	for pair in 1 2 3; do
		stock=$(replay stock) && ours=$(replay "${2:-auto}") || return
		printf '%s\n' "random.$1 stock $stock fair=$fair" "random.$1 auto $ours"
		results echo "stock_${stock// / stock_} $ours" >/dev/null
		((pair > 1)) || ! holds "dead <= stock_dead && (seconds <= 1.15 * stock_seconds || \
			seconds <= 1.15 * $fair)" >/dev/null || break
	done
	return 0
}
