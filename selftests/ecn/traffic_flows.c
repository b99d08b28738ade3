// SPDX-License-Identifier: GPL-2.0
/*
 * For faults_test.sh: takes the module through each call that can fail while packets flow.
 * No such failure may lose a packet or outlast the next one, so this aborts if one does.
 */
#include <stdlib.h>

#include "peer.h"

static bool send_arrives(struct connection *c)
{
	struct arrival packet;

	need(post(c, IBV_WR_SEND, 1));
	while (peer_receive(&packet, 1000 * slowness()))
		if (packet.qpn == c->peer_qpn && packet.opcode == SEND_ONLY)
			return packet.sound;
	return false;
}

int main(void)
{
	peer_start();
	for (int path = IPV4; path <= IPV6; path++) {
		struct connection c = connection_open(&paths[path], IBV_QPT_RC);

		if (!send_arrives(&c) || !mark_is_answered(&c))
			abort();
	}
	return 0;
}
