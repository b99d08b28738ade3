// SPDX-License-Identifier: GPL-2.0
/* Each limit in docs/ecn.md holds, and packets still flow past it. Needs --icount. */
#include <sys/sysinfo.h>
#include <unistd.h>

#include "peer.h"

#define MAX_FLOWS	16384
#define MAX_HELD	32768
#define SHORT_QUEUE	256
#define MAX_HOLD	8.0	/* seconds */
#define MTU		(128 << path->mtu)
#define EXCESS		200
#define WEIGHT		(256 << 10)
#define FIRST_NUMBER	0x12345678U
#define READERS		7
#define KNOBS		"/sys/module/ecn_meddle/parameters/"

static struct path *path = &paths[IPV4];

static void meddle(const char *knob, int value)
{
	FILE *file = fopen(knob, "w");

	need(file && fprintf(file, "%d", value) > 0 && !fclose(file));
}

/* Returns how many packets came before a silence, and the last of them. */
static int arrivals(struct arrival *last, int ms)
{
	int count = 0;

	while (peer_receive(last, ms))
		count++;
	return count;
}

static bool new_qp_has_tos(int tos)
{
	struct connection c = connection_open(path, IBV_QPT_UC);
	struct arrival packet;
	bool ok = post(&c, IBV_WR_SEND, 1) && arrivals(&packet, 5 * slowness()) == 1 &&
		  packet.tos == tos;

	connection_close(&c);
	return ok;
}

static void test_flows(void)
{
	struct connection c = connection_open(path, IBV_QPT_UC);
	struct arrival packet;
	int count;

	meddle(KNOBS "spread", 1);
	need(post(&c, IBV_WR_SEND, (MAX_FLOWS + EXCESS) * MTU));
	count = arrivals(&packet, 10);
	meddle(KNOBS "spread", 0);
	ksft_test_result(figure("flows") == MAX_FLOWS && figure("flows_refused") == EXCESS,
			 "a device has no more than %d flows\n", MAX_FLOWS);
	ksft_test_result(count == MAX_FLOWS + EXCESS && new_qp_has_tos(CLASS),
			 "further QPs lose nothing, and behave as stock rxe\n");
	ksft_test_result(figure_reaches("flows", 0, MAX_FLOWS / 2) && new_qp_has_tos(CLASS | ECT),
			 "idle flows make room\n");
	connection_close(&c);
}

/* With nothing left from before, every QP sends at 1 Mb/s. */
static void start_slowly(void)
{
	struct arrival packet;

	change("{\"enabled\": false}");
	change("{\"enabled\": true, \"law\": \"dcqcn\", \"rpg_max_rate\": 1}");
	arrivals(&packet, 10);
}

static long packets_made(void)
{
	FILE *file = fopen(KNOBS "sent", "r");
	char text[32];

	need(file && fgets(text, sizeof(text), file) && !fclose(file));
	return strtol(text, NULL, 10);
}

/* Has the peer ask for so many packets, and waits until rxe has made them. */
static void read_packets(struct connection *c, int count)
{
	long goal = packets_made() + count;
	double end = seconds() + MAX_HOLD;

	peer_read(c, count * MTU);
	do {
		need(seconds() < end);
		usleep(1000 * slowness());
	} while (packets_made() < goal);
}

static void test_packets_and_time(void)
{
	struct connection c = connection_open(path, IBV_QPT_RC);
	int64_t over = figure("held_over_limit"), held;
	double asked, made;

	start_slowly();
	asked = seconds();
	read_packets(&c, MAX_HELD + 1000);
	made = seconds();
	held = figure("held");
	ksft_print_msg("%ld held after %.2f s\n", held, made - asked);
	ksft_test_result(held <= MAX_HELD && held > MAX_HELD - EXCESS &&
			 figure("held_over_limit") > over, "a lane holds no more than %d packets\n",
			 MAX_HELD);

	usleep((useconds_t)(1e6 * (asked + MAX_HOLD - 0.1 - seconds())));
	held = figure("held");
	usleep((useconds_t)(1e6 * (made + MAX_HOLD + 0.1 - seconds())));
	ksft_test_result(held > SHORT_QUEUE && !figure("held"), "nor any for over %g s\n", MAX_HOLD);
	connection_close(&c);
}

/* How many packets of WEIGHT fit in one part in @share of the memory */
static int packets_in(int share)
{
	struct sysinfo info;

	need(!sysinfo(&info));
	return (int)(info.totalram * info.mem_unit / share / WEIGHT);
}

static bool is_share_of_memory(int64_t held, int share)
{
	int64_t limit = packets_in(share);

	ksft_print_msg("%ld held, of %ld\n", held, limit);
	return held <= limit + 1 && held > limit * 3 / 4;
}

