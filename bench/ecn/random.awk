# SPDX-License-Identifier: GPL-2.0
# The rows of bench/ecn/random, paths and neighbours. Needs median.awk and rows.awk.

# Time that stock wins by taking more than its share from a neighbour does not count.
function slowdown(name,  stock, fair) {
	stock = median(name, "stock", "seconds")
	fair = median(name, "stock", "fair")
	return median(name, "auto", "seconds") / (stock > fair ? stock : fair)
}

function random_rows(  name, ratio, scenarios, worse, worst, ended, congested, gains) {
	for (name in drawn) {
		ratio = slowdown(name)
		scenarios++
		worse += ratio > 1.15
		worst = ratio > worst ? ratio : worst
		ended += median(name, "auto", "dead") > median(name, "stock", "dead")
		if (median(name, "stock", "drop_pct") > 5) {
			congested++
			gains += log(median(name, "stock", "seconds") / median(name, "auto", "seconds"))
		}
	}
	if (!scenarios)
		return
	row("random.worse_pct", "% of " scenarios, 100 * worse / scenarios, "-", STOCK, "lower", "<=2")
	row("random.worst", "times stock's time", worst, "-", STOCK, "lower", "<=1.5")
	row("random.more_ended", "scenarios", ended, "-", STOCK, "lower", "<=0")
	if (congested)
		row("random.congested_gain", "times, over " congested, exp(gains / congested), 1, STOCK,
		    "higher", "2x")
}

# Of the cases whose names start so, the one in which we do worst against stock
function worst_case(prefix,  name, found) {
	for (name in paths)
		if (index(name, prefix) == 1 && (!found || slowdown(name) > slowdown(found)))
			found = name
	return found
}

function goodput_row(prefix,  name, megabits) {
	name = worst_case(prefix)
	megabits = 160 * 65536 * 8e-6
	row(prefix ".goodput", "Mb/s", megabits / median(name, "auto", "seconds"),
	    megabits / median(name, "stock", "seconds"), STOCK ", " name, "higher", "2x,>=90")
	if (median(prefix, "siw", "mbps") != "-")
		row(prefix ".goodput.vs_siw", "Mb/s", megabits / median(name, "auto", "seconds"),
		    median(prefix, "siw", "mbps"), "siw", "higher", "-")
}

# One TCP flow beside four of ours has a fifth of the port as its fair share.
function bystander_row(name,  stock) {
	stock = median(name, "stock", "neighbours_mbps")
	row(name ".goodput", "Mb/s", median(name, "auto", "neighbours_mbps"), stock < 19 ? stock : 19,
	    "beside stock rxe, or its fair share if less", "higher", "0.5x")
}

$1 ~ /^random\./ { drawn[$1] }
$1 ~ /^(first_message|loss1|reorder1|deaf_neighbour)\./ { paths[$1] }

END {
	name = worst_case("first_message")
	row("first_message.ms", "ms", 1000 * median(name, "auto", "seconds"),
	    1000 * median(name, "stock", "seconds"), STOCK ", " name, "lower", "0.97x")
	goodput_row("loss1")
	goodput_row("reorder1")
	name = worst_case("deaf_neighbour")
	megabits = 64 * 65536 * 8e-6
	row("deaf_neighbour.goodput", "Mb/s", megabits / median(name, "auto", "seconds"),
	    megabits / median(name, "stock", "seconds"), STOCK ", " name, "higher", "0.5x")
	bystander_row("bystander.cubic")
	bystander_row("bystander.dctcp")
	bystander_row("bystander.no_marks")
	random_rows()
}
