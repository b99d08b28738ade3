// SPDX-License-Identifier: GPL-2.0
/* Loads only if the module's wire code agrees with an IPv4 frame that something else made. */
#include <linux/module.h>

#include "../../../rxe_ecn_mod/wire/roce.c"

static char *frame = "";
module_param(frame, charp, 0);
MODULE_PARM_DESC(frame, "an Ethernet frame, in hexadecimal");

static int __init vector_init(void)
{
	u8 theirs[128] __aligned(4) = {}, ours[128] __aligned(4);
	const struct roce_hdr *hdr = roce_hdr(theirs, false);
	const struct iphdr *ip = (void *)theirs;
	size_t len = strlen(frame) / 2 - ETH_HLEN;
	struct roce_cnp cnp;

	if (len > sizeof(theirs))
		return -EINVAL;
	for (size_t i = 0; i < len; i++) {
		const char *digits = frame + 2 * (ETH_HLEN + i);

		if (kstrtou8((char []){ digits[0], digits[1], 0 }, 16, &theirs[i]))
			return -EINVAL;
	}
	if (!roce_is_intact(theirs, len))
		return -EBADMSG;
	if (hdr->opcode != ROCE_CNP)
		return 0;

	cnp = (struct roce_cnp){
		.qpn = hdr->qpn & ROCE_LOW24,
		.src_port = hdr->udp.source,
		.ip_id = ip->id,
		.dscp = ip->tos >> 2,
	};
	ipv6_addr_set_v4mapped(ip->saddr, &cnp.src);
	ipv6_addr_set_v4mapped(ip->daddr, &cnp.dst);
	roce_build_cnp(ours, &cnp);
	return memcmp(ours, theirs, len) ? -EBADMSG : 0;
}

static void __exit vector_exit(void)
{
}

module_init(vector_init);
module_exit(vector_exit);

MODULE_DESCRIPTION("Checks rxe_ecn_mod's wire format against a frame");
MODULE_LICENSE("GPL");
