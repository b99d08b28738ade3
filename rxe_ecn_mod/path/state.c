// SPDX-License-Identifier: GPL-2.0
/*
 * The states of a path:
 *
 *            CLEAN_PACKETS in a row             a mark or a loss
 *   clear <-------------------------- watched -----------------------> controlled
 *     '------------------------------>   ^                                 |
 *       a signal, a rest, a long READ    '--- a quiet second, none held ---'
 *
 * A clear path is left alone. A watched one is followed, and numbered if the peer has
 * the module, but has no window. A path begins as watched, ready for an opening burst.
 */
#include <linux/random.h>

#include "state.h"

#define CLEAN_PACKETS	256			/* that have arrived: twice what a QP may have in flight */
#define CLEAN_SMALL	32			/* if all are small: they fill no buffer, and cost CPU */
#define SMALL_LEN	256

static void forget_flight(struct ecn_path *path)
{
	path->epoch++;
	path->flight = 0;
}

/* If the peer has lost its module, rxe repeats what had not arrived. */
void ecn_path_set_peer(struct ecn_path *path, bool has_module)
{
	if (path->peer_has_module == has_module)
		return;
	WRITE_ONCE(path->peer_has_module, has_module);
	if (has_module)
		return;
	path->probes = 0;
	forget_flight(path);
	ecn_free_copies(&path->score.by_number);
	ecn_score_init(&path->score, get_random_u32());
}

void ecn_path_watch(struct ecn_path *path, u64 now)
{
	path->clean = 0;
	WRITE_ONCE(path->longest, 0);
	if (!path->clear)
		return;
	WRITE_ONCE(path->clear, 0);
	path->blind = true;
	path->round_at = now;
}

/* The path has met a mark or a loss. */
void ecn_path_signal(struct ecn_path *path, u64 now)
{
	ecn_path_watch(path, now);
	path->signal_at = now;
	path->in_doubt = false;
	if (!path->blind)
		ecn_window_begin(&path->window);
}

/* A quiet second ends the window, and a stream that stays clean is then left alone. */
void ecn_path_relax(struct ecn_path *path, u64 now)
{
	if (path->held || now - path->signal_at < ECN_QUIET_NS)
		return;
	if (path->window.size)
		path->window = (struct ecn_window){};
	if (!path->clear && !path->probes &&
	    path->clean >= ecn_path_flight(path) + (path->longest > SMALL_LEN ? CLEAN_PACKETS : CLEAN_SMALL)) {
		forget_flight(path);
		WRITE_ONCE(path->clear, path->longest);
	}
}

/* Loss with no CNP lately: a peer with the module would have answered marks, and any other may. */
void ecn_path_explain_loss(struct ecn_path *path, u64 now)
{
	if (now - path->notified_at < ECN_TEST_PERIOD_NS)
		return;
	if (ecn_path_is_numbered(path)) {
		ecn_port_witness(path->port, RXE_ECN_STATUS_NO_MARKS, NULL);
	} else if (!path->tests_left && now - path->test_at > ECN_TEST_PERIOD_NS) {
		path->tests_left = ECN_TEST_MARKS + 1;
		path->tests_out = 0;
	}
}

void ecn_lane_land(struct ecn_lane *lane, u32 packets)
{
	lane->flight -= packets;
	lane->flow->path->flight -= packets;
}

/* rxe must repeat. The law is to count @packets as lost. */
void ecn_lane_lose(struct ecn_lane *lane, u32 packets, u64 now)
{
	struct ecn_path *path = lane->flow->path;

	lane->flow->losses++;
	ecn_count(path->port, rp_losses);
	if (lane->flight && lane->heard_at > path->cut_at)
		path->window.lost += packets;
	ecn_path_signal(path, now);
	ecn_path_explain_loss(path, now);
}
