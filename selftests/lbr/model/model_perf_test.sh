#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The model's own test: the stock kernel's perf driver must get true branches out of it.
. "${0%/*}/../../tap.sh"

if [[ ${HWTELL_SLOW-} ]]; then
	skip "perf samples the model" "it runs none of our kernel code, and this kernel is slow"
	finish
fi

bin=$HWTELL_BIN/selftests/lbr/model
dir=$(mktemp -d)
# perf would spend most of its time on kernel symbols, which nothing here needs.
mount --bind /dev/null /proc/kallsyms
# On a slow host the kernel would find sampling too costly, and throttle it.
limit=/proc/sys/kernel/perf_cpu_time_max_percent
percent=$(<"$limit")
echo 100000 >/proc/sys/kernel/perf_event_max_sample_rate
echo 0 >"$limit"
trap 'echo "$percent" >"$limit"; umount /proc/kallsyms; rm -rf "$dir"' EXIT

record() {
	perf record -q -e instructions:u -c 20011 -j any,u,save_type --synth=no --no-buildid \
		--no-bpf-event -o "$dir/data" "$bin/model_cycle" 20000 >"$dir/cycle" &&
		perf script -i "$dir/data" -F brstack >"$dir/samples"
}

# Within a sample, each branch of the loop must follow the one that the program says it does.
follows_the_cycle() {
	awk -v edges=7 '
		NR == FNR { number[$1] = NR - 1; kind[$1] = $2; next }
		{
			newer = -1
			for (i = 1; i <= NF; i++) {
				split($i, field, "/")
				edge = field[1] "/" field[2]
				if (!(edge in number)) {
					# Only the way into and out of the loop, or an interrupt, may differ.
					if (newer >= 0 && newer % edges && field[1] !~ /^0xffff/)
						wrong = wrong " " $i
					newer = -1
					continue
				}
				n = number[edge]
				if (field[7] != kind[edge] ||
				    newer >= 0 && newer != n - n % edges + (n + 1) % edges)
					wrong = wrong " " $i
				newer = n
				seen[edge]++
			}
		}
		END {
			for (edge in number)
				if (seen[edge] < 10)
					wrong = wrong " missing:" edge
			if (wrong)
				print "wrong:" substr(wrong, 1, 400)
			exit wrong != ""
		}' "$dir/cycle" "$dir/samples"
}

# The loop never changes its mind, so it is predicted. The dynamic linker before it is not.
flags_mispredictions() {
	grep -q /M/ "$dir/samples" && grep -qF "$(sed -n '7s/ .*//p' "$dir/cycle")/P/" "$dir/samples"
}

check "perf record -b samples the known program" record
check "every sample holds its true branches, in order and of the right kind" follows_the_cycle
check "mispredicted branches are flagged, and only they" flags_mispredictions
finish
