// SPDX-License-Identifier: GPL-2.0
/*
 * For faults_test.sh. At each line of input, takes the module through the calls that can fail
 * while packets flow, and prints "flows" if none was lost and the next mark got its CNP.
 */
#include "peer.h"

#define MTU		1024
#define LONG_QUEUE	260	/* packets: so many make the module watch the host's own queues */
#define LONG_READ	500

static bool arrive(const struct connection *c, int count)
{
	struct arrival packet;

	while (count && peer_receive(&packet, 1000 * slowness()))
		count -= packet.qpn == c->peer_qpn && packet.opcode != CNP && packet.sound;
	return !count;
}

static bool flows(struct connection *c)
{
	connection_renew(c);
	return post(c, IBV_WR_SEND, 1) && arrive(c, 1) && mark_is_answered(c);
}

static bool long_read_flows(struct connection *c)
{
	bool held;

	change("{\"law\": \"dcqcn\", \"rpg_max_rate\": 1}");
	connection_renew(c);
	peer_read(c, LONG_READ * MTU);
	held = figure_reaches("held", LONG_QUEUE, LONG_READ);
	change("{\"enabled\": false}");
	change("{\"enabled\": true, \"law\": \"auto\"}");
	return held && arrive(c, LONG_READ);
}

int main(void)
{
	struct connection v4, v6;
	char line[8];

	peer_start();
	opt.timeout = 0;
	paths[IPV4].longest = (size_t)LONG_READ * MTU;
	v4 = connection_open(&paths[IPV4], IBV_QPT_RC);
	v6 = connection_open(&paths[IPV6], IBV_QPT_RC);
	puts("ready");
	while (fgets(line, sizeof(line), stdin))
		puts(flows(&v4) && flows(&v6) && (slowness() > 1 || long_read_flows(&v4)) ? "flows" :
											      "stops");
	return 0;
}
