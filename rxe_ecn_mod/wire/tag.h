/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What two modules say to each other: see docs/ecn-internals.md.
 *
 * A tag follows the UDP datagram, inside the IP packet. Offloads, conntrack and ECMP
 * do not look there, and UDP cuts it off, so a tagged packet is still good for stock rxe.
 */
#ifndef RXE_ECN_TAG_H
#define RXE_ECN_TAG_H

#include "roce.h"

#define ROCE_TAG_ASKS		1	/* for a report at once */
#define ROCE_REPORT_WORDS	4

struct roce_tag {
	__be32 number;
	__be16 behind;		/* the sender will repeat nothing before number - behind */
	u8 flags;
	u8 attempt;		/* 0 for the first time that it is sent */
};

/* The body of a ROCE_REPORT */
struct roce_report {
	__be32 next;		/* all before it have arrived */
	__be32 top;		/* the highest that has */
	__be32 latest;		/* the last that did, */
	__be32 attempt;		/* at this attempt, */
	__be32 delay;		/* so many ns ago */
	__be32 have[ROCE_REPORT_WORDS];	/* bit n % 32 for number n; the last word holds top */
};

#define ROCE_REPORT_LEN		(ROCE_MIN_LEN + sizeof(struct roce_report))

/* Does a packet of @len bytes from @ip on, with linear headers, have @extra bytes after UDP's? */
static inline bool roce_has_surplus(const void *ip, unsigned int len, unsigned int extra)
{
	bool v6 = roce_is_v6(ip);
	unsigned int udp_len = be16_to_cpu(roce_hdr(ip, v6)->udp.len);

	return udp_len >= ROCE_MIN_LEN && len == roce_ip_len(v6) + udp_len + extra;
}

void roce_make_room_for_tag(void *ip, unsigned int len, struct roce_icrc_flip *cache);

#endif
