// SPDX-License-Identifier: GPL-2.0
/*
 * Usage: iwarp SENDERS WARM SECONDS
 * The incast load for siw, whose QPs only rdma_cm can connect. An iWARP send completes
 * once TCP has taken it, so this counts the SENDs that arrive at host 0.
 */
#include <pthread.h>
#include <rdma/rdma_verbs.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "../../selftests/ecn/incast.h"

#define SIZE		16384
#define DEPTH		16
#define RECEIVES	1024	/* iWARP ends a connection that finds none */

static char buffer[SIZE], port[8];
static atomic_long arrived[MAX_HOSTS];
static pthread_barrier_t connected;

static struct rdma_cm_id *endpoint(long host)
{
	struct ibv_qp_init_attr attr = { .cap = { DEPTH, RECEIVES, 1, 1 }, .sq_sig_all = 1 };
	struct sockaddr_in local = { AF_INET, 0, { htonl(10 << 24 | host << 8 | 1) } };
	struct rdma_addrinfo *address, hints = { .ai_port_space = RDMA_PS_TCP, .ai_flags = RAI_PASSIVE };
	struct rdma_cm_id *id;

	if (host) {
		hints.ai_flags = 0;
		hints.ai_src_addr = (void *)&local;
		hints.ai_src_len = sizeof(local);
	}
	need(!rdma_getaddrinfo("10.0.0.1", port, &hints, &address));
	need(!rdma_create_ep(&id, address, NULL, &attr));
	return id;
}

static void *send_for_ever(void *host)
{
	struct rdma_cm_id *id = endpoint((long)host);
	struct ibv_mr *mr = rdma_reg_msgs(id, buffer, SIZE);
	struct ibv_wc wc;

	need(mr && !rdma_connect(id, NULL));
	pthread_barrier_wait(&connected);
	for (int posted = 1; ; posted++) {
		need(!rdma_post_send(id, NULL, buffer, SIZE, mr, 0));
		need(posted < DEPTH || (rdma_get_send_comp(id, &wc) == 1 && !wc.status));
	}
}

static void *receive_for_ever(void *data)
{
	static atomic_int count;
	struct rdma_cm_id *id = data;
	struct ibv_mr *mr = rdma_reg_msgs(id, buffer, SIZE);
	struct ibv_wc wc;

	need(mr);
	for (int i = 0; i < RECEIVES; i++)
		need(!rdma_post_recv(id, NULL, buffer, SIZE, mr));
	need(!rdma_accept(id, NULL));
	for (atomic_long *mine = &arrived[count++]; ; ++*mine)
		need(rdma_get_recv_comp(id, &wc) == 1 && !wc.status &&
		     !rdma_post_recv(id, NULL, buffer, SIZE, mr));
}

int main(int argc, char **argv)
{
	long senders = argc == 4 ? strtol(argv[1], NULL, 10) : 0;
	struct rdma_cm_id *listener, *id;
	double sum = 0, squares = 0, seconds;
	pthread_t thread;

	if (senders < 1 || senders >= MAX_HOSTS)
		errx(2, "usage: iwarp SENDERS WARM SECONDS");
	snprintf(port, sizeof(port), "%d", 10000 + getpid() % 20000);
	listener = endpoint(0);
	need(!rdma_listen(listener, MAX_HOSTS) && !pthread_barrier_init(&connected, NULL, senders + 1));
	for (long host = 1; host <= senders; host++) {
		need(!pthread_create(&thread, NULL, send_for_ever, (void *)host));
		need(!rdma_get_request(listener, &id) && !pthread_create(&thread, NULL, receive_for_ever, id));
	}
	pthread_barrier_wait(&connected);
	usleep((useconds_t)(1e6 * strtod(argv[2], NULL)));
	for (int i = 0; i < senders; i++)
		arrived[i] = 0;
	seconds = monotonic_seconds();
	usleep((useconds_t)(1e6 * strtod(argv[3], NULL)));
	seconds = monotonic_seconds() - seconds;
	for (int i = 0; i < senders; i++) {
		double mbps = (double)arrived[i] * SIZE * 8e-6 / seconds;

		sum += mbps;
		squares += mbps * mbps;
	}
	printf("mbps=%.2f jain=%.4f\n", sum, squares ? sum * sum / (double)senders / squares : 0);
	return 0;
}
