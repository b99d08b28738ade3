// SPDX-License-Identifier: GPL-2.0
/* The QPs of the incast load. */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "incast.h"

#define MAX_GIDS	16
#define MAX_CQE		32767
#define READS		16
#define PSN_MASK	0xffffff
#define FILL		0xff

int corrupt;

static bool is_wanted(const union ibv_gid *gid)
{
	bool v4 = IN6_IS_ADDR_V4MAPPED((const struct in6_addr *)gid->raw);
	char text[INET6_ADDRSTRLEN];

	inet_ntop(v4 ? AF_INET : AF_INET6, gid->raw + (v4 ? 12 : 0), text, sizeof(text));
	return !strncmp(text, opt.prefix, strlen(opt.prefix));
}

void host_open(struct host *host, int number)
{
	static struct ibv_device **devices;
	struct ibv_port_attr port;
	char name[16];

	if (!devices)
		devices = ibv_get_device_list(NULL);
	snprintf(name, sizeof(name), "rxe%d", number);
	for (int i = 0; devices && devices[i]; i++)
		if (!strcmp(ibv_get_device_name(devices[i]), name))
			host->context = ibv_open_device(devices[i]);
	if (!host->context)
		errx(1, "cannot open %s", name);
	host->pd = ibv_alloc_pd(host->context);
	host->channel = ibv_create_comp_channel(host->context);
	need(host->pd && host->channel && !ibv_query_port(host->context, 1, &port));
	host->cq = ibv_create_cq(host->context, number ? 4095 : MAX_CQE, NULL, host->channel, 0);
	need(host->cq && !ibv_req_notify_cq(host->cq, 0));
	host->mtu = port.active_mtu;

	for (; host->gid_index < MAX_GIDS; host->gid_index++)
		if (!ibv_query_gid(host->context, 1, host->gid_index, &host->gid) &&
		    is_wanted(&host->gid))
			return;
	errx(1, "%s has no address that starts with %s", name, opt.prefix);
}

/* The probe, which comes after the others, always writes. */
static enum operation op_of(const struct flow *flow)
{
	return flow->id < opt.flows ? opt.op : OP_WRITE;
}

static int slots(void)
{
	return opt.verify ? opt.depth : 1;
}

static char *slot(const struct flow *flow, const struct end *end, unsigned long message)
{
	return (char *)end->mr->addr + message % slots() * flow->size;
}

static int mtu_bytes(const struct flow *flow)
{
	return 128 << flow->to.host->mtu;
}

static void end_create(struct flow *flow, struct end *end, char **shared)
{
	struct ibv_qp_init_attr attr = {
		.send_cq = end->host->cq,
		.recv_cq = end->host->cq,
		.qp_type = op_of(flow) == OP_UC ? IBV_QPT_UC : IBV_QPT_RC,
		.sq_sig_all = 1,
		.cap = { opt.depth + 1, 2 * opt.depth + 1, 1, 1 },
	};
	size_t size = (size_t)slots() * (opt.size > PROBE_BYTES ? opt.size : PROBE_BYTES);
	char *buffer = shared ? *shared : NULL;

	if (!buffer) {
		buffer = malloc(size);
		need(buffer);
		memset(buffer, end == &flow->from ? FILL : 0, size);
	}
	if (shared)
		*shared = buffer;
	end->mr = ibv_reg_mr(end->host->pd, buffer, size, ACCESS);
	end->qp = ibv_create_qp(end->host->pd, &attr);
	need(end->mr && end->qp);
}

void flow_create(struct flow *flow)
{
	static char *source, *sink;

	end_create(flow, &flow->from, opt.verify ? NULL : &source);
	end_create(flow, &flow->to, opt.verify || op_of(flow) == OP_READ ? NULL : &sink);
}

void end_connect(const struct end *end, const struct end *peer, unsigned int psn)
{
	bool rc = end->qp->qp_type == IBV_QPT_RC;
	struct ibv_qp_attr attr = {
		.qp_state = IBV_QPS_INIT,
		.port_num = 1,
		.qp_access_flags = rc ? ACCESS : IBV_ACCESS_REMOTE_WRITE,
		.path_mtu = end->host->mtu,
		.dest_qp_num = peer->qp->qp_num,
		.rq_psn = psn,
		.sq_psn = psn,
		.max_dest_rd_atomic = READS,
		.max_rd_atomic = READS,
		.min_rnr_timer = 12,
		.timeout = opt.timeout,
		.retry_cnt = opt.retries,
		.rnr_retry = 7,
		.ah_attr = {
			.is_global = 1,
			.port_num = 1,
			.grh = {
				.dgid = peer->host->gid,
				.sgid_index = end->host->gid_index,
				.hop_limit = 64,
				.traffic_class = opt.traffic_class,
			},
		},
	};

	need(!ibv_modify_qp(end->qp, &attr, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
			    IBV_QP_ACCESS_FLAGS));
	attr.qp_state = IBV_QPS_RTR;
	need(!ibv_modify_qp(end->qp, &attr, IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU |
			    IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
			    (rc ? IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER : 0)));
	attr.qp_state = IBV_QPS_RTS;
	need(!ibv_modify_qp(end->qp, &attr, IBV_QP_STATE | IBV_QP_SQ_PSN |
			    (rc ? IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
				  IBV_QP_MAX_QP_RD_ATOMIC : 0)));
}

