// SPDX-License-Identifier: GPL-2.0
/*
 * Runs the load of a scenario on bed.sh's testbed, and prints how long it took. It reads:
 *
 *	flow OP PATTERN NAME=VALUE...	one QP, or one TCP connection; see struct job
 *	event SECONDS TEXT		writes TEXT to file descriptor 3 then
 *	limit SECONDS			when to give up
 *
 * A flow with no number of messages is a neighbour: it never ends, and is not timed.
 * Where work is left undone, the time is scaled up to the whole.
 */
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "incast.h"

#define MAX_JOBS	1024
#define MAX_EVENTS	32
#define MAX_TCP		4
#define MAX_MESSAGE	(8 << 20)
#define EVENT_FD	3
#define ECT		2
#define UC_SILENCE	0.5	/* seconds after which what has not arrived is lost */
#define COUNT(array)	(sizeof(array) / sizeof(*(array)))

enum kind { WRITE, READ, SEND, ATOMIC, UC, MIXED, CUBIC, DCTCP };
enum pattern { STEADY, ON_OFF, REPLY, BARRIER };

static const char *const kinds[] = {
	"write", "read", "send", "atomic", "uc", "mixed", "cubic", "dctcp", NULL
};

static const char *const patterns[] = { "steady", "onoff", "reply", "barrier", NULL };

/* Data goes from host @from to host @to; a mixed QP's READs bring some back. */
struct job {
	enum kind kind;
	enum pattern pattern;
	int from, to, size, messages, depth, timeout;
	int gap_us;		/* after each @depth messages of an on-off flow */
	int start_us;
	int plain;		/* it does not set ECT itself */

	struct flow flow;
	int posted, done;
	double due, ended;
};

struct options opt = { .retries = 6, .prefix = "10.0." };

static struct job jobs[MAX_JOBS];
static struct { double at; char *text; } events[MAX_EVENTS];
static int nr_jobs, nr_events, nr_hosts;
static struct host hosts[MAX_HOSTS];
static struct ibv_mr *memory[MAX_HOSTS];
static double started, limit;

#define for_each_job(job) for (struct job *job = jobs; job < jobs + nr_jobs; job++)

static double now(void)
{
	return monotonic_seconds() - started;
}

static int index_of(const char *word, const char *const *names)
{
	for (int i = 0; word && names[i]; i++)
		if (!strcmp(word, names[i]))
			return i;
	errx(2, "'%s' is not known", word ?: "");
}

static void parse_flow(struct job *job)
{
	static const char *const names[] = {
		"from", "to", "size", "messages", "depth", "timeout", "gap_us", "start_us", "plain", NULL
	};
	int *const fields[] = {
		&job->from, &job->to, &job->size, &job->messages, &job->depth, &job->timeout,
		&job->gap_us, &job->start_us, &job->plain,
	};

	job->kind = index_of(strtok(NULL, " "), kinds);
	job->pattern = index_of(strtok(NULL, " "), patterns);
	for (const char *name; (name = strtok(NULL, "=\n"));)
		*fields[index_of(name, names)] = (int)strtol(strtok(NULL, "\n ") ?: "", NULL, 10);
	nr_hosts = MAX(nr_hosts, 1 + MAX(job->from, job->to));
	need(nr_hosts <= MAX_HOSTS && job->size <= MAX_MESSAGE);
}

static void read_scenario(void)
{
	char line[512];

	while (fgets(line, sizeof(line), stdin)) {
		const char *word = strtok(line, " ") ?: "";

		need(nr_jobs < MAX_JOBS && nr_events < MAX_EVENTS);
		if (!strcmp(word, "flow")) {
			parse_flow(&jobs[nr_jobs++]);
		} else if (!strcmp(word, "event")) {
			events[nr_events].at = strtod(strtok(NULL, " ") ?: "", NULL);
			events[nr_events++].text = strdup(strtok(NULL, "") ?: "");
		} else if (!strcmp(word, "limit")) {
			limit = strtod(strtok(NULL, " ") ?: "", NULL);
		}
	}
}

static bool is_tcp(const struct job *job)
{
	return job->kind == CUBIC || job->kind == DCTCP;
}

static struct ibv_sge buffer_of(const struct end *end, int size)
{
	return (struct ibv_sge){ (uintptr_t)end->mr->addr, size, end->mr->lkey };
}

