// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: fake_peer CASE [COUNT | HEX]
 * Connects a QP of rxe1, at 10.0.18.1, to a peer at 10.0.17.1 that exists only
 * here. Puts that peer's packets on the wire, and prints what the QP's host sent.
 * The ICRC is worked out bit by bit, apart from the module's code.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "incast.h"

#define LOCAL		0x0a001201
#define PEER		0x0a001101
#define PEER_QPN	0x4321
#define PORT		4791
#define CLASS		0x68
#define QUIET_MS	3

/* Offsets from the IP header */
enum { TOS = 1, LENGTH = 2, TTL = 8, CHECK = 10, SRC = 12, DST = 16, UDP = 20, BTH = 28 };
enum { BITS = 32, PSN = 36, REST = 40 };
enum { WRITE_ONLY = 0x0a, ACK = 0x11, UD_SEND = 0x64, CNP = 0x81 };

/* How a packet differs from a good one */
static const struct variant {
	const char *name;
	uint8_t opcode, ecn, bits;
	int cut, qpn_offset, src_offset, dst_offset;
	bool corrupt;
} variants[] = {
	{ "cnp", CNP, .bits = 0x40 },
	{ "cnp-runt", CNP, .cut = 26 },
	{ "cnp-short", CNP, .cut = 8 },
	{ "cnp-corrupt", CNP, .corrupt = true },
	{ "cnp-other-qp", CNP, .qpn_offset = 1000 },
	{ "cnp-other-peer", CNP, .src_offset = 1 },
	{ "plain", WRITE_ONLY, 2 },
	{ "ce", WRITE_ONLY, 3 },
	{ "fecn", WRITE_ONLY, 2, 0x80 },
	{ "becn", WRITE_ONLY, 2, 0x40 },
	{ "ce-corrupt", WRITE_ONLY, 3, .corrupt = true },
	{ "ce-other-qp", WRITE_ONLY, 3, .qpn_offset = 1000 },
	{ "ce-other-peer", WRITE_ONLY, 3, .src_offset = 1 },
	{ "ce-forwarded", WRITE_ONLY, 3, .dst_offset = 8 },
	{ "ce-ud", UD_SEND, 3 },
	{}
};

struct options opt = { .prefix = "10.0.18." };
static struct host host;
static struct ibv_qp *qp;
static int wire;
static struct { int cnps, bad, data, data_before_ack, acks, tos, cnp_tos; } seen = { .tos = -1 };

static void put(uint8_t *at, int bytes, uint32_t value)
{
	for (; bytes--; value >>= 8)
		at[bytes] = value;
}

static uint32_t get(const uint8_t *at, int bytes)
{
	uint32_t value = 0;

	while (bytes--)
		value = value << 8 | *at++;
	return value;
}

static uint32_t icrc(const uint8_t *ip, int len)
{
	uint32_t crc = ~0U;

	for (int i = -8; i < len - 4; i++) {
		bool variant = i < 0 || i == TOS || i == TTL || i / 2 == CHECK / 2 ||
			       i / 2 == (UDP + 6) / 2 || i == BITS;

		crc ^= variant ? 0xff : ip[i];
		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
	}
	return __builtin_bswap32(~crc);
}

static int build(uint8_t *ip, const struct variant *v, uint32_t psn)
{
	int len = REST + 16 + 4 - v->cut;
	uint32_t sum = 0;

	memset(ip, 0, REST + 16);
	put(ip, 2, 0x4500 | v->ecn);
	put(ip + LENGTH, 2, len);
	put(ip + 6, 4, 0x40004000 | IPPROTO_UDP);
	put(ip + SRC, 4, PEER + v->src_offset);
	put(ip + DST, 4, LOCAL + v->dst_offset);
	for (int i = 0; i < UDP; i += 2)
		sum += get(ip + i, 2);
	put(ip + CHECK, 2, ~(sum % 0xffff));
	put(ip + UDP, 4, 0xc000U << 16 | PORT);
	put(ip + UDP + 4, 2, len - UDP);
	put(ip + BTH, 4, (uint32_t)v->opcode << 24 | 0xffff);
	put(ip + BITS, 4, (uint32_t)v->bits << 24 | (qp->qp_num + v->qpn_offset));
	put(ip + PSN, 4, v->opcode == CNP ? 0 : 1U << 31 | psn);
	if (len >= REST + 4)
		put(ip + len - 4, 4, icrc(ip, len) ^ v->corrupt);
	return len;
}

static void inject(const uint8_t *ip, int len)
{
	uint8_t frame[256] = { 2, 0, 0, 0, 0, 1, 2, 0, 0, 0, 1, 1, 8, 0 };

	memcpy(frame + ETH_HLEN, ip, len);
	need(send(wire, frame, ETH_HLEN + len, 0) > 0);
}

