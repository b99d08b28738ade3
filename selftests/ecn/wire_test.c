// SPDX-License-Identifier: GPL-2.0
/* Packets made by hand: good, damaged, misaddressed and in floods. Needs --icount. */
#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "peer.h"

#define NO_QP		100000	/* added to a QP's number */
#define FLOOD		1500
#define TRACING		"/sys/kernel/tracing"

/* What the module counted and what came to the peer. A case names each that is not to be 0. */
enum {
	MARKED, CNPS_SENT, HANDLED, IGNORED, MARKS_IGNORED, BECNS, MALFORMED, FAILED, COALESCED,
	COUNTERS, CNPS = COUNTERS, ACKS, DATA, UNSOUND, FIGURES
};

static const char * const names[FIGURES] = {
	"np_ecn_marked_roce_packets", "np_cnp_sent", "rp_cnp_handled", "rp_cnp_ignored",
	"np_marks_ignored", "rp_becn_handled", "malformed_packets", "np_cnp_failed",
	"np_cnp_coalesced", "CNPs", "ACKs", "data packets", "unsound packets",
};

struct outcome {
	int64_t n[FIGURES];
	int cnp_tos, data_tos;
};

/* Each packet is sent twice: the first finds no flow, and the second does. */
static const struct wire_case {
	const char *name;
	struct packet packet;
	int64_t want[FIGURES];
} cases[] = {
	{ "an unmarked packet gets no CNP", { WRITE_ONLY, ECT }, { [ACKS] = 2 } },
	{ "CE gets a valid CNP, to the peer's QP", { WRITE_ONLY, CE },
	  { [MARKED] = 2, [CNPS_SENT] = 2, [CNPS] = 2, [ACKS] = 2 } },
	{ "so does FECN", { WRITE_ONLY, ECT, FECN },
	  { [MARKED] = 2, [CNPS_SENT] = 2, [CNPS] = 2, [ACKS] = 2 } },
	{ "a CNP is acted on", { CNP, ECT, BECN }, { [HANDLED] = 2 } },
	{ "BECN is acted on", { WRITE_ONLY, ECT, BECN }, { [BECNS] = 2, [ACKS] = 2 } },
	{ "a marked ACK gets no CNP", { ACK, CE, .extra = -12 } },
	/* Over IPv6, rxe itself crashes on a packet shorter than the base header. */
	{ "a runt CNP", { CNP, .extra = -26, .not_for_rxe = true },
	  { [IGNORED] = 2, [MALFORMED] = 2 } },
	{ "a short CNP", { CNP, .extra = -8 }, { [IGNORED] = 2, [MALFORMED] = 2 } },
	{ "a long CNP", { CNP, .extra = 4 }, { [IGNORED] = 2, [MALFORMED] = 2 } },
	{ "a corrupt CNP", { CNP, .corrupt = true }, { [IGNORED] = 2, [MALFORMED] = 2 } },
	{ "a CNP for another QP", { CNP, .qpn_offset = NO_QP }, { [IGNORED] = 2 } },
	{ "a CNP from another host", { CNP, .src_offset = 1 }, { [IGNORED] = 2 } },
	{ "a CNP to our other address", { CNP, .dst_offset = 8 }, { [IGNORED] = 2 } },
	{ "a corrupt mark", { WRITE_ONLY, CE, .corrupt = true },
	  { [MARKED] = 2, [MARKS_IGNORED] = 2, [MALFORMED] = 2 } },
	{ "a mark for another QP", { WRITE_ONLY, CE, .qpn_offset = NO_QP },
	  { [MARKED] = 2, [MARKS_IGNORED] = 2 } },
	{ "a mark from another host", { WRITE_ONLY, CE, .src_offset = 1 },
	  { [MARKED] = 2, [MARKS_IGNORED] = 2 } },
	{ "a mark to our other address", { WRITE_ONLY, CE, .dst_offset = 8 },
	  { [MARKED] = 2, [MARKS_IGNORED] = 2 } },
	{ "UD is left alone", { UD_SEND, CE } },
};

