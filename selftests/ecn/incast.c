// SPDX-License-Identifier: GPL-2.0
/* A load for bed.sh: hosts 1 to N move data to host 0, and this prints what arrived. */
#include <argp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>

#include "incast.h"

#define PROBE_GAP	0.002
#define MAX_PROBES	65536
#define WRAPPING_PSN	0xfffe00
#define TCP_TAG		(1 << 16)

struct options opt = {
	.senders = 4, .size = 65536, .depth = 128, .timeout = 14, .retries = 7,
	.warm = 0.4, .duration = 1, .prefix = "10.0.",
};

static const struct argp_option options[] = {
	{ "senders", 'n', "N", 0, "sending hosts" },
	{ "flows", 'q', "N", 0, "QPs, dealt out to the senders (default: one each)" },
	{ "op", 'o', "OP", 0, "write, send, read or uc" },
	{ "size", 's', "BYTES", 0, "of a message" },
	{ "depth", 't', "N", 0, "messages that each QP keeps posted" },
	{ "receives", 'b', "N", 0, "buffers posted for SENDs (default: twice the depth)" },
	{ "timeout", 'u', "N", 0, "the QPs' timeout" },
	{ "retries", 'r', "N", 0, "the QPs' retry_cnt; rxe takes 7 as for ever" },
	{ "class", 'c', "N", 0, "the traffic class; 2 is ECT(0)" },
	{ "address", 'a', "PREFIX", 0, "use the addresses that start with this text" },
	{ "warm", 'w', "SECONDS", 0, "before measuring" },
	{ "duration", 'd', "SECONDS", 0, "of the measurement" },
	{ "probe", 'p', NULL, 0, "one more host times a 64-byte WRITE every 2 ms" },
	{ "verify", 'v', NULL, 0, "compare each message with its source" },
	{ "exact", 'e', NULL, 0, "let all messages complete before each reading" },
	{ "group", 'g', "N", 0, "also report the goodput of the last N flows" },
	{ "tcp", 'k', NULL, 0, "that group uses TCP with DCTCP" },
	{ "series", 'i', "SECONDS", 0, "print time, Mb/s and queue KB this often" },
	{ "reset", 'x', "SECONDS", 0, "this often, reset the QPs and pair them anew" },
	{}
};

static struct host hosts[MAX_HOSTS];
static struct flow *flows;
static int poller, all_flows;
static double started, probe_sent, probe_due, probes[MAX_PROBES];
static int probe_count;
static bool draining;
static volatile sig_atomic_t stopped;

static enum operation parse_op(const char *text, struct argp_state *state)
{
	static const char * const names[] = { "write", "send", "read", "uc" };

	for (int i = 0; i <= OP_UC; i++)
		if (!strcmp(text, names[i]))
			return i;
	argp_error(state, "no such operation: %s", text);
	return OP_WRITE;
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	int *const integers[] = {
		['n'] = &opt.senders, ['q'] = &opt.flows, ['s'] = &opt.size, ['t'] = &opt.depth,
		['u'] = &opt.timeout, ['r'] = &opt.retries, ['c'] = &opt.traffic_class,
		['g'] = &opt.group, ['b'] = &opt.receives, ['z'] = NULL,
	};
	double *const times[] = {
		['w'] = &opt.warm, ['d'] = &opt.duration, ['i'] = &opt.series, ['x'] = &opt.reset,
		['z'] = NULL,
	};
	bool *const flags[] = {
		['p'] = &opt.probe, ['v'] = &opt.verify, ['k'] = &opt.tcp, ['e'] = &opt.exact,
		['z'] = NULL,
	};

	if (key < 'a' || key > 'z')
		return ARGP_ERR_UNKNOWN;
	if (integers[key])
		*integers[key] = (int)strtol(arg, NULL, 0);
	else if (times[key])
		*times[key] = strtod(arg, NULL);
	else if (flags[key])
		*flags[key] = true;
	else if (key == 'o')
		opt.op = parse_op(arg, state);
	else
		opt.prefix = arg;
	return 0;
}

static double now(void)
{
	return monotonic_seconds() - started;
}

