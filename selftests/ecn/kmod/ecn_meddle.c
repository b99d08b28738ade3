// SPDX-License-Identifier: GPL-2.0
/* Changes RoCEv2 packets just before rxe_ecn_mod sees them, as a firewall rule or a driver might. */
#include <linux/module.h>
#include <linux/netfilter.h>
#include <linux/prandom.h>

#include "../../../rxe_ecn_mod/wire/roce.h"

static unsigned int spread;
module_param(spread, uint, 0644);
MODULE_PARM_DESC(spread, "unless 0, each packet that rxe sends goes to the next QP from this one");

static unsigned int weight;
module_param(weight, uint, 0644);
MODULE_PARM_DESC(weight, "unless 0, the memory that each packet that rxe sends claims to take");

static unsigned int weight_in;
module_param(weight_in, uint, 0644);
MODULE_PARM_DESC(weight_in, "the same for each packet that arrives");

static unsigned int spoil;
module_param(spoil, uint, 0644);
MODULE_PARM_DESC(spoil, "one in so many of the packets that rxe sends has its headers spoilt");

static unsigned int scatter;
module_param(scatter, uint, 0644);
MODULE_PARM_DESC(scatter, "one in so many arriving packets is put partly in a page, and may be cloned");

static unsigned int seed = 1;
module_param(seed, uint, 0);
MODULE_PARM_DESC(seed, "of the random choices");

static unsigned long sent;
module_param(sent, ulong, 0444);
MODULE_PARM_DESC(sent, "packets that rxe has sent");

static DEFINE_SPINLOCK(lock);
static struct rnd_state random;
static struct sk_buff *clone;

static u32 below(u32 limit)
{
	return prandom_u32_state(&random) % limit;
}

static void spoil_headers(struct sk_buff *skb, bool v6)
{
	struct roce_hdr *hdr = roce_hdr(skb->data, v6);
	unsigned int headers = roce_ip_len(v6) + ROCE_CNP_LEN;

	switch (below(8)) {
	case 0:
		/* Any but a CNP's, so that a test can tell which of those the module made */
		hdr->opcode = below(ROCE_CNP);
		return;
	case 1:
		hdr->udp.len = cpu_to_be16(below(2) ? below(64) : below(1 << 16));
		return;
	case 2:
		hdr->psn = cpu_to_be32(be32_to_cpu(hdr->psn) + below(64) - 32);
		return;
	case 3:
		*skb->data ^= (4 ^ 6) << 4;
		return;
	case 4:
		skb_trim(skb, roce_ip_len(v6) + below(ROCE_CNP_LEN));
		return;
	}
	skb->data[below(min(headers, skb->len))] ^= BIT(below(8));
	if (hdr->opcode == ROCE_CNP)
		hdr->opcode = 0;
}

static unsigned int meddle_out(void *priv, struct sk_buff *skb, const struct nf_hook_state *state)
{
	bool v6 = state->pf == NFPROTO_IPV6;
	struct roce_hdr *hdr = roce_hdr(skb->data, v6);

	if (!skb->sk || !skb->sk->sk_kern_sock || !roce_is_plain_udp(skb->data, v6) ||
	    skb_headlen(skb) < roce_ip_len(v6) + ROCE_MIN_LEN || hdr->udp.dest != ROCE_PORT)
		return NF_ACCEPT;
	spin_lock_bh(&lock);
	sent++;
	if (spread)
		hdr->qpn = cpu_to_be32(spread++);
	if (weight)
		skb->truesize = weight;
	if (spoil && !below(spoil))
		spoil_headers(skb, v6);
	spin_unlock_bh(&lock);
	return NF_ACCEPT;
}

static void move_to_page(struct sk_buff *skb, unsigned int kept)
{
	unsigned int moved = skb->len - kept;
	struct page *page = alloc_page(GFP_ATOMIC | __GFP_NOWARN);

	if (!page)
		return;
	memcpy(page_address(page), skb->data + kept, moved);
	memset(skb->data + kept, 0x5a, moved);
	skb_trim(skb, kept);
	skb_add_rx_frag(skb, 0, page, 0, moved, PAGE_SIZE);
}

static unsigned int meddle_in(void *priv, struct sk_buff *skb, const struct nf_hook_state *state)
{
	unsigned int ip_len = skb_network_header_len(skb);

	if (weight_in && !skb->sk)
		skb->truesize = weight_in;
	if (!scatter || skb->len <= ip_len || skb->len > PAGE_SIZE || skb_is_nonlinear(skb) ||
	    skb_cloned(skb))
		return NF_ACCEPT;
	spin_lock_bh(&lock);
	if (!below(scatter)) {
		move_to_page(skb, ip_len + below(min_t(u32, skb->len - ip_len, 2 * ROCE_MIN_LEN)));
		consume_skb(clone);
		clone = below(2) ? skb_clone(skb, GFP_ATOMIC) : NULL;
		if (clone)
			skb_dst_drop(clone);
	}
	spin_unlock_bh(&lock);
	return NF_ACCEPT;
}

static const struct nf_hook_ops hooks[] = {
	{ .hook = meddle_in, .pf = NFPROTO_INET, .hooknum = NF_INET_LOCAL_IN },
	{ .hook = meddle_out, .pf = NFPROTO_INET, .hooknum = NF_INET_LOCAL_OUT },
};

static int __init meddle_init(void)
{
	prandom_seed_state(&random, seed);
	return nf_register_net_hooks(&init_net, hooks, ARRAY_SIZE(hooks));
}

static void __exit meddle_exit(void)
{
	nf_unregister_net_hooks(&init_net, hooks, ARRAY_SIZE(hooks));
	synchronize_net();
	consume_skb(clone);
}

module_init(meddle_init);
module_exit(meddle_exit);

MODULE_DESCRIPTION("Changes RoCEv2 packets before rxe_ecn_mod sees them");
MODULE_LICENSE("GPL");