static const struct packet mark = { WRITE_ONLY, CE }, cnp = { CNP, ECT, BECN };
static struct connection c;
static struct outcome got;
static int64_t before[COUNTERS];

static void read_counters(int64_t *values)
{
	struct json_object *state = device_state();

	for (int i = 0; i < COUNTERS; i++)
		values[i] = figure_in(state, names[i]);
	json_object_put(state);
}

static void begin(int path)
{
	if (c.qp)
		connection_close(&c);
	c = connection_open(&paths[path], IBV_QPT_RC);
	got = (struct outcome){};
	read_counters(before);
}

/* Takes what comes until the wire has been quiet for a while. */
static void settle(void)
{
	struct arrival packet;

	while (peer_receive(&packet, slowness())) {
		if (packet.qpn != c.peer_qpn)
			continue;
		got.n[UNSOUND] += !packet.sound;
		got.n[packet.opcode == CNP ? CNPS : packet.opcode == ACK ? ACKS : DATA]++;
		if (packet.opcode != ACK)
			*(packet.opcode == CNP ? &got.cnp_tos : &got.data_tos) = packet.tos;
	}
	read_counters(got.n);
	for (int i = 0; i < COUNTERS; i++)
		got.n[i] -= before[i];
}

static bool is(const int64_t *want)
{
	bool same = true;

	settle();
	for (int i = 0; i < FIGURES; i++) {
		if (got.n[i] != want[i])
			ksft_print_msg("%s: %ld, not %ld\n", names[i], got.n[i], want[i]);
		same &= got.n[i] == want[i];
	}
	return same;
}

#define IS(...) is((const int64_t [FIGURES]) { __VA_ARGS__ })

static void send_many(const struct packet *packet, int count)
{
	while (count--)
		peer_send(&c, packet);
}

static bool run_case(const struct wire_case *test, int path)
{
	begin(path);
	peer_send(&c, &test->packet);
	settle();
	peer_send(&c, &test->packet);
	return is(test->want) && (!got.n[CNPS] || got.cnp_tos == (48 << 2 | ECT));
}

/* Nobody acknowledges the first SEND, so after a CNP the window is twice its 32 packets. */
static bool send_and_mark(int path)
{
	begin(path);
	need(post(&c, IBV_WR_SEND, 32768));
	settle();
	peer_send(&c, &cnp);
	settle();
	need(post(&c, IBV_WR_SEND, 65536));
	peer_send(&c, &mark);
	settle();
	return !got.n[UNSOUND] && got.n[ACKS] == 1;
}

static void forget_paths(void)
{
	change("{\"enabled\": false}");
	change("{\"enabled\": true}");
}

static bool paces(int path)
{
	int64_t asked = figure("rp_acks_requested");

	forget_paths();
	return send_and_mark(path) && got.data_tos == (CLASS | ECT) && got.n[DATA] >= 64 &&
	       got.n[DATA] < 80 && got.n[CNPS] == 1 && figure("held") &&
	       figure("rp_acks_requested") > asked;
}

static bool forwards_untouched(int path)
{
	struct arrival packet;
	int kept = 0;

	begin(path);
	peer_send(&c, &(struct packet){ WRITE_ONLY, CE, .dst_offset = 6 });
	peer_send(&c, &(struct packet){ WRITE_ONLY, 0, .dst_offset = 6 });
	while (peer_receive(&packet, slowness()))
		if (packet.qpn == c.qp->qp_num)
			kept += packet.tos == (packet.psn ? 0 : CE);
	return IS() && kept == 2;
}

