/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A peer that exists only in the test. Real QPs of rxe18 are connected to it, and
 * the test makes its packets by hand and reads what comes back. link.sh has the wiring.
 */
#ifndef ECN_PEER_H
#define ECN_PEER_H

#include <netinet/in.h>

#include "ecn/ecn_cli.h"
#include "icrc.h"
#include "incast.h"
/* Last, as it gives way to an earlier ARRAY_SIZE. */
#include "kselftest.h"

#define DEVICE		"rxe18"
#define CLASS		0x68	/* of the QPs: a DSCP, and no ECN */
#define MAX_PACKET	1500

enum { SEND_ONLY = 0x04, WRITE_ONLY = 0x0a, READ_REQUEST = 0x0c, ACK = 0x11, UD_SEND = 0x64 };
enum { CNP = 0x81, REPORT = 0xc0, TAG_LEN = 8 };
enum { ECT = 2, CE = 3, BECN = 0x40, FECN = 0x80, TAGGED = 2, MODULE = 1 };
enum { IPV4, IPV6, VLAN, PATHS };

struct path {
	const char *name, *local_text, *peer_text;
	struct in6_addr local, peer;
	enum ibv_mtu mtu;	/* or 0 for the link's */
	size_t longest;		/* message, or 0 for 128 KB */
	struct host host;
	struct ibv_mr *mr;
};

struct connection {
	struct path *path;
	struct ibv_qp *qp;
	uint32_t peer_qpn;
	uint32_t psn;		/* of the peer's next request */
};

/* A packet from the peer. With no field set but the opcode, it is a good one. */
struct packet {
	uint8_t opcode, ecn, bits;
	uint8_t rest[16];	/* after the base header */
	int extra;		/* bytes after those, or fewer if negative */
	int qpn_offset, src_offset, dst_offset;
	bool corrupt;
	bool not_for_rxe;	/* UDP drops it for its checksum, after the module has seen it */
};

/* A packet to the peer */
struct arrival {
	uint8_t opcode, tos;
	uint8_t bits;
	uint32_t qpn, psn;
	uint32_t number;	/* in its tag, or the "next" of a report */
	int surplus;		/* bytes after the UDP datagram */
	bool sound;		/* its checksums are right, and it is from us to the peer */
};

extern struct path paths[PATHS];

/* Every function exits if it cannot do its job. */
void peer_start(void);
bool shell(const char *format, ...) __attribute__((format(printf, 1, 2)));
double seconds(void);
int slowness(void);

struct connection connection_open(struct path *path, enum ibv_qp_type type);
/* Resets the QP, and connects it to a QP of the peer that none has had before. */
void connection_renew(struct connection *c);
void connection_close(struct connection *c);
/* Returns false if the send queue is full. */
bool post(const struct connection *c, enum ibv_wr_opcode opcode, uint32_t bytes);

void put(uint8_t *at, int bytes, uint64_t value);
uint32_t get(const uint8_t *at, int bytes);
int packet_build(uint8_t *ip, const struct connection *c, const struct packet *packet);
/* Mends the IPv4 checksum and the ICRC. */
void packet_seal(uint8_t *ip, int len);
/* Adds a tag that asks for a report, and returns the new length. */
int packet_tag(uint8_t *ip, int len, uint32_t number, uint16_t behind);
/* A report that all before @next has arrived, and @latest */
int report_build(uint8_t *ip, const struct connection *c, uint32_t next, uint32_t latest);
void wire_put(const struct path *path, const uint8_t *ip, int len);
void peer_send(struct connection *c, const struct packet *packet);
void peer_read(struct connection *c, uint32_t bytes);
/* Returns false if no RoCEv2 packet came in @ms. */
bool peer_receive(struct arrival *arrival, int ms);
/* Sends marked packets until one gets a CNP, or it gives up. */
bool mark_is_answered(struct connection *c);

/* What the module says of DEVICE, to put */
struct json_object *device_state(void);
/* A counter, or "flows" or "held" */
int64_t figure_in(struct json_object *state, const char *name);
int64_t figure(const char *name);
/* Waits for it to be from @least to @most, and says so if it never is. */
bool figure_reaches(const char *name, int64_t least, int64_t most);
void change(const char *json);

/* Ends a test, and gives its exit status. */
static inline int peer_finish(void)
{
	ksft_set_plan(ksft_test_num());
	return ksft_get_fail_cnt() != 0;
}

#endif
