// SPDX-License-Identifier: GPL-2.0
/* See peer.h. */
#include <arpa/inet.h>
#include <limits.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <poll.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "peer.h"

#define HOST		18
#define PORT		4791
#define VLAN_TAG_LEN	4
#define PATIENCE	5	/* seconds */

struct options opt = { .traffic_class = CLASS, .timeout = 18, .retries = 7 };

struct path paths[PATHS] = {
	[IPV4] = { "IPv4", "10.0.18.1", "10.0.17.1" },
	[IPV6] = { "IPv6", "fd00:18::1", "fd00:18::17:1" },
	[VLAN] = { "VLAN", "10.5.18.1", "10.5.17.1" },
};

static int wire;

bool shell(const char *format, ...)
{
	char *command;
	va_list args;
	int status;

	va_start(args, format);
	need(vasprintf(&command, format, args) > 0);
	va_end(args);
	fflush(stdout);
	status = system(command);	/* NOLINT(cert-env33-c): the tests' own text */
	free(command);
	return !status;
}

double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

int slowness(void)
{
	return (int)strtol(getenv("HWTELL_SLOW") ?: "1", NULL, 10);
}

static struct in6_addr address_of(const char *text)
{
	struct in6_addr address = { .s6_addr = { [10] = 0xff, 0xff } };

	need(inet_pton(AF_INET, text, &address.s6_addr32[3]) || inet_pton(AF_INET6, text, &address));
	return address;
}

void peer_start(void)
{
	struct sockaddr_ll address = { AF_PACKET, htons(ETH_P_ALL) };
	int room = INT_MAX / 2;

	setvbuf(stdout, NULL, _IOLBF, 0);
	need(if_nametoindex("t1") || shell("exec \"$HWTELL_SRC/selftests/ecn/link.sh\""));
	for (struct path *path = paths; path < paths + PATHS; path++) {
		path->local = address_of(path->local_text);
		path->peer = address_of(path->peer_text);
	}
	wire = socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0);
	address.sll_ifindex = (int)if_nametoindex("t1");
	need(wire >= 0 && !bind(wire, (void *)&address, sizeof(address)));
	need(!setsockopt(wire, SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof(room)));
}

static struct ibv_mr *path_memory(struct path *path)
{
	size_t bytes = path->longest ?: 128 << 10;

	if (!path->mr)
		path->mr = ibv_reg_mr(path->host.pd, must(calloc(1, bytes)), bytes,
				      IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ);
	need(path->mr);
	return path->mr;
}

struct connection connection_open(struct path *path, enum ibv_qp_type type)
{
	struct ibv_qp_init_attr attr = { .qp_type = type, .cap = { 8, 1, 1, 1 } };
	struct connection c = { path };

	opt.prefix = path->local_text;
	if (!path->host.context)
		host_open(&path->host, HOST);
	path->host.mtu = path->mtu ?: path->host.mtu;
	attr.send_cq = path->host.cq;
	attr.recv_cq = path->host.cq;
	c.qp = ibv_create_qp(path->host.pd, &attr);
	need(c.qp);
	connection_renew(&c);
	return c;
}

void connection_renew(struct connection *c)
{
	static uint32_t count;
	struct ibv_qp peer_qp = { .qp_num = (getpid() % 255 + 1) << 16 | (count++ & 0xffff) };
	struct host peer;

	/* Twice: a QP that runs out of retries during a reset ends in the error state. */
	for (int i = 0; c->peer_qpn && i < 2; i++)
		need(!ibv_modify_qp(c->qp, &(struct ibv_qp_attr){}, IBV_QP_STATE));
	memcpy(peer.gid.raw, &c->path->peer, sizeof(peer.gid.raw));
	end_connect(&(struct end){ &c->path->host, c->qp }, &(struct end){ &peer, &peer_qp }, 0);
	c->peer_qpn = peer_qp.qp_num;
	c->psn = 0;
}

void connection_close(struct connection *c)
{
	ibv_modify_qp(c->qp, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_ERR }, IBV_QP_STATE);
	need(!ibv_destroy_qp(c->qp));
}

bool post(const struct connection *c, enum ibv_wr_opcode opcode, uint32_t bytes)
{
	struct ibv_mr *mr = path_memory(c->path);
	struct ibv_sge sge = { (uintptr_t)mr->addr, bytes, mr->lkey };
	struct ibv_send_wr *bad, wr = { .sg_list = &sge, .num_sge = 1, .opcode = opcode };
	struct ibv_wc done;

	while (ibv_poll_cq(c->path->host.cq, 1, &done) > 0)
		;
	return !ibv_post_send(c->qp, &wr, &bad);
}