static void note(const uint8_t *ip, int len)
{
	if (len < REST + 4 || get(ip + UDP + 2, 2) != PORT || get(ip + SRC, 4) != LOCAL)
		return;
	seen.bad += get(ip + len - 4, 4) != icrc(ip, len) || get(ip + BITS + 1, 3) != PEER_QPN ||
		    get(ip + DST, 4) != PEER;
	if (ip[BTH] == CNP) {
		seen.cnps++;
		seen.cnp_tos = ip[TOS];
	} else if (ip[BTH] == ACK) {
		seen.acks++;
		seen.data_before_ack = seen.data;
	} else {
		seen.data++;
		seen.tos = ip[TOS];
	}
}

static void listen_for(int ms)
{
	struct pollfd poller = { wire, POLLIN };
	uint8_t frame[2048];

	while (poll(&poller, 1, ms) > 0)
		note(frame + ETH_HLEN, (int)recv(wire, frame, sizeof(frame), 0) - ETH_HLEN);
}

static void open_wire(void)
{
	struct sockaddr_ll address = { AF_PACKET, htons(ETH_P_ALL) };
	int here = open("/proc/self/ns/net", O_RDONLY), there = open("/run/netns/sw", O_RDONLY);

	need(here >= 0 && there >= 0 && !setns(there, CLONE_NEWNET));
	wire = socket(AF_PACKET, SOCK_RAW, 0);
	address.sll_ifindex = (int)if_nametoindex("p1");
	need(wire >= 0 && !bind(wire, (void *)&address, sizeof(address)) && !setns(here, CLONE_NEWNET));
}

/* With @qpn, makes QPs until one has that number. */
static void connect_qp(uint32_t qpn)
{
	struct ibv_qp_init_attr attr = {
		.send_cq = host.cq, .recv_cq = host.cq, .qp_type = IBV_QPT_RC, .cap = { 1, 1, 1, 1 },
	};
	struct host peer = { .gid.raw = { [10] = 0xff, 0xff } };

	do {
		need(!qp || !ibv_destroy_qp(qp));
		qp = ibv_create_qp(host.pd, &attr);
		need(qp);
	} while (qp->qp_num < qpn);
	put(peer.gid.raw + 12, 4, PEER);
	end_connect(&(struct end){ &host, qp }, &(struct end){ &peer, &(struct ibv_qp){
		    .qp_num = PEER_QPN } }, 0);
}

/* Nobody acknowledges it, so all but the first window of it is held. */
static void post_long_send(void)
{
	static char data[32768];
	struct ibv_mr *mr = ibv_reg_mr(host.pd, data, sizeof(data), 0);
	struct ibv_sge sge = { (uintptr_t)data, sizeof(data), mr ? mr->lkey : 0 };
	struct ibv_send_wr *bad, wr = { .sg_list = &sge, .num_sge = 1, .opcode = IBV_WR_SEND };

	need(mr && !ibv_post_send(qp, &wr, &bad));
	listen_for(1);
}

/* Looks like a SEND, and comes from an ordinary socket. */
static void send_udp(void)
{
	struct sockaddr_in from = { AF_INET, 0, { htonl(LOCAL) } };
	struct sockaddr_in to = { AF_INET, htons(PORT), { htonl(PEER) } };
	int fd = socket(AF_INET, SOCK_DGRAM, 0);
	char payload[64] = {};

	need(fd >= 0 && !bind(fd, (void *)&from, sizeof(from)));
	need(sendto(fd, payload, sizeof(payload), 0, (void *)&to, sizeof(to)) > 0);
}

static void replay(const char *hex)
{
	size_t len = strlen(hex) / 2;
	uint8_t frame[200] = {};

	need(len > ETH_HLEN + REST && len <= sizeof(frame));
	for (size_t i = 0; i < len; i++)
		frame[i] = strtoul((char []){ hex[2 * i], hex[2 * i + 1], 0 }, NULL, 16);
	connect_qp(get(frame + ETH_HLEN + BITS + 1, 3));
	inject(frame + ETH_HLEN, (int)len - ETH_HLEN);
}

static void send_variant(const char *name, long count)
{
	const struct variant *v = variants;
	uint8_t ip[128];

	while (v->name && strcmp(v->name, name) != 0)
		v++;
	need(v->name);
	for (long i = 0; i < count; i++) {
		inject(ip, build(ip, v, i));
		listen_for(count < 100);
	}
}

int main(int argc, char **argv)
{
	need(argc > 1);
	opt.traffic_class = CLASS;
	opt.timeout = 18;
	host_open(&host, 1);
	open_wire();
	if (!strcmp(argv[1], "replay") && argc > 2) {
		replay(argv[2]);
	} else if (!strcmp(argv[1], "udp")) {
		send_udp();
	} else if (!strcmp(argv[1], "busy")) {
		connect_qp(0);
		post_long_send();
		send_variant("ce", 1);
	} else {
		connect_qp(0);
		send_variant(argv[1], argc > 2 ? strtol(argv[2], NULL, 10) : 1);
	}
	listen_for(getenv("HWTELL_SLOW") ? 10 * QUIET_MS : QUIET_MS);
	printf("cnps=%d cnp_tos=%d bad=%d data=%d tos=%d acks=%d data_before_ack=%d\n", seen.cnps,
	       seen.cnp_tos, seen.bad, seen.data, seen.tos, seen.acks, seen.data_before_ack);
	return 0;
}
