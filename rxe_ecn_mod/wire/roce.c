// SPDX-License-Identifier: GPL-2.0
/* Checks, builds and alters RoCEv2 packets. Every function takes linear bytes. */
#include "roce.h"

#define CNP_HOP_LIMIT	64
#define DEFAULT_PKEY	cpu_to_be16(0xffff)

static void *icrc_field(const struct roce_hdr *hdr)
{
	return (void *)hdr + be16_to_cpu(hdr->udp.len) - ROCE_ICRC_LEN;
}

/*
 * The ICRC is a CRC-32 of eight bytes of ones and then the packet, in which
 * every field that a router may change counts as ones too.
 */
static __le32 icrc(const void *ip)
{
	struct {
		u8 ones[8];
		union {
			struct iphdr v4;
			struct ipv6hdr v6;
		};
		u8 room[sizeof(struct roce_hdr)];
	} head;
	bool v6 = roce_is_v6(ip);
	const struct roce_hdr *hdr = roce_hdr(ip, v6);
	u8 *copy = (u8 *)&head + sizeof(head.ones);
	struct roce_hdr *masked = roce_hdr(copy, v6);
	size_t len = roce_ip_len(v6) + sizeof(*hdr);
	u32 crc;

	memset(head.ones, 0xff, sizeof(head.ones));
	memcpy(copy, ip, len);
	if (v6) {
		head.v6.priority = 0xf;
		memset(head.v6.flow_lbl, 0xff, sizeof(head.v6.flow_lbl));
		head.v6.hop_limit = 0xff;
	} else {
		head.v4.tos = 0xff;
		head.v4.ttl = 0xff;
		head.v4.check = CSUM_MANGLED_0;
	}
	masked->udp.check = CSUM_MANGLED_0;
	masked->qpn |= ~ROCE_LOW24;

	crc = crc32_le(~0, (u8 *)&head, sizeof(head.ones) + len);
	crc = crc32_le(crc, hdr->rest, (u8 *)icrc_field(hdr) - hdr->rest);
	return cpu_to_le32(~crc);
}

/* Do these @len bytes, from the IP header on, hold a whole packet with the right ICRC? */
bool roce_is_intact(const void *ip, unsigned int len)
{
	bool v6 = roce_is_v6(ip);
	const struct roce_hdr *hdr = roce_hdr(ip, v6);
	__le32 sum;

	if (len < roce_ip_len(v6) + ROCE_MIN_LEN ||
	    len != roce_ip_len(v6) + be16_to_cpu(hdr->udp.len))
		return false;
	if (hdr->opcode == ROCE_CNP && hdr->udp.len != cpu_to_be16(ROCE_CNP_LEN))
		return false;
	sum = icrc(ip);
	return !memcmp(icrc_field(hdr), &sum, sizeof(sum));
}

void roce_seal(void *ip)
{
	__le32 sum = icrc(ip);

	memcpy(icrc_field(roce_hdr(ip, roce_is_v6(ip))), &sum, sizeof(sum));
}

/* Writes an IP header and @udp_len more bytes, to be filled in and sealed. */
struct roce_hdr *roce_build(void *ip, const struct roce_cnp *cnp, u8 opcode, u16 udp_len)
{
	bool v6 = !ipv6_addr_v4mapped(&cnp->dst);
	struct roce_hdr *hdr = roce_hdr(ip, v6);
	u8 tos = cnp->dscp << 2 | INET_ECN_ECT_0;

