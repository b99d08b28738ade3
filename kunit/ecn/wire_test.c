// SPDX-License-Identifier: GPL-2.0
#include <kunit/test.h>
#include <linux/prandom.h>

#include "../../rxe_ecn_mod/wire/roce.c"

#define MAX_PACKET	4200

static struct roce_cnp some_cnp(bool v6)
{
	struct roce_cnp cnp = { .qpn = cpu_to_be32(0x123456), .dscp = 48 };

	ipv6_addr_set_v4mapped(cpu_to_be32(0xc0000201), &cnp.src);
	ipv6_addr_set_v4mapped(cpu_to_be32(0xc0000202), &cnp.dst);
	if (v6) {
		cnp.src.s6_addr32[0] = cpu_to_be32(0x20010db8);
		cnp.dst.s6_addr32[0] = cpu_to_be32(0x20010db8);
	}
	return cnp;
}

static u8 *new_cnp(struct kunit *test, bool v6)
{
	u8 *ip = kunit_kzalloc(test, MAX_PACKET, GFP_KERNEL);
	struct roce_cnp cnp = some_cnp(v6);

	KUNIT_ASSERT_NOT_NULL(test, ip);
	roce_build_cnp(ip, &cnp);
	return ip;
}

/* Makes a CNP into a WRITE of random bytes, and returns its length. */
static unsigned int make_write(u8 *ip, unsigned int payload, struct rnd_state *random)
{
	struct roce_hdr *hdr = roce_hdr(ip, roce_is_v6(ip));

	hdr->opcode = 0x07;
	hdr->udp.len = cpu_to_be16(ROCE_MIN_LEN + payload);
	hdr->qpn &= ROCE_LOW24;
	hdr->psn = cpu_to_be32(prandom_u32_state(random) & 0xffffff);
	prandom_bytes_state(random, hdr->rest, payload);
	*(__le32 *)icrc_field(hdr) = icrc(ip);
	return roce_ip_len(roce_is_v6(ip)) + ROCE_MIN_LEN + payload;
}

static void cnp_has_the_layout_of_the_standard(struct kunit *test)
{
	static const u8 udp_and_bth[] = {
		0, 0, 0x12, 0xb7, 0, 40, 0, 0, 0x81, 0, 0xff, 0xff, 0x40, 0x12, 0x34, 0x56, 0, 0, 0, 0,
	};

	for (int v6 = 0; v6 < 2; v6++) {
		u8 *ip = new_cnp(test, v6);

		KUNIT_EXPECT_EQ(test, roce_is_v6(ip), v6);
		KUNIT_EXPECT_TRUE(test, roce_is_plain_udp(ip, v6));
		KUNIT_EXPECT_EQ(test, memcmp(roce_hdr(ip, v6), udp_and_bth, sizeof(udp_and_bth)), 0);
		KUNIT_EXPECT_EQ(test, v6 ? ipv6_get_dsfield((void *)ip) : ip[1], 0xc2);
		KUNIT_EXPECT_TRUE(test, v6 || !ip_fast_csum(ip, 5));
		KUNIT_EXPECT_TRUE(test, roce_is_intact(ip, roce_ip_len(v6) + ROCE_CNP_LEN));
	}
}

/* The bits of a packet that may change on the way */
static u8 variant_bits(bool v6, unsigned int at)
{
	unsigned int udp = roce_ip_len(v6);

	if (at == udp + 6 || at == udp + 7 || at == udp + 12)
		return 0xff;
	if (v6)
		return at == 0 ? 0x0f : at < 4 || at == 7 ? 0xff : 0;
	return at == 1 || at == 8 || at == 10 || at == 11 ? 0xff : 0;
}

static void icrc_covers_exactly_the_invariant_bits(struct kunit *test)
{
	for (int v6 = 0; v6 < 2; v6++) {
		unsigned int len = roce_ip_len(v6) + ROCE_CNP_LEN;
		u8 *ip = new_cnp(test, v6);

		for (unsigned int bit = 0; bit < 8 * len; bit++) {
			ip[bit / 8] ^= BIT(bit % 8);
			KUNIT_EXPECT_EQ_MSG(test, roce_is_intact(ip, len),
					    !!(variant_bits(v6, bit / 8) & BIT(bit % 8)), "bit %u", bit);
			ip[bit / 8] ^= BIT(bit % 8);
		}
	}
}

