// SPDX-License-Identifier: GPL-2.0
/* Lengthens a packet for a tag. */
#include "tag.h"

/* The packet has @len bytes. The ICRC covers the IP length, but not the tag. */
void roce_make_room_for_tag(void *ip, unsigned int len, struct roce_icrc_flip *cache)
{
	bool v6 = roce_is_v6(ip);
	__be16 *field = v6 ? &((struct ipv6hdr *)ip)->payload_len : &((struct iphdr *)ip)->tot_len;
	unsigned int counted = len - (v6 ? sizeof(struct ipv6hdr) : 0);
	__be16 longer = cpu_to_be16(counted + sizeof(struct roce_tag));

	roce_flip_icrc(ip + len - ROCE_ICRC_LEN, field, cpu_to_be16(counted) ^ longer, cache);
	*field = longer;
	if (!v6)
		ip_send_check(ip);
	roce_hdr(ip, v6)->qpn |= ROCE_TAGGED;
}
