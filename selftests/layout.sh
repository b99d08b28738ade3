# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The rule for per-CPU, per-thread and per-flow structures. Needs tap.sh.

# layout_holds MODULE STRUCT BYTES HOT_FIELD...
layout_holds() {
	# With -C, pahole complains even when it finds the structure.
	pahole -F dwarf -C "$2" "$1" 2>/dev/null | awk -v limit="$3" -v hot="${*:4}" '
		function fault(text) { print text; failed = 1 }
		BEGIN { split(hot, names); for (i in names) wanted[names[i]] }
		/XXX [0-9]+ (bytes?|bits?) hole/ { fault("a hole follows " name) }
		/^\t\/\* size: / { size = $3 + 0 }
		/; +\/\* +[0-9]/ {
			name = $0
			sub(/( __attribute__.*)?;.*/, "", name)
			sub(/(\[|:|\)\().*/, "", name)
			sub(/.*[ \t*]/, "", name)
			place = $0
			sub(/.*\/\*/, "", place)
			n = split(place, number)
			if (name in wanted && number[1] + number[n - 1] > 64)
				fault(name " ends past the first cache line")
			delete wanted[name]
		}
		END {
			for (name in wanted)
				fault("there is no field " name)
			if (!size || size > limit)
				fault("the size is " size ", and the stated size " limit)
			exit failed
		}'
}

# check_layout MODULE STRUCT BYTES HOT_FIELD...
check_layout() {
	check "struct $2: no holes, hot fields first, at most $3 bytes" layout_holds "$@"
}
