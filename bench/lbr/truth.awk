# SPDX-License-Identifier: GPL-2.0
# Usage: awk -v source=DIRECTORY -f truth.awk truth.txt
# Finds each statement in the kernel's source, and prints "CASE FILE FIRST_LINE LAST_LINE".

function find(file, name, pattern, nth,  text, number, named, inside) {
	while ((getline text <file) > 0) {
		number++
		if (text ~ /^[a-zA-Z_]/ && text ~ "(^|[ *])" name "[(,]")
			named = 1
		if (text ~ /;$/)
			named = 0
		if (named && text ~ /^\{/)
			inside = 1
		if (text ~ /^\}/)
			inside = 0
		if (inside && text ~ pattern && !--nth)
			break
	}
	close(file)
	return nth ? 0 : number
}

BEGIN { FS = " +[|] " }

!/^#/ {
	nth = 1
	if ($4 ~ /^[1-9]:/) {
		nth = substr($4, 1, 1)
		$4 = substr($4, 3)
	}
	first = find(source "/" $2, $3, $4, nth)
	if (!first) {
		print "truth.txt: this kernel has no such statement for " $1 >"/dev/stderr"
		exit 1
	}
	print $1, $2, first, first + $5 - 1
}