	memset(ip, 0, roce_ip_len(v6) + udp_len);
	if (v6) {
		struct ipv6hdr *ip6 = ip;

		ip6_flow_hdr(ip6, tos, 0);
		ip6->payload_len = cpu_to_be16(udp_len);
		ip6->nexthdr = IPPROTO_UDP;
		ip6->hop_limit = CNP_HOP_LIMIT;
		ip6->saddr = cnp->src;
		ip6->daddr = cnp->dst;
	} else {
		struct iphdr *ip4 = ip;

		ip4->version = IPVERSION;
		ip4->ihl = sizeof(*ip4) / 4;
		ip4->tos = tos;
		ip4->tot_len = cpu_to_be16(sizeof(*ip4) + udp_len);
		ip4->id = cnp->ip_id;
		ip4->frag_off = cpu_to_be16(IP_DF);
		ip4->ttl = CNP_HOP_LIMIT;
		ip4->protocol = IPPROTO_UDP;
		ip4->saddr = cnp->src.s6_addr32[3];
		ip4->daddr = cnp->dst.s6_addr32[3];
		ip_send_check(ip4);
	}
	hdr->udp.source = cnp->src_port;
	hdr->udp.dest = ROCE_PORT;
	hdr->udp.len = cpu_to_be16(udp_len);
	hdr->opcode = opcode;
	hdr->pkey = DEFAULT_PKEY;
	return hdr;
}

/* Writes an IP header and ROCE_CNP_LEN more bytes, as a ConnectX card does. */
void roce_build_cnp(void *ip, const struct roce_cnp *cnp)
{
	roce_build(ip, cnp, ROCE_CNP, ROCE_CNP_LEN)->qpn = cnp->qpn | ROCE_BECN;
	roce_seal(ip);
}

/*
 * Mends @icrc for a @change, by XOR, to the 16 bits at @field, without reading the payload.
 * A CRC is linear, so it changes by the CRC of the change and of the zeros after it.
 * For one @cache, the distance between the two must decide the change.
 */
void roce_flip_icrc(void *icrc, const void *field, __be16 change, struct roce_icrc_flip *cache)
{
	static const u8 zeros[256];
	u32 len = icrc - field, slot = (len / 4 + len / 32) % ARRAY_SIZE(cache->len);
	__le32 sum;

	if (cache->len[slot] != len) {
		u32 crc = crc32_le(0, (u8 *)&change, sizeof(change));

		for (u32 done = sizeof(change); done < len; done += sizeof(zeros))
			crc = crc32_le(crc, zeros, min_t(u32, len - done, sizeof(zeros)));
		cache->mask[slot] = crc;
		cache->len[slot] = len;
	}
	memcpy(&sum, icrc, sizeof(sum));
	sum ^= cpu_to_le32(cache->mask[slot]);
	memcpy(icrc, &sum, sizeof(sum));
}

/*
 * Sets AckReq in a packet that lacks it. The ICRC is found from the
 * packet's @end, as a firewall rule can rewrite the UDP length.
 */
void roce_ask_for_ack(struct roce_hdr *hdr, void *end, struct roce_icrc_flip *cache)
{
	hdr->psn |= ROCE_ACK_REQ;
	roce_flip_icrc(end - ROCE_ICRC_LEN, &hdr->psn, cpu_to_be16(0x8000), cache);
}

/* Turns an intact response into a sequence NAK of the same length, if there is room for one. */
bool roce_make_nak(void *ip, u32 psn)
{
	static const u8 aeth[4] = { ROCE_SYNDROME_SEQUENCE };
	struct roce_hdr *hdr = roce_hdr(ip, roce_is_v6(ip));

	if (be16_to_cpu(hdr->udp.len) < ROCE_MIN_LEN + sizeof(aeth))
		return false;
	hdr->udp.check = 0;
	hdr->opcode = ROCE_ACK;
	hdr->psn = cpu_to_be32(psn) & ROCE_LOW24;
	memcpy(hdr->rest, aeth, sizeof(aeth));
	roce_seal(ip);
	return true;
}

/* Sets both CE and FECN in an ECN-capable packet: a pair that no switch makes. */
void roce_mark(void *ip)
{
	bool v6 = roce_is_v6(ip);

	if (v6)
		*(__be32 *)ip |= ROCE_IP6_ECN;
	else
		IP_ECN_set_ce(ip);
	roce_hdr(ip, v6)->qpn |= ROCE_FECN;
}
