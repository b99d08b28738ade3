# SPDX-License-Identifier: GPL-2.0
# Judges one TAP or KTAP document, given its program's exit status in "status".
# Prints PASS, FAIL or SKIP, a tab and a name, for each innermost case. A plan
# that is missing or unmet is a failure: that is what a cut log looks like.

function report(verdict, name) {
	print verdict "\t" name
	count[verdict]++
}

function close_levels(level) {
	for (; deepest >= level; deepest--) {
		if (deepest in plan && plan[deepest] != seen[deepest])
			report("FAIL", "planned " plan[deepest] " results, got " seen[deepest] + 0)
		delete plan[deepest]
		delete seen[deepest]
	}
}

{
	match($0, /^ */)
	level = int(RLENGTH / 4)
	line = substr($0, RLENGTH + 1)
}

line ~ /^1\.\.[0-9]+/ {
	if (level in plan)
		report("FAIL", "a second plan")
	plan[level] = substr(line, 4) + 0
	deepest = level > deepest ? level : deepest
}

line ~ /^Bail out!/ { report("FAIL", line) }

line ~ /^(not )?ok [0-9]+/ {
	failed = line ~ /^not/
	is_group = (level + 1) in seen
	close_levels(level + 1)
	deepest = level
	seen[level]++
	sub(/^(not )?ok [0-9]+ *(- )?/, "", line)

	if (failed && !(is_group && count["FAIL"]))
		report("FAIL", line)
	else if (is_group)
		next
	else if (line ~ /# SKIP +[^ ]/)
		report("SKIP", line)
	else if (line ~ /# SKIP/)
		report("FAIL", line ", with no reason")
	else
		report("PASS", line)
}

END {
	if (!(0 in plan))
		report("FAIL", "no plan: the output is cut short")
	close_levels(0)
	if (status != 0 && !count["FAIL"])
		report("FAIL", "exit status " status)
	if (!count["PASS"] && !count["FAIL"] && !count["SKIP"])
		report("FAIL", "no test ran")
}