void put(uint8_t *at, int bytes, uint64_t value)
{
	for (; bytes--; value >>= 8)
		at[bytes] = value;
}

uint32_t get(const uint8_t *at, int bytes)
{
	uint32_t value = 0;

	while (bytes--)
		value = value << 8 | *at++;
	return value;
}

static uint16_t ipv4_sum(const uint8_t *ip)
{
	uint32_t sum = 0;

	for (int i = 0; i < 20; i += 2)
		sum += get(ip + i, 2);
	return sum % 0xffff;
}

void packet_seal(uint8_t *ip, int len)
{
	uint32_t sum;

	if (udp_offset(ip) == 20) {
		put(ip + 10, 2, 0);
		put(ip + 10, 2, ~ipv4_sum(ip));
	}
	if (len >= udp_offset(ip) + REST + ICRC_LEN) {
		sum = expected_icrc(ip, len);
		memcpy(ip + len - ICRC_LEN, &sum, ICRC_LEN);
	}
}

int packet_build(uint8_t *ip, const struct connection *c, const struct packet *packet)
{
	int udp_len = REST + (int)sizeof(packet->rest) + packet->extra + ICRC_LEN;
	int width = c->path == &paths[IPV6] ? 16 : 4, len = width == 16 ? 40 : 20;
	uint8_t *udp = ip + len;

	len += udp_len;
	memset(ip, 0, len);
	if (width == 16) {
		put(ip, 4, 6U << 28 | packet->ecn << 20);
		put(ip + 4, 4, (uint32_t)udp_len << 16 | IPPROTO_UDP << 8 | 64);
	} else {
		put(ip, 4, (0x4500U | packet->ecn) << 16 | len);
		put(ip + 6, 4, 0x40004000 | IPPROTO_UDP);
	}
	memcpy(udp - 2L * width, c->path->peer.s6_addr + 16 - width, width);
	memcpy(udp - width, c->path->local.s6_addr + 16 - width, width);
	udp[-width - 1] += packet->src_offset;
	udp[-1] += packet->dst_offset;

	put(udp, 4, 0xc000U << 16 | PORT);
	put(udp + UDP_LEN, 4, (uint32_t)udp_len << 16 | packet->not_for_rxe);
	put(udp + OPCODE, 4, (uint32_t)packet->opcode << 24 | 0xffff);
	put(udp + BITS, 4, (uint32_t)packet->bits << 24 | (c->qp->qp_num + packet->qpn_offset));
	put(udp + PSN, 4, packet->opcode == CNP ? 0 : 1U << 31 | c->psn);
	memcpy(udp + REST, packet->rest, sizeof(packet->rest));
	packet_seal(ip, len);
	ip[len - 1] ^= packet->corrupt;
	return len;
}

int packet_tag(uint8_t *ip, int len, uint32_t number, uint16_t behind)
{
	uint8_t *field = ip + (udp_offset(ip) == 20 ? 2 : 4);

	put(field, 2, get(field, 2) + TAG_LEN);
	ip[udp_offset(ip) + BITS] |= TAGGED | MODULE;
	packet_seal(ip, len);
	put(ip + len, TAG_LEN, (uint64_t)number << 32 | (uint32_t)behind << 16 | 0x100);
	return len + TAG_LEN;
}

int report_build(uint8_t *ip, const struct connection *c, uint32_t next, uint32_t latest)
{
	struct packet report = { REPORT, ECT, MODULE, .extra = 20 };
	int len;

	put(report.rest, 4, next);
	put(report.rest + 4, 4, latest);
	put(report.rest + 8, 4, latest);
	len = packet_build(ip, c, &report);
	put(ip + udp_offset(ip) + QPN, 3, 0);
	packet_seal(ip, len);
	return len;
}

/* The link may be on its way out, so a failure is only a lost packet. */
void wire_put(const struct path *path, const uint8_t *ip, int len)
{
	uint8_t frame[ETH_HLEN + VLAN_TAG_LEN + MAX_PACKET] = {
		2, 0, 0, 0, 0, HOST, 2, 0, 0, 0, 1, HOST, 0x81, 0, 0, 5
	};
	int head = ETH_HLEN + (path == &paths[VLAN] ? VLAN_TAG_LEN : 0);

	put(frame + head - 2, 2, path == &paths[IPV6] ? ETH_P_IPV6 : ETH_P_IP);
	memcpy(frame + head, ip, len);
	send(wire, frame, head + len, 0);
}