static void watch(int fd, unsigned int events, int tag)
{
	struct epoll_event event = { .events = events, .data.fd = tag };

	need(!epoll_ctl(poller, EPOLL_CTL_ADD, fd, &event));
}

static bool in_group(int flow)
{
	return flow < opt.flows && flow >= opt.flows - opt.group;
}

static void set_up(void)
{
	all_flows = opt.flows + opt.probe;
	flows = calloc(all_flows, sizeof(*flows));
	poller = epoll_create1(0);
	need(flows && poller >= 0 && opt.senders + opt.probe < MAX_HOSTS);
	for (int i = 0; i <= opt.senders + opt.probe; i++) {
		host_open(&hosts[i], i);
		watch(hosts[i].channel->fd, EPOLLIN, i);
	}
	for (int i = 0; i < all_flows; i++) {
		int sender = 1 + (i < opt.flows ? i % opt.senders : opt.senders);
		struct flow *flow = &flows[i];

		flow->id = i;
		flow->size = i < opt.flows ? opt.size : PROBE_BYTES;
		flow->from.host = &hosts[sender];
		flow->to.host = &hosts[0];
		if (opt.tcp && in_group(i)) {
			tcp_connect(flow, sender, "dctcp");
			watch(flow->from.fd, EPOLLOUT, TCP_TAG + i);
			watch(flow->to.fd, EPOLLIN, TCP_TAG + i);
		} else {
			flow_create(flow);
			flow_connect(flow, WRAPPING_PSN);
		}
	}
}

static void post_all(void)
{
	for (int round = 0; round < opt.depth; round++)
		for (int i = 0; i < opt.flows; i++)
			if (flows[i].from.qp)
				flow_post(&flows[i]);
}

static void note_probe(void)
{
	if (now() >= opt.warm && probe_count < MAX_PROBES)
		probes[probe_count++] = now() - probe_sent;
	probe_sent = 0;
	probe_due = now() + PROBE_GAP;
}

/* Takes a bounded batch, so that a fast flow cannot keep the loop from its clock. */
static int take_completions(struct host *host)
{
	struct ibv_wc wc[64];
	int count = ibv_poll_cq(host->cq, 64, wc);

	for (int i = 0; i < count; i++) {
		struct flow *flow = &flows[wc[i].wr_id];

		flow_complete(flow, &wc[i]);
		if (flow->dead || wc[i].opcode & IBV_WC_RECV)
			continue;
		if (flow->id >= opt.flows)
			note_probe();
		else if (!draining)
			flow_post(flow);
	}
	return count;
}

static void serve(void)
{
	struct epoll_event events[MAX_HOSTS];
	int count = epoll_wait(poller, events, MAX_HOSTS, 2);

	for (int i = 0; i < count; i++) {
		int tag = events[i].data.fd;
		struct ibv_cq *cq;
		void *context;

		if (tag >= TCP_TAG) {
			tcp_pump(&flows[tag - TCP_TAG]);
		} else if (ibv_get_cq_event(hosts[tag].channel, &cq, &context)) {
			epoll_ctl(poller, EPOLL_CTL_DEL, hosts[tag].channel->fd, NULL);
		} else {
			ibv_ack_cq_events(cq, 1);
			ibv_req_notify_cq(cq, 0);
			for (int left = cq->cqe; left > 0 && take_completions(&hosts[tag]) == 64;)
				left -= 64;
		}
	}
}

/* Every other time, each sender's QP gets its neighbour's peer. The PSNs always change. */
static void reset_all(void)
{
	static unsigned int round;
	struct ibv_wc wc;

	for (int i = 0; i < opt.flows; i++) {
		flows[i].banked = flow_bytes(&flows[i]);
		flow_set_state(&flows[i], IBV_QPS_RESET);
		/* After one reset with work outstanding, rxe reads its send queue at the wrong place. */
		flow_set_state(&flows[i], IBV_QPS_RESET);
	}
	for (int i = 0; i <= opt.senders; i++)
		while (ibv_poll_cq(hosts[i].cq, 1, &wc) > 0)
			;
	for (int i = 1; round % 2 && i < opt.flows; i++) {
		struct end end = flows[i].to;

		flows[i].to = flows[i - 1].to;
		flows[i - 1].to = end;
	}
	round++;
	for (int i = 0; i < opt.flows; i++)
		flow_connect(&flows[i], round * 0x654321 + i * 0x10000);
	post_all();
}