static void post_receive(struct flow *flow, unsigned long message)
{
	struct ibv_sge sge = { (uintptr_t)slot(flow, &flow->to, message), flow->size,
			       flow->to.mr->lkey };
	struct ibv_recv_wr *bad, wr = { .wr_id = flow->id, .sg_list = &sge, .num_sge = 1 };

	need(!ibv_post_recv(flow->to.qp, &wr, &bad));
}

void flow_connect(struct flow *flow, unsigned int psn)
{
	flow->first_psn = psn & PSN_MASK;
	flow->posted = 0;
	flow->done = 0;
	flow->received = 0;
	end_connect(&flow->from, &flow->to, flow->first_psn);
	end_connect(&flow->to, &flow->from, flow->first_psn);
	if (op_of(flow) == OP_SEND || op_of(flow) == OP_UC)
		for (int i = 0; i < opt.receives; i++)
			post_receive(flow, i);
}

/* The device may have been deleted, so a failure is not fatal. */
void flow_set_state(struct flow *flow, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr = { .qp_state = state };

	ibv_modify_qp(flow->from.qp, &attr, IBV_QP_STATE);
	ibv_modify_qp(flow->to.qp, &attr, IBV_QP_STATE);
}

static void fill(char *data, size_t size, unsigned long seed)
{
	for (size_t i = 0; i + sizeof(seed) <= size; i += sizeof(seed)) {
		seed = seed * 6364136223846793005UL + 1;
		memcpy(data + i, &seed, sizeof(seed));
	}
}

void flow_post(struct flow *flow)
{
	static const enum ibv_wr_opcode opcodes[] = {
		[OP_WRITE] = IBV_WR_RDMA_WRITE, [OP_SEND] = IBV_WR_SEND,
		[OP_READ] = IBV_WR_RDMA_READ, [OP_UC] = IBV_WR_SEND,
	};
	const struct end *local = op_of(flow) == OP_READ ? &flow->to : &flow->from;
	const struct end *remote = op_of(flow) == OP_READ ? &flow->from : &flow->to;
	struct ibv_sge sge = { (uintptr_t)slot(flow, local, flow->posted), flow->size,
			       local->mr->lkey };
	struct ibv_send_wr *bad, wr = {
		.wr_id = flow->id,
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = opcodes[op_of(flow)],
		.wr.rdma = { (uintptr_t)slot(flow, remote, flow->posted), remote->mr->rkey },
	};

	if (opt.verify)
		fill(slot(flow, &flow->from, flow->posted), flow->size, flow->posted << 16 | flow->id);
	flow->posted++;
	if (ibv_post_send(local->qp, &wr, &bad))
		flow->dead = true;
}

void flow_complete(struct flow *flow, const struct ibv_wc *wc)
{
	if (wc->status) {
		flow->dead = true;
		return;
	}
	if (wc->opcode & IBV_WC_RECV) {
		post_receive(flow, opt.receives + flow->received++);
		return;
	}
	/* UC completes before it arrives. */
	if (opt.verify && op_of(flow) != OP_UC)
		corrupt += !!memcmp(slot(flow, &flow->from, flow->done),
				    slot(flow, &flow->to, flow->done), flow->size & ~7);
	else if (op_of(flow) == OP_READ)
		for (int i = 0; i < flow->size; i += mtu_bytes(flow))
			slot(flow, &flow->to, 0)[i] = 0;
	flow->done++;
}

/* How far the READ in progress has come, by the bytes that flow_complete() cleared */
static int read_so_far(const struct flow *flow)
{
	int at = (flow->size - 1) / mtu_bytes(flow) * mtu_bytes(flow);

	while (at > 0 && !slot(flow, &flow->to, 0)[at])
		at -= mtu_bytes(flow);
	return opt.verify ? 0 : at;
}

/* Payload that has arrived in order, to the packet: messages can be too long to count. */
double flow_bytes(const struct flow *flow)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;
	int packets;

	if (!flow->to.qp)
		return flow->banked;
	if (op_of(flow) == OP_UC)
		return flow->banked + (double)flow->received * flow->size;
	if (op_of(flow) == OP_READ)
		return flow->banked + (double)flow->done * flow->size + read_so_far(flow);
	if (ibv_query_qp(flow->to.qp, &attr, IBV_QP_RQ_PSN, &init))
		return flow->banked + (double)flow->done * flow->size;
	packets = (flow->size + mtu_bytes(flow) - 1) / mtu_bytes(flow);
	return flow->banked + (double)((attr.rq_psn - flow->first_psn) & PSN_MASK) * flow->size /
			      packets;
}
