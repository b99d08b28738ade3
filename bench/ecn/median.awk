# SPDX-License-Identifier: GPL-2.0
# Gathers lines of "CASE LAW NAME=VALUE...", for the functions below.

{
	for (i = 3; i <= NF; i++) {
		split($i, pair, "=")
		key = $1 SUBSEP $2 SUBSEP pair[1]
		for (j = ++count[key]; j > 1 && value[key, j - 1] > pair[2] + 0; j--)
			value[key, j] = value[key, j - 1]
		value[key, j] = pair[2] + 0
	}
}

function median(name, law, field,  key) {
	key = name SUBSEP law SUBSEP field
	return count[key] ? value[key, int((count[key] + 1) / 2)] : "-"
}

function least(name, law, field) {
	return count[name, law, field] ? value[name, law, field, 1] : "-"
}

# The percentage of runs in which the field was not 0
function runs_with(name, law, field,  key, i, n) {
	key = name SUBSEP law SUBSEP field
	for (i = 1; i <= count[key]; i++)
		n += value[key, i] != 0
	return count[key] ? int(100 * n / count[key]) : "-"
}