static void only_the_whole_length_is_intact(struct kunit *test)
{
	u8 *ip = new_cnp(test, false);

	for (unsigned int len = 0; len < 200; len++)
		KUNIT_EXPECT_EQ(test, roce_is_intact(ip, len), len == 20 + ROCE_CNP_LEN);
}

static void altered_packets_stay_intact(struct kunit *test)
{
	u8 *packets[] = { new_cnp(test, false), new_cnp(test, true) };
	struct roce_icrc_flip cache = {};
	struct rnd_state random;

	prandom_seed_state(&random, 1);
	for (int round = 0; round < 400; round++) {
		bool v6 = round & 1;
		u8 *ip = packets[v6];
		u32 words = round % 8 < 4 ? 256 : prandom_u32_state(&random) % 1025;
		unsigned int len = make_write(ip, 4 * words, &random);
		u32 psn = roce_psn(roce_hdr(ip, v6));

		roce_ask_for_ack(roce_hdr(ip, v6), ip + len, &cache);
		roce_mark(ip);
		KUNIT_ASSERT_TRUE(test, roce_asks_for_ack(roce_hdr(ip, v6)));
		KUNIT_ASSERT_TRUE(test, roce_has_ce(ip, v6) && roce_has_fecn(roce_hdr(ip, v6)));
		KUNIT_ASSERT_EQ(test, roce_psn(roce_hdr(ip, v6)), psn);
		KUNIT_ASSERT_TRUE(test, roce_is_intact(ip, len));
	}
}

static void rewritten_headers_are_not_followed(struct kunit *test)
{
	struct roce_icrc_flip cache = {};

	for (int v6 = 0; v6 < 2; v6++) {
		unsigned int len = roce_ip_len(v6) + ROCE_CNP_LEN;
		u8 *ip = new_cnp(test, v6);

		roce_hdr(ip, v6)->udp.len = cpu_to_be16(1000);
		roce_ask_for_ack(roce_hdr(ip, v6), ip + len, &cache);
		KUNIT_EXPECT_NULL(test, memchr_inv(ip + len, 0, MAX_PACKET - len));

		ip[0] ^= (4 ^ 6) << 4;
		KUNIT_EXPECT_FALSE(test, roce_is_plain_udp(ip, v6));
	}
}

static void ect_keeps_the_dscp_and_the_checksum(struct kunit *test)
{
	struct ipv6hdr *ip6 = (void *)new_cnp(test, true);
	struct iphdr *ip4 = (void *)new_cnp(test, false);

	for (unsigned int round = 0; round < 1 << 16; round++) {
		u8 tos = round % 251 + round % 5, want = tos & INET_ECN_MASK ? tos : tos | 2;

		ip4->tos = tos;
		ip4->id = cpu_to_be16(round);
		ip_send_check(ip4);
		roce_set_ect(ip4, false);
		ip6_flow_hdr(ip6, tos, cpu_to_be32(round));
		roce_set_ect(ip6, true);
		if (ip4->tos != want || ip_fast_csum(ip4, 5) || ipv6_get_dsfield(ip6) != want ||
		    ip6_flowlabel(ip6) != cpu_to_be32(round))
			KUNIT_ASSERT_TRUE_MSG(test, false, "TOS %#x, ID %u", tos, round);
	}
}

static struct kunit_case wire_cases[] = {
	KUNIT_CASE(cnp_has_the_layout_of_the_standard),
	KUNIT_CASE(icrc_covers_exactly_the_invariant_bits),
	KUNIT_CASE(only_the_whole_length_is_intact),
	KUNIT_CASE(altered_packets_stay_intact),
	KUNIT_CASE(rewritten_headers_are_not_followed),
	KUNIT_CASE(ect_keeps_the_dscp_and_the_checksum),
	{}
};

static struct kunit_suite wire_suite = { .name = "ecn_wire", .test_cases = wire_cases };
kunit_test_suite(wire_suite);
