/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The RoCEv2 wire format, as pure functions of a packet's bytes.
 *
 *   | IP | UDP | opcode flags P_Key | F B . T M dest QP | A . PSN | rest ... | ICRC |
 *              |<--------------- base transport header ------->|
 *
 * F is FECN, B is BECN and A asks for an ACK. T and M are reserved bits, which
 * receivers ignore and the ICRC leaves out: see tag.h. The tests below compare
 * fields in network order, so that sorting a packet needs no byte swap.
 */
#ifndef RXE_ECN_ROCE_H
#define RXE_ECN_ROCE_H

/* The fuzzer, in user space, supplies its own. */
#ifdef __KERNEL__
#include <linux/crc32.h>
#include <linux/udp.h>
#include <net/inet_ecn.h>
#include <net/ip.h>
#include <net/ipv6.h>
#endif

#define ROCE_PORT		cpu_to_be16(4791)
#define ROCE_LOW24		cpu_to_be32(0x00ffffff)
#define ROCE_FECN		cpu_to_be32(0x80000000)	/* in roce_hdr.qpn */
#define ROCE_BECN		cpu_to_be32(0x40000000)
#define ROCE_TAGGED		cpu_to_be32(0x02000000)
#define ROCE_MODULE		cpu_to_be32(0x01000000)	/* the sender takes tagged packets */
#define ROCE_ACK_REQ		cpu_to_be32(0x80000000)	/* in roce_hdr.psn */
#define ROCE_IP6_ECT0		cpu_to_be32(INET_ECN_ECT_0 << 20)
#define ROCE_IP6_ECN		cpu_to_be32(INET_ECN_MASK << 20)

enum roce_opcode {
	ROCE_READ_REQUEST	= 0x0c,
	ROCE_READ_FIRST		= 0x0d,
	ROCE_READ_MIDDLE	= 0x0e,
	ROCE_READ_LAST		= 0x0f,
	ROCE_READ_ONLY		= 0x10,
	ROCE_ACK		= 0x11,
	ROCE_ATOMIC_ACK		= 0x12,
	ROCE_UC_BASE		= 0x20,
	ROCE_UC_END		= 0x40,
	ROCE_CNP		= 0x81,	/* the kernel's IB_OPCODE_CNP is InfiniBand's, 0x80 */
	ROCE_REPORT		= 0xc0,	/* the first that is left to manufacturers */
};

/* The syndrome, the first byte after the base header of an ACK */
#define ROCE_SYNDROME_KIND	0xe0
#define ROCE_SYNDROME_RNR	0x20
#define ROCE_SYNDROME_SEQUENCE	0x60

struct roce_hdr {
	struct udphdr udp;
	u8 opcode;
	u8 flags;
	__be16 pkey;
	__be32 qpn;
	__be32 psn;
	u8 rest[];
};

#define ROCE_ICRC_LEN		4
#define ROCE_MIN_LEN		(sizeof(struct roce_hdr) + ROCE_ICRC_LEN)
#define ROCE_CNP_LEN		(ROCE_MIN_LEN + 16)
#define ROCE_READ_LEN_OFFSET	12	/* in rest: after the address and the key */

/* The fields of a CNP, or of a report. An IPv4 address is IPv4-mapped. */
struct roce_cnp {
	struct in6_addr src, dst;
	__be32 qpn;
	__be16 src_port;
	__be16 ip_id;
	u8 dscp;
};

/* What one kind of change does to the ICRC, for the last few lengths of packet */
struct roce_icrc_flip {
	u32 mask[8];
	u16 len[8];
};

static __always_inline bool roce_is_v6(const void *ip)
{
	return ((const struct iphdr *)ip)->version == 6;
}

static __always_inline unsigned int roce_ip_len(bool v6)
{
	return v6 ? sizeof(struct ipv6hdr) : sizeof(struct iphdr);
}

static __always_inline struct roce_hdr *roce_hdr(const void *ip, bool v6)
{
	return (void *)ip + roce_ip_len(v6);
}

