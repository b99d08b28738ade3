# SPDX-License-Identifier: GPL-2.0
# The benchmark's rows. Needs median.awk.

function row(name, unit, ours, peer, peer_name, better, target) {
	printf "ecn.%s\t%s\t%s\t%s\t%s\t%s\t%s\n", name, unit, ours, peer, peer_name, better, target
}

function versus(name, measure, field, unit, better, target) {
	row(name "." measure, unit, median(name, "auto", field), median(name, "stock", field),
	    STOCK, better, target)
}

function share(name, peer_name,  group) {
	group = median(name, "auto", "group")
	row(name ".goodput", "Mb/s", median(name, "auto", "mbps") - group, group, peer_name, "higher", "-")
}

# With no bottleneck the CPU is never idle, and under icount its time is its instructions.
function overhead(label, name, target,  percent) {
	percent = 100 * (median(name, "stock", "mbps") / median(name, "auto", "mbps") - 1)
	row(label ".overhead_pct", "%", sprintf("%.2f", percent), 0, STOCK, "lower", target)
}

function sweep_row(name,  want, gain) {
	want = median(name, "auto", "want")
	gain = name == "sweep.bare_write16" ? "3x" : "0.97x"
	versus(name, "goodput", "mbps", "Mb/s", "higher", want ? gain ",>=" want : gain)
}

$1 ~ /^sweep\./ {
	if (!swept[$1]++)
		cells[++cell_count] = $1
	if ($2 == "auto" && match($0, / dead=[0-9]+/))
		dead += substr($0, RSTART + 6)
}

END {
	STOCK = "stock rxe with ECT"
	versus("write16", "goodput", "mbps", "Mb/s", "higher", "3x,>=92")
	versus("write16", "drop_pct", "drop_pct", "%", "lower", "<=0.01")
	versus("write16", "jain", "jain", "index", "higher", ">=0.99")
	versus("write16", "p99_ms", "p99_ms", "ms", "lower", "30x")
	versus("write16", "start_drops", "early_drops", "packets", "lower", "-")
	row("write16.goodput.dcqcn", "Mb/s", median("write16", "dcqcn", "mbps"),
	    median("write16", "stock", "mbps"), STOCK, "higher", "-")
	row("write16.goodput.vs_dctcp", "Mb/s", median("write16", "auto", "mbps"),
	    median("write16", "dctcp", "mbps"), "TCP with DCTCP", "higher", "-")
	row("write16.goodput.vs_siw", "Mb/s", median("write16", "auto", "mbps"),
	    median("write16", "siw", "mbps"), "siw", "higher", "-")
	row("write16.jain.vs_siw", "index", median("write16", "auto", "jain"),
	    median("write16", "siw", "jain"), "siw", "higher", "-")
	versus("read16", "goodput", "mbps", "Mb/s", "higher", "3x")
	versus("read16", "jain", "jain", "index", "higher", ">=0.97")
	versus("write64", "goodput", "mbps", "Mb/s", "higher", ">=85")
	versus("no_marks", "goodput", "mbps", "Mb/s", "higher", "2.5x")
	versus("no_marks", "jain", "jain", "index", "higher", ">=0.95")
	versus("lossy", "goodput", "mbps", "Mb/s", "higher", "0.97x")
	row("nvme.goodput", "Mb/s", median("nvme_4k", "auto", "mbps"),
	    median("nvme_4k", "stock", "mbps"), "stock rxe", "higher", "2x")
	row("nvme.resets", "% of runs", runs_with("nvme_128k", "auto", "resets"),
	    runs_with("nvme_128k", "stock", "resets"), "stock rxe", "lower", "<=0")

	row("nvme.slowest", "Mb/s", least("nvme_128k", "auto", "mbps"),
	    least("nvme_128k", "stock", "mbps"), "stock rxe", "higher", "2x")
	overhead("idle", "idle", "<=2")
	overhead("controlled", "controlled_cost", "<=10")

	share("share_tcp", "4 DCTCP flows beside 4 of ours")
	share("share_dcqcn", "4 dcqcn flows beside 4 of ours")
	row("coalesced.goodput", "Mb/s", median("coalesced", "auto", "mbps"), "-",
	    "none: 4 senders, a CNP in 4 ms at most", "higher", "-")

	for (i = 1; i <= cell_count; i++)
		sweep_row(cells[i])
	if (cell_count)
		row("sweep.dead_qps", "QPs", dead + 0, "-", "none: all our runs, at retry_cnt 6", "lower", "<=0")
}
