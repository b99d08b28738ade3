# SPDX-License-Identifier: GPL-2.0
# Reads gcov's annotated source from many objects and guests. A line is covered if any of them ran it.

BEGIN { FS = ":" }

$2 == 0 && $3 == "Source" {
	file = match($4, /[a-z_]+_mod\/[a-z_]+\.[ch]$/) ? substr($4, RSTART) : ""
}

file && $1 ~ /[#=0-9]/ && $2 > 0 {
	line = file ":" ($2 + 0)
	ran[line] += $1 ~ /[0-9]/
	text[line] = substr($0, length($1 $2) + 3)
}

function share(name) { return sprintf("%.1f%% of %d lines", 100 * hit[name] / all[name], all[name]) }

END {
	printf "" >uncovered
	for (line in ran) {
		split(line, parts, /[\/:]/)
		file = parts[1] "/" parts[2]
		all[file]++
		all[parts[1]]++
		hit[file] += ran[line] > 0
		hit[parts[1]] += ran[line] > 0
		if (!ran[line])
			print line ":" text[line] | "sort -t: -k1,1 -k2,2n >" uncovered
	}
	for (name in all)
		if (name ~ /\//)
			print "# " name ": " share(name) | "sort"
	close("sort")
	for (name in all)
		if (name !~ /\//)
			printf "%s %d %s: %s\n", (100 * hit[name] >= goal * all[name] ? "ok" : "not ok"),
				++count, name, share(name)
	print "1.." count + 0
	exit !count
}
