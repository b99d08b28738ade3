/* SPDX-License-Identifier: GPL-2.0 */
/* Moves a path between its states. Everything needs the path's lock. */
#ifndef RXE_ECN_STATE_H
#define RXE_ECN_STATE_H

#include "transmit.h"

#define ECN_QUIET_NS		(1 * NSEC_PER_SEC)	/* after which congestion is over */
#define ECN_TEST_PERIOD_NS	(5 * NSEC_PER_SEC)

void ecn_path_set_peer(struct ecn_path *path, bool has_module);
void ecn_path_watch(struct ecn_path *path, u64 now);
void ecn_path_signal(struct ecn_path *path, u64 now);
void ecn_path_relax(struct ecn_path *path, u64 now);
void ecn_path_explain_loss(struct ecn_path *path, u64 now);
void ecn_lane_land(struct ecn_lane *lane, u32 packets);
void ecn_lane_lose(struct ecn_lane *lane, u32 packets, u64 now);

#endif
