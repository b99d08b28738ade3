# SPDX-License-Identifier: GPL-2.0
# Usage: awk -v seed=N -f scenario.awk
# Draws a path, a load and neighbours for bed.sh's testbed, with hosts 0 to 8. It prints:
#   about WORDS             what was drawn
#   link SETTINGS           for bed_link
#   hosts LINE, switch LINE for tc, afterwards
#   bare HOST               a host without the module
#   fair SECONDS            what the load takes at its fair share of the port
#   limit, event, flow      for replay, which describes them
#
# The port towards host 0 is   netem (loss, reordering) -> tbf (rate) -> red (marks).

# Park and Miller's generator, as awk's own differs from one C library to the next.
function random() { return (state = state * 48271 % 2147483647) / 2147483647 }
function chance(percent) { return random() * 100 < percent }
function between(low, high) { return low + int(random() * (high - low + 1)) }
# Each order of magnitude is as likely as any other.
function spread(low, high) { return low * exp(random() * log(high / low)) }
function pick(list,  items) { return items[between(1, split(list, items))] }
function min(a, b) { return a < b ? a : b }
function max(a, b) { return a > b ? a : b }
function note(words) { about = about " " words }

function shaper(mbps) {
	return sprintf("tbf rate %dkbit burst %d limit %dk", mbps * 1000, 2 * mtu + 100, buffer_kb)
}

# RED averages the queue over "burst" packets; with the least, and one threshold, it is a step.
function marker(kind, mbps, limit_kb,  low) {
	low = max(int(min(buffer_kb / 8, 64)), 4)
	return sprintf("red limit %dk min %dk max %dk avpkt 1024 burst %d probability 1 bandwidth %dmbit ecn",
		       limit_kb, low, kind == "step" ? low + 1 : 3 * low, low + 1, mbps)
}

function draw_faults(  percent) {
	faults = "limit 100000 seed " seed
	if (chance(25)) {
		percent = spread(0.1, 2)
		faults = faults sprintf(" loss %.2f%%", percent)
		note(sprintf("loss=%.2f%%", percent))
	} else if (chance(15)) {
		faults = faults sprintf(" loss gemodel %.2f%% %d%%", spread(0.03, 0.3), between(10, 40))
		note("burst-loss")
	}
	if (chance(15)) {
		faults = faults sprintf(" delay %dus reorder %.1f%%", 4 * mtu * 8 / rate, spread(0.3, 3))
		note("reordering")
	}
}

function draw_path(  marks) {
	rate = int(spread(10, 401))
	rtt = spread(0.00005, 0.1)
	mtu = rate > 150 ? 4200 : 1500
	buffer_kb = int(spread(32, 4096))
	marks = pick("red step none")
	note(sprintf("%dMb/s %.2fms %dKB %s", rate, rtt * 1000, buffer_kb, marks))
	draw_faults()

	printf "link rate=%d mtu=%d delay=%dus\n", rate, mtu, rtt * 1e6
	print "switch qdisc del dev p0 root"
	print "switch qdisc add dev p0 root handle 1: netem " faults
	print "switch qdisc add dev p0 parent 1:1 handle 2: " shaper(rate)
	if (marks != "none")
		print "switch qdisc add dev p0 parent 2:1 " marker(marks, rate, buffer_kb)
	if (chance(10)) {
		print "hosts qdisc replace dev e1 root handle 1: " shaper(rate / 2)
		print "hosts qdisc add dev e1 parent 1:1 " marker("red", rate / 2, 65536)
		note("two-bottlenecks")
	}
}

function draw_change(  at, host, change) {
	at = seconds * (0.1 + 0.5 * random())
	change = pick("outage rate route none none none none none none")
	if (change == "outage") {
		print "event", at, "switch qdisc change dev p0 root handle 1: netem limit 100000 loss 100%"
		print "event", at + spread(0.01, 0.2), "switch qdisc change dev p0 root handle 1: netem " faults
	} else if (change == "rate") {
		print "event", at, "switch qdisc change dev p0 parent 1:1 handle 2: " shaper(rate / between(2, 4))
	} else if (change == "route") {
		for (host = 1; host <= HOSTS; host++)
			printf "event %f switch qdisc change dev p%d root netem limit 100000 delay %dus\n",
			       at, host, min(3 * rtt + 0.002, 0.1) * 1e6
	}
	if (change != "none")
		note(change "-event")
}