static bool leaves_other_udp(void)
{
	struct sockaddr_in to = { AF_INET, htons(4791), { paths[IPV4].peer.s6_addr32[3] } };
	int fd = socket(AF_INET, SOCK_DGRAM, 0);
	uint8_t ip[MAX_PACKET];

	begin(IPV4);
	packet_build(ip, &c, &mark);
	put(ip + udp_offset(ip) + QPN, 3, c.peer_qpn);
	need(fd >= 0);
	need(sendto(fd, ip + udp_offset(ip) + OPCODE, 32, 0, (void *)&to, sizeof(to)) > 0);
	close(fd);
	return IS([DATA] = 1, [UNSOUND] = 1) && !got.data_tos;
}

static bool counts_floods(void)
{
	int64_t flows = figure("flows");

	begin(IPV4);
	send_many(&cnp, FLOOD);
	send_many(&(struct packet){ WRITE_ONLY, CE, .qpn_offset = NO_QP }, FLOOD);
	figure_reaches(names[MARKS_IGNORED], before[MARKS_IGNORED] + FLOOD, INT64_MAX);
	settle();
	return got.n[HANDLED] && got.n[HANDLED] + got.n[IGNORED] == FLOOD &&
	       got.n[MARKS_IGNORED] == FLOOD && !got.n[CNPS] && figure("flows") <= flows + 1;
}

static bool coalesces(void)
{
	change("{\"min_time_between_cnps\": 4000, \"cnp_dscp\": 7}");
	begin(IPV4);
	send_many(&mark, 8);
	usleep(5000);
	send_many(&mark, 8);
	settle();
	change("{\"min_time_between_cnps\": 4, \"cnp_dscp\": 48}");
	return got.n[CNPS] >= 2 && got.n[COALESCED] >= 4 && got.n[CNPS] + got.n[COALESCED] == 16 &&
	       got.cnp_tos == (7 << 2 | ECT);
}

static bool is_traced(const char *pattern)
{
	return shell("exec grep -q 'rxe_ecn_%s' " TRACING "/trace", pattern);
}

static bool traces(void)
{
	need(shell("echo 1 >" TRACING "/events/rxe_ecn/enable"));
	forget_paths();
	send_and_mark(IPV4);
	return shell("echo 0 >" TRACING "/events/rxe_ecn/enable") &&
	       is_traced("mark: .*peer=::ffff:10.0.17.1") && is_traced("cnp_sent") &&
	       is_traced("cnp_received") && is_traced("rate: .*lane=requests .*window_milli=[1-9]");
}

/* As an NVMe-oF initiator does, the QP sends a command and then much READ data. */
static bool cnps_spare_the_commands(void)
{
	struct arrival packet;

	forget_paths();
	begin(IPV4);
	need(post(&c, IBV_WR_SEND, 64));
	settle();
	peer_read(&c, 128 << 10);
	for (int i = 0; i < 16; i++)
		need(peer_receive(&packet, 100 * slowness()));
	need(shell("echo >" TRACING "/trace && echo 1 >" TRACING "/events/rxe_ecn/enable"));
	send_many(&cnp, 20);
	settle();
	return shell("echo 0 >" TRACING "/events/rxe_ecn/enable") && got.n[HANDLED] == 20 &&
	       is_traced("rate: .*lane=responses") && !is_traced("rate: .*lane=requests");
}

static bool reads_paged_headers(void)
{
	bool ok = shell("exec modprobe ecn_meddle scatter=1");

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		ok &= run_case(&cases[i], (int)(i % PATHS));
	return shell("exec rmmod ecn_meddle") && ok;
}

static bool obeys_ipsec(int path)
{
	bool ok;

	begin(path);
	need(shell("ip xfrm policy add dst %s dir out action block", c.path->peer_text));
	peer_send(&c, &(struct packet){ WRITE_ONLY, CE, .not_for_rxe = true });
	ok = IS([MARKED] = 1, [FAILED] = 1);
	need(shell("ip xfrm policy add src %s dir in action block", c.path->peer_text));
	peer_send(&c, &cnp);
	ok &= IS([MARKED] = 1, [FAILED] = 1, [IGNORED] = 1);
	return shell("ip xfrm policy flush") && ok;
}