/*
 * RoCEv2 allows neither IPv4 options nor IPv6 extension headers. A firewall rule
 * can rewrite any field, so even the version may not be that of the hook.
 */
static __always_inline bool roce_is_plain_udp(const void *ip, bool v6)
{
	const struct ipv6hdr *ip6 = ip;
	const struct iphdr *ip4 = ip;

	if (v6)
		return ip6->nexthdr == IPPROTO_UDP && roce_is_v6(ip);
	return ip4->protocol == IPPROTO_UDP && *(const u8 *)ip == (IPVERSION << 4 | sizeof(*ip4) / 4);
}

static __always_inline bool roce_has_ce(const void *ip, bool v6)
{
	if (v6)
		return (*(const __be32 *)ip & ROCE_IP6_ECN) == ROCE_IP6_ECN;
	return INET_ECN_is_ce(((const struct iphdr *)ip)->tos);
}

/* Sets ECT(0), unless the application chose a code point. The ICRC does not cover it. */
static __always_inline void roce_set_ect(void *ip, bool v6)
{
	struct iphdr *ip4 = ip;
	__be32 *word = ip;

	if (v6) {
		if (!(*word & ROCE_IP6_ECN))
			*word |= ROCE_IP6_ECT0;
	} else if (INET_ECN_is_not_ect(ip4->tos)) {
		/* Ones' complement subtraction, as RFC 1624 has it */
		u32 check = (__force u16)ip4->check + (__force u16)cpu_to_be16(0xffff - INET_ECN_ECT_0);

		ip4->check = (__force __sum16)(check + (check >= 0xffff));
		ip4->tos |= INET_ECN_ECT_0;
	}
}

static __always_inline bool roce_has_fecn(const struct roce_hdr *hdr)
{
	return hdr->qpn & ROCE_FECN;
}

static __always_inline bool roce_has_becn(const struct roce_hdr *hdr)
{
	return hdr->qpn & ROCE_BECN;
}

static __always_inline bool roce_has_module(const struct roce_hdr *hdr)
{
	return hdr->qpn & ROCE_MODULE;
}

static __always_inline bool roce_asks_for_ack(const struct roce_hdr *hdr)
{
	return hdr->psn & ROCE_ACK_REQ;
}

/* RC or UC: a packet whose QP has one peer */
static __always_inline bool roce_is_connected(u8 opcode)
{
	return opcode < ROCE_UC_END;
}

static __always_inline bool roce_is_uc(u8 opcode)
{
	return opcode >= ROCE_UC_BASE && opcode < ROCE_UC_END;
}

static __always_inline bool roce_is_response(u8 opcode)
{
	return opcode >= ROCE_READ_FIRST && opcode <= ROCE_ATOMIC_ACK;
}

static __always_inline bool roce_is_read_data(u8 opcode)
{
	return opcode >= ROCE_READ_FIRST && opcode <= ROCE_READ_ONLY;
}

static __always_inline bool roce_is_ack(u8 opcode)
{
	return opcode == ROCE_ACK || opcode == ROCE_ATOMIC_ACK;
}

/* A packet that the peer's rxe acknowledges */
static __always_inline bool roce_is_rc_request(u8 opcode)
{
	return opcode < ROCE_UC_BASE && !roce_is_response(opcode);
}

static inline u32 roce_psn(const struct roce_hdr *hdr)
{
	return be32_to_cpu(hdr->psn) & be32_to_cpu(ROCE_LOW24);
}

bool roce_is_intact(const void *ip, unsigned int len);
struct roce_hdr *roce_build(void *ip, const struct roce_cnp *cnp, u8 opcode, u16 udp_len);
void roce_seal(void *ip);
void roce_flip_icrc(void *icrc, const void *field, __be16 change, struct roce_icrc_flip *cache);
void roce_build_cnp(void *ip, const struct roce_cnp *cnp);
void roce_ask_for_ack(struct roce_hdr *hdr, void *end, struct roce_icrc_flip *cache);
bool roce_make_nak(void *ip, u32 psn);
void roce_mark(void *ip);

#endif