# A QP's timeout is 4.096 us times 2^n. It may be under the round trip, but not so far that
# a QP must run out of retries.
function draw_timeout(  least) {
	for (least = 10; 4.096e-6 * 2 ^ least * 3 < rtt; least++)
		;
	return between(least, 18)
}

function draw_load(  op, size, qps, pattern, depth, messages, timeout, both, late, i, host, mean) {
	op = pick("write write write read read read send mixed mixed atomic uc")
	pattern = op == "uc" ? "steady" : pick("steady steady steady onoff reply barrier")
	if (pattern == "reply")
		op = "send"
	size = op == "atomic" ? 8 : int(chance(20) ? spread(8, 4096) : spread(4096, chance(20) ? 2 ^ 23 : 2 ^ 18))
	mean = op == "mixed" ? size / 2 : size
	# No more QPs than the work has messages, and one message even if that is more than the work.
	qps = max(1, int(min(chance(10) ? spread(64, 1001) : spread(1, 33), work / mean)))
	senders = min(qps, between(1, HOSTS - 2))
	depth = pattern ~ /reply|barrier/ ? 1 : min(int(spread(1, 129)), int(2000 / qps))
	# Small messages are bound by the CPU, and shallow queues by the round trip.
	messages = max(1, int(min(work / mean, MAX_MESSAGES) / qps))
	messages = min(messages, max(2, int(depth * seconds / rtt)))
	if (pattern == "onoff")
		messages = min(messages, 20 * depth)
	timeout = draw_timeout()
	both = qps > 1 && chance(15)
	late = qps > 1 && pattern != "barrier" && chance(25)
	note(sprintf("%s %s %dx%dx%dB depth=%d timeout=%d%s%s", op, pattern, qps, messages, size, depth,
		     timeout, both ? " both-ways" : "", late ? " late-joiners" : ""))

	for (i = 0; i < qps; i++) {
		host = 1 + i % senders
		printf "flow %s %s from=%d to=%d size=%d messages=%d depth=%d timeout=%d gap_us=%d start_us=%d\n",
		       op, pattern, both && i % 2 ? 0 : host, both && i % 2 ? host : 0, size, messages,
		       depth, timeout, pattern == "onoff" ? seconds * 1e6 / 10 : 0,
		       late && i % 2 ? seconds * 1e6 * random() / 2 : 0
		if (!(both && i % 2))
			port_bytes += mean * messages * (op == "mixed" ? 2 / 3 : 1)
	}
}

# Neighbours send for ever, from the last two hosts.
function draw_neighbours(  kind, count, i) {
	kind = pick("none none none none none none ect plain cubic dctcp")
	count = kind == "none" ? 0 : between(1, 2)
	for (i = 0; i < count; i++) {
		print "bare", HOSTS - i
		printf "flow %s steady from=%d to=0 size=16384 depth=4 timeout=18 plain=%d\n",
		       kind ~ /cubic|dctcp/ ? kind : "write", HOSTS - i, kind == "plain"
	}
	if (count)
		note(count "x" kind "-neighbour")
	print "fair", count ? port_bytes * 8 / (rate * 1e6 * PAYLOAD) * (senders + count) / senders : 0
}

# One guest has one module, so a host that lacks it is one whose device is disabled.
function draw_peer(  peer, at) {
	peer = pick("module module module module module module module bare loads unloads")
	if (peer ~ /bare|loads/ && peer != "unloads")
		print "bare 0"
	at = seconds * random() / 2
	if (peer ~ /loads/)
		print "event", at, peer == "loads" ? "enable" : "disable", "rxe0"
	# It comes back knowing nothing, as after a reboot that the QPs had survived.
	if (peer == "unloads" && chance(50)) {
		print "event", at + spread(0.001, 0.05), "enable rxe0"
		peer = "reloads"
	}
	if (peer != "module")
		note("peer-" peer)
}

BEGIN {
	HOSTS = 8
	PAYLOAD = 0.946		# of a link's rate
	MAX_BYTES = 6e6
	MAX_MESSAGES = 4000
	state = seed + 1
	for (i = 0; i < 5; i++)
		random()

	draw_path()
	seconds = max(0.25, 10 * rtt)
	work = min(rate * 1e6 / 8 * seconds, MAX_BYTES)
	draw_load()
	draw_change()
	draw_neighbours()
	draw_peer()
	print "limit", 8 * max(seconds, port_bytes * 8 / (rate * 1e6))
	print "about" about
}
