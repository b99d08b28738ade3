/* SPDX-License-Identifier: GPL-2.0 */
/* What rxe's timeouts mean for a lane. Both need the path's lock. */
#ifndef RXE_ECN_REWIND_H
#define RXE_ECN_REWIND_H

#include "flow.h"

bool ecn_lane_admit(struct ecn_lane *lane, const struct roce_hdr *hdr, u64 now);
void ecn_lane_discard(struct ecn_lane *lane, struct sk_buff *skb, u64 now);
void ecn_lane_trim_ballast(struct ecn_lane *lane, u64 now);
void ecn_lane_expire_flight(struct ecn_lane *lane, u64 now);

#endif
