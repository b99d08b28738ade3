# SPDX-License-Identifier: GPL-2.0
# The rows that the benchmarks print, as JSON and as a table.

def number: if . == "-" then null else tonumber end;

def rows: inputs | split("\t") | {
	name: .[0], unit: .[1], ours: (.[2] | number), peer: (.[3] | number),
	peer_name: .[4], better: .[5], target: .[6]
};

def merged($old; $part):
	[($old[] | select(.name | startswith($part + ".") | not)), (rows | del(.target))];

# How many times better than the peer.
def gain:
	(if .better == "lower" then [.peer, .ours] else [.ours, .peer] end) as [$a, $b]
	| if $a == null or $b == null then null
	  elif $a == $b then 1 elif $b == 0 then infinite else $a / $b end;

def meets($target):
	if $target == "-" then true
	elif $target | endswith("x") then gain >= ($target[:-1] | tonumber)
	elif $target | startswith("<=") then .ours != null and .ours <= ($target[2:] | tonumber)
	elif $target | startswith(">=") then .ours >= ($target[2:] | tonumber)
	else error("unknown target \($target)") end;

def table:
	["row", "unit", "ours", "peer", "gain", "target", "", "peer is"],
	(rows | . as $row | [
		.name, .unit, .ours // "-", .peer // "-",
		(gain | if . == null then "-" elif isinfinite then "inf" else "\(. * 100 | floor / 100)x" end),
		.target,
		if .target == "-" then "-"
		elif all(.target | split(",")[]; . as $t | $row | meets($t)) then "met" else "MISSED" end,
		.peer_name
	]) | @tsv;