static void post_receive(struct job *job, const struct end *end)
{
	struct ibv_sge sge = buffer_of(end, job->size);
	struct ibv_recv_wr *bad, wr = { .wr_id = job - jobs, .sg_list = &sge, .num_sge = 1 };

	job->flow.dead |= !!ibv_post_recv(end->qp, &wr, &bad);
}

static void post(struct job *job, const struct end *local, const struct end *remote,
		 enum ibv_wr_opcode opcode, int size)
{
	struct ibv_sge sge = buffer_of(local, size);
	struct ibv_send_wr *bad, wr = {
		.wr_id = job - jobs, .sg_list = &sge, .num_sge = 1, .opcode = opcode,
		.wr.rdma = { (uintptr_t)remote->mr->addr, remote->mr->rkey },
	};

	if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		wr.wr.atomic.compare_add = 1;
		wr.wr.atomic.rkey = remote->mr->rkey;
	}
	job->flow.dead |= !!ibv_post_send(local->qp, &wr, &bad);
}

static void post_next(struct job *job)
{
	static const enum ibv_wr_opcode opcodes[] = {
		[WRITE] = IBV_WR_RDMA_WRITE, [READ] = IBV_WR_RDMA_READ, [SEND] = IBV_WR_SEND,
		[ATOMIC] = IBV_WR_ATOMIC_FETCH_AND_ADD, [UC] = IBV_WR_SEND,
	};
	/* Each run of a scenario mixes its messages in the same way. */
	uint32_t hash = (uint32_t)((job - jobs) * 4099 + ++job->posted) * 2654435761U >> 8;
	const struct flow *flow = &job->flow;

	if (job->kind == MIXED)
		post(job, &flow->from, &flow->to, opcodes[hash % ATOMIC], 1 + hash / 4 % job->size);
	else if (job->kind == READ)
		post(job, &flow->to, &flow->from, opcodes[READ], job->size);
	else
		post(job, &flow->from, &flow->to, opcodes[job->kind], job->size);
}

static void create_end(const struct job *job, struct end *end, int host)
{
	struct ibv_qp_init_attr attr = {
		.send_cq = hosts[host].cq, .recv_cq = hosts[host].cq, .sq_sig_all = 1,
		.qp_type = job->kind == UC ? IBV_QPT_UC : IBV_QPT_RC,
		.cap = { job->depth + 1, 2 * job->depth + 1, 1, 1 },
	};

	*end = (struct end){ &hosts[host], ibv_create_qp(hosts[host].pd, &attr), memory[host] };
	need(end->qp);
}

static void connect_job(struct job *job)
{
	struct flow *flow = &job->flow;

	job->due = job->start_us * 1e-6;
	if (is_tcp(job)) {
		tcp_connect(flow, job->from, kinds[job->kind]);
		return;
	}
	opt.timeout = job->timeout;
	opt.traffic_class = job->plain ? 0 : ECT;
	create_end(job, &flow->from, job->from);
	create_end(job, &flow->to, job->to);
	end_connect(&flow->from, &flow->to, 0);
	end_connect(&flow->to, &flow->from, 0);
	for (int i = 0; i < 2 * job->depth; i++) {
		post_receive(job, &flow->to);
		post_receive(job, &flow->from);
	}
}

static void set_up(void)
{
	static void *buffer;
	int size = getpagesize();

	for_each_job(job)
		size = MAX(size, job->size);
	buffer = valloc(size);
	need(buffer);
	for (int i = 0; i < nr_hosts; i++) {
		host_open(&hosts[i], i);
		memory[i] = ibv_reg_mr(hosts[i].pd, buffer, size, ACCESS);
		need(memory[i]);
	}
	for_each_job(job)
		connect_job(job);
}

static void note_done(struct job *job)
{
	job->ended = now();
	if (++job->done == job->posted && job->pattern == ON_OFF)
		job->due = job->ended + job->gap_us * 1e-6;
}

static void complete(const struct host *host, const struct ibv_wc *wc)
{
	struct job *job = &jobs[wc->wr_id];
	struct flow *flow = &job->flow;
	bool at_sender = host == flow->from.host;

	if (wc->status) {
		if (!flow->dead)
			job->ended = now();
		flow->dead = true;
	} else if (wc->opcode & IBV_WC_RECV) {
		post_receive(job, at_sender ? &flow->from : &flow->to);
		if (job->pattern == REPLY && !at_sender)
			post(job, &flow->to, &flow->from, IBV_WR_SEND, MIN(job->size, PROBE_BYTES));
		else if (job->pattern == REPLY || job->kind == UC)
			note_done(job);
	} else if (job->kind == UC) {
		/* It completes once it is sent, so only its arrival counts. */
		flow->done++;
		job->ended = now();
	} else if (job->pattern != REPLY) {
		note_done(job);
	}
}

