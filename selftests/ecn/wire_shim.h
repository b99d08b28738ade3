/* SPDX-License-Identifier: GPL-2.0 */
/* What rxe_ecn_mod/wire/roce.c takes from the kernel, for a little-endian user space. */
#ifndef ECN_WIRE_SHIM_H
#define ECN_WIRE_SHIM_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/udp.h>

#include "icrc.h"

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;

#define ARRAY_SIZE(a)		(sizeof(a) / sizeof(*(a)))
#define min_t(type, a, b)	((type)(a) < (type)(b) ? (type)(a) : (type)(b))
#define __force
#define cpu_to_be16		__builtin_bswap16
#define be16_to_cpu		__builtin_bswap16
#define cpu_to_be32		__builtin_bswap32
#define be32_to_cpu		__builtin_bswap32
#define cpu_to_le32(x)		(x)
#define ipv6_addr_v4mapped(a)	IN6_IS_ADDR_V4MAPPED(a)

#define CSUM_MANGLED_0		0xffff
#define IP_DF			0x4000
#define INET_ECN_ECT_0		2
#define INET_ECN_MASK		3
#define INET_ECN_is_ce(tos)	(((tos) & INET_ECN_MASK) == INET_ECN_MASK)
#define INET_ECN_is_not_ect(tos) (!((tos) & INET_ECN_MASK))

static inline u32 crc32_le(u32 crc, const u8 *bytes, size_t len)
{
	while (len--)
		crc = crc32_add(crc, *bytes++);
	return crc;
}

static inline void ip_send_check(struct iphdr *ip)
{
	u16 words[sizeof(*ip) / 2];
	u32 sum = 0;

	ip->check = 0;
	memcpy(words, ip, sizeof(words));
	for (size_t i = 0; i < sizeof(words) / 2; i++)
		sum += words[i];
	ip->check = ~(sum % 0xffff);
}

static inline void IP_ECN_set_ce(struct iphdr *ip)
{
	ip->tos |= INET_ECN_MASK;
	ip_send_check(ip);
}

static inline void ip6_flow_hdr(struct ipv6hdr *ip, u32 tos, __be32 label)
{
	*(__be32 *)ip = cpu_to_be32(6U << 28 | tos << 20) | label;
}

#endif
