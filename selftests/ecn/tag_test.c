// SPDX-License-Identifier: GPL-2.0
/* The module-to-module format, against a peer made by hand from its description. Needs --icount. */
#include <unistd.h>

#include "peer.h"

#define PACKETS		8
#define FIRST		0x12345678U
#define MOST		64
#define LONG_MESSAGE	100	/* packets */
#define QUIET_TIMEOUT	22	/* rxe repeats nothing within a case */

static struct connection c;
static struct arrival got[MOST];
static uint8_t ip[MAX_PACKET];

/* Returns how many came, up to @want, before a silence. */
static int gather(int want, int ms)
{
	int count = 0;

	while (count < want && peer_receive(&got[count], ms * slowness()))
		count++;
	return count;
}

/* A path that knows nothing, and then has had one request and the lookup of its QP */
static void begin(int path, uint8_t bits)
{
	if (c.qp)
		connection_close(&c);
	change("{\"enabled\": false}");
	change("{\"enabled\": true}");
	c = connection_open(&paths[path], IBV_QPT_RC);
	gather(MOST, 1);
	peer_send(&c, &(struct packet){ WRITE_ONLY, ECT, bits | BECN });
	need(gather(1, 100) == 1);
	if (got[0].surplus)
		wire_put(c.path, ip, report_build(ip, &c, got[0].number + 1, got[0].number));
	gather(MOST, 1);
}

/* Sends a message, and returns whether each of its packets is sound and has such a @surplus. */
static bool sends(int surplus)
{
	bool ok = post(&c, IBV_WR_SEND, PACKETS * 1024) && gather(PACKETS, 100) == PACKETS;

	for (int i = 0; ok && i < PACKETS; i++)
		ok = got[i].sound && got[i].surplus == surplus && !(got[i].bits & TAGGED) == !surplus &&
		     (!surplus || got[i].number == got[0].number + i);
	return ok;
}

static bool bare_peer_gets_no_tag(int path)
{
	begin(path, 0);
	return sends(0) && !gather(1, 30);
}

static bool repeats_only_the_lost(int path)
{
	uint32_t first, psn;
	int count;

	begin(path, MODULE);
	if (!sends(TAG_LEN))
		return false;
	first = got[0].number;
	psn = got[2].psn;
	for (int i = 3; i < PACKETS; i++)
		wire_put(c.path, ip, report_build(ip, &c, first + 2, first + i));
	count = gather(3, 100);
	for (int i = 0; i < count; i++)
		if (got[i].number != first + 2 || got[i].psn != psn || !got[i].sound)
			return false;
	wire_put(c.path, ip, report_build(ip, &c, first + PACKETS, first + PACKETS - 1));
	gather(MOST, 1);
	return count && !gather(1, 50);
}

static bool ignores_false_reports(void)
{
	uint32_t first;
	int len;

	begin(IPV4, MODULE);
	if (!sends(TAG_LEN))
		return false;
	first = got[0].number;
	wire_put(c.path, ip, report_build(ip, &c, first + PACKETS + 1, first + PACKETS));
	len = report_build(ip, &c, first + PACKETS, first + PACKETS - 1);
	ip[len - 1] ^= 1;
	wire_put(c.path, ip, len);
	gather(MOST, 1);
	return gather(1, 200) && got[0].number == first;
}

/* rxe NAKs a packet that is out of order, and acknowledges a duplicate again. */
static bool delivers_in_order_once(int path)
{
	static const int order[] = { 2, 1, 2, 0, 1, 3 };
	uint32_t next = 0, acked = 0, base;
	int count;

	begin(path, MODULE);
	base = c.psn;
	for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
		int len;

		c.psn = base + order[i];
		len = packet_build(ip, &c, &(struct packet){ WRITE_ONLY, ECT });
		wire_put(c.path, ip, packet_tag(ip, len, FIRST + order[i], order[i]));
	}
	count = gather(MOST, 1);
	for (int i = 0; i < count; i++) {
		if (!got[i].sound)
			return false;
		if (got[i].opcode == REPORT)
			next = got[i].number;
		/* The module may repeat an ACK, as nothing reports it. */
		else if (got[i].psn == base + acked)
			acked++;
		else if (got[i].psn != base)
			return false;
	}
	return acked == 4 && next == FIRST + 4;
}

static bool falls_back_when_the_module_goes(void)
{
	begin(IPV4, MODULE);
	if (!sends(TAG_LEN))
		return false;
	c.psn = got[PACKETS - 1].psn;
	peer_send(&c, &(struct packet){ ACK, .rest = { 0x1f }, .extra = -12 });
	gather(MOST, 1);
	return sends(0);
}

/* rxe times out, and has made only 65 packets again when the ACK of all comes. */
static bool repeats_the_last_for_its_ack(void)
{
	uint32_t last;

	opt.timeout = slowness() > 1 ? 16 : 14;
	begin(IPV4, MODULE);
	need(post(&c, IBV_WR_SEND, LONG_MESSAGE * 1024));
	need(gather(1, 100));
	last = got[0].psn + LONG_MESSAGE - 1;
	while (got[0].psn != last)
		need(gather(1, 100));
	usleep(3 * (4096 << opt.timeout) / 2000);
	opt.timeout = QUIET_TIMEOUT;
	while (gather(MOST, 0))
		;
	c.psn = last;
	peer_send(&c, &(struct packet){ ACK, .bits = MODULE, .rest = { 0x1f }, .extra = -12 });
	for (int count = 0; count < MOST && gather(1, 50); count++)
		if (got[0].psn == last)
			return true;
	return false;
}

static bool gives_up_on_silence(void)
{
	begin(IPV4, MODULE);
	return sends(TAG_LEN) && !usleep(1300000 * slowness()) &&
	       shell("hwtell ecn status " DEVICE " | grep -q 'peer unreachable (10.0.17.1)'");
}

/* As behind a firewall that knows only the standard opcodes */
static bool does_without_reports(void)
{
	begin(IPV4, MODULE);
	for (int i = 0; i < 14; i++) {
		c.psn = i;
		need(post(&c, IBV_WR_SEND, 1));
		usleep(100000);
		peer_send(&c, &(struct packet){ ACK, .bits = MODULE, .rest = { 0x1f }, .extra = -12 });
	}
	while (gather(MOST, 1))
		;
	return sends(0) && figure("rp_packets_repeated");
}

int main(void)
{
	ksft_print_header();
	need(shell("exec modprobe rxe_ecn_mod"));
	peer_start();
	opt.timeout = QUIET_TIMEOUT;
	for (int path = 0; path < PATHS; path++) {
		const char *name = paths[path].name;

		ksft_test_result(bare_peer_gets_no_tag(path), "%s: a bare peer gets no tag\n", name);
		ksft_test_result(repeats_only_the_lost(path), "%s: only the lost is repeated\n", name);
		ksft_test_result(delivers_in_order_once(path), "%s: rxe gets each once, in order\n", name);
	}
	ksft_test_result(ignores_false_reports(), "a damaged or impossible report is ignored\n");
	ksft_test_result(repeats_the_last_for_its_ack(), "a request whose ACK rxe ignored gets another\n");
	ksft_test_result(falls_back_when_the_module_goes(), "tags end when the peer's module goes\n");
	ksft_test_result(does_without_reports(), "and when ACKs come but no reports\n");
	ksft_test_result(gives_up_on_silence(), "status names a peer that falls silent\n");
	connection_close(&c);
	ksft_test_result(shell("exec rmmod rxe_ecn_mod"), "the module unloads\n");
	return peer_finish();
}