static bool is_over(const struct job *job)
{
	if (job->kind == UC && job->flow.done == (unsigned long)job->messages &&
	    now() > job->ended + UC_SILENCE)
		return true;
	return job->flow.dead || (job->messages && job->done == job->messages);
}

/* Posts what may go now, and returns whether any timed flow has work left. */
static bool feed(double *next)
{
	int round = INT_MAX;
	double time = now();
	bool busy = false;

	for_each_job(job)
		if (job->pattern == BARRIER && !is_over(job))
			round = MIN(round, job->done);
	for_each_job(job) {
		int left = job->kind == UC ? (int)job->flow.done : job->done;

		if (is_tcp(job) || is_over(job))
			continue;
		busy |= !!job->messages;
		if (job->due > time)
			*next = MIN(*next, job->due);
		if (job->due > time || (job->pattern == ON_OFF && left < job->posted) ||
		    (job->pattern == BARRIER && job->posted > round))
			continue;
		while (job->posted - left < job->depth && !job->flow.dead &&
		       (!job->messages || job->posted < job->messages))
			post_next(job);
	}
	return busy;
}

static void fire_events(double *next)
{
	for (int i = 0; i < nr_events; i++) {
		if (events[i].text && events[i].at <= now()) {
			need(dprintf(EVENT_FD, "%s", events[i].text) > 0);
			free(events[i].text);
			events[i].text = NULL;
		} else if (events[i].text) {
			*next = MIN(*next, events[i].at);
		}
	}
}

static void take_completions(const struct host *host)
{
	struct ibv_wc wc[64];
	struct ibv_cq *cq;
	void *context;
	int count;

	need(!ibv_get_cq_event(host->channel, &cq, &context));
	ibv_ack_cq_events(cq, 1);
	ibv_req_notify_cq(cq, 0);
	while ((count = ibv_poll_cq(cq, COUNT(wc), wc)) > 0)
		for (int i = 0; i < count; i++)
			complete(host, &wc[i]);
}

static void wait_until(double time)
{
	struct pollfd fds[MAX_HOSTS + 2 * MAX_TCP];
	double wait = MAX(time - now(), 0);
	int nr = 0;

	for (; nr < nr_hosts; nr++)
		fds[nr] = (struct pollfd){ hosts[nr].channel->fd, POLLIN };
	for_each_job(job) {
		if (!is_tcp(job))
			continue;
		need(nr + 2 <= (int)COUNT(fds));
		tcp_pump(&job->flow);
		fds[nr++] = (struct pollfd){ job->flow.from.fd, POLLOUT };
		fds[nr++] = (struct pollfd){ job->flow.to.fd, POLLIN };
	}
	ppoll(fds, nr, &(struct timespec){ 0, (long)(wait * 1e9) }, NULL);
	for (int i = 0; i < nr_hosts; i++)
		if (fds[i].revents)
			take_completions(&hosts[i]);
}

static void report(struct switch_port before)
{
	struct switch_port after = bottleneck();
	unsigned int drops = after.drops - before.drops;
	double time = 0, messages = 0, done = 0, neighbours = 0;
	int dead = 0;

	for_each_job(job) {
		if (!job->messages) {
			neighbours += job->flow.banked + (double)job->done * job->size;
			continue;
		}
		time = MAX(time, is_over(job) ? job->ended : now());
		messages += job->messages;
		done += job->done;
		dead += job->flow.dead;
	}
	/* With nothing done, it counts as half a message. */
	printf("seconds=%.6f done_pct=%.1f dead=%d drop_pct=%.2f neighbours_mbps=%.2f\n",
	       time * messages / MAX(done, 0.5), 100 * done / messages, dead,
	       drops ? 100.0 * drops / (after.packets - before.packets + drops) : 0,
	       neighbours * 8e-6 / now());
}

int main(void)
{
	struct switch_port before;

	read_scenario();
	set_up();
	before = bottleneck();
	started = monotonic_seconds();
	for (double next = UC_SILENCE / 10; now() < limit && feed(&next);
	     next = now() + UC_SILENCE / 10) {
		fire_events(&next);
		wait_until(next);
	}
	report(before);
	for_each_job(job)
		if (!is_tcp(job))
			flow_set_state(&job->flow, IBV_QPS_ERR);
	return 0;
}