static bool agrees_with(const char *vector)
{
	return shell("read -r hex <\"$HWTELL_SHARED/data/roce/%s.hex\"; "
		     "modprobe ecn_vector frame=$hex && exec rmmod ecn_vector", vector);
}

static bool accepts(FILE *hex)
{
	uint8_t frame[200], *ip = frame + 14;
	char digits[3] = {};
	size_t len = 0;

	while (len < sizeof(frame) && fread(digits, 2, 1, hex))
		frame[len++] = strtoul(digits, NULL, 16);
	need(len > 14 + 20 + REST);
	do {
		begin(IPV4);
	} while (c.qp->qp_num < get(ip + udp_offset(ip) + QPN, 3));
	wire_put(c.path, ip, (int)len - 14);
	return IS([HANDLED] = 1);
}

static void test_real_cards(void)
{
	char name[4096];
	FILE *hex;

	snprintf(name, sizeof(name), "%s/data/roce/cnp-connectx4lx-ipv4.hex",
		 getenv("HWTELL_SHARED") ?: "");
	hex = fopen(name, "r");
	if (!hex) {
		ksft_test_result_code(KSFT_SKIP, "packets from real cards",
				      "there is no data/roce in HWTELL_SHARED");
		return;
	}
	ksft_test_result(agrees_with("cnp-connectx4lx-ipv4"),
			 "our CNP equals a ConnectX-4's, byte for byte\n");
	ksft_test_result(agrees_with("uc-send-only-ipv4"), "our ICRC agrees with a UC packet's\n");
	ksft_test_result(accepts(hex), "a ConnectX-4's CNP is acted on\n");
	fclose(hex);
}

static void test_path(int path)
{
	const char *name = paths[path].name;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		ksft_test_result(run_case(&cases[i], path), "%s: %s\n", name, cases[i].name);
	ksft_test_result(forwards_untouched(path), "%s: forwarded packets are left alone\n", name);
	ksft_test_result(paces(path),
			 "%s: data gets ECT(0) and keeps its DSCP; ACKs and CNPs pass what is held\n",
			 name);
}

int main(void)
{
	ksft_print_header();
	need(shell("exec modprobe rxe_ecn_mod"));
	peer_start();
	/* The captured CNP is for a QP with a low number, and rxe counts upwards. */
	test_real_cards();
	for (int path = 0; path < PATHS; path++)
		test_path(path);
	ksft_test_result(reads_paged_headers(), "headers in a page are read as well\n");
	ksft_test_result(leaves_other_udp(), "other UDP to port 4791 is left alone\n");
	ksft_test_result(counts_floods(), "floods of CNPs and of marks for no QP are counted\n");
	ksft_test_result(coalesces(), "CNPs are coalesced and classed as set\n");
	ksft_test_result(traces(), "tracepoints fire\n");
	ksft_test_result(cnps_spare_the_commands(), "CNPs slow the lane that caused them\n");
	if (access("/proc/sys/net/core/xfrm_acq_expires", F_OK))
		ksft_test_result_code(KSFT_SKIP, "IPsec", "this kernel has none");
	else
		ksft_test_result(obeys_ipsec(IPV4) && obeys_ipsec(IPV6), "CNPs obey IPsec policies\n");

	connection_close(&c);
	c.qp = NULL;
	ksft_test_result(figure_reaches("flows", 0, 0), "flows end with their QPs\n");
	change("{\"enabled\": false}");
	ksft_test_result(send_and_mark(IPV4) && IS([DATA] = 96, [ACKS] = 1) && got.data_tos == CLASS,
			 "a disabled device is stock rxe\n");
	ksft_test_result(shell("exec rmmod rxe_ecn_mod"), "the module unloads\n");
	return peer_finish();
}
