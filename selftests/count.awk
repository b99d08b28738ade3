# SPDX-License-Identifier: GPL-2.0
# Counts the lines of tap.awk. Fails if a test did, or if there was none.

{ n[$1]++ }

END {
	printf "%d passed, %d failed", n["PASS"], n["FAIL"]
	print n["SKIP"] ? ", " n["SKIP"] " skipped" : ""
	exit n["FAIL"] || !NR
}
