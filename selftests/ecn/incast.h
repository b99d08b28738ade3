/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of the incast load share, with replay.c too. */
#ifndef INCAST_H
#define INCAST_H

#include <err.h>
#include <infiniband/verbs.h>
#include <stdbool.h>
#include <time.h>

#define MAX_HOSTS	66
#define PROBE_BYTES	64
#define ACCESS		(IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE |	\
			 IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_ATOMIC)

#define need(condition) do {			\
	if (!(condition))			\
		err(1, "%s", #condition);	\
} while (0)

enum operation { OP_WRITE, OP_SEND, OP_READ, OP_UC };

struct options {
	enum operation op;
	int senders, flows;
	int group;		/* the last so many senders are also reported apart */
	int size, depth, receives;
	int timeout, retries, traffic_class;
	double warm, duration;	/* seconds, as are the next two */
	double series, reset;
	const char *prefix;	/* of the address that each host uses */
	bool probe, verify, tcp, exact;
};

struct host {
	struct ibv_context *context;
	struct ibv_comp_channel *channel;
	struct ibv_pd *pd;
	struct ibv_cq *cq;
	union ibv_gid gid;
	enum ibv_mtu mtu;
	int gid_index;
};

/* One end of a flow */
struct end {
	struct host *host;
	struct ibv_qp *qp;
	struct ibv_mr *mr;
	int fd;			/* for TCP */
};

/* Data goes from @from to @to, which is on host 0. */
struct flow {
	struct end from, to;
	int id, size;
	unsigned long posted, done, received;
	unsigned int first_psn;
	double banked;		/* bytes before the last reset, or over TCP */
	double at_start;	/* bytes when warm */
	bool dead;
};

struct switch_port {
	unsigned int packets, drops, backlog;
};

extern struct options opt;
extern int corrupt;

static inline double monotonic_seconds(void)
{
	struct timespec t;

	clock_gettime(CLOCK_MONOTONIC, &t);
	return (double)t.tv_sec + (double)t.tv_nsec * 1e-9;
}

/* incast_verbs.c */
void host_open(struct host *host, int number);
void end_connect(const struct end *end, const struct end *peer, unsigned int psn);
void flow_create(struct flow *flow);
void flow_connect(struct flow *flow, unsigned int psn);
void flow_set_state(struct flow *flow, enum ibv_qp_state state);
void flow_post(struct flow *flow);
void flow_complete(struct flow *flow, const struct ibv_wc *wc);
double flow_bytes(const struct flow *flow);

/* incast_net.c */
void tcp_connect(struct flow *flow, int sender, const char *congestion_control);
void tcp_pump(struct flow *flow);
struct switch_port bottleneck(void);

#endif