/* The packets claim to be huge, so that few fill the memory. */
static void test_memory(void)
{
	struct connection c[READERS];
	struct arrival packet;
	int count;

	for (int i = 0; i < READERS; i++)
		c[i] = connection_open(path, IBV_QPT_RC);
	meddle(KNOBS "weight", WEIGHT);
	start_slowly();
	read_packets(&c[0], 1000);
	ksft_test_result(is_share_of_memory(figure("held"), 8), "long queues take an eighth of memory\n");

	start_slowly();
	for (int i = 0; i < READERS; i++)
		read_packets(&c[i], EXCESS);
	ksft_test_result(is_share_of_memory(figure("held"), 4), "many short ones take a quarter\n");
	change("{\"enabled\": false}");
	count = arrivals(&packet, 10);
	ksft_test_result(count == READERS * EXCESS, "and lose nothing: %d arrived\n", count);

	start_slowly();
	peer_send(&c[0], &(struct packet){ CNP });
	read_packets(&c[0], EXCESS);
	peer_send(&c[0], &(struct packet){ CNP });
	read_packets(&c[0], 1000);
	change("{\"enabled\": false}");
	count = arrivals(&packet, 10);
	ksft_test_result(count > SHORT_QUEUE && count < 1000,
			 "a congested QP drops what would pass the limit: %d arrived\n", count);
	meddle(KNOBS "weight", 0);
	for (int i = 0; i < READERS; i++)
		connection_close(&c[i]);
}

/* Sends tagged packets from @first to before @end, and returns the "next" of the last report. */
static uint32_t send_tagged(struct connection *c, uint32_t base, int first, int end)
{
	static uint8_t ip[MAX_PACKET];
	struct arrival packet;
	uint32_t next = 0;

	for (int i = first; i < end; i++) {
		c->psn = base + i;
		wire_put(c->path, ip, packet_tag(ip, packet_build(ip, c, &(struct packet){ WRITE_ONLY, ECT }),
						 FIRST_NUMBER + i, i));
		while (peer_receive(&packet, i == end - 1 ? 5 * slowness() : 0))
			next = packet.opcode == REPORT ? packet.number - FIRST_NUMBER : next;
	}
	return next;
}

/* The first packet is missing, so the receiver must keep all that follow. */
static void test_early_packets(void)
{
	int count = packets_in(8) + EXCESS, kept;
	struct connection c;
	int64_t refused;
	uint32_t base;

	change("{\"enabled\": false}");
	change("{\"enabled\": true, \"law\": \"auto\"}");
	c = connection_open(path, IBV_QPT_RC);
	need(mark_is_answered(&c));
	base = c.psn;
	refused = figure("held_over_limit");
	meddle(KNOBS "weight_in", WEIGHT);
	send_tagged(&c, base, 1, count);
	meddle(KNOBS "weight_in", 0);
	kept = (int)send_tagged(&c, base, 0, 1) - 1;
	ksft_test_result(is_share_of_memory(kept, 8) && figure("held_over_limit") - refused == count - 1 - kept,
			 "packets that come early take an eighth of memory\n");
	ksft_test_result(send_tagged(&c, base, kept + 1, count) == (uint32_t)count,
			 "and the rest are taken when they come again\n");
	connection_close(&c);
}

static void test_end_of_qp(void)
{
	struct connection c = connection_open(path, IBV_QPT_RC);
	double start;

	start_slowly();
	read_packets(&c, 1000);
	start = seconds();
	connection_close(&c);
	ksft_test_result(seconds() - start < 1 && !figure("held"),
			 "destroying a QP does not wait for its packets' turn\n");
}

/* As when a program is killed: rxe goes on repeating until none of its packets is left. */
static void test_end_of_qp_that_retries(int timeout)
{
	struct connection c;
	double start;

	change("{\"enabled\": false}");
	change("{\"enabled\": true, \"law\": \"auto\"}");
	opt.timeout = timeout;
	c = connection_open(path, IBV_QPT_RC);
	need(mark_is_answered(&c));
	for (int i = 0; i < 4; i++)
		need(post(&c, IBV_WR_SEND, 100 * MTU));
	usleep(100000);
	start = seconds();
	need(!ibv_destroy_qp(c.qp));
	ksft_print_msg("%.2f s\n", seconds() - start);
	ksft_test_result(seconds() - start < MAX_HOLD,
			 "nor for ever on a silent peer, with endless retries at timeout %d\n", timeout);
}

int main(void)
{
	ksft_print_header();
	need(shell("exec modprobe -a rxe_ecn_mod ecn_meddle"));
	peer_start();
	path->mtu = IBV_MTU_256;
	path->longest = slowness() > 1 ? 1 << 20 : 10 << 20;
	if (slowness() > 1) {
		ksft_test_result_code(KSFT_SKIP, "the limits on flows, packets and time",
				      "on this kernel the first expire before the last are made");
	} else {
		test_flows();
		test_packets_and_time();
	}
	/* Larger packets leave more slowly. */
	path->mtu = IBV_MTU_1024;
	test_memory();
	test_early_packets();
	test_end_of_qp();
	test_end_of_qp_that_retries(10);
	test_end_of_qp_that_retries(14);
	test_end_of_qp_that_retries(18);
	ksft_test_result(shell("exec rmmod rxe_ecn_mod ecn_meddle"), "the modules unload\n");
	return peer_finish();
}
