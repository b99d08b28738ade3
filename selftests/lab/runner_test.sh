# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Each way in which a guest can go wrong must fail the run. $1 is the kernel.
. "${0%/*}/../tap.sh"

kernel=$1
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT
mkdir "$tmp/lab"

# run_plan OPTIONS TESTS
run_plan() {
	echo "$kernel | --arch arm64 $1 | $2" >"$tmp/lab/plan"
	HWTELL_RESULTS=$tmp/results "$HWTELL_SRC/selftests/run" "$tmp/lab/plan"
}

# judge STATUS <TAP
judge() {
	awk -v status="$1" -f "$HWTELL_SRC/selftests/tap.awk" | awk -f "$HWTELL_SRC/selftests/count.awk"
}

# Takes the passing log of the guest that ran last.
every_cut_fails() {
	local log=$tmp/results/0.log last

	last=$(grep -n '^ok 1 .*lab_plant' "$log" | head -1 | cut -d: -f1)
	sed '/^@@ end/q' "$log" | judge 0 || return
	while ((last--)); do
		! head -n "$last" "$log" | judge 0 >/dev/null || return
	done
}

judges() { gives "$1" "^$2\$" judge "$3" < <(printf '%s\n' "${@:4}"); }

# gcov_lines DIRECTORY COUNT COUNT
gcov_lines() { printf '%9s:%5s:%s\n' - 0 "Source:/$1/a.c" - 1 '/* 1:2 */' "$2" 2 'a();' "$3" 3 'b();'; }

coverage() {
	printf '%s\n' "$@" |
		awk -v goal=90 -v uncovered="$tmp/uncovered" -f "$HWTELL_SRC/selftests/coverage.awk"
}

vm_passes_things_on() {
	local dir="$tmp/a b,c'd" status=0

	mkdir "$dir"
	# shellcheck disable=SC2016 # the guest expands it
	(cd "$dir" && "$HWTELL_SRC/lab/vm" --arch ARM64 --kernel "$kernel" -- sh -c \
		'sleep 999 & echo "$1"; echo err >/dev/stderr; ls /sys/class/net >net; exit 42' \
		sh "it's  \$1" >out 2>err) || status=$?
	[[ $status == 42 && $(<"$dir/out") == "it's  \$1" && $(<"$dir/err") == err && $(<"$dir/net") == lo ]]
}

check "a failed case fails the run, and is named again at its end" \
	gives 1 'FAIL.*fails_on_request.*again: .*FAIL.*fails_on_request.4 passed, 1 failed$' \
	run_plan "" "kunit kunit,plant=case"
check "a log cut at any line fails" every_cut_fails
check "a kernel warning fails the run" gives 1 'FAIL.*kernel warned.*3 passed, 1 failed$' \
	run_plan "" kunit,plant=warning
check "a guest that dies fails the run" gives 1 'cut short.*stopped before.*2 passed, 2 failed$' \
	run_plan "" plant.sh,cut
check "a hang fails the run" gives 1 'FAIL.*the guest hung' run_plan "--timeout 8" plant.sh,hang

check "a skip is counted" judges 0 "0 passed, 0 failed, 1 skipped" 0 1..1 "ok 1 a # SKIP why"
check "a skip needs a reason" judges 1 "0 passed, 1 failed" 0 1..1 "ok 1 a # SKIP"
check "an empty plan fails" judges 1 "0 passed, 1 failed" 0 1..0
check "a bad exit status fails" judges 1 "1 passed, 1 failed" 3 1..1 "ok 1 a"
check "a suite that lost a case fails" judges 1 "1 passed, 1 failed" 0 \
	1..1 "    1..2" "    ok 1 a" "ok 1 suite"

check "a line that any guest ran is covered" gives 0 '^# lbr_mod/a.c: 100.0% of 2 lines.ok 1 lbr_mod' \
	coverage "$(gcov_lines lbr_mod 3 '#####')" "$(gcov_lines kunit/../lbr_mod '#####' '1*')" \
	"$(gcov_lines linux '#####' '#####')"
check "too little coverage fails" gives 0 'not ok 1 lbr_mod: 50.0% of 2 lines' \
	coverage "$(gcov_lines lbr_mod 3 '#####')"

check "lab/vm passes on arguments, streams, files and the exit status" vm_passes_things_on
check "lab/vm refuses an unknown kernel" gives 2 "one of: 6.1 6.12 newest" \
	"$HWTELL_SRC/lab/vm" --kernel 5.4 -- true
finish
