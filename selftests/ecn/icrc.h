/* SPDX-License-Identifier: GPL-2.0 */
/* The tests' own ICRC, apart from the module's code. */
#ifndef ECN_ICRC_H
#define ECN_ICRC_H

#include <stdbool.h>
#include <stdint.h>

/* Offsets from the UDP header */
enum { UDP_PORT = 2, UDP_LEN = 4, UDP_CHECK = 6, OPCODE = 8, BITS = 12, QPN = 13, PSN = 16 };
enum { REST = 20, ICRC_LEN = 4 };

static inline int udp_offset(const uint8_t *ip)
{
	return *ip >> 4 == 6 ? 40 : 20;
}

static inline uint32_t crc32_add(uint32_t crc, uint8_t byte)
{
	static uint32_t table[256];
	uint8_t index = crc ^ byte;

	if (!table[index]) {
		table[index] = index;
		for (int bit = 0; bit < 8; bit++)
			table[index] = table[index] >> 1 ^ (table[index] & 1 ? 0xedb88320 : 0);
	}
	return crc >> 8 ^ table[index];
}

/* The bits of byte @at that may change on the way */
static inline uint8_t variant_bits(int udp, int at)
{
	if (at >= udp)
		return at / 2 == (udp + UDP_CHECK) / 2 || at == udp + BITS ? 0xff : 0;
	if (udp == 40)
		return !at ? 0x0f : at < 4 || at == 7 ? 0xff : 0;
	return at == 1 || at == 8 || at == 10 || at == 11 ? 0xff : 0;
}

/* What the last four of @len bytes should be, in the order of a little-endian host */
static inline uint32_t expected_icrc(const uint8_t *ip, int len)
{
	int udp = udp_offset(ip);
	uint32_t crc = ~0U;

	for (int i = -8; i < len - ICRC_LEN; i++)
		crc = crc32_add(crc, i < 0 ? 0xff : ip[i] | variant_bits(udp, i));
	return ~crc;
}

static inline bool has_right_icrc(const uint8_t *ip, int len)
{
	uint32_t sum = expected_icrc(ip, len);

	return !__builtin_memcmp(ip + len - ICRC_LEN, &sum, ICRC_LEN);
}

#endif