static double total_bytes(void)
{
	double sum = 0;

	for (int i = 0; i < opt.flows; i++)
		sum += flow_bytes(&flows[i]);
	return sum;
}

static void print_sample(void)
{
	static double last_bytes, last_time;
	double bytes = total_bytes(), time = now();

	printf("%.3f %.1f %.1f\n", time, (bytes - last_bytes) * 8e-6 / (time - last_time),
	       bottleneck().backlog / 1024.0);
	last_bytes = bytes;
	last_time = time;
}

static void run_until(double end)
{
	static double samples, resets;

	while (now() < end && !stopped) {
		if (opt.probe && !probe_sent && now() >= probe_due) {
			probe_sent = now();
			flow_post(&flows[opt.flows]);
		}
		if (opt.series && now() >= (samples + 1) * opt.series) {
			samples = (int)(now() / opt.series);
			print_sample();
		}
		if (opt.reset && now() >= resets + opt.reset) {
			reset_all();
			resets = now();
		}
		serve();
	}
}

/* Where the CPU is the limit, work on packets that have yet to arrive would blur a reading. */
static void drain(void)
{
	draining = true;
	for (int i = 0; i < opt.flows; i++)
		while (flows[i].done < flows[i].posted && !flows[i].dead && !stopped)
			serve();
	draining = false;
}

static int by_value(const void *a, const void *b)
{
	double x = *(const double *)a, y = *(const double *)b;

	return (x > y) - (x < y);
}

static void print_goodput(double since)
{
	double sum = 0, squares = 0, least = 1e18, group = 0, seconds = now() - since;
	int dead = 0;

	for (int i = 0; i < opt.flows; i++) {
		double mbps = (flow_bytes(&flows[i]) - flows[i].at_start) * 8e-6 / seconds;

		sum += mbps;
		squares += mbps * mbps;
		least = mbps < least ? mbps : least;
		group += in_group(i) ? mbps : 0;
		dead += flows[i].dead;
	}
	printf("mbps=%.2f least=%.2f group=%.2f jain=%.4f dead=%d corrupt=%d", sum, least, group,
	       squares ? sum * sum / opt.flows / squares : 0, dead, corrupt);
}

static void stop(int signal)
{
	stopped = 1;
}

int main(int argc, char **argv)
{
	struct argp argp = { options, parse };
	struct switch_port cold, warm, end;
	unsigned int drops;
	double since;

	argp_parse(&argp, argc, argv, 0, NULL, NULL);
	if (!opt.flows)
		opt.flows = opt.senders;
	if (!opt.receives)
		opt.receives = 2 * opt.depth;
	signal(SIGTERM, stop);
	set_up();
	cold = bottleneck();
	started = now();
	post_all();
	run_until(opt.warm);
	if (opt.exact)
		drain();

	warm = bottleneck();
	since = now();
	for (int i = 0; i < opt.flows; i++)
		flows[i].at_start = flow_bytes(&flows[i]);
	if (opt.exact)
		post_all();
	run_until(since + opt.duration);
	if (opt.exact)
		drain();
	print_goodput(since);
	end = bottleneck();

	/* A probe that is stuck counts for as long as it has waited. */
	if (probe_sent && now() - probe_sent > 10 * PROBE_GAP)
		note_probe();
	qsort(probes, probe_count, sizeof(*probes), by_value);
	drops = end.drops - warm.drops;
	printf(" drop_pct=%.3f drops=%u early_drops=%u p99_ms=%.2f\n",
	       drops ? 100.0 * drops / (end.packets - warm.packets + drops) : 0, drops,
	       warm.drops - cold.drops, probes[probe_count * 99 / 100] * 1e3);

	for (int i = 0; i < all_flows; i++)
		if (flows[i].from.qp)
			flow_set_state(&flows[i], IBV_QPS_ERR);
	return 0;
}