void peer_send(struct connection *c, const struct packet *packet)
{
	uint8_t ip[MAX_PACKET];

	wire_put(c->path, ip, packet_build(ip, c, packet));
	c->psn += packet->opcode != CNP;
}

void peer_read(struct connection *c, uint32_t bytes)
{
	struct ibv_mr *mr = path_memory(c->path);
	struct packet request = { READ_REQUEST, ECT };

	put(request.rest, 8, (uintptr_t)mr->addr);
	put(request.rest + 8, 4, mr->rkey);
	put(request.rest + 12, 4, bytes);
	peer_send(c, &request);
	c->psn += (bytes - 1) / (128 << c->path->host.mtu);
}

static bool is_to_peer(const uint8_t *udp, int width)
{
	for (const struct path *path = paths; path < paths + PATHS; path++)
		if (!memcmp(udp - 2L * width, path->local.s6_addr + 16 - width, width) &&
		    !memcmp(udp - width, path->peer.s6_addr + 16 - width, width))
			return true;
	return false;
}

bool peer_receive(struct arrival *arrival, int ms)
{
	uint8_t frame[ETH_HLEN + MAX_PACKET], *ip = frame + ETH_HLEN, *udp;
	int surplus;
	ssize_t len;
	bool v6;

	do {
		if (ms && poll(&(struct pollfd){ wire, POLLIN }, 1, ms) <= 0)
			return false;
		len = recv(wire, frame, sizeof(frame), MSG_DONTWAIT) - ETH_HLEN;
		if (len < 0)
			return false;
		udp = ip + udp_offset(ip);
		v6 = udp_offset(ip) == 40;
	} while (len < udp - ip + REST + ICRC_LEN || ip[v6 ? 6 : 9] != IPPROTO_UDP ||
		 get(udp + UDP_PORT, 2) != PORT);

	surplus = (int)(ip + len - udp - get(udp + UDP_LEN, 2));
	if (udp[BITS] & TAGGED && surplus == TAG_LEN && len >= udp - ip + REST + ICRC_LEN + TAG_LEN)
		len -= TAG_LEN;
	*arrival = (struct arrival){
		.bits = udp[BITS],
		.surplus = surplus,
		.number = surplus == TAG_LEN ? get(ip + len, 4) : get(udp + REST, 4),
		.opcode = udp[OPCODE],
		.tos = v6 ? get(ip, 2) >> 4 : ip[1],
		.qpn = get(udp + QPN, 3),
		.psn = get(udp + PSN + 1, 3),
		.sound = (v6 || !ipv4_sum(ip)) && has_right_icrc(ip, (int)len) &&
			 is_to_peer(udp, v6 ? 16 : 4),
	};
	return true;
}

bool mark_is_answered(struct connection *c)
{
	struct arrival packet;

	for (int tries = 0; tries < PATIENCE * 10; tries++) {
		peer_send(c, &(struct packet){ WRITE_ONLY, CE, .not_for_rxe = true });
		while (peer_receive(&packet, 100 * slowness()))
			if (packet.opcode == CNP && packet.qpn == c->peer_qpn)
				return packet.sound;
	}
	return false;
}

struct json_object *device_state(void)
{
	struct json_object *devices, *state = NULL;

	need(!ecn_dump(RXE_ECN_CMD_GET, &devices));
	ecn_for_each(device, devices)
		if (!strcmp(ecn_text(device, "device"), DEVICE))
			state = json_object_get(device);
	json_object_put(devices);
	need(state);
	return state;
}

int64_t figure_in(struct json_object *state, const char *name)
{
	struct json_object *counters = json_object_object_get(state, "counters");
	struct json_object *value = json_object_object_get(counters, name) ?:
				    json_object_object_get(state, name);

	if (!value)
		errx(1, "there is no figure %s", name);
	return json_object_get_int64(value);
}

int64_t figure(const char *name)
{
	struct json_object *state = device_state();
	int64_t value = figure_in(state, name);

	json_object_put(state);
	return value;
}

bool figure_reaches(const char *name, int64_t least, int64_t most)
{
	double end = seconds() + PATIENCE * slowness();
	int64_t value;

	for (int us = 500; (value = figure(name)) < least || value > most; us += us / 2) {
		if (seconds() > end) {
			printf("# %s is %ld, and not from %ld to %ld\n", name, value, least, most);
			return false;
		}
		usleep(us);
	}
	return true;
}

void change(const char *json)
{
	struct json_object *changes = json_tokener_parse(json);

	need(changes && !ecn_change(DEVICE, changes));
	json_object_put(changes);
}
