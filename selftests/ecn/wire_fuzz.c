// SPDX-License-Identifier: GPL-2.0
/*
 * The module's packet code, in user space, against the tests' own ICRC. An input is
 * a packet from its IP header on, which is tried as it is and with its lengths and sums mended.
 */
#include <assert.h>
#include <stdlib.h>

#include "wire_shim.h"

#include "../../rxe_ecn_mod/wire/roce.c"
#include "../../rxe_ecn_mod/wire/tag.c"

static bool has_ipv4_sum(const u8 *ip)
{
	struct iphdr copy;

	memcpy(&copy, ip, sizeof(copy));
	ip_send_check(&copy);
	return copy.check % 0xffff == ((const struct iphdr *)ip)->check % 0xffff;
}

static void check_verdict(const u8 *ip, size_t len)
{
	int udp = udp_offset(ip);
	bool intact = len >= udp + ROCE_MIN_LEN &&
		      (size_t)(ip[udp + UDP_LEN] << 8 | ip[udp + UDP_LEN + 1]) == len - udp &&
		      (ip[udp + OPCODE] != ROCE_CNP || len - udp == ROCE_CNP_LEN) &&
		      has_right_icrc(ip, (int)len);

	assert(roce_is_intact(ip, len) == intact);
}

/* Whatever the packet, the changes stay inside it and keep what was right about it. */
static void check_changes(u8 *ip, size_t len, bool v6)
{
	static struct roce_icrc_flip cache;
	struct roce_hdr *hdr = roce_hdr(ip, v6);
	bool icrc_was_right = has_right_icrc(ip, (int)len), sum_was_right = !v6 && has_ipv4_sum(ip);
	u32 psn = roce_psn(hdr);

	roce_set_ect(ip, v6);
	if (!roce_asks_for_ack(hdr))
		roce_ask_for_ack(hdr, ip + len, &cache);
	roce_mark(ip);
	assert(roce_asks_for_ack(hdr) && roce_has_ce(ip, v6) && roce_has_fecn(hdr));
	assert(roce_psn(hdr) == psn && has_right_icrc(ip, (int)len) == icrc_was_right);
	assert(!sum_was_right || has_ipv4_sum(ip));
}

static void check_nak(u8 *ip, size_t len, bool v6)
{
	const struct roce_hdr *hdr = roce_hdr(ip, v6);
	u32 psn = len * 0x10101 & 0xffffff;

	if (roce_is_intact(ip, len) && roce_make_nak(ip, psn))
		assert(has_right_icrc(ip, (int)len) && roce_psn(hdr) == psn &&
		       hdr->opcode == ROCE_ACK && hdr->rest[0] == ROCE_SYNDROME_SEQUENCE);
}

static void mend(u8 *ip, size_t len, bool v6)
{
	u32 sum;

	roce_hdr(ip, v6)->udp.len = cpu_to_be16(len - roce_ip_len(v6));
	if (!v6)
		ip_send_check((void *)ip);
	sum = expected_icrc(ip, (int)len);
	memcpy(ip + len - ICRC_LEN, &sum, ICRC_LEN);
}

/* Stock rxe cuts the tag off, and must find the ICRC right. */
static void check_tag(u8 *ip, size_t len, bool v6)
{
	static struct roce_icrc_flip caches[2];
	size_t counted = len - (v6 ? sizeof(struct ipv6hdr) : 0);
	u8 *field = ip + (v6 ? 4 : 2);

	field[0] = counted >> 8;
	field[1] = counted;
	mend(ip, len, v6);
	roce_make_room_for_tag(ip, len, &caches[v6]);
	assert(has_right_icrc(ip, (int)len) && (v6 || has_ipv4_sum(ip)));
	assert((size_t)(field[0] << 8 | field[1]) == counted + sizeof(struct roce_tag));
	assert(roce_has_surplus(ip, len + sizeof(struct roce_tag), sizeof(struct roce_tag)));
}

static void check_cnp(const u8 *fields)
{
	struct roce_cnp cnp;
	size_t len;
	u8 *ip;

	memcpy(&cnp, fields, sizeof(cnp));
	cnp.qpn &= ROCE_LOW24;
	cnp.dscp &= 63;
	len = roce_ip_len(!ipv6_addr_v4mapped(&cnp.dst)) + ROCE_CNP_LEN;
	ip = malloc(len);
	roce_build_cnp(ip, &cnp);
	assert(roce_is_plain_udp(ip, roce_is_v6(ip)) && has_right_icrc(ip, (int)len));
	assert(roce_is_intact(ip, len));
	free(ip);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t len)
{
	bool v6;
	u8 *ip;

	if (len < sizeof(struct iphdr))
		return 0;
	if (len >= sizeof(struct roce_cnp))
		check_cnp(data);
	ip = memcpy(malloc(len), data, len);
	v6 = roce_is_v6(ip);
	check_verdict(ip, len);
	if (len >= roce_ip_len(v6) + ROCE_MIN_LEN && roce_is_plain_udp(ip, v6)) {
		check_changes(ip, len, v6);
		memcpy(ip, data, len);
		mend(ip, len, v6);
		check_verdict(ip, len);
		check_changes(ip, len, v6);
		check_nak(ip, len, v6);
		check_tag(ip, len, v6);
	}
	free(ip);
	return 0;
}
